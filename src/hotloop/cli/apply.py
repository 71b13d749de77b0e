"""`hotloop apply`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hotloop.cli import options
from hotloop.cli.printing import show


def command(
    folder: options.Folder = Path(),
    result: Annotated[
        int | None, Option(metavar="N", help="A result's number. By default the latest.")
    ] = None,
    source_only: Annotated[
        bool, Option("--source-only", help="Patch the sources alone, and list the settings.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Put what tune confirmed into your sources and build files."""
    from hotloop.api.apply import apply
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.tuning_text import print_applied

    with live_progress() as progress:
        applied = apply(folder, result=result, source_only=source_only, progress=progress)
    show(applied, print_applied, as_json=json)
