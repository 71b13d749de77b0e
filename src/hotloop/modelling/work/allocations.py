"""Temporary arrays that will be too large at the target for the allocator to reuse their memory.

glibc hands a freed block out again, unless it is larger than 32 MiB. Then it maps new memory for each request, and
every page of that faults. The counting runs show which functions get reused memory, how much, and in what blocks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from hotloop.lab.calltimes.paths import BlockReuse
from hotloop.lab.system.page_faults import page_costs
from hotloop.modelling.fitting.factors import Floats
from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.fitting.measurements import Sample, Series
from hotloop.modelling.fitting.space import Shape, space_for
from hotloop.modelling.fitting.sums import Summand
from hotloop.modelling.fitting.terms import FormulaTerm, written
from hotloop.modelling.measurement.table import PointRuns, Table
from hotloop.modelling.work.calibration import value_of
from hotloop.modelling.work.power_laws import power_law, whole_powers
from hotloop.results.modelling.models import Point, Prediction

MMAP_THRESHOLD = 32 << 20
_LEAST_POINTS = 3
_DOUBT = 2.0
"""A program may touch only part of a block, and pages may come dearer than they did when they were priced."""


@dataclass(frozen=True)
class MappedTemporaries:
    region: str
    block: Fit
    """The bytes of the largest."""
    amount: Fit
    """The bytes that a rank asks for again, to be multiplied by `times`."""
    times: str | Fit | None

    def are_mapped(self, points: Sequence[Point]) -> Floats:
        """1 or 0 for each."""
        return np.array([float(value_of(self.block, point) > MMAP_THRESHOLD) for point in points])


@cache
def _seconds_for_a_byte() -> float:
    costs = page_costs(2 * MMAP_THRESHOLD, seconds=1)
    return costs.cheapest + costs.release


@dataclass(frozen=True)
class _FaultTime:
    """A predictor that is zero until the blocks are mapped."""

    temporaries: MappedTemporaries
    target: Point
    misfit: float = 0.0

    @property
    def parameters(self) -> frozenset[str]:
        return frozenset(self.temporaries.amount.parameters)

    def terms_at(self, point: Point | None) -> list[FormulaTerm]:
        point, amount = {**self.target, **(point or {})}, self.temporaries.amount.predictor
        terms = amount.terms_at(point) if amount and self.temporaries.are_mapped([point]).all() else []
        return [term * FormulaTerm(_seconds_for_a_byte()) for term in terms]

    def __str__(self) -> str:
        return written(self.terms_at(None))

    def predict(self, points: Sequence[Point], *, is_design_poor: bool = False) -> list[Prediction | None]:
        values = (sum(term.value(point) for term in self.terms_at(point)) for point in points)
        return [Prediction(value, value / _DOUBT, value * _DOUBT) for value in values]


def unmeasured_faults(table: Table, temporaries: Sequence[MappedTemporaries]) -> dict[str, Summand]:
    """By region, the time that is in no timed run, since none was large enough."""
    timed = [row.point for row in (*table.rows, *table.stopped)]
    return {
        each.region: Summand(replace(each.amount, predictor=_FaultTime(each, table.target)), each.times)
        for each in temporaries
        if not each.are_mapped(timed).any()
    }


def _reuse(table: Table, row: PointRuns, region: str) -> BlockReuse:
    """Of a rank, and with a lap of one iteration."""
    calls = row.readings[0].calls
    own = [path.reuse for path in calls.paths if path.reuse and table.regions.chain(path)[-1] == region]
    return BlockReuse(
        max((each.largest for each in own), default=0),
        sum(each.total for each in own) // calls.ranks,
        sum(each.in_a_lap for each in own) // calls.ranks // (calls.laps.stride if calls.laps else 1),
    )


def _polynomial(region: str, rows: Sequence[PointRuns], amounts: Sequence[float]) -> Fit | None:
    """Without the zeros: those runs' blocks were too small to be watched."""
    samples = tuple(Sample(row.point, (each,)) for row, each in zip(rows, amounts, strict=True) if each)
    if len(samples) < _LEAST_POINTS:
        return None
    series = Series(region, "bytes", samples)
    bare = Fit(series, space_for(series, Shape.of([list(samples[0].point)])), None, ())
    return whole_powers(bare, has_lower_terms=True) or power_law(bare)


def mapped_temporaries(table: Table, peak: float, iterations: Fit | None) -> Iterator[MappedTemporaries]:
    """Those that add up to more than `peak`, the target's memory. Fewer would hardly add to its page faults."""
    rows, loop, target = table.counted, table.experiment.loop, table.target
    if not rows or peak < MMAP_THRESHOLD:
        return
    repeating, slope = (loop.parameter, loop.slope) if loop else (iterations, 1.0)
    largest = max(rows, key=lambda row: row.readings[0].peak_bytes)
    for region in table.regions.names:
        # Where the largest run reused nothing, the allocator already gives the memory back, and the times hold that.
        if not (last := _reuse(table, largest, region)).total:
            continue
        reused, times = [_reuse(table, row, region) for row in rows], repeating if last.in_a_lap else None
        block = _polynomial(region, rows, [each.largest for each in reused])
        amount = _polynomial(
            region, rows, [slope * each.in_a_lap if times else each.total for each in reused]
        )
        if block and amount:
            found = MappedTemporaries(region, block, amount, times)
            if found.are_mapped([target]).all() and Summand(amount, times).value(target) > peak:
                yield found
