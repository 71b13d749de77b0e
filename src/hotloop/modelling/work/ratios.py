"""The ratio of what was measured to a formula, as a Gaussian process over the logarithms of the parameters.

The ratio wanders as the parameters double, and steps where the data outgrow a cache. It has no trend that could
be extrapolated, so beyond the runs it stays at that of the nearest, with a variance that rises with the distance.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from hotloop.modelling.fitting.factors import Floats

_REACH = 16.0
"""Doublings over which a ratio is forgotten."""
_ANY_LEVEL = 25.0
_SURPRISE_OF_IRRELEVANCE = 1.5
_SURPRISE_OF_OUTLIER = 3.0
_MOST_OUTLIERS = 4


@dataclass(frozen=True)
class Prior:
    """What the data choose from. All are relative standard deviations."""

    wanders: tuple[float, ...]
    """Over one doubling."""
    noises: Mapping[float, float]
    """Of one short run, each with minus the logarithm of its odds."""
    drift: float
    """Of the machine, from the runs that were made to the one that is predicted."""

    def with_noise_of(self, least: float) -> "Prior":
        """From the choice that is nearest to `least` upwards."""
        nearest = min(self.noises, key=lambda noise: abs(noise - least))
        return replace(self, noises={noise: odds for noise, odds in self.noises.items() if noise >= nearest})


@dataclass(frozen=True)
class ProcessInputs:
    """A row for each point."""

    doublings: Floats
    """A column for each parameter."""
    effects: Floats
    """A column for each thing that may shift the ratio: how much of one standard deviation applies at the point."""


@dataclass(frozen=True)
class _Hyperparameters:
    relevant: Floats
    """Along the other parameters, the ratio wanders as little as the prior allows."""
    errors: Floats
    wander: float = 0.0
    noise: float = 0.0
    score: float = 0.0


def weight_of(seconds: Floats) -> Floats:
    """How many short runs a run of this length is worth.

    A long run averages the machine's disturbances out, but slowly, since they come at all time scales: the load
    of a host is self-similar, and its mean over a time T has a variance that falls about as the root of T."""
    weights: Floats = np.sqrt(1 + np.maximum(np.nan_to_num(seconds), 0))
    return weights


class RatioProcess:
    def __init__(
        self,
        places: ProcessInputs,
        logs: Floats,
        runs: Floats,
        errors: Floats,
        prior: Prior,
        *,
        residuals: Floats,
        trusted: int,
        is_quick: bool,
    ) -> None:
        """At each place: the ratio's logarithm, the weight of its runs, and a further error.

        `residuals` are independent samples of a short run's noise, from the repetitions at one place.
        The first `trusted` places are no outliers. `is_quick` looks for none, nor for parameters that do not matter."""
        self._places, self._runs, self._prior, self._residuals = places, runs, prior, residuals
        self._level = float(np.median(logs))
        self._logs = logs - self._level
        hyper = self._likeliest(_Hyperparameters(np.ones(places.doublings.shape[1]), errors))
        self._hyper = hyper if is_quick else self._without_outliers(self._without_irrelevant(hyper), trusted)
        self._inverse = np.linalg.inv(self._own(self._hyper))

    def _wandering(self, one: ProcessInputs, other: ProcessInputs, relevant: Floats, wander: float) -> Floats:
        scales = np.where(relevant, 1, (min(self._prior.wanders) / wander) ** 2)
        apart = (one.doublings[:, None] - other.doublings[None]) * scales
        shared: Floats = wander**2 * _REACH / 2 * np.exp(-np.sqrt((apart**2).sum(axis=2)) / _REACH)
        return shared

    def _covariance(self, one: ProcessInputs, other: ProcessInputs, hyper: _Hyperparameters) -> Floats:
        return (
            _ANY_LEVEL
            + one.effects @ other.effects.T
            + self._wandering(one, other, hyper.relevant, hyper.wander)
        )

    def _own(self, hyper: _Hyperparameters) -> Floats:
        apart = np.diag(hyper.noise**2 / self._runs + hyper.errors**2)
        return self._covariance(self._places, self._places, hyper) + apart

    def _likeliest(self, hyper: _Hyperparameters) -> _Hyperparameters:
        """With the wander and the noise of the best marginal likelihood."""
        prior, each = self._prior, np.diag(1 / self._runs)
        noiseless = {wander: self._own(replace(hyper, wander=wander, noise=0.0)) for wander in prior.wanders}
        pairs = list(product(prior.wanders, prior.noises))
        matrices = np.array([noiseless[wander] + noise**2 * each for wander, noise in pairs])
        logs = np.broadcast_to(self._logs[:, None], (len(pairs), len(self._logs), 1))
        scores = -(np.linalg.solve(matrices, logs)[:, :, 0] @ self._logs + np.linalg.slogdet(matrices)[1]) / 2
        scores -= [prior.noises[noise] for _, noise in pairs]
        noises, squares = np.array(pairs)[:, 1], (self._residuals**2).sum()
        scores -= len(self._residuals) * np.log(noises) + squares / (2 * noises**2)
        wander, noise = pairs[int(scores.argmax())]
        return replace(hyper, wander=wander, noise=noise, score=float(scores.max()))

    def _without_irrelevant(self, hyper: _Hyperparameters) -> _Hyperparameters:
        for column in np.flatnonzero(np.ptp(self._places.doublings, axis=0)):
            relevant = hyper.relevant * (np.arange(len(hyper.relevant)) != column)
            other = self._likeliest(replace(hyper, relevant=relevant))
            hyper = other if other.score > hyper.score + _SURPRISE_OF_IRRELEVANCE else hyper
        return hyper

    def _without_outliers(self, hyper: _Hyperparameters, trusted: int) -> _Hyperparameters:
        """A neighbour on the machine slows a whole run now and then. Such a run gets an error of its own."""
        for _ in range(min(_MOST_OUTLIERS, (len(self._logs) - trusted) // 3)):
            inverse = np.linalg.inv(self._own(hyper))
            missed = (
                np.abs(inverse @ self._logs) / inverse.diagonal()
            )  # by the prediction from all the others
            worst = trusted + int((missed * np.sqrt(inverse.diagonal()))[trusted:].argmax())
            errors = np.where(np.arange(len(missed)) == worst, np.hypot(missed, hyper.errors), hyper.errors)
            if (
                other := self._likeliest(replace(hyper, errors=errors))
            ).score < hyper.score + _SURPRISE_OF_OUTLIER:
                break
            hyper = other
        return hyper

    def scatter(self, weights: Floats) -> Floats:
        """The variance of later runs around the ratio."""
        return self._hyper.noise**2 / weights + self._prior.drift**2

    def at(self, places: ProcessInputs) -> tuple[Floats, Floats]:
        """The mean and the variance of the ratio's logarithm."""
        across = self._covariance(places, self._places, self._hyper)
        before = _ANY_LEVEL + (places.effects**2).sum(axis=1) + self._hyper.wander**2 * _REACH / 2
        weights = across @ self._inverse
        return self._level + weights @ self._logs, np.maximum(before - (weights * across).sum(axis=1), 0)

    def variance_after(
        self, target: ProcessInputs, candidates: ProcessInputs, weights: Floats, errors: Floats
    ) -> Floats:
        """At the target, after one more run at each of the candidates in turn."""
        hyper = self._hyper
        known = self._covariance(target, self._places, hyper) @ self._inverse
        shared = self._covariance(target, candidates, hyper)
        shared -= known @ self._covariance(self._places, candidates, hyper)
        gained = shared[0] ** 2 / (self.at(candidates)[1] + hyper.noise**2 / weights + errors**2)
        after: Floats = np.maximum(self.at(target)[1] - gained, 0)
        return after
