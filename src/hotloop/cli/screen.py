"""`hotloop screen`"""

from pathlib import Path
from typing import Annotated

import typer

from hotloop.cli import options
from hotloop.cli.fit import Parameters, Values, names
from hotloop.cli.printing import show


def command(
    source: Annotated[
        Path, typer.Argument(metavar="DIR|TABLE", help="The project's folder, or a CSV file of past runs.")
    ] = Path(),
    runs: Annotated[
        int | None, typer.Option(metavar="N", help="The most runs to sample; by default ten for each option.")
    ] = None,
    budget: options.Budget = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the random sample.")] = 0,
    fresh: Annotated[bool, typer.Option("--fresh", help="Reuse no run from the journal.")] = False,
    parameters: Parameters = "",
    values: Values = "",
    build: options.Build = None,
    run: options.Run = None,
    executor: options.Executor = "local",
    workdir: options.Workdir = None,
    json: options.Json = False,
) -> None:
    """Find the parameters and knobs that decide the run time."""
    from hotloop.api.screen import screen
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.screening_text import print_screening

    with live_progress() as progress:
        found = screen(
            source,
            runs=runs,
            budget=budget,
            seed=seed,
            fresh=fresh,
            parameters=names(parameters),
            values=names(values),
            build=build,
            run=run,
            executor=executor,
            workdir=workdir,
            progress=progress,
        )
    show(found, print_screening, as_json=json)
