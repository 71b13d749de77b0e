"""Tests the model of the whole run on one more run, of the uninstrumented program at a point not fitted."""

from collections.abc import Iterator, Mapping
from itertools import islice

from hotloop.lab.timing.budget import OutOfTime
from hotloop.modelling.budget_shares import MOST_OF_TARGET, TEST_RUN
from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.measurement.runner import Runner, order_for
from hotloop.modelling.measurement.table import Table
from hotloop.modelling.planning.designs import Point, random_points
from hotloop.modelling.planning.grid import number
from hotloop.modelling.planning.unlisted import between, beyond
from hotloop.results.modelling.forecast import HeldOut
from hotloop.results.modelling.models import Setting

_MOST_TRIES = 3
_FEW_SECONDS = 2.0
_NO_WORK = 0.1
"""Of the least time expected. A program that rejects a size may still exit with 0, as after Fortran's STOP."""


def _candidates(table: Table, total: Fit, target: Mapping[str, Setting]) -> Iterator[Point]:
    """The hardest tests first: towards the target, and off the lines along which the design ran."""
    experiment = table.experiment
    grid, start = experiment.grid, experiment.grid.largest()
    if loop := experiment.loop:
        listed = sorted(grid.project.parameters[loop.parameter].values, key=number)
        start[loop.parameter] = next(
            (v for v in listed if number(v) >= 2 * number(start[loop.parameter])), listed[-1]
        )
    start.update((name, str(target[name])) for name in grid.levels if not grid.is_numeric(name))
    sizes = [name for name in grid.levels if grid.is_numeric(name)]
    sizes.sort(
        key=lambda name: (name not in total.parameters, -float(target[name]) / (number(start[name]) or 1))
    )
    for group in experiment.groups:
        for name in sorted(group, key=lambda name: name not in sizes[:1])[1:]:
            start[name] = grid.levels[name][len(grid.levels[name]) // 2]
    # More ranks than the user listed may be more than the machine has.
    growing = [name for name in sizes if not (experiment.taint and name == experiment.taint.ranks_parameter)]
    farther = [{**start, name: beyond(grid.levels[name], grid.levels[name][-1])} for name in growing]
    yield from (p for name, p in zip(growing, farther, strict=True) if float(target[name]) >= number(p[name]))
    for name in sizes:
        if middle := between(grid.levels[name], *grid.levels[name][-2:]):
            yield {**start, name: middle}
    yield start
    yield from ({**grid.held, **point} for point in random_points(grid.levels, grid.allows, 50))
    yield from farther
    for name in sizes:  # with no powers of two to go by, this may be a number that the program refuses
        if middle := between(grid.levels[name][-2:], *grid.levels[name][-2:]):
            yield {**start, name: middle}


def try_new_point(runner: Runner, table: Table, total: Fit, target: Mapping[str, Setting]) -> HeldOut | str:
    """Text says why there was no such run."""
    experiment = table.experiment
    measured = {reading.order.setting for row in table.rows for reading in row.readings}
    new = [
        (point, prediction)
        for point in _candidates(table, total, target)
        if order_for(point).setting not in measured and experiment.grid.allows(point)
        if (prediction := total.predict(experiment.settings(point)))
    ]
    reason = "the budget left no time" if new else "every point that the constraints allow was measured"
    left, whole = TEST_RUN * runner.bench.budget.left, total.predict(target)
    new = [
        each for each in new if table.stretch * each[1].value + runner.seconds_to_build(each[0], None) < left
    ]
    cheap = max(MOST_OF_TARGET * whole.value if whole else 0, _FEW_SECONDS)
    new.sort(key=lambda candidate: max(candidate[1].value, cheap))
    for point, prediction in islice(new, _MOST_TRIES):
        try:
            (reading,) = runner.measure([point], doing="testing the model on a new point")
        except OutOfTime:
            return "the budget left no time"
        if reading.failure:
            reason = f"at {reading.order}: {reading.failure}"
            continue
        seconds = table.whole_seconds(reading)
        is_listed = all(point[name] in values for name, values in experiment.grid.levels.items())
        if is_listed or seconds > _NO_WORK * prediction.low:
            return HeldOut(experiment.settings(point), seconds, prediction, prediction.value / seconds - 1)
        reason = f"the run at {reading.order} ended at once, as if the program did not accept those values"
    return reason
