"""`hotloop compare`"""

from typing import Annotated

from typer import Argument, Option

from hotloop.cli import options
from hotloop.cli.printing import show


def command(
    first: Annotated[str, Argument(metavar="'CMD A'", help="The command to beat.")],
    second: Annotated[str, Argument(metavar="'CMD B'", help="The command that gets the verdict.")],
    pairs: Annotated[int | None, Option(metavar="N", help="Time exactly this many pairs of runs.")] = None,
    budget: options.Budget = None,
    json: options.Json = False,
) -> None:
    """Tell which of two commands is faster, even on a noisy machine."""
    from hotloop.api.compare import compare
    from hotloop.reporting.terminal import live_progress
    from hotloop.reporting.tuning_text import print_duel

    with live_progress() as progress:
        result = compare(first, second, pairs=pairs, budget=budget, progress=progress)
    show(result, print_duel, as_json=json)
