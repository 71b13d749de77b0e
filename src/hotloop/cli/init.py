"""`hotloop init`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hotloop.cli import options
from hotloop.cli.printing import show
from hotloop.errors import ProgramError


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="The project's folder.")] = Path(),
    configure: Annotated[
        str | None,
        Option(metavar="CMD", help="What runs once before the build, such as cmake or ./configure."),
    ] = None,
    build: Annotated[str | None, Option(metavar="CMD", help="The build command, if you know it.")] = None,
    run: Annotated[str | None, Option(metavar="CMD", help="The run command, if you know it.")] = None,
    accept_spread: options.AcceptSpread = False,
    force: Annotated[bool, Option("--force", help="Replace an existing hotloop.yaml.")] = False,
    json: options.Json = False,
) -> None:
    """Find how to build and run your project, and write hotloop.yaml. At a terminal it asks."""
    arguments = {name: value for name, value in locals().items() if name != "json"}

    from hotloop.api.init import init
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.init_text import next_command, print_draft
    from hotloop.reporting.terminal.prompts import questions_for

    with live_progress() as progress:
        draft = init(**arguments, ask=None if json else questions_for(progress), progress=progress)
    if not (json and draft.problem):
        show(draft, print_draft, as_json=json)
    if draft.problem:
        raise ProgramError(
            f"{draft.problem.rstrip()}\nEdit {draft.file}, and try it with: {next_command('check', draft)}"
        )
