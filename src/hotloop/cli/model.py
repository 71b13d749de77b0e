"""`hotloop model`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hotloop.cli import options, plan
from hotloop.cli.printing import show


def command(
    folder: options.Folder = Path(),
    at: options.At = None,
    budget: options.Budget = None,
    build: options.Build = None,
    run: options.Run = None,
    design: plan.Design = "planned",
    repetitions: plan.Repetitions = None,
    points: plan.Points = None,
    seed: plan.Seed = 0,
    method: plan.Method = "auto",
    trips: Annotated[
        bool, Option("--trips", help="Also model loop trips, as is done anyway when the rank count varies.")
    ] = False,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Write the measurements for Extra-P: .jsonl or .txt.")
    ] = None,
    fresh: plan.Fresh = False,
    executor: options.Executor = "local",
    jobs: options.Jobs = None,
    workdir: options.Workdir = None,
    json: options.Json = False,
) -> None:
    """Predict the run time and the bottleneck at a size that was never run."""
    arguments = {name: value for name, value in locals().items() if name not in ("json", "at")}

    from hotloop.api.model import model
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.forecast_text import print_forecast

    with live_progress() as progress:
        found = model(**arguments, at=",".join(at or ()), progress=progress)
    show(found, print_forecast, as_json=json)
