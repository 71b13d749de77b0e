"""A program that exists only as formulas, on a machine whose clock advances only as it runs."""

import random
from types import SimpleNamespace

from hotloop.lab.calltimes.paths import CallPath, CallTimes, Probes
from hotloop.lab.timing.budget import Budget, OutOfTime
from hotloop.modelling.campaign import Campaign
from hotloop.modelling.measurement.runner import Runner
from hotloop.modelling.planning.grid import grid_of
from hotloop.modelling.planning.planner import Experiment
from hotloop.project.loading import load_project
from hotloop.results.modelling.run_journal import RunRecord
from tests.projects import write_project

CACHE = 32 << 20
BASE_BYTES = 4 << 20


class SimulatedBudget(Budget):
    spent = 0.0


class SimulatedRunner(Runner):
    """`work` gives each function's basic blocks. One takes a nanosecond, or `slowdown` times that out of the cache.

    `data` gives its bytes, and `late` those that it adds after its first iterations. `library` gives the
    nanoseconds that functions spend in calls whose work is not counted."""

    _context = "simulated"

    def __init__(
        self,
        project,
        budget,
        work,
        data,
        *,
        slowdown=1.0,
        noise=0.0,
        seed=0,
        late=lambda **_: 0,
        library=lambda **_: {},
    ):
        bench = SimpleNamespace(project=project, budget=SimulatedBudget(budget))
        super().__init__(
            bench, execute=lambda batch: (self._run(each, batch.probes) for each in batch.orders)
        )
        self._work, self._data, self._slowdown, self._late = work, data, slowdown, late
        self._noise, self._chance = noise, random.Random(seed)
        self._library = library

    def seconds(self, **point):
        cost = 1e-9 * (self._slowdown if self._data(**point) > CACHE else 1)
        calls = self._library(**point)
        return {
            name: blocks * cost + 1e-9 * calls.get(name, 0) for name, blocks in self._work(**point).items()
        }

    def _run(self, order, probes):
        point, budget = {name: float(value) for name, value in order.setting}, self.bench.budget
        luck = self._chance.lognormvariate(0, self._noise)
        own = {name: luck * seconds for name, seconds in self.seconds(**point).items()}
        wall = sum(own.values()) + 0.001
        if probes and probes.counts_work:
            own, wall = {name: 1e-9 * blocks for name, blocks in self._work(**point).items()}, 3 * wall
        if wall > budget.left:
            budget.spent += max(budget.left, 0)
            raise OutOfTime
        budget.spent += wall
        paths = tuple(CallPath((name,), 0, 0, 1, seconds) for name, seconds in own.items() if probes)
        early = BASE_BYTES + self._data(**point)
        peak = int(early + self._late(**point))
        return RunRecord(order, wall, wall, None, CallTimes(paths, early_share=early / peak), wall, peak)


def simulated_campaign(folder, parameters, at, budget, work, data, **machine):
    run = "true " + " ".join(f"{{{name}}}" for name in parameters)
    project = load_project(write_project(folder, build="true", run=run, parameters=parameters))
    (folder / ".hotloop").mkdir()
    grid, runner = grid_of(project), SimulatedRunner(project, budget, work, data, **machine)
    runner.measure([grid.smallest(), grid.largest()], probes=Probes())
    experiment = Experiment(grid, None, grid.points(), 1, Probes())
    return Campaign(runner, experiment, {name: str(value) for name, value in at.items()})
