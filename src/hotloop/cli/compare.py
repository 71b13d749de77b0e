"""`hotloop compare`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from hotloop.cli import options
from hotloop.cli.printing import show

SLOWER_STATUS = 3


def command(
    first: Annotated[str, Argument(metavar="A", help="The command, or the git revision, to beat.")],
    second: Annotated[str, Argument(metavar="B", help="The one that gets the verdict.")],
    pairs: Annotated[int | None, Option(metavar="N", help="Time exactly this many pairs of runs.")] = None,
    budget: options.Budget = None,
    threshold: Annotated[float, Option(metavar="X", help="The smallest gain or loss that counts.")] = 0.01,
    fail_if_slower: Annotated[
        bool,
        Option("--fail-if-slower", help=f"Exit with status {SLOWER_STATUS} if B is confirmed to be slower."),
    ] = False,
    git: Annotated[bool, Option("--git", help="A and B are revisions, even if they name commands.")] = False,
    folder: Annotated[
        Path, Option(metavar="DIR", help="Where commands run, or the project whose revisions are compared.")
    ] = Path(),
    build: options.Build = None,
    run: options.Run = None,
    json: options.Json = False,
) -> None:
    """Tell which of two commands or git revisions is faster, even on a noisy machine."""
    from hotloop.api.compare import compare
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.tuning_text import print_comparison

    with live_progress() as progress:
        result = compare(
            first,
            second,
            pairs=pairs,
            budget=budget,
            threshold=threshold,
            git=git or None,
            folder=folder,
            build=build,
            run=run,
            progress=progress,
        )
    show(result, print_comparison, as_json=json)
    if fail_if_slower and result.verdict == "slower":
        raise Exit(SLOWER_STATUS)
