"""Picks the next run: the one that narrows the prediction at the target most for each second that it takes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from hotloop.lab.system.transient_failures import free_memory
from hotloop.modelling.budget_shares import MOST_OF_TARGET
from hotloop.modelling.composition import Composition
from hotloop.modelling.fitting.factors import Floats
from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.measurement.runner import Runner, order_for
from hotloop.modelling.measurement.table import Table
from hotloop.modelling.planning.designs import Point
from hotloop.modelling.planning.grid import number
from hotloop.modelling.planning.laps import ENOUGH
from hotloop.modelling.planning.unlisted import towards
from hotloop.modelling.work.calibration import CalibratedFormula, value_of
from hotloop.results.modelling.run_journal import Order

_WORTH_A_RUN = 0.0006
"""Of the prediction: the least fall of its standard deviation."""
_MATTERS, _NEGLIGIBLE = 0.01, 0.0005
_MOST_CANDIDATES = 400
_STOPS = (0.04, 0.12)
"""Shares of a run's iterations."""
_MOST_OF_FREE_MEMORY = 0.5
_CHOOSING = 1.0
"""Seconds that any run costs, since the models are fitted again after it."""
_MOST_FAILURES = 3


@dataclass(frozen=True)
class _Candidate:
    point: Point
    stop: int
    seconds: float
    """On a quiet machine."""


def _points(table: Table, at: Point) -> Iterator[Point]:
    """From the target down. More ranks than the user listed may be more than the machine has."""
    experiment, ladders = table.experiment, []
    grid, ranks = experiment.grid, experiment.taint.ranks_parameter if experiment.taint else None
    for name, listed in grid.levels.items():
        if not grid.is_numeric(name):
            ladders.append([at[name]])
        elif name == ranks:
            ladders.append([min(listed, key=lambda value: abs(number(value) - number(at[name])))])
        else:
            ladders.append(towards(listed, at[name]))
    while math.prod(map(len, ladders)) > _MOST_CANDIDATES and len(longest := max(ladders, key=len)) > 2:
        del longest[-2]
    for values in islice(product(*ladders), _MOST_CANDIDATES):
        if grid.allows(point := {**grid.held, **dict(zip(grid.levels, values, strict=True))}):
            yield point


def _candidates(table: Table, composition: Composition, at: Point) -> Iterator[_Candidate]:
    least = _NEGLIGIBLE * value_of(composition.wall, table.target)
    parts = [
        part for found in composition.parts.values() for part in found if part.value(table.target) > least
    ]
    points, loop = list(_points(table, at)), table.experiment.loop
    places = [table.experiment.settings(point) for point in points]
    peaks, counts = (
        fit.predict_all(places) if fit and places else [None] * len(places)
        for fit in (composition.memory.fit if composition.memory else None, composition.iterations)
    )
    room = _MOST_OF_FREE_MEMORY * free_memory()
    for point, there, peak, count in zip(points, places, peaks, counts, strict=True):
        if peak and peak.high > room:
            continue
        once = sum(value_of(part.fit, there) for part in parts if not part.times)
        each = sum(value_of(part.fit, there) for part in parts if part.times)
        if count:
            yield _Candidate(point, 0, once + count.value * each)
            stops = {max(round(share * count.value), ENOUGH) for share in _STOPS}
            yield from (_Candidate(point, n, once + n * each) for n in sorted(stops) if n < count.low)
        else:
            yield _Candidate(point, 0, once + (number(point[loop.parameter]) * each if loop else 0))


def _gains(table: Table, composition: Composition, candidates: Sequence[_Candidate]) -> Floats:
    """How much each lowers the relative standard deviation at the target.

    The regions err together, so their deviations add up by their shares. The number of iterations errs apart."""
    target, found = table.target, table.experiment.found_loop
    points = [table.experiment.settings(each.point) for each in candidates]
    durations = np.array([each.seconds for each in candidates])
    is_stopped = np.array([bool(each.stop) for each in candidates])
    # A short run's first iterations stand for all of them less well than a longer one's.
    in_a_lap = np.where(is_stopped, found.error if found else 0.0, 0.0)
    at_the_end = np.where(is_stopped, math.inf, 0.0)
    whole, of_costs, in_loop = value_of(composition.total, target), np.zeros(1 + len(candidates)), 0.0

    def deviations(fit: Fit | None, errors: Floats) -> Floats:
        if fit and isinstance(fit.predictor, CalibratedFormula):
            return fit.predictor.deviations(points, durations, errors)
        return np.zeros(1 + len(points))

    for part in (part for region in composition.timed for part in composition.parts[region]):
        share = part.value(target) / whole
        in_loop += share if part.times else 0
        if share > _MATTERS:
            of_costs += share * deviations(part.fit, in_a_lap if part.shows_early else at_the_end)
    total = np.hypot(of_costs, in_loop * deviations(composition.iterations, at_the_end))
    gains: Floats = total[0] - total[1:]
    return gains


def next_run(runner: Runner, table: Table, composition: Composition, at: Point) -> Order | None:
    """None if no run that is affordable would add enough."""
    probes, left = table.experiment.probes, runner.bench.budget.left
    known, whole = runner.known(probes), value_of(composition.wall, table.target)
    failed = {order.setting for order, reading in known.items() if reading.failure}
    unplanned = failed - {order_for(point).setting for point in table.experiment.points}
    if not (whole > 0 and value_of(composition.total, table.target) > 0) or len(unplanned) >= _MOST_FAILURES:
        return None
    longest = max(MOST_OF_TARGET * whole, *(row.wall for row in table.planned_rows), 0.0)

    def price(each: _Candidate) -> float:
        return table.stretch * each.seconds + runner.seconds_to_build(each.point, probes)

    candidates = [
        each
        for each in _candidates(table, composition, at)
        if 0 < each.seconds <= longest and price(each) < left and order_for(each.point).setting not in failed
    ]
    if not candidates:
        return None
    gains = _gains(table, composition, candidates)
    rates = np.where(
        gains >= _WORTH_A_RUN, gains / np.array([price(each) + _CHOOSING for each in candidates]), 0
    )
    if not rates.any():
        return None
    best = candidates[int(rates.argmax())]
    orders = (order_for(best.point, repetition, best.stop) for repetition in range(len(known) + 1))
    return next(order for order in orders if order not in known)
