"""`hotloop judge`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from hotloop.cli import options
from hotloop.cli.compare import SLOWER_STATUS
from hotloop.cli.printing import show
from hotloop.errors import ProgramError


def command(
    patch: Annotated[
        str | None,
        Argument(
            metavar="[PATCH]", help="A unified diff, or - for standard input. Default: the uncommitted edits."
        ),
    ] = None,
    against: Annotated[
        str | None, Option(metavar="REVISION", help="Judge all that changed since this git revision.")
    ] = None,
    budget: options.Budget = None,
    rtol: options.Rtol = None,
    accept_spread: options.AcceptSpread = False,
    fail_if_slower: Annotated[
        bool, Option("--fail-if-slower", help=f"Exit with status {SLOWER_STATUS} if the verdict is `slower`.")
    ] = False,
    folder: Annotated[Path, Option(metavar="DIR", help="The project's folder, or its YAML file.")] = Path(),
    build: options.Build = None,
    run: options.Run = None,
    program: options.Program = None,
    executor: options.Executor = "local",
    workdir: options.Workdir = None,
    json: options.Json = False,
) -> None:
    """Tell whether a patch, or your uncommitted edits, keep the output and gain speed."""
    arguments = {name: value for name, value in locals().items() if name not in ("json", "fail_if_slower")}

    from hotloop.api.judge import judge
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.judgement_text import print_judgement

    with live_progress() as progress:
        judgement = judge(**arguments, progress=progress)
    show(judgement, print_judgement, as_json=json)
    if judgement.verdict == "wrong":
        raise Exit(ProgramError.exit_status)
    if fail_if_slower and judgement.verdict == "slower":
        raise Exit(SLOWER_STATUS)
