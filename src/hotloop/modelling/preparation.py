"""From a project to its plan: taint analysis, the original's build, and the runs that test each deduction."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hotloop.errors import MissingToolError, ProgramError
from hotloop.lab.bench import open_bench
from hotloop.lab.builds.provenance import require_guardable
from hotloop.lab.executors.worker_pool import Driver
from hotloop.lab.progress import Progress
from hotloop.lab.timing.budget import Budget, OutOfTime
from hotloop.modelling import budget_shares
from hotloop.modelling.measurement.distributed import DistributedRunner
from hotloop.modelling.measurement.runner import Runner
from hotloop.modelling.planning.grid import grid_of
from hotloop.modelling.planning.planner import Experiment, Planner, PlanOptions
from hotloop.modelling.taint.analysis import analyse, is_complete
from hotloop.project.model import Project
from hotloop.results.modelling.plan import Plan
from hotloop.results.modelling.screening import screened_out
from hotloop.results.modelling.taint import Taint, current_taint


def _taint(
    project: Project, method: str, fresh: bool, progress: Progress, budget: Budget
) -> tuple[Taint | None, list[str]]:
    """With what the user should know of how it was found."""
    stored = None if fresh else current_taint(project)
    if stored and (method == stored.method or (method == "auto" and is_complete(stored))):
        return stored, list(stored.notes)
    try:
        with budget.within(
            budget_shares.TAINT * budget.left if budget.left < math.inf else budget_shares.LONGEST_TAINT
        ):
            found = analyse(project, method=method, progress=progress, budget=budget)
    except OutOfTime:
        return None, ["Taint analysis did not end in time, so nothing is deduced. Run `hotloop taint` first."]
    except (ProgramError, MissingToolError) as error:
        if method != "auto":
            raise
        return None, [f"Taint analysis failed, so nothing is deduced and any formula may fit: {error}"]
    return found, list(found.notes)


@contextmanager
def planned(
    project: Project, options: PlanOptions, method: str, fresh: bool, driver: Driver
) -> Iterator[tuple[Runner, Experiment, Plan]]:
    """The project stays on the bench within the block. Raises OutOfTime if the budget ends before a first run."""
    grid_of(project)  # refuses a project without parameters before anything is built
    progress = driver.progress
    taint, notes = _taint(project, method.lower(), fresh, progress, driver.budget)
    progress.step("building the original")
    with open_bench(project, driver.budget) as bench:
        require_guardable(bench, project.run, project.where("run"))
        runner = DistributedRunner(bench, driver.workers, progress, fresh=fresh)
        planner = Planner(runner, taint, options)
        found = planner.plan(screened_out(project))
        yield runner, planner.experiment, replace(found, notes=(*notes, *found.notes))
