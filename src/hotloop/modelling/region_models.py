"""Models each region's time: what it takes once, and in each iteration of the main loop."""

import math
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hotloop.modelling.fitting.coverage import NEEDED
from hotloop.modelling.fitting.fitter import ANY, Fit, fit_series
from hotloop.modelling.fitting.measurements import Sample, Series
from hotloop.modelling.fitting.space import Shape
from hotloop.modelling.fitting.sums import Summand
from hotloop.modelling.measurement.pieces import Piece, pieces_of
from hotloop.modelling.measurement.regions import REST
from hotloop.modelling.measurement.table import PointRuns, Table
from hotloop.modelling.planning.dependencies import widened
from hotloop.modelling.work.calibration import TIMES, CalibrationPoint, Steps, calibrated, value_of
from hotloop.modelling.work.counts import CLOSE, WORK, fit_counts
from hotloop.modelling.work.drift import IterationDrift
from hotloop.modelling.work.ratios import Prior
from hotloop.results.modelling.forecast import TIME, Switch
from hotloop.results.modelling.models import Point
from hotloop.results.modelling.taint import simplest

_SMALL = 0.02
_ERRATIC = 0.15
_AS_GOOD = 1.25
_TICK = 20e-6
"""Seconds. Cold caches and page faults add about this much to any piece of a run."""
_MOST_RISE = 2.5
_STEADY_RISE = 0.2
"""The power of a region's time with which the cost of its work would have to go on rising."""
_DEAREST_BLOCK = 100
"""Nanoseconds, about a miss in every cache. A basic block that takes longer waits for a call."""
_CLEARLY_BETTER = 2


@dataclass(frozen=True)
class _ShapedSeries:
    piece: Piece
    series: Series
    shape: Shape
    breaks: Mapping[str, float]

    @property
    def kind(self) -> object:
        return self.shape, self.piece.in_loop, self.breaks

    @property
    def means(self) -> list[float]:
        return [statistics.fmean(sample.values) for sample in self.series.samples]


def shape_of(table: Table, region: str, felt: Sequence[str] = ()) -> Shape:
    """Without the main loop's parameter, if that is not varied."""
    if table.terms is None:
        return ANY
    varied = table.experiment.grid.levels
    return Shape.of(simplest([n for n in term if n in varied] for term in widened(table.terms[region], felt)))


def measured(table: Table, region: str) -> Series:
    return table.series(region, TIME, lambda row: [part.seconds for part in row.of(region)])


def _pooled_series(shaped: _ShapedSeries, every: Sequence[_ShapedSeries]) -> Series:
    """The summed times of all regions with its parameters, scaled down to its own."""
    sums = [
        sum(means) for means in zip(*(each.means for each in every if each.kind == shaped.kind), strict=True)
    ]
    scale = sum(shaped.means) / sum(sums)
    samples = (
        replace(s, values=(scale * total,)) for s, total in zip(shaped.series.samples, sums, strict=True)
    )
    return replace(shaped.series, samples=tuple(samples))


def _bent(fit: Fit) -> set[str]:
    """The parameters that have a logarithm or a fractional power."""
    terms = fit.predictor.terms_at(None) if fit.predictor else ()
    return {f.parameter for term in terms for f in term.factors if f.logs or f.power.denominator > 1}


def _past_the_cache(shaped: _ShapedSeries, fit: Fit) -> Fit:
    """The smallest size often fits in a cache that the others do not. A logarithm fits that one step too, but
    goes on rising, so it must still show without that size."""
    for name in sorted(_bent(fit).difference(shaped.breaks)):
        levels, samples = fit.space.levels[name], fit.series.samples
        if len(levels) >= NEEDED:
            upper = replace(fit.series, samples=tuple(s for s in samples if s.point[name] != levels[0]))
            again = fit_series(upper, shaped.shape, shaped.breaks)
            if (
                _bent(again) < _bent(fit)
                and name in again.parameters
                and again.misfit <= _AS_GOOD * fit.misfit
            ):
                fit = replace(again, warnings=fit.warnings, is_design_poor=fit.is_design_poor)
    return replace(fit, series=shaped.series)


def _from_times(table: Table, shaped: _ShapedSeries, every: Sequence[_ShapedSeries]) -> Fit:
    """A small region with erratic times grows as its peers do: its own noise could pass for the next bottleneck."""
    fit = fit_series(shaped.series, shaped.shape, shaped.breaks)
    if table.largest_share(shaped.piece.region) >= _SMALL:
        return _past_the_cache(shaped, fit)
    if fit.misfit > _ERRATIC and not fit.constant:
        alike = fit_series(_pooled_series(shaped, every), shaped.shape, shaped.breaks)
        return replace(alike, series=shaped.series)
    return fit


def _misses_work(work: Fit, timings: Sequence[CalibrationPoint]) -> bool:
    """Whether the cost of a unit of work rises and goes on rising, as when a library does the work.

    A cache, or an allocator that begins to map fresh pages, makes one step."""
    timed = [each for each in timings if min(each.values) > _TICK]
    units = np.array([value_of(work, each.point) for each in timed])
    if not (units > 0).all():
        return True
    if len(timed) < 3:
        return False
    seconds = np.log([min(each.values) for each in timed])
    thirds = np.array_split(np.argsort(seconds), 3)
    costs, times = (
        np.diff([np.median(logs[third]) for third in thirds]) for logs in (seconds - np.log(units), seconds)
    )
    return bool(costs.sum() > math.log(_MOST_RISE) and (costs > _STEADY_RISE * times).all())


