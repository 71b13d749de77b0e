"""What to do when no one formula fits: model two ranges of a parameter apart, or leave out a stray point."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hotloop.modelling.fitting.formula import Formula
from hotloop.modelling.fitting.space import Flags
from hotloop.modelling.fitting.terms import FormulaTerm
from hotloop.results.modelling.models import Point, Prediction

_LEAST_MISFIT = 0.02
_SURPRISE_OF_CHANGE = 5.0
_SURPRISE_OF_STRAY = 9.0
_AS_GOOD = 3.0
_MOST_CUTS = 8
_FEW_PARAMETERS = 4


def in_two_ranges(name: str, below: tuple[str, float], above: tuple[str, float]) -> str:
    """Each side is a formula and the end of its range."""
    return f"{below[0]} for {name} <= {below[1]:.10g}; {above[0]} for {name} >= {above[1]:.10g}"


@dataclass(frozen=True)
class PiecewiseFormula:
    """Behaviour changes between two measured values of a parameter."""

    parameter: str
    last: float
    first: float
    below: Formula
    above: Formula

    @property
    def score(self) -> float:
        return self.below.score + self.above.score - _SURPRISE_OF_CHANGE

    @property
    def misfit(self) -> float:
        return float(max(self.below.misfit, self.above.misfit))

    @property
    def parameters(self) -> frozenset[str]:
        return self.below.parameters | self.above.parameters | {self.parameter}

    def terms_at(self, point: Point | None) -> list[FormulaTerm]:
        return self.below.terms if point and float(point[self.parameter]) <= self.last else self.above.terms

    def __str__(self) -> str:
        return in_two_ranges(self.parameter, (str(self.below), self.last), (str(self.above), self.first))

    def predict(self, points: Sequence[Point], *, is_design_poor: bool = False) -> list[Prediction | None]:
        sides = (side.predict(points, is_design_poor=is_design_poor) for side in (self.below, self.above))
        return [self._either(*each) for each in zip(points, *sides, strict=True)]

    def _either(self, point: Point, below: Prediction | None, above: Prediction | None) -> Prediction | None:
        """Between the two ranges either formula may hold."""
        x = float(point[self.parameter])
        if x <= self.last or x >= self.first or not below or not above:
            return below if x <= self.last else above
        nearer = below if x - self.last < self.first - x else above
        return Prediction(nearer.value, min(below.low, above.low), max(below.high, above.high))


@dataclass(frozen=True)
class OutlierPoint:
    """One point that the formula of all the others misses."""

    index: int
    rest: Formula

    @property
    def score(self) -> float:
        return self.rest.score - _SURPRISE_OF_STRAY


def known_change(whole: Formula, breaks: Mapping[str, float]) -> PiecewiseFormula | None:
    """The first of `breaks` that has measured points on both sides."""
    for name, start in breaks.items():
        for last, first in _gaps(whole, name):
            if last < start <= first:
                return _cut(whole, name, last, first)
    return None


def better_predictor(whole: Formula) -> PiecewiseFormula | OutlierPoint | None:
    """An explanation that the data clearly prefer to the one formula."""
    noise = whole.observed.variance**0.5
    strained = whole.misfit > max(_LEAST_MISFIT, 2 * noise)
    # With few points, several terms can bend to follow a step.
    bent = len(whole.terms) > 2 and whole.freedom < 8
    if not (strained or bent):
        return None
    predictors: list[PiecewiseFormula | OutlierPoint] = list(_strays(whole))
    if bent or not whole.leaves_noise:
        predictors[:0] = _changes(whole)
    best = max((predictor.score for predictor in predictors), default=-np.inf)
    if best <= whole.score:
        return None
    # Of equally good cuts the lowest leaves most points to the range that is extrapolated.
    found = next(predictor for predictor in predictors if predictor.score > max(best - _AS_GOOD, whole.score))
    if isinstance(found, OutlierPoint):
        return found
    return _cut(whole, found.parameter, found.last, found.first)


def _gaps(whole: Formula, name: str) -> list[tuple[float, float]]:
    return list(pairwise(level for level in whole.space.levels.get(name, ()) if not isinstance(level, str)))


def _changes(whole: Formula) -> Iterator[PiecewiseFormula]:
    axes = whole.space.axes
    for axis in (
        axes if len(axes) <= _FEW_PARAMETERS else [each for each in axes if each.name in whole.parameters]
    ):
        gaps = _gaps(whole, axis.name)
        if len(gaps) < 4 or axis.name in whole.space.shape.linear:
            continue
        gaps = gaps[1:-1]
        if len(gaps) > _MOST_CUTS:
            gaps = _sharpest(whole, axis.name, gaps)
        for last, first in gaps:
            change = _cut(whole, axis.name, last, first, is_quick=True)
            if change.misfit < max(whole.misfit / 2, _LEAST_MISFIT):
                yield change


def _sharpest(whole: Formula, name: str, gaps: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """The gaps at which the residuals jump or turn most."""
    _, level = np.unique(_settings(whole, name), return_inverse=True)
    means = np.bincount(level, whole.residuals) / np.bincount(level)
    turns = np.abs(np.diff(means, 2))
    return [gaps[at] for at in sorted(np.argsort(-(turns[:-1] + turns[1:]))[:_MOST_CUTS])]


def _strays(whole: Formula) -> Iterator[OutlierPoint]:
    count = len(whole.space.rows)
    if count < 6:
        return
    for index in np.argsort(-np.abs(whole.residuals))[:2].tolist():
        if whole.residuals[index] ** 2 < count * whole.misfit**2 / 4:
            return
        rest = _refit(whole, np.arange(count) != index)
        if rest.misfit < whole.misfit / 2:
            yield OutlierPoint(index, rest)


def _settings(whole: Formula, name: str) -> list[float]:
    column = whole.space.names.index(name)
    return [float(row[column]) for row in whole.space.rows]


def _cut(whole: Formula, name: str, last: float, first: float, *, is_quick: bool = False) -> PiecewiseFormula:
    below = np.array(_settings(whole, name)) <= last
    return PiecewiseFormula(
        name, last, first, _refit(whole, below, is_quick), _refit(whole, ~below, is_quick)
    )


def _refit(whole: Formula, kept: Flags, is_quick: bool = False) -> Formula:
    return Formula(whole.space.only(kept), whole.observed.only(kept), is_quick=is_quick)
