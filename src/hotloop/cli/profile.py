"""`hotloop profile`"""

from pathlib import Path
from typing import Annotated

import typer

from hotloop.cli import options
from hotloop.cli.printing import show


def command(
    folder: options.Folder = Path(),
    build: options.Build = None,
    run: options.Run = None,
    program: options.Program = None,
    brief: Annotated[
        bool, typer.Option("--brief", help="Print only `file:line: message` for each finding.")
    ] = False,
    sarif: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the findings as SARIF 2.1.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Show where a run spends its time, why, and what to change."""
    from hotloop.api.profile import profile
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.profile_text import print_brief, print_profile

    with live_progress() as progress:
        found = profile(folder, build=build, run=run, program=program, sarif=sarif, progress=progress)
    show(found, print_brief if brief else print_profile, as_json=json)
