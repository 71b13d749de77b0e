"""Sorts options into relevant and irrelevant, from one sample of runs."""

import math
from collections.abc import Sequence

import numpy as np

from hotloop.modelling.screening.decart import grow_tree
from hotloop.modelling.screening.effects import Regression, regress
from hotloop.modelling.screening.features import FeatureMatrix, Timed, encode
from hotloop.results.modelling.screening import Screening

LEAST_RUNS = 8
_SURE = 5.5
"""Standard errors: 3.2 for an effect to count, and 2.3 more for it to get there 99 times in 100."""
_TWINS = 0.9


def judge(runs: Sequence[Timed]) -> Screening:
    names = list(runs[0].point)
    sample = encode(runs)
    reasons: dict[str, str] = {}
    error = noise = float(sample.logs.std())
    if sample.owners:
        tree, regression = grow_tree(sample), regress(sample)
        reasons = _effects(sample, regression)
        reasons |= {name: "the tree needs it" for name in tree.options if name not in reasons}
        reasons |= _twins(sample, set(reasons))
        error, noise = tree.error, min(tree.error, regression.error)
    reasons |= {name: "only one of its values was measured" for name in names if name not in sample.owners}
    irrelevant = tuple(name for name in names if name not in reasons)
    return Screening(
        tuple(reasons),
        irrelevant,
        reasons,
        runs=len(runs),
        error=math.expm1(min(error, 10)),
        resolution=math.expm1(min(_SURE * noise * _worst_contrast(sample, irrelevant), 10)),
    )


def _effects(sample: FeatureMatrix, regression: Regression) -> dict[str, str]:
    """Each option's strongest effect, and with whom it acts."""
    sizes: dict[str, float] = {}
    partners: dict[str, dict[str, None]] = {}
    for effect in regression.effects:
        names = dict.fromkeys(sample.owners[feature] for feature in effect.features)
        for name in names:
            sizes.setdefault(name, effect.size)
            partners.setdefault(name, {}).update({other: None for other in names if other != name})
    return {
        name: f"changes the time by about {math.expm1(min(size, 10)):.0%}"
        + (f"; acts together with {', '.join(list(partners[name])[:3])}" if partners[name] else "")
        for name, size in sizes.items()
    }


def _twins(sample: FeatureMatrix, relevant: set[str]) -> dict[str, str]:
    """A model needs only one of two options that were changed together, but either may be the cause."""
    alike = np.abs(np.atleast_2d(np.corrcoef(sample.features.T))) > _TWINS
    pairs = ((sample.owners[a], sample.owners[b]) for a, b in zip(*np.nonzero(alike), strict=True))
    return {
        name: f"it was changed together with {other}, so they cannot be told apart"
        for name, other in pairs
        if other in relevant and name not in relevant
    }


def _worst_contrast(sample: FeatureMatrix, options: Sequence[str]) -> float:
    """For the least evenly varied option, the standard error of its effect at a noise of 1."""
    count = len(sample.logs)
    ones, owners = sample.features.sum(axis=0), np.array(sample.owners)
    errors = np.sqrt(1 / ones + 1 / (count - ones))
    return max((float(errors[owners == name].min()) for name in options), default=2 / count**0.5)
