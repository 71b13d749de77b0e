"""A run's peak memory, and the steps in the cost of work as its data grow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hotloop.lab.system.processor import cache_sizes
from hotloop.modelling.fitting.factors import Floats
from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.fitting.measurements import Sample, Series
from hotloop.modelling.fitting.space import Shape
from hotloop.modelling.measurement.table import PointRuns, Table
from hotloop.modelling.work.allocations import MappedTemporaries, mapped_temporaries
from hotloop.modelling.work.calibration import COUNTS, CalibrationPoint, calibrated, value_of
from hotloop.modelling.work.counts import fit_counts
from hotloop.results.modelling.models import TOTAL, Point, Prediction

PEAK = "peak memory in bytes"
_ALL_OF_IT = 0.97
_RUNS_FOR_A_TERM = 3
_PAGES_BY_CHANCE = 200_000
"""Bytes. The kernel maps a library's pages in batches, and counts pages only now and then."""
_STEP, _LAST_STEP = 0.1, 0.2
"""The standard deviation of what outgrowing a cache does to the cost of work."""
_MAPPING_STEP = 0.3
"""The same for temporaries that come to be mapped afresh."""
_GRADUAL, _SHARP = 2, 16
"""Data of x times a cache's size feel x^n / (1 + x^n) of its step. Scattered accesses miss more and more often;
a sweep over all the data misses always as soon as they do not fit."""
_UNSEEN = 0.4


@dataclass(frozen=True)
class Footprint:
    fit: Fit
    """Of the peak over all ranks."""
    basis: Fit
    fixed: float
    """The bytes that are there at any size: code, libraries and their buffers."""
    at_least: float
    """What a run that was stopped, and was no larger than the target, had taken."""
    caches: Sequence[int]
    temporaries: Sequence[MappedTemporaries]

    def peak(self, target: Point) -> Prediction | None:
        found = self.fit.predict(target)
        return found and Prediction(
            *(max(each, self.at_least) for each in (found.value, found.low, found.high))
        )

    def _outgrown(self, points: Sequence[Point], sharpness: int = _GRADUAL) -> Floats:
        """From 0 to 1, for each point and cache."""
        data = np.nan_to_num([value_of(self.basis, point) - self.fixed for point in points])
        fullness = (np.maximum(data, 0)[:, None] / np.array(self.caches, dtype=float)) ** sharpness
        return np.asarray(fullness / (1 + fullness), dtype=float)

    def steps(self, points: Sequence[Point]) -> Floats:
        sizes = [_LAST_STEP if size == self.caches[-1] else _STEP for size in self.caches]
        caches = [self._outgrown(points, each) * sizes / 2**0.5 for each in (_GRADUAL, _SHARP)]
        mapped = [each.are_mapped(points)[:, None] for each in self.temporaries]
        return np.hstack([*caches, *(each * _MAPPING_STEP / len(mapped) ** 0.5 for each in mapped)])

    def unseen_cache(self, measured: Sequence[Point], target: Point) -> int | None:
        """The size of the largest cache that the target's data outgrow, and those of no run did."""
        beyond = self._outgrown([target])[0] - self._outgrown(measured).max(axis=0)
        return max(
            (size for size, part in zip(self.caches, beyond, strict=True) if part > _UNSEEN), default=None
        )


def _peak(row: PointRuns) -> float:
    return float(max(reading.peak_bytes for reading in row.readings))


def _early_peak(row: PointRuns) -> float:
    """After the main loop's first iterations, if they were noted."""
    return _peak(row) * (row.readings[0].calls.early_share or 1)


def _peaks_late(row: PointRuns) -> bool:
    return _early_peak(row) < min(_ALL_OF_IT * _peak(row), _peak(row) - 2 * _PAGES_BY_CHANCE)


def _peaks(whole: Sequence[PointRuns], stopped: Sequence[PointRuns]) -> list[float]:
    """For each of them in turn, its peak had it gone on for long. Stopped runs may be left out.

    Memory that grows in the main loop of many runs gets terms of its own. If only the longest runs show it, as with
    the buffers of a rare output, no term can be fitted: it is taken to be the same share of the data at any size."""
    late = list(filter(_peaks_late, whole))
    if len(late) >= _RUNS_FOR_A_TERM:
        return list(map(_peak, whole))
    if not late:
        return list(map(_peak, (*whole, *stopped)))
    least, shown = min(map(_early_peak, whole)), max(late, key=_peak)
    growth, data = _peak(shown) - _early_peak(shown), _early_peak(shown) - least
    share = growth / max(data, growth)
    return [
        early + growth + share * (early - _early_peak(shown))
        for early in map(_early_peak, (*whole, *stopped))
    ]


def footprint(table: Table, iterations: Fit | None) -> Footprint | None:
    """`iterations` is the model of a main loop that no parameter names."""
    whole = list(
        {tuple(row.point.items()): row for row in (*table.counted, *table.rows) if _peak(row)}.values()
    )
    if not whole:
        return None
    stopped = list(filter(_peak, table.stopped))
    measured = [
        CalibrationPoint(row.point, (peak,), _PAGES_BY_CHANCE / peak)
        for row, peak in zip((*whole, *stopped), _peaks(whole, stopped), strict=False)
    ]
    series = Series(
        TOTAL, PEAK, tuple(Sample(each.point, tuple(each.values)) for each in measured[: len(whole)])
    )
    basis = fit_counts(series, Shape.of([list(table.experiment.grid.levels)]), {})
    if not basis.predictor or not (fit := calibrated(basis, series, measured, table.target, COUNTS)):
        return None
    constant = sum(term.coefficient for term in basis.predictor.terms_at(None) if not term.factors)
    fixed = min(max(constant, 0), min(map(_peak, whole)))
    at_target = [row for row in table.stopped if row.point == table.target]
    temporaries = list(mapped_temporaries(table, value_of(fit, table.target) / table.ranks, iterations))
    return Footprint(fit, basis, fixed, max(map(_peak, at_target), default=0), cache_sizes(), temporaries)
