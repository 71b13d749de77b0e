"""The runs of `model` after the plan: the counts, the planned design, and whatever then adds most."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from hotloop.errors import ProgramError
from hotloop.lab.timing.budget import OutOfTime
from hotloop.modelling import budget_shares
from hotloop.modelling.composition import Composition, compose
from hotloop.modelling.measurement.runner import Runner, order_for
from hotloop.modelling.measurement.table import Table
from hotloop.modelling.next_run import next_run
from hotloop.modelling.planning.designs import Point
from hotloop.modelling.planning.grid import number
from hotloop.modelling.planning.planner import Experiment
from hotloop.modelling.region_models import RegionFitter
from hotloop.modelling.validity.contention import find_influences
from hotloop.modelling.validity.switches import find_switches, points_to_add
from hotloop.modelling.work.calibration import value_of
from hotloop.modelling.work.counts import covers, points_to_count
from hotloop.modelling.work.drift import LONG_RUNS, points_for_drift
from hotloop.results.modelling.forecast import Contention, Switch
from hotloop.results.modelling.run_journal import Order, RunRecord

_MOST_FURTHER_RUNS = 30


@dataclass(frozen=True)
class CampaignModels:
    table: Table
    composition: Composition
    contention: tuple[Contention, ...]
    switches: tuple[Switch, ...]


def analyse(table: Table, fitter: RegionFitter) -> CampaignModels:
    """Runs nothing. Its matrices are small, and more threads would only spin."""
    influences = find_influences(table)
    with threadpool_limits(1):
        composition = compose(table, fitter, influences.felt)
        fits = {region: parts[0].basis or parts[0].fit for region, parts in composition.parts.items()}
        if switches := find_switches(table, fits):
            composition = compose(table, fitter, influences.felt, switches)
    switched = {(region, switch.parameter) for switch in switches for region in switch.regions}
    contention = tuple(
        each for each in influences.contention if (each.region, each.parameter) not in switched
    )
    return CampaignModels(table, composition, contention, tuple(switches))


class Campaign:
    """Whenever it is stopped, `analysis` is the best that its runs so far allow."""

    def __init__(self, runner: Runner, experiment: Experiment, at: Point) -> None:
        self.runner, self.experiment, self.at = runner, experiment, at
        self.notes: list[str] = []
        self._budget = runner.bench.budget
        self._counting = experiment.probes and replace(experiment.probes, counts_work=True)
        self._fitter = RegionFitter()
        self._analysed: tuple[object, CampaignModels] | None = None
        self._designed = list(experiment.points)

    def _fitting(self, readings: Sequence[RunRecord], free: str | None = None) -> list[RunRecord]:
        """The journal may hold runs with other values of what this experiment holds fixed. `free` may have any."""
        grid = self.experiment.grid
        choices = {name: values for name, values in grid.levels.items() if not grid.is_numeric(name)}
        allowed = {**choices, **{name: [value] for name, value in grid.held.items() if name != free}}
        return [
            reading
            for reading in readings
            if reading.order.point.keys() == grid.project.parameters.keys()
            and all(reading.order.point[name] in values for name, values in allowed.items())
        ]

    @property
    def readings(self) -> list[RunRecord]:
        """The timed ones, failures included."""
        return self._fitting(list(self.runner.known(self.experiment.probes).values()))

    @property
    def counted(self) -> list[RunRecord]:
        known = self.runner.known(self._counting).values() if self._counting else ()
        found = self._fitting([reading for reading in known if reading.calls.paths])
        return found if covers([reading.order.point for reading in found], self.experiment.grid) else []

    @property
    def long_runs(self) -> list[RunRecord]:
        if not (loop := self.experiment.loop):
            return []
        name, known = loop.parameter, self.runner.known(self.experiment.probes).values()
        held = number(self.experiment.grid.held[name])
        fitting = self._fitting([run for run in known if not run.failure], name)
        return [run for run in fitting if number(run.order.point[name]) > held]

    @property
    def further(self) -> list[RunRecord]:
        """Beyond the design."""
        designed = set(self._orders(self._designed))
        return [reading for reading in self.readings if reading.order not in designed]

    @property
    def has_runs(self) -> bool:
        return any(not (reading.failure or reading.calls.is_stopped) for reading in self.readings)

    @property
    def analysis(self) -> CampaignModels:
        readings, counted = [reading for reading in self.readings if not reading.failure], self.counted
        sizes = len(readings), len(counted), len(long_runs := self.long_runs)
        if not self._analysed or self._analysed[0] != sizes:
            self.runner.progress.step("fitting")
            table = Table(self.experiment, readings, counted, self.at, long_runs)
            self._analysed = sizes, analyse(table, self._fitter)
        return self._analysed[1]

    def _orders(self, points: Sequence[Point]) -> list[Order]:
        return [order_for(point, turn) for point in points for turn in range(self.experiment.repetitions)]

    def _count(self, points: Sequence[Point]) -> None:
        if not self._counting:
            return
        try:
            with self._budget.at_most(budget_shares.COUNTING * self._budget.left):
                for done, point in enumerate(points):
                    doing = f"counting work at point {done + 1} of {len(points)}"
                    (reading,) = self.runner.measure([point], probes=self._counting, doing=doing)
                    if reading.failure and not done:
                        self.notes.append(f"Work could not be counted. {reading.failure}")
                        return
        except OutOfTime:
            self.notes.append(f"The budget left time to count work at {done} of {len(points)} points.")

    def _time(self, points: Sequence[Point], share: float) -> None:
        """Raises ProgramError if most of them fail."""
        probes, wanted = self.experiment.probes, self._orders(points)
        prices = budget_shares.RunCosts(self.runner, probes)
        orders = budget_shares.affordable(prices, self.experiment.grid, wanted, share * self._budget.left)
        with suppress(OutOfTime):
            self.runner.fulfil(orders, probes, "measuring")
        known = self.runner.known(probes)
        made = [known[order] for order in wanted if order in known]
        if 2 * len(failed := [reading for reading in made if reading.failure]) > len(made):
            raise ProgramError(
                f"{len(failed)} of {len(made)} runs failed. At {failed[0].order}: {failed[0].failure}"
            )
        if len(made) < len(wanted):
            self.notes.append(
                f"The design's share of the budget allowed {len(made)} of its {len(wanted)} runs."
            )

    def _time_later_iterations(self) -> None:
        table, left = self.analysis.table, self._budget.left
        points = points_for_drift(table, value_of(self.analysis.composition.wall, table.target), left)
        with suppress(OutOfTime), self._budget.at_most(budget_shares.ALL_LONG_RUNS * left):
            self.runner.measure(
                points, repetitions=LONG_RUNS, probes=self.experiment.probes, doing="timing later iterations"
            )

    def _refine(self) -> None:
        for _ in range(_MOST_FURTHER_RUNS):
            self._budget.check()
            analysis = self.analysis
            with threadpool_limits(1):
                order = next_run(self.runner, analysis.table, analysis.composition, self.at)
            if not order:
                return
            self.runner.fulfil([order], self.experiment.probes, f"running at {order}")

    def measure(self, *, is_prescribed: bool, may_add_runs: bool) -> None:
        """A design that the user prescribed may take all the time there is. Raises OutOfTime if no run ended."""
        budget, experiment = self._budget, self.experiment
        with budget.at_most((1 - budget_shares.FITTING_AND_TESTING) * budget.left), suppress(OutOfTime):
            self._count(points_to_count(experiment.grid))
            self._time(experiment.points, 1.0 if is_prescribed else budget_shares.PLANNED_DESIGN)
            if not self.has_runs:
                raise OutOfTime
            table, switches = self.analysis.table, self.analysis.switches
            if added := [point for each in switches for point in points_to_add(table, each, table.target)]:
                self._designed += added
                self._count(added)
                self._time(added, budget_shares.PLANNED_DESIGN)
            if may_add_runs:
                self._time_later_iterations()
                self._refine()
        if not self.has_runs:
            raise OutOfTime
