"""Weighted least squares for a batch of forms, and how probable each form is given the data.

A mean is off by its repetitions' noise, and by an error that all of them share: placement in memory, a busy
neighbour, or what no formula captures. The size of that error is unknown, and is integrated out.
"""

from dataclasses import dataclass

import numpy as np

from hotloop.modelling.fitting.factors import Floats
from hotloop.modelling.fitting.observations import Observations
from hotloop.modelling.fitting.space import Forms, FormulaSpace, present

_SHARED_ERRORS = np.array([1e-7, 1e-5, 3e-4, 0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.35, 0.8])
_THEIR_ODDS = np.log([0.03, 0.01, 0.02, 0.08, 0.17, 0.24, 0.22, 0.13, 0.06, 0.025, 0.01, 0.0001])
_SURPRISE_OF_NEGATIVE_CONSTANT = 2.5
_SURPRISE_OF_NEGATIVE_TERM = 3.5
"""For each growing term of its formula, since terms that cancel can mimic any curve."""
_PAIRS_FOR_A_PATTERN = 20
_MOST_NOISE = 0.15
_MOST_CELLS = 2_000_000


@dataclass(frozen=True)
class Solution:
    """Of each form in a batch."""

    scores: Floats
    """The logarithm of its posterior odds."""
    coefficients: Floats
    """In the units of the space's tables and of `Problem.unit`."""
    inverse: Floats
    """Times `variances`, the covariance of the coefficients."""
    squares: Floats
    """The sum of its squared relative residuals."""
    variances: Floats
    """The expected relative variance of a point's mean around it."""


class Problem:
    def __init__(self, space: FormulaSpace, observed: Observations) -> None:
        self.space, self.observed = space, observed
        self.unit = float(observed.sizes.max()) * (
            -1 if observed.means.max() <= 0 > observed.means.min() else 1
        )
        self.weights = observed.weights * abs(self.unit)
        self.target = observed.means / self.unit * self.weights
        self._is_positive = bool(observed.means.min() > 0)
        # A curve through all the points says nothing, but a time for each choice does.
        self._most_terms = max(len(self.target) - any(not axis.choices for axis in space.axes), 1)
        self._variances = observed.variance + _SHARED_ERRORS**2
        self._log_variances = np.log(self._variances) / 2

    def scores(self, forms: Forms) -> Floats:
        step = max(_MOST_CELLS // (forms.shape[1] * len(self.target)), 1)
        return np.concatenate([self.solve(forms[at : at + step]).scores for at in range(0, len(forms), step)])

    def solve(self, forms: Forms) -> Solution:
        points, terms = len(self.target), present(forms)
        columns = self.space.columns(forms, self.space.tables, points)
        columns *= self.weights
        gram = columns @ columns.transpose(0, 2, 1)
        lengths = np.sqrt(np.einsum("bkk->bk", gram))
        empty = lengths < 1e-100
        lengths[empty] = 1.0
        scale = lengths[:, :, None] * lengths[:, None, :]
        gram /= scale
        np.einsum("bkk->bk", gram)[:] = 1 + 1e-13
        inverse = np.linalg.inv(gram)
        inflation = np.abs(np.einsum("bkk->bk", inverse))
        inverse /= scale
        coefficients = (inverse @ (columns @ self.target)[:, :, None])[:, :, 0]
        residuals = (coefficients[:, None, :] @ columns)[:, 0] - self.target
        if self._is_positive:
            # Else a formula far too low would be off by only 100%, and a constant would do for an exponential.
            residuals /= np.sqrt(np.clip(residuals / self.target + 1, 0.02, 1))
        squares = np.einsum("bn,bn->b", residuals, residuals)
        counts = terms.sum(axis=1)
        scores, variances = self.likelihood(squares, points - counts)
        # Each coefficient costs the ratio of its plausible range to the range that the data leave it.
        parts = coefficients * lengths / points**0.5
        density = 1 / ((np.abs(parts) + 0.15) * (1 + parts**2 / 4))
        growing = (forms > self.space.base).any(axis=2)
        # A trend of a few percent is more often the machine's drift than the program's.
        density *= np.where(growing, np.abs(parts) / (np.abs(parts) + 0.04), 1.0)
        each = np.log(density / points**0.5 + 1e-300)
        negative = _SURPRISE_OF_NEGATIVE_TERM * growing.sum(axis=1, keepdims=True)
        each -= (parts < 0) * np.where(growing, negative, _SURPRISE_OF_NEGATIVE_CONSTANT)
        volume = np.minimum(-np.linalg.slogdet(gram)[1] / 2, -np.log(variances / points) * (counts - 1) / 2)
        scores += (each * terms).sum(axis=1) + volume - self.space.surprise(forms)
        hopeless = (empty & terms).any(axis=1) | (inflation.max(axis=1) > 1e9) | (counts == 0)
        scores[hopeless | (counts > self._most_terms)] = -np.inf
        return Solution(scores, coefficients, np.asarray(inverse, dtype=np.float64), squares, variances)

    def residuals(self, form: Forms, coefficients: Floats) -> Floats:
        """Relative and weighted, at each point."""
        columns = self.space.columns(form[None], self.space.tables, len(self.target))[0]
        found: Floats = self.target - coefficients @ columns * self.weights
        return found

    def is_noise(self, residuals: Floats, terms: int) -> bool:
        """Whether residuals are no larger than the repetitions' noise, or show no pattern along the lines."""
        freedom, squares = max(len(residuals) - terms, 1), float(residuals @ residuals)
        if squares <= self.observed.variance * (freedom + 3.5 * (2 * freedom) ** 0.5) + 1e-14:
            return True
        before, after = self.space.neighbours
        if len(before) < _PAIRS_FOR_A_PATTERN or squares > freedom * _MOST_NOISE**2:
            return False
        return bool(residuals[before] @ residuals[after] < len(before) ** 0.5 * squares / freedom)

    def likelihood(self, squares: Floats, freedom: Floats) -> tuple[Floats, Floats]:
        """The logarithm of the likelihood of such residuals, and the variance that they suggest."""
        logs = _THEIR_ODDS - freedom[:, None] * self._log_variances - squares[:, None] / (2 * self._variances)
        top = logs.max(axis=1)
        odds = np.exp(np.maximum(logs - top[:, None], -40))
        total = odds.sum(axis=1)
        return top + np.log(total), (odds @ np.sqrt(self._variances) / total) ** 2
