"""Bayesian optimisation as in MUPPET: a Gaussian process over the choices, and expected improvement."""

import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from hotloop.tuning.domain import Choice, DimensionShape, Point
from hotloop.tuning.searches.generator_search import RoundSearch
from hotloop.tuning.searches.history import LEAST_ERROR, USUAL_ERROR

if TYPE_CHECKING:
    from numpy.typing import NDArray

_INITIAL_POINTS = 10
_LONGEST_RANDOM = 12
_MOST_FITTED = 150
_NEIGHBOURS, _STRANGERS = 120, 30


class BayesSearch(RoundSearch):
    def rounds(self) -> Iterator[list[Point]]:
        while self.history.trials < _INITIAL_POINTS or not self.history.timed:
            if not (points := self.newcomers(self.count, True, _LONGEST_RANDOM)):
                return
            yield points
        while candidates := self._candidates():
            yield self._most_improving(candidates)

    def _candidates(self) -> list[Point]:
        """Neighbours and unions of the best points, and a few strangers."""
        random = self.moves.random
        leaders = sorted(self.history.timed, key=self.history.gain, reverse=True)[:5] or [()]
        found = self.newcomers(_STRANGERS, True, _LONGEST_RANDOM)
        for _ in range(_NEIGHBOURS):
            point = random.choice(leaders)
            if random.random() < 0.2:
                point = self.moves.repaired(point + random.choice(leaders))
            for _ in range(random.randint(1, 3)):
                point = self.moves.neighbour(point)
            found.append(point)
        return [point for point in dict.fromkeys(found) if point and point not in self.history]

    def _features(self, points: Sequence[Point]) -> "NDArray[Any]":
        """A column for each choice in use. Neighbouring options of an ordered dimension overlap."""
        import numpy as np

        columns: dict[Choice, int] = {}
        cells = []
        for row, point in enumerate(points):
            for choice in point:
                dimension = self.moves.dimensions[choice.dimension]
                cells.append((row, columns.setdefault(choice, len(columns)), 1.0))
                if dimension.shape is DimensionShape.ORDERED:
                    index = dimension.options.index(choice.option)
                    for option in dimension.options[max(index - 1, 0) : index + 2]:
                        cells.append(
                            (row, columns.setdefault(Choice(dimension.name, option), len(columns)), 0.3)
                        )
        features = np.zeros((len(points), len(columns)))
        for row, column, value in cells:
            features[row, column] += value
        return features

    def _most_improving(self, candidates: Sequence[Point]) -> list[Point]:
        import numpy as np
        from scipy.special import ndtr

        timed = self.history.timed
        known: list[Point] = [(), *sorted(timed, key=self.history.gain, reverse=True)[:_MOST_FITTED]]
        # A failure counts as a slow variant, and very slow ones are clipped lest they set the scale.
        floor = min(-0.05, float(np.quantile([self.history.gain(point) for point in known], 0.1)))
        known += list(self.history.failed)[-_MOST_FITTED // 3 :]
        gains = np.maximum([self.history.gain(point) for point in known], floor)
        errors = np.array([timed[point].error if point in timed else 3 * USUAL_ERROR for point in known])
        errors[0] = 0
        features = self._features([*known, *candidates])
        mean, covariance = _posterior(features, gains, np.maximum(errors, LEAST_ERROR))
        best = mean[: len(known)].max()
        mean, covariance = mean[len(known) :], covariance[len(known) :, len(known) :]
        chosen: list[int] = []
        for _ in range(min(self.count, len(candidates))):
            spread = np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
            lead = (mean - best) / spread
            improvement = spread * (lead * ndtr(lead) + np.exp(-(lead**2) / 2) / np.sqrt(2 * np.pi))
            improvement[chosen] = -1
            chosen.append(pick := int(improvement.argmax()))
            # The rest of the race is chosen as if this point had been timed at its mean.
            best, column = max(best, mean[pick]), covariance[pick]
            covariance = covariance - np.outer(column, column) / (column[pick] + USUAL_ERROR**2)
        return [candidates[index] for index in chosen]


def _posterior(
    features: "NDArray[Any]", gains: "NDArray[Any]", errors: "NDArray[Any]"
) -> tuple["NDArray[Any]", "NDArray[Any]"]:
    """Mean and covariance at every row of `features`, of which the first were observed."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels
    from threadpoolctl import threadpool_limits

    scale = max(float(gains.std()), USUAL_ERROR)
    # The likeliest of a few length scales: a gradient search would take longer than a small program's trial.
    with threadpool_limits(1, "blas"), warnings.catch_warnings(action="ignore"):
        fits = (
            GaussianProcessRegressor(
                kernels.ConstantKernel(scale**2 * length) * kernels.Matern(length, nu=2.5),
                alpha=errors**2,
                optimizer=None,
            ).fit(features[: len(gains)], gains)
            for length in (1.5, 3.0, 6.0, 12.0)
        )
        process = max(fits, key=lambda fit: fit.log_marginal_likelihood_value_)
        mean, covariance = process.predict(features, return_cov=True)
    return mean, covariance