def _follows_library(work: Fit, shaped: _ShapedSeries) -> bool:
    """Whether the time is spent in calls whose work is not counted, and has a clear shape of its own.

    A loop that prints a line in each trip is dear too, but its counts fit its times."""
    seconds = np.array(shaped.means)
    units = np.array([value_of(work, sample.point) for sample in shaped.series.samples])
    if seconds.min() < _TICK or units.min() <= 0 or np.median(seconds / units) < _DEAREST_BLOCK:
        return False
    own = fit_series(shaped.series, shaped.shape, shaped.breaks, is_whole=True)
    if not own.predictor or own.is_design_poor:
        return False
    return bool(np.log(seconds / units).std() > max(_CLEARLY_BETTER * own.misfit, CLOSE))


def _calibration_point(piece: Piece, row: PointRuns) -> CalibrationPoint:
    error = piece.error(row) + _TICK / max(piece.spent(row), 1e-9)
    return CalibrationPoint(row.point, piece.seconds(row), error, [run.quiet_wall for run in row.readings])


def _prior(piece: Piece, rows: Sequence[PointRuns]) -> Prior:
    """Without repetitions, noise can pass for a cost that changes from point to point, and a single run near the
    target for exact. So the noise is no less than what runs show within themselves."""
    squares = np.array([piece.disturbance(row) for row in rows]) ** 2
    spent = np.array([piece.spent(row) for row in rows])
    return TIMES.with_noise_of(math.sqrt(squares @ spent / spent.sum())) if spent.any() else TIMES


class _RunDuration:
    """The length of a whole run. Each part's interval needs it, and asks only once all parts are fitted."""

    def __init__(self, parts: Collection[Sequence[Summand]]) -> None:
        self._parts = parts
        self._known: dict[object, float] = {}

    def __call__(self, point: Point) -> float:
        if (key := tuple(point.items())) not in self._known:
            self._known[key] = sum(
                value_of(part.fit, point) * _iterations(part, point)
                for found in self._parts
                for part in found
            )
        return self._known[key]


def _iterations(part: Summand, point: Point) -> float:
    if isinstance(part.times, Fit):
        return value_of(part.times, point)
    return float(point.get(part.times, 1)) if part.times else 1.0


class RegionFitter:
    """Keeps the formulas of the counts, which further timed runs do not change."""

    def __init__(self) -> None:
        self._work: dict[object, Fit] = {}

    def _from_counts(self, table: Table, shaped: _ShapedSeries) -> Fit | None:
        piece = shaped.piece
        samples = tuple(Sample(row.point, (piece.work(row),)) for row in table.counted)
        if not any(sample.values[0] for sample in samples) or piece.region == REST:
            return None
        shape = Shape.of([list(table.experiment.grid.levels)])
        key = tuple(sample.values for sample in samples), tuple(shaped.breaks.items())
        if key not in self._work:
            self._work[key] = fit_counts(Series(piece.region, WORK, samples), shape, shaped.breaks)
        fit = self._work[key]
        return fit if fit.predictor else None

    def fit_regions(
        self,
        table: Table,
        felt: Mapping[str, Sequence[str]],
        switches: Sequence[Switch],
        iterations: Fit | None,
        steps: Steps | None,
        drift: IterationDrift | None,
    ) -> dict[str, list[Summand]]:
        """`iterations` is the model of a main loop that no parameter names."""
        every = []
        for region in table.names:
            breaks = {switch.parameter: switch.first for switch in switches if region in switch.regions}
            shape = shape_of(table, region, [*felt.get(region, ()), *breaks])
            for piece in pieces_of(table, region):
                if piece.in_loop and iterations:  # it may fall with a parameter that raises their number
                    shape = Shape.of([list(table.experiment.grid.levels)])
                every.append(_ShapedSeries(piece, table.series(region, TIME, piece.samples), shape, breaks))
        times = table.experiment.loop.parameter if table.experiment.loop else iterations
        parts: dict[str, list[Summand]] = {region: [] for region in table.names}
        duration = _RunDuration(parts.values())
        for shaped in every:
            piece = shaped.piece
            rows = [row for row in (*table.rows, *table.stopped) if piece.is_shown_by(row)]
            timings, prior = [_calibration_point(piece, row) for row in rows], _prior(piece, rows)
            is_small = table.largest_share(piece.region) < _SMALL / 2
            work = None if piece.in_loop and table.iterations_drift else self._from_counts(table, shaped)
            is_counted = bool(
                work and not _misses_work(work, timings) and (is_small or not _follows_library(work, shaped))
            )
            basis = work if work and is_counted else _from_times(table, shaped, every)
            fit = calibrated(
                basis, shaped.series, timings, table.target, prior, steps, duration, is_quick=is_small
            )
            if not fit:
                fit = basis = _from_times(table, shaped, every) if is_counted else basis
            elif not is_counted:
                fit = replace(fit, warnings=basis.warnings)
            shows_early = piece.shows_early and all(map(piece.is_shown_by, table.stopped))
            parts[piece.region].append(
                Summand(fit, times, basis, shows_early, drift)
                if piece.in_loop
                else Summand(fit, None, basis, shows_early)
            )
        return parts
