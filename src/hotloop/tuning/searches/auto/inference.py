"""Linear regression under mixture priors, by expectation propagation.

Each term's prior is stood in for by a normal (its site), refitted until the normal posterior has the mean
and variance that the true prior would give. That lets one good choice stand out of a group of idle ones.
"""

from dataclasses import dataclass

import numpy as np

from hotloop.tuning.searches.auto.priors import Array, Priors

_SWEEPS = 14
_DAMPING = 0.5
_PRIOR_TERMS = 25
"""How many timed terms the prior chances count as, against those that this program has shown."""


@dataclass(frozen=True)
class Posterior:
    site_means: Array
    site_variances: Array
    precision: Array
    """The inverse covariance of the observations."""
    weights: Array
    """The precision times the observations' departure from the sites' means."""
    misfits: Array
    """The part of each observation that neither the terms nor ordinary noise account for."""


def infer(design: Array, gains: Array, covariance: Array, noise: Array, priors: Priors) -> Posterior:
    """`gains` are `design` times the terms, plus errors of this `covariance`, plus independent `noise`."""
    chances = priors.chances
    means, variances = _moments(chances, priors.means, priors.variances)
    outlying = np.ones_like(noise)
    for sweep in range(_SWEEPS + 1):
        precision = np.linalg.inv((design * variances) @ design.T + covariance + np.diag(noise * outlying))
        weights = precision @ (gains - design @ means)
        if sweep == _SWEEPS:
            break
        # What the data say of each term once its own site is taken out: a normal, in natural parameters.
        seen = np.einsum("ij,ij->j", design, precision @ design)
        freed = np.maximum(1 - variances * seen, 1e-9)
        sharpness, pull = seen / freed, (design.T @ weights + seen * means) / freed
        shares, mean, variance = _tilted(chances, priors, sharpness, pull)
        # A term torn between two values is wider than any site can make it; its mean is still matched.
        site_precision = np.maximum(1 / variance - sharpness, 0.25 / np.maximum(variance, mean**2 + 1e-4))
        site_pull = mean * (site_precision + sharpness) - pull
        site_precision, site_pull = (
            (1 - _DAMPING) * site_precision + _DAMPING / variances,
            (1 - _DAMPING) * site_pull + _DAMPING * means / variances,
        )
        means, variances = site_pull / site_precision, 1 / site_precision
        if sweep >= _SWEEPS // 2:
            chances = _learnt_chances(priors, shares, sharpness)
            # A timing that all the others contradict was disturbed, or its point is a special case.
            surprise = (weights * noise * outlying) ** 2 / noise
            outlying = np.maximum(1, (4 + surprise) / 6)
    return Posterior(means, variances, precision, weights, weights * noise * (outlying - 1))


def _moments(shares: Array, means: Array, variances: Array) -> tuple[Array, Array]:
    mean = (shares * means).sum(axis=1)
    return mean, (shares * (variances + (means - mean[:, None]) ** 2)).sum(axis=1)


def _tilted(chances: Array, priors: Priors, sharpness: Array, pull: Array) -> tuple[Array, Array, Array]:
    """Each term's component shares, mean and variance under its true prior."""
    variances = 1 / (1 / priors.variances + sharpness[:, None])
    means = variances * (priors.means / priors.variances + pull[:, None])
    fit = means**2 / variances - priors.means**2 / priors.variances + np.log(variances / priors.variances)
    shares = chances * np.exp((fit - fit.max(axis=1, keepdims=True)) / 2)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares, *_moments(shares, means, variances)


def _learnt_chances(priors: Priors, shares: Array, sharpness: Array) -> Array:
    """Where little has helped so far, little is expected of the rest."""
    chances = priors.chances.copy()
    for family in (priors.in_sequence, ~priors.in_sequence):
        timed = shares[family & (sharpness > 0)]
        chances[family] = (_PRIOR_TERMS * chances[family] + timed.sum(axis=0)) / (_PRIOR_TERMS + len(timed))
    return chances
