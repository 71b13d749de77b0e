"""How the time of an iteration changes as a run goes on, as when a lattice melts and branches get harder to predict.

Short runs cannot show that, and the machine's speed differs more between two runs than this does. So a small size is
run for as many iterations as the target, several times, and each stretch of a run is compared with the one before.
The program changes at the same iteration in every run and the machine at any, so the median change is the program's.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hotloop.lab.calltimes.paths import Laps
from hotloop.modelling.budget_shares import LONG_RUN, LONG_RUN_OF_TARGET
from hotloop.modelling.fitting.factors import Floats
from hotloop.modelling.measurement.table import PointRuns, Table
from hotloop.modelling.planning.designs import Point
from hotloop.modelling.planning.grid import number
from hotloop.modelling.planning.main_loop import MainLoop
from hotloop.modelling.work.calibration import DEVIATES
from hotloop.results.modelling.models import Point as Settings
from hotloop.results.modelling.models import Prediction

LONG_RUNS = 5
_LEAST_RUNS = 3
_RESOLVED, _SHORTER = 8, 4
"""A run's laps are too coarse for its first eighth. A run that is a quarter as long shows that."""
_COVERED = 0.75
_DEVIATIONS_IN_A_MEDIAN = 1.86
"""From the median absolute deviation to the standard error of a median, times the root of the count."""


class IterationDrift:
    """Called with a point, it gives the mean time of an iteration there over that in the short runs."""

    def __init__(self, loop: MainLoop, target: Settings, starts: Floats, changes: Sequence[Floats]) -> None:
        """Each stretch but the first has the logarithm of its change in each run. The last goes on for ever."""
        self._loop, self._target, self._edges = loop, target, np.append(starts, math.inf)
        self._levels = np.exp(np.cumsum([0, *map(np.median, changes)]))
        spreads = [np.median(np.abs(each - np.median(each))) / len(each) ** 0.5 for each in changes]
        self._errors = _DEVIATIONS_IN_A_MEDIAN * np.array([0, *spreads])
        self._known: dict[float, Prediction] = {}

    def __call__(self, point: Settings | None) -> Prediction:
        value = float({**self._target, **(point or {})}[self._loop.parameter])
        if value not in self._known:
            lengths = np.diff(self._edges.clip(max=max(self._loop.iterations(value), self._edges[1])))
            seconds = lengths * self._levels
            ratio, affected = seconds.sum() / lengths.sum(), seconds[::-1].cumsum()[::-1] / seconds.sum()
            # A larger size may show none of it, or twice as much.
            spread = math.exp(math.hypot(DEVIATES * np.linalg.norm(affected * self._errors), math.log(ratio)))
            self._known[value] = Prediction(float(ratio), float(ratio / spread), float(ratio * spread))
        return self._known[value]


def _log_times(laps: Laps, edges: Floats) -> list[float]:
    """Of an iteration in each stretch. Not a number unless the laps after the first cover most of the stretch."""
    starts, so_far = laps.stride * np.arange(1, len(laps.seconds) + 1), np.cumsum(laps.seconds)
    found = []
    for first, last in pairwise(edges):
        low, high = max(first, starts[0]), min(last, starts[-1])
        seconds = (
            np.ptp(np.interp([low, high], starts, so_far)) if high - low >= _COVERED * (last - first) else 0
        )
        found.append(math.log(seconds / (high - low)) if seconds else math.nan)
    return found


def _short(table: Table, loop: MainLoop) -> float:
    """The iterations of the runs that are fitted."""
    return loop.iterations(number(table.experiment.grid.held[loop.parameter]))


def iteration_drift(table: Table) -> IterationDrift | None:
    loop = table.experiment.loop
    runs = [laps for run in table.long_runs if (laps := run.calls.laps) and laps.seconds]
    if not loop or len(runs) < _LEAST_RUNS:
        return None
    short, longest = _short(table, loop), sorted(laps.iterations for laps in runs)[-_LEAST_RUNS]
    if not 1 < short < longest:
        return None
    edges = np.append(1, np.geomspace(short, longest, math.ceil(math.log2(longest / short)) + 1))
    changes = []
    for in_each_run in np.diff([_log_times(laps, edges) for laps in runs]).T:
        if len(seen := in_each_run[~np.isnan(in_each_run)]) < _LEAST_RUNS:
            break
        changes.append(seen)
    return IterationDrift(loop, table.target, edges[: len(changes) + 1], changes) if changes else None


def points_for_drift(table: Table, whole: float, left: float) -> list[Point]:
    """The largest size that can afford the target's iterations, or else the smallest with as many as it can.

    `whole` is the target's time, and `left` what is left of the budget."""
    loop, grid = table.experiment.loop, table.experiment.grid
    if not loop:
        return []
    name, short = loop.parameter, _short(table, loop)
    limit = min(LONG_RUN_OF_TARGET * whole, LONG_RUN * left / table.stretch)

    def point(row: PointRuns, value: float) -> Point:
        return {**row.readings[0].order.point, name: str(round(value))}

    def affords(row: PointRuns, value: float) -> bool:
        each = sum(part.per_iteration for part in row.parts[0].values())
        return row.wall + each * (loop.iterations(value) - short) <= limit and grid.allows(point(row, value))

    value = float(table.target[name])
    while not (rows := [row for row in table.planned_rows if affords(row, value)]):
        if loop.iterations(value := value / 2) < 2 * short:
            return []
    made = sum(number(run.order.point[name]) >= round(value) for run in table.long_runs)
    if loop.iterations(round(value)) < 2 * short or made >= LONG_RUNS:
        return []
    row, values = max(rows, key=lambda row: row.wall), [value]
    while loop.iterations(values[-1]) > _RESOLVED * short:
        values.append(values[-1] / _SHORTER)
    return [point(row, each) for each in values if grid.allows(point(row, each))]
