"""A model made of others: the whole run as the sum of its functions, or one iteration times their number."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.fitting.measurements import Series
from hotloop.modelling.fitting.regimes import PiecewiseFormula, in_two_ranges
from hotloop.modelling.fitting.space import Shape, space_for
from hotloop.modelling.fitting.terms import Factor, FormulaTerm, written
from hotloop.results.modelling.models import Point, Prediction


@dataclass(frozen=True)
class Summand:
    fit: Fit
    times: str | Fit | None = None
    """What it is multiplied by: a parameter that the fit does not use, or a model of a number of iterations."""
    basis: Fit | None = None
    """The formula that gave the fit its shape, if it has one."""
    shows_early: bool = False
    """A run that is stopped after a few iterations measures it."""
    drift: Callable[[Point | None], Prediction] | None = None
    """The mean time of an iteration at a point, over that of the first few, which the fit is of."""

    @property
    def parameters(self) -> tuple[str, ...]:
        if isinstance(self.times, Fit):
            return (*self.fit.parameters, *self.times.parameters)
        return (*self.fit.parameters, *filter(None, [self.times]))

    def terms_at(self, point: Point | None) -> list[FormulaTerm]:
        if isinstance(self.times, Fit):
            times = self.times.predictor.terms_at(point) if self.times.predictor else []
        else:
            scale = self.drift(point).value if self.drift else 1.0
            times = [FormulaTerm(scale, (Factor(self.times, Fraction(1)),) if self.times else ())]
        own = self.fit.predictor.terms_at(point) if self.fit.predictor else []
        return [term * factor for term in own for factor in times]

    def value(self, point: Point) -> float:
        return sum(term.value(point) for term in self.terms_at(point))

    def predict(self, points: Sequence[Point]) -> list[Prediction | None]:
        if isinstance(self.times, Fit):
            times = self.times.predict_all(points)
        else:
            times = [Prediction(*[float(point[self.times]) if self.times else 1.0] * 3) for point in points]
            if drift := self.drift:
                times = [n and _multiplied(drift(point), n) for n, point in zip(times, points, strict=True)]
        return [
            a and b and _multiplied(a, b) for a, b in zip(self.fit.predict_all(points), times, strict=True)
        ]


def _multiplied(own: Prediction, times: Prediction) -> Prediction:
    """Their errors are independent."""
    value = own.value * times.value
    if min(own.low, times.low) <= 0:
        return Prediction(value, own.low * times.low, own.high * times.high)
    down = math.hypot(math.log(own.value / own.low), math.log(times.value / times.low))
    up = math.hypot(math.log(own.high / own.value), math.log(times.high / times.value))
    return Prediction(value, value / math.exp(down), value * math.exp(up))


@dataclass(frozen=True)
class _Sum:
    parts: tuple[Summand, ...]
    series: Series

    @cached_property
    def misfit(self) -> float:
        samples = self.series.samples
        means = [sum(sample.values) / len(sample.values) for sample in samples]
        found = self.predict([sample.point for sample in samples])
        errors = [
            (each.value / mean - 1) ** 2 for each, mean in zip(found, means, strict=True) if each and mean
        ]
        return math.sqrt(sum(errors) / max(len(errors), 1))

    @property
    def parameters(self) -> frozenset[str]:
        return frozenset(name for part in self.parts for name in part.parameters)

    def terms_at(self, point: Point | None) -> list[FormulaTerm]:
        return [term for part in self.parts for term in part.terms_at(point)]

    def __str__(self) -> str:
        predictors = ((part.basis or part.fit).predictor for part in self.parts)
        changes = {
            (each.parameter, each.last, each.first)
            for each in predictors
            if isinstance(each, PiecewiseFormula)
        }
        above = written(self.terms_at(None))
        if len(changes) != 1:
            return above
        ((name, last, first),) = changes
        return in_two_ranges(name, (written(self.terms_at({name: last})), last), (above, first))

    def predict(self, points: Sequence[Point], *, is_design_poor: bool = False) -> list[Prediction | None]:
        each = [part.predict(points) for part in self.parts]
        return [_added(found) for found in zip(*each, strict=True)]


def _added(found: Sequence[Prediction | None]) -> Prediction | None:
    """The parts ran in the same runs and so err together: their bounds add up."""
    known = [(each.value, each.low, each.high) for each in found if each]
    return Prediction(*map(sum, zip(*known, strict=True))) if len(known) == len(found) else None


def add_up(series: Series, parts: Sequence[Summand]) -> Fit:
    """The sum of the parts as the model of `series`, which supplies its name, its warnings and its plots' points.

    Where parts change their formulas at different places, the sum is written with those of the upper ranges.
    """
    linear = {
        name for part in parts for name in (*part.fit.space.shape.linear, part.times) if isinstance(name, str)
    }
    known = [part.fit.space.shape.terms for part in parts]
    names = [
        name
        for name in series.samples[0].point
        if name in linear
        or any(part.fit.space.shape.admits(name) or name in part.parameters for part in parts)
    ]
    space = space_for(series, Shape.of(None if None in known else [names], linear))
    if not parts or not all(part.fit.predictor for part in parts):
        return Fit(series, space, None, (*series.warnings, "too few points for a formula of each part"))
    return Fit(series, space, _Sum(tuple(parts), series), series.warnings)
