"""A formula that gives the shape, times the ratio to it that the runs nearest to a point have shown."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from hotloop.modelling.fitting.factors import Floats
from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.fitting.measurements import Series
from hotloop.modelling.fitting.space import space_for
from hotloop.modelling.fitting.terms import FormulaTerm, written
from hotloop.modelling.work.ratios import Prior, ProcessInputs, RatioProcess, weight_of
from hotloop.results.modelling.models import Point, Prediction, Setting

TIMES = Prior(
    wanders=(0.03, 0.08, 0.2, 0.5, 1.0),
    noises={0.005: 2, 0.03: 0, 0.05: 0, 0.08: 0.5, 0.12: 1.5, 0.16: 2, 0.2: 2.5, 0.26: 3, 0.35: 4.5, 0.5: 6},
    drift=0.04,
)
COUNTS = Prior(wanders=(0.002, 0.01, 0.03, 0.06, 0.12, 0.24), noises={0.002: 0, 0.01: 0, 0.03: 1}, drift=0.0)
DEVIATES = 2.0
"""Standard deviations on each side of a 95% interval."""
_MOST_POINTS = 40
_LEAST_TRUSTED = 2
_BETWEEN_CHOICES = 50.0
"""Doublings: one choice of an option says little of another."""
_LEAST_RATIO = 0.2
"""Of the median. What is left of a run after its iterations is a difference, and can be nothing by chance."""
_PRECISE = 0.05
"""With a larger error of its own, a point's repetitions say little of the noise of a run."""
_STRAY = 1.5
"""A run counts as no further than this factor from the median of its repetitions."""


@dataclass(frozen=True)
class CalibrationPoint:
    point: Point
    values: Sequence[float]
    """One for each run."""
    error: float = 0.0
    """Relative, beyond the noise of a run."""
    durations: Sequence[float] = ()
    """The seconds that each run took, if the values are times."""

    @property
    def weights(self) -> Floats:
        return weight_of(np.array(self.durations or [0.0] * len(self.values)))

    @property
    def _clipped(self) -> Floats:
        middle = median(self.values)
        return np.array(self.values).clip(middle / _STRAY, middle * _STRAY)

    @property
    def mean(self) -> float:
        return float(np.average(self._clipped, weights=self.weights))

    @property
    def residuals(self) -> Floats:
        """Each repetition against the mean of those before it, scaled to the noise of one short run."""
        if self.error > _PRECISE or self._clipped.min() <= 0:
            return np.zeros(0)
        logs, weights = np.log(self._clipped), self.weights
        before = weights.cumsum()[:-1]
        differences = logs[1:] - (weights * logs).cumsum()[:-1] / before
        return np.asarray(differences / np.sqrt(1 / weights[1:] + 1 / before), dtype=float)


Duration = Callable[[Point], float]
"""The seconds that a whole run takes at a point."""
Steps = Callable[[Sequence[Point]], Floats]
"""For each point, the effects of the caches that its data have outgrown."""


def value_of(fit: Fit, point: Point) -> float:
    """Far quicker than a prediction. Not a number where the formula has no value."""
    if isinstance(fit.predictor, CalibratedFormula):
        return fit.predictor.scale * value_of(fit.predictor.basis, point)
    try:
        return sum(term.value(point) for term in fit.predictor.terms_at(point)) if fit.predictor else math.nan
    except (ArithmeticError, ValueError):
        return math.nan


def _position(value: Setting, levels: Sequence[Setting]) -> float:
    if isinstance(value, str):
        return _BETWEEN_CHOICES * (levels.index(value) if value in levels else -1)
    low, high = float(levels[0]), float(levels[-1])
    return math.log2(value) if low > 0 and value > 0 else 2 * value / (high - low or 1)


