"""How `model` shares its time among its steps, and what a run is expected to cost before there is a model."""

import math
from collections.abc import Sequence

from hotloop.lab.calltimes.paths import Probes
from hotloop.modelling.measurement.runner import Runner, order_for
from hotloop.modelling.planning.designs import Point, distinct
from hotloop.modelling.planning.grid import Grid, are_numbers, number
from hotloop.modelling.planning.planner import Experiment
from hotloop.modelling.work.counts import points_to_count
from hotloop.project.durations import format_duration
from hotloop.results.modelling.run_journal import Order

# Each is a share of what is left when the step begins.
TAINT = 0.35
COUNTING = 0.45
PLANNED_DESIGN = 0.35
FITTING_AND_TESTING = 0.15
TEST_RUN = 0.5
LONG_RUN, ALL_LONG_RUNS = 0.02, 0.2

MOST_OF_TARGET = 0.2
"""No further run may be expected to take a larger share of the target's time."""
LONG_RUN_OF_TARGET = 0.1
"""The same for a run of a small size with the target's iterations."""
LONGEST_TAINT = 900.0
"""Seconds, where no budget is given."""
_LEAST_DERIVED, _MOST_DERIVED = 120.0, 1800.0
_RUNS_DERIVED, _LEAST_RUNS_DERIVED = 60, 10
_RUNS_FOR_A_BUILD = 10
_BETWEEN_RUNS = 0.03


class RunCosts:
    """Seconds for a run at a listed point, between those of the smallest and the largest that were made."""

    def __init__(self, runner: Runner, probes: Probes | None) -> None:
        self._runner, self._probes = runner, probes
        walls = {self._position(run.order.point): run.wall for run in runner.timed()}
        self._ends = [(at, walls[at]) for at in (min(walls), max(walls))] if walls else [(0.0, 1.0)] * 2

    @staticmethod
    def _position(point: Point) -> float:
        return sum(math.log(max(number(value), 1e-9)) for value in point.values() if are_numbers([value]))

    def running(self, point: Point) -> float:
        (low, cheap), (high, dear) = self._ends
        way = min(max((self._position(point) - low) / (high - low), 0), 1) if high > low else 1
        return float(cheap * (dear / cheap) ** way) + _BETWEEN_RUNS

    def building(self, point: Point) -> float:
        return self._runner.seconds_to_build(point, self._probes)

    def of(self, orders: Sequence[Order]) -> float:
        missing = [order for order in orders if order not in self._runner.known(self._probes)]
        builds = sum(map(self.building, distinct(order.point for order in missing)))
        return builds + sum(self.running(order.point) for order in missing)


def derive_budget(runner: Runner, experiment: Experiment, *, is_prescribed: bool) -> None:
    """From the plan's own runs. It covers a design that the user prescribed."""
    prices, budget = RunCosts(runner, experiment.probes), runner.bench.budget
    largest = (
        prices.running(experiment.grid.largest()) + runner.bench.original.build.seconds / _RUNS_FOR_A_BUILD
    )
    seconds = max(
        min(max(_RUNS_DERIVED * largest, _LEAST_DERIVED), _MOST_DERIVED), _LEAST_RUNS_DERIVED * largest
    )
    if is_prescribed:
        rounds = experiment.repetitions * prices.of([order_for(point) for point in experiment.points])
        seconds += 2 * rounds
    budget.seconds = 60 * math.ceil((budget.spent + seconds) / 60)
    runner.progress.note(f"The budget is {format_duration(budget.seconds)}. Give another with --budget.")


def affordable(prices: RunCosts, grid: Grid, orders: Sequence[Order], seconds: float) -> list[Order]:
    """As much of a design as fits: one round before the next, and in each its ends and lines before the rest."""
    if prices.of(orders) <= seconds:
        return list(orders)
    leading = [
        order_for(point).setting for point in (grid.smallest(), grid.largest(), *points_to_count(grid))
    ]
    rank = {setting: place for place, setting in reversed(list(enumerate(leading)))}

    def urgency(order: Order) -> tuple[int, int, float]:
        return order.repetition, rank.get(order.setting, len(leading)), prices.running(order.point)

    chosen: list[Order] = []
    for order in sorted(orders, key=urgency):
        if (price := prices.of([order])) <= seconds or not chosen:
            chosen.append(order)
            seconds -= price
    return chosen
