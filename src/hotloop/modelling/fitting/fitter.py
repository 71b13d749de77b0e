"""Fits one series: its formula or formulas, and what its user should know before relying on them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Protocol

from hotloop.modelling.fitting import coverage
from hotloop.modelling.fitting.formula import Formula
from hotloop.modelling.fitting.measurements import Series
from hotloop.modelling.fitting.observations import Observations, observe
from hotloop.modelling.fitting.regimes import OutlierPoint, PiecewiseFormula, better_predictor, known_change
from hotloop.modelling.fitting.space import FormulaSpace, Shape, space_for
from hotloop.modelling.fitting.terms import FormulaTerm
from hotloop.results.modelling.models import Point, Prediction, describe

ANY = Shape()
_NO_BREAKS: Mapping[str, float] = MappingProxyType({})
_NOISY = 0.1
_POOR_FIT = 0.1
_STEEPEST = 6
_MOST_NAMED = 3


class Predictor(Protocol):
    """One formula, one for each of two ranges, or a sum of others. `str` writes it out."""

    @property
    def parameters(self) -> frozenset[str]: ...

    @property
    def misfit(self) -> float: ...

    def terms_at(self, point: Point | None) -> list[FormulaTerm]:
        """The terms that hold at a point, or with None at the upper end of each range."""

    def predict(
        self, points: Sequence[Point], *, is_design_poor: bool = False
    ) -> list[Prediction | None]: ...


@dataclass(frozen=True)
class Fit:
    series: Series
    space: FormulaSpace
    predictor: Predictor | None
    """None if there are too few points for any formula."""
    warnings: tuple[str, ...]
    is_design_poor: bool = False

    @property
    def formula(self) -> str:
        return str(self.predictor or "unknown")

    @property
    def parameters(self) -> tuple[str, ...]:
        """Those that the value depends on."""
        return tuple(
            name for name in self.space.names if self.predictor and name in self.predictor.parameters
        )

    @property
    def constant(self) -> bool:
        return self.predictor is not None and not self.parameters

    @property
    def misfit(self) -> float:
        return self.predictor.misfit if self.predictor else 0.0

    def predict(self, point: Point) -> Prediction | None:
        """None if the formula is unknown or has no value there. `point` names every parameter."""
        return self.predict_all([point])[0]

    def predict_all(self, points: Sequence[Point]) -> list[Prediction | None]:
        if not self.predictor:
            return [None] * len(points)
        found = self.predictor.predict(points, is_design_poor=self.is_design_poor)
        return [
            each if self._knows_choices(point) else None for point, each in zip(points, found, strict=True)
        ]

    def _knows_choices(self, point: Point) -> bool:
        return all(point[axis.name] in axis.choices for axis in self.space.axes if axis.choices)


def fit_series(
    series: Series, shape: Shape = ANY, breaks: Mapping[str, float] = _NO_BREAKS, *, is_whole: bool = False
) -> Fit:
    """`breaks` gives, for a parameter, the lowest value at which other code is known to run.

    `is_whole` looks for no other change of behaviour, and leaves no point out."""
    space, observed = space_for(series, shape), observe(series.samples)
    warnings = [*series.warnings, *_outliers(series, observed)]
    if len(space.rows) < 3 and shape.terms != () and _needs_growth(space):
        needed = f"{coverage.NEEDED} values of each parameter are needed"
        return Fit(
            series,
            space,
            None,
            (*warnings, f"too few points for a formula: {len(space.rows)} measured, {needed}"),
        )
    whole = Formula(space, observed)
    found = known_change(whole, breaks) or (None if is_whole else better_predictor(whole)) or whole
    predictor = found.rest if isinstance(found, OutlierPoint) else found
    if isinstance(found, OutlierPoint):
        point = describe(series.samples[found.index].point)
        warnings.append(
            f"outlier: the point {point} is far off the others' formula and was left out; measure it again"
        )
    used = predictor.parameters
    gaps = [
        gap.warning
        for gap in coverage.gaps(space)
        if (
            gap.parameters <= used
            if gap.needs_all
            else gap.parameters & used or len(space.rows) < coverage.NEEDED
        )
    ]
    warnings += [*gaps, *_doubts(predictor, observed)]
    return Fit(series, space, predictor, tuple(warnings), bool(gaps))


def _needs_growth(space: FormulaSpace) -> bool:
    """Whether some parameter's factor has to be learnt from the points."""
    names = [name for name in space.names if space.shape.admits(name) and name not in space.shape.linear]
    return any(not isinstance(space.levels[name][0], str) for name in names)


def _outliers(series: Series, observed: Observations) -> Iterator[str]:
    for index, repetition in observed.outliers[:_MOST_NAMED]:
        sample = series.samples[index]
        place = f" ({sample.places[repetition]})" if sample.places and sample.places[repetition] else ""
        yield (
            f"outlier: repetition {repetition + 1} at {describe(sample.point)}{place} is "
            f"{sample.values[repetition]:.4g} where the others average {observed.means[index]:.4g}, and was left out"
        )
    if len(observed.outliers) > _MOST_NAMED:
        yield f"{len(observed.outliers) - _MOST_NAMED} more outliers were left out"


def _doubts(predictor: Formula | PiecewiseFormula, observed: Observations) -> Iterator[str]:
    if observed.noise > _NOISY:
        yield f"noisy: repetitions differ by {observed.noise:.0%}; longer runs or a quieter machine would help"
    last = predictor
    if isinstance(last, PiecewiseFormula):
        name, count = last.parameter, len(last.above.space.levels[last.parameter])
        few = f"; the upper range has only {count} of the {coverage.NEEDED} values needed"
        yield (
            f"behaviour changes between {describe({name: last.last})} and {describe({name: last.first})}, "
            f"so each range has its own formula{few if count < coverage.NEEDED else ''}"
        )
        last = last.above
    if last.misfit > max(_POOR_FIT, 2 * observed.variance**0.5):
        cause = "" if observed.noise else "; repetitions would show whether that is noise"
        if any(factor.power >= _STEEPEST for term in last.terms_at(None) for factor in term.factors):
            cause = "; the growth may be exponential, and then any prediction is far too low"
        yield f"poor fit: the formula misses the measured points by {last.misfit:.0%}{cause}"
