"""`hotloop clean`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hotloop.cli import options
from hotloop.cli.printing import show


def command(
    folder: options.Folder = Path(),
    results: Annotated[
        bool, Option("--results", help="Also the numbered results, with their patches and reports.")
    ] = False,
    keep: Annotated[int, Option(metavar="N", help="With --results: keep the latest N.")] = 0,
    journals: Annotated[
        bool, Option("--journals", help="Also the journals, so that no trial or run is reused.")
    ] = False,
    cache: Annotated[bool, Option("--cache", help="Also the cached surveys of all your projects.")] = False,
    abandoned_jobs: Annotated[
        bool, Option("--abandoned-jobs", help="Also the folders of Slurm jobs that nothing picked up again.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what would be removed.")] = False,
    json: options.Json = False,
) -> None:
    """Free space: remove kept builds, logs, and the private copies that killed commands left."""
    arguments = {name: value for name, value in locals().items() if name != "json"}

    from hotloop.api.clean import clean
    from hotloop.reporting.terminal.runs_text import print_cleaned

    show(clean(**arguments), print_cleaned, as_json=json)
