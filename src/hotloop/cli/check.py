"""`hotloop check`"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from hotloop.cli import options
from hotloop.cli.printing import show
from hotloop.errors import ProgramError


def command(
    folder: options.Folder = Path(),
    build: options.Build = None,
    run: options.Run = None,
    program: options.Program = None,
    rtol: options.Rtol = None,
    accept_spread: options.AcceptSpread = False,
    full: Annotated[bool, Option("--full", help="Run `confirm_run` to its end, however long.")] = False,
    json: options.Json = False,
) -> None:
    """Try hotloop.yaml: build, run, and show the timer and what is compared and masked."""
    arguments = {name: value for name, value in locals().items() if name != "json"}

    from hotloop.api.check import check
    from hotloop.reporting.terminal.check_text import print_checked
    from hotloop.reporting.terminal.console import live_progress

    with live_progress() as progress:
        checked = check(**arguments, progress=progress)
    show(checked, print_checked, as_json=json)
    if checked.is_doubted:
        raise Exit(ProgramError.exit_status)
