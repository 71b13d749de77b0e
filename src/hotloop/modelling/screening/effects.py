"""Stepwise regression on features and their products.

A tree divides its sample at every split, so it needs many runs to see a small effect beside large ones. Nor
does it see two options that act only together, if neither has an effect on average. This sees both.
"""

from dataclasses import dataclass

import numpy as np

from hotloop.modelling.fitting.factors import Floats
from hotloop.modelling.screening.features import FeatureMatrix

Product = tuple[int, ...]

_CHANCE = 0.05
"""That noise alone yields some effect, among the single features; the same among products."""
_LEAST_EFFECT = 0.015
_LENIENT = 2.3
_SHORTLIST = 30
_MOST_EFFECTS = 80
_CLIPPED_AT = 3.0


@dataclass(frozen=True)
class Effect:
    features: Product
    size: float
    """In log time, between the runs where the product is high and those where it is low."""


@dataclass(frozen=True)
class Regression:
    effects: tuple[Effect, ...]
    """The strongest first."""
    error: float
    """The standard deviation of what is left."""


def regress(sample: FeatureMatrix) -> Regression:
    centred = 2 * (sample.features - sample.features.mean(axis=0))
    first = _Steps(centred, sample.logs)
    first.run()
    # One run that a neighbour held up must neither hide an effect nor pass for one.
    left = first.residuals
    bound = _CLIPPED_AT * 1.48 * float(np.median(np.abs(left - np.median(left))))
    steps = _Steps(
        centred, sample.logs - left + np.clip(left, -bound, bound) if bound > 1e-9 else sample.logs
    )
    steps.run()
    return steps.result()


class _Steps:
    def __init__(self, centred: Floats, logs: Floats) -> None:
        self._centred, self._logs = centred, logs
        self._chosen: list[Product] = []
        self._refit()

    def _columns(self, products: list[Product]) -> Floats:
        return np.array([self._centred[:, list(each)].prod(axis=1) for each in products]).T

    def _refit(self) -> None:
        self._basis, triangle = np.linalg.qr(self._columns([(), *self._chosen]))
        along = self._basis.T @ self._logs
        self.residuals: Floats = self._logs - self._basis @ along
        self._freedom = len(self._logs) - len(self._chosen) - 1
        self._error = max(float(self.residuals @ self.residuals / self._freedom) ** 0.5, 1e-9)
        inverse = np.linalg.inv(triangle)
        self._sizes = 2 * (inverse @ along)[1:]
        self._ratios = np.abs(self._sizes) / 2 / np.linalg.norm(inverse[1:], axis=1) / self._error

    def _needed(self, product: Product) -> float:
        """The t statistic that shows an effect, allowing for how many like it were looked at."""
        from scipy.special import stdtrit

        count = self._centred.shape[1]
        looked_at = count if len(product) == 1 else count * (count + 1) / 2
        return float(-stdtrit(max(self._freedom, 1), _CHANCE / 2 / looked_at))

    def run(self) -> None:
        while len(self._chosen) < min(len(self._logs) // 2 - 1, _MOST_EFFECTS) and (best := self._next()):
            self._chosen.append(best)
            self._refit()
        while self._chosen:
            margins = self._ratios / [self._needed(product) for product in self._chosen]
            if margins.min() >= 1:
                break
            del self._chosen[int(margins.argmin())]
            self._refit()

    def _next(self) -> Product | None:
        """Single features enter on weak evidence, since effects not yet in the model count as noise."""
        candidates = [*((at,) for at in range(self._centred.shape[1])), *self._promising()]
        columns = self._columns(candidates)
        columns -= self._basis @ (self._basis.T @ columns)
        lengths = (columns**2).sum(axis=0)
        gains = np.where(lengths > 1e-6, (self.residuals @ columns) ** 2 / np.maximum(lengths, 1e-6), 0)
        left = np.maximum(self.residuals @ self.residuals - gains, 1e-16) / (self._freedom - 1)
        pair = self._needed((0, 0))
        margins = np.sqrt(gains / left) / [_LENIENT if len(each) == 1 else pair for each in candidates]
        return candidates[int(margins.argmax())] if margins.max() >= 1 else None

    def _promising(self) -> list[Product]:
        """Of all pairs, and of the chosen products with one more feature, those most like the residuals."""
        stems = [*((at,) for at in range(self._centred.shape[1])), *(p for p in self._chosen if len(p) > 1)]
        columns = self._columns(stems)
        likeness = ((columns.T * self.residuals) @ self._centred) ** 2 / (
            columns.T**2 @ self._centred**2 + 1e-9
        )
        rows, features = np.unravel_index(np.argsort(-likeness, axis=None)[: 2 * _SHORTLIST], likeness.shape)
        found = ((stems[row], int(feature)) for row, feature in zip(rows, features, strict=True))
        return list(dict.fromkeys(tuple(sorted((*stem, at))) for stem, at in found if at not in stem))

    def result(self) -> Regression:
        effects = [
            Effect(product, float(abs(size)))
            for product, size in zip(self._chosen, self._sizes, strict=True)
            if abs(size) >= _LEAST_EFFECT
        ]
        return Regression(tuple(sorted(effects, key=lambda effect: -effect.size)), self._error)
