"""`plan`: the fewest runs from which a project's models can be fitted."""

from pathlib import Path

from hotloop.lab.executors.worker_pool import Driver, WorkerPool
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.timing.budget import Budget
from hotloop.modelling.planning.planner import PlanOptions
from hotloop.modelling.preparation import planned
from hotloop.project.loading import load_project
from hotloop.results.modelling.plan import Plan


def plan(
    folder: str | Path = ".",
    *,
    build: str | None = None,
    run: str | None = None,
    design: str = "planned",
    repetitions: int | None = None,
    points: int | None = None,
    seed: int = 0,
    method: str = "auto",
    fresh: bool = False,
    progress: Progress = SILENT,
) -> Plan:
    """Each keyword is the option of `hotloop plan` of the same name.

    Runs taint analysis unless its result is stored, and a few short runs that test each deduction.
    """
    options = PlanOptions(design.lower(), repetitions, points, seed)
    project = load_project(folder, build=build, run=run)
    with planned(project, options, method, fresh, Driver(Budget(), progress, WorkerPool())) as (_, _, found):
        return found
