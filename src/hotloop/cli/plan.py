"""`hotloop plan`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hotloop.cli import options
from hotloop.cli.printing import show

Design = Annotated[str, Option(metavar="NAME", help="planned, full, plackett-burman or random.")]
Repetitions = Annotated[
    int | None,
    Option(metavar="N", help="Runs of each point. By default 5, or 1 if main-loop iterations serve."),
]
Points = Annotated[int | None, Option(metavar="N", help="The size of a random design.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds a random design.")]
Method = Annotated[str, Option(metavar="NAME", help="Of taint analysis: auto, llvm or counts.")]
Fresh = Annotated[bool, Option("--fresh", help="Reuse no taint result, and no run from the journal.")]


def command(
    folder: options.Folder = Path(),
    build: options.Build = None,
    run: options.Run = None,
    design: Design = "planned",
    repetitions: Repetitions = None,
    points: Points = None,
    seed: Seed = 0,
    method: Method = "auto",
    fresh: Fresh = False,
    json: options.Json = False,
) -> None:
    """Show the fewest runs that a model needs, and why no more."""
    arguments = {name: value for name, value in locals().items() if name != "json"}

    from hotloop.api.plan import plan
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.plan_text import print_plan

    with live_progress() as progress:
        found = plan(**arguments, progress=progress)
    show(found, print_plan, as_json=json)
