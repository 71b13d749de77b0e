"""A fitted formula, with the rivals that the data do not rule out. Its intervals cover those too."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from hotloop.modelling.fitting.factors import ONE, Floats
from hotloop.modelling.fitting.least_squares import Problem
from hotloop.modelling.fitting.observations import Observations
from hotloop.modelling.fitting.search import search
from hotloop.modelling.fitting.space import Forms, FormulaSpace, present
from hotloop.modelling.fitting.terms import FormulaTerm, written
from hotloop.results.modelling.models import Point, Prediction

_LEVELS = (np.arange(100) + 0.5) / 100
_DEVIATES = np.log(_LEVELS / (1 - _LEVELS)) * 3**0.5 / np.pi
"""Quantiles of the logistic distribution with variance 1, whose tails suit timings better than a normal's."""
_LEAST_DRIFT = 0.025
"""Each doubling beyond the measured range adds a measured point's error again, and to a timing at least this
much: a larger run may leave a cache. Counts, which have no noise, get none."""
_DOUBT = 1.4
_DOUBT_OF_POOR_DESIGN = 5.0
"""Scores are divided by these, since the true formula may be none of those tried."""


class Formula:
    def __init__(self, space: FormulaSpace, observed: Observations, *, is_quick: bool = False) -> None:
        self.space, self.observed = space, observed
        problem = Problem(space, observed)
        self._forms = search(problem, is_quick=is_quick)
        self._terms = self._forms[0][present(self._forms[0])]
        first = problem.solve(self._forms)
        self._scores = first.scores
        self.score = float(first.scores[0])
        weighted = problem.residuals(self._forms[0], first.coefficients[0])
        self.leaves_noise = problem.is_noise(weighted, len(self._terms))
        self.residuals = weighted / observed.trust * np.sign(problem.unit)
        """Relative, at each point."""
        self.misfit = float(weighted @ weighted / len(weighted)) ** 0.5
        self.freedom = len(weighted) - len(self._terms)
        # Weights of 1/mean favour the means that came out low, so the coefficients take theirs from the fit.
        sizes = observed.sizes * np.clip(1 - self.residuals * np.sign(observed.means), 0.2, 5)
        again = Problem(space, replace(observed, sizes=sizes))
        self._solution, self._unit = again.solve(self._forms), again.unit

    @cached_property
    def terms(self) -> list[FormulaTerm]:
        found = []
        coefficients = self._solution.coefficients[0].tolist()
        for numbers, coefficient in zip(self._terms.tolist(), coefficients, strict=False):
            factors = []
            for axis, units, number in zip(self.space.axes, self.space.units, numbers, strict=True):
                if number > ONE:
                    coefficient /= float(units[number])
                    factors.append(axis.factor(number))
            found.append(FormulaTerm(coefficient * self._unit, tuple(factors)))
        return found

    def terms_at(self, point: Point | None) -> list[FormulaTerm]:
        return self.terms

    @property
    def parameters(self) -> frozenset[str]:
        return frozenset(factor.parameter for term in self.terms for factor in term.factors)

    def __str__(self) -> str:
        return written(self.terms)

    def _columns(self, forms: Forms, points: Sequence[Point]) -> Floats:
        tables = [
            axis.table([point[axis.name] for point in points]) / units[:, None]
            for axis, units in zip(self.space.axes, self.space.units, strict=True)
        ]
        return self.space.columns(forms, tables, len(points))

    def predict(self, points: Sequence[Point], *, is_design_poor: bool = False) -> list[Prediction | None]:
        """None where the formula has no value, as the logarithm of 0 has none."""
        solution = self._solution
        with np.errstate(all="ignore"):
            columns = self._columns(self._forms, points)
            values = (solution.coefficients[:, None] @ columns)[:, 0]
            leverage = np.abs((solution.inverse @ columns * columns).sum(axis=1))
            variances = solution.variances[:, None]
            own = self.observed.noise**2 - self.observed.variance
            drift = np.maximum(variances, np.minimum(100 * variances, _LEAST_DRIFT**2))
            relative = variances + drift * self._doublings(points) ** 2 + max(own, 0)
            spread = np.sqrt(variances * leverage + values**2 * relative)
            draws = values[:, :, None] + spread[:, :, None] * _DEVIATES
            if (self.observed.means / self._unit).min() >= 0:
                ratio = np.minimum(spread / values, 1.0)[:, :, None]
                skewed = values[:, :, None] * np.exp(ratio * _DEVIATES)
                draws = np.where((values > spread)[:, :, None], skewed, np.maximum(draws, 0))
                values = np.maximum(values, 0)
            doubt = _DOUBT_OF_POOR_DESIGN if is_design_poor else _DOUBT
            odds = np.exp(np.nan_to_num(self._scores - self._scores[0]) / doubt)
            return [self._interval(values[0, at], draws[:, at], odds) for at in range(len(points))]

    def _interval(self, value: float, draws: Floats, odds: Floats) -> Prediction | None:
        finite = np.asarray(np.isfinite(draws * self._unit).all(axis=1))
        if not finite[0]:
            return None
        draws = draws[finite].ravel()
        order = draws.argsort()
        mass = np.repeat(odds[finite], len(_DEVIATES))[order].cumsum()
        low, high = draws[order[mass.searchsorted([0.0249 * mass[-1], 0.9751 * mass[-1]])]]
        ends = sorted(float(end * self._unit) + 0 for end in (min(low, value), max(high, value)))
        return Prediction(float(value * self._unit) + 0, *ends)

    def _doublings(self, points: Sequence[Point]) -> Floats:
        """How far each point lies outside the measured range."""
        squares = np.zeros(len(points))
        for axis in self.space.axes:
            if not axis.choices and axis.name not in self.space.shape.linear:
                levels = self.space.levels[axis.name]
                x = np.array([point[axis.name] for point in points], dtype=float)
                distance = np.log2(x / np.clip(x, float(levels[0]), float(levels[-1])))
                squares += np.where(np.isfinite(distance), distance, 0) ** 2
        return np.sqrt(squares)