class CalibratedFormula:
    """A predictor whose terms have the coefficients that hold at the target."""

    def __init__(
        self,
        basis: Fit,
        measured: Sequence[CalibrationPoint],
        target: Point,
        prior: Prior,
        steps: Steps | None,
        duration: Duration | None,
        is_quick: bool,
    ) -> None:
        """The basis is above zero at every measured point, and so is some value."""
        self.basis, self._target, self._steps, self._duration = basis, target, steps, duration
        self._levels = {name: own for name, own in basis.space.levels.items() if own[1:]}
        self._fitted = [np.array([_position(x, own) for x in own]) for own in self._levels.values()]
        self._doubt_for_a_doubling = self._doubt()
        measured, trusted = self._most_telling(measured)
        ratios = np.array([each.mean / value_of(basis, each.point) for each in measured])
        logs = np.log(np.maximum(ratios, _LEAST_RATIO * np.median(ratios[ratios > 0]) * (ratios <= 0)))
        runs, errors = np.array([[each.weights.sum(), each.error] for each in measured]).T
        self._weight = float(np.linalg.norm(np.concatenate([each.weights for each in measured])))
        places = self._places([each.point for each in measured])
        residuals = np.concatenate([each.residuals for each in measured])
        self._ratios = RatioProcess(
            places, logs, runs, errors, prior, residuals=residuals, trusted=trusted, is_quick=is_quick
        )
        self.scale = math.exp(self._ratios.at(self._places([target]))[0][0])
        self.misfit = float(
            np.sqrt(np.average((logs - math.log(self.scale)) ** 2, weights=1 / (0.01 + errors**2)))
        )

    def _most_telling(self, measured: Sequence[CalibrationPoint]) -> tuple[list[CalibrationPoint], int]:
        """Those beyond the basis's range come first, then the nearest to the target. With how many of the first
        are never taken for outliers, since a step just before the target would look like one."""
        doublings = self._doublings([each.point for each in measured])
        distances = np.abs(doublings - self._doublings([self._target])).sum(axis=1)
        is_beyond = (doublings > [fitted.max() + 1e-9 for fitted in self._fitted]).any(axis=1)
        order = np.lexsort((distances, ~is_beyond))[:_MOST_POINTS]
        return [measured[at] for at in order], max(int(is_beyond.sum()), _LEAST_TRUSTED)

    def _doublings(self, points: Sequence[Point]) -> Floats:
        return np.array(
            [[_position(point[name], own) for name, own in self._levels.items()] for point in points]
        )

    def _unfitted(self, doublings: Floats) -> Floats:
        """How far each parameter is from the nearest value that the basis was fitted to.

        A formula's misfit casts no doubt on a parameter that it lacks, unless it lacks them all."""
        found, used = np.zeros_like(doublings), self.basis.parameters or self._levels
        for column, (name, fitted) in enumerate(zip(self._levels, self._fitted, strict=True)):
            if name in used:
                apart = doublings[:, column, None] - fitted
                found[:, column] = apart[np.arange(len(apart)), np.abs(apart).argmin(axis=1)]
        return found

    def _doubt(self) -> float:
        """The basis's own interval at the target, spread over the way there."""
        found = self.basis.predict(self._target)
        distance = float(np.linalg.norm(self._unfitted(self._doublings([self._target]))))
        if not (found and found.value > 0 and distance):
            return 0.0
        width = math.log(found.high / max(found.low, found.high / 50))
        return width / (2 * DEVIATES) / max(distance, 0.1)

    def _places(self, points: Sequence[Point]) -> ProcessInputs:
        doublings = self._doublings(points)
        effects = self._doubt_for_a_doubling * self._unfitted(doublings)
        return ProcessInputs(doublings, np.hstack([effects, self._steps(points)]) if self._steps else effects)

    @property
    def parameters(self) -> frozenset[str]:
        return frozenset(self.basis.parameters)

    def terms_at(self, point: Point | None) -> list[FormulaTerm]:
        terms = self.basis.predictor.terms_at(point) if self.basis.predictor else []
        return [replace(term, coefficient=term.coefficient * self.scale) for term in terms]

    def __str__(self) -> str:
        return written(self.terms_at(self._target))

    def _scatter(self, points: Sequence[Point], added: Floats | float = 0.0) -> Floats:
        """Of a later run. The runs that were made shared the disturbances of one stretch of time, which only a
        longer stretch averages out, so those count too. `added` is the weight of a run that would lengthen it."""
        durations = np.array([self._duration(point) if self._duration else 0 for point in points])
        return self._ratios.scatter(1 / (1 / weight_of(durations) + 1 / np.hypot(self._weight, added)))

    def predict(self, points: Sequence[Point], *, is_design_poor: bool = False) -> list[Prediction | None]:
        logs, variances = self._ratios.at(self._places(points))
        spreads = np.exp(DEVIATES * np.sqrt(variances + self._scatter(points))).tolist()
        values = (np.maximum([value_of(self.basis, point) for point in points], 0) * np.exp(logs)).tolist()
        return [
            Prediction(value, value / spread, value * spread) if math.isfinite(value) else None
            for value, spread in zip(values, spreads, strict=True)
        ]

    def deviations(self, candidates: Sequence[Point], durations: Floats, errors: Floats) -> Floats:
        """The relative standard deviation at the target: first as it is, then after a run at each candidate."""
        target, weights = self._places([self._target]), weight_of(durations)
        after = self._ratios.variance_after(target, self._places(candidates), weights, errors)
        variances: Floats = np.concatenate([self._ratios.at(target)[1], after])
        return (variances + self._scatter([self._target], np.append(0, weights * np.isfinite(errors)))) ** 0.5


def calibrated(
    basis: Fit,
    series: Series,
    measured: Sequence[CalibrationPoint],
    target: Mapping[str, Setting],
    prior: Prior,
    steps: Steps | None = None,
    duration: Duration | None = None,
    *,
    is_quick: bool = False,
) -> Fit | None:
    """As the model of `series`. None if the basis and the measurements are nowhere both above zero."""
    usable = [each for each in measured if value_of(basis, each.point) > 0]
    if not any(median(each.values) > 0 for each in usable):
        return None
    predictor = CalibratedFormula(basis, usable, target, prior, steps, duration, is_quick)
    return Fit(series, space_for(series, basis.space.shape), predictor, ())
