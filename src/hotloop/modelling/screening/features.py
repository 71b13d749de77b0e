"""Runs as a table of yes-or-no features, each of which belongs to one option."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hotloop.modelling.fitting.factors import Floats
from hotloop.modelling.fitting.measurements import setting
from hotloop.results.modelling.models import Point

_MOST_STEPS = 7
_MOST_CHOICES = 32


@dataclass(frozen=True)
class Timed:
    point: Point
    seconds: float


@dataclass(frozen=True)
class FeatureMatrix:
    features: Floats
    """A row for each run, of 0 and 1."""
    owners: tuple[str, ...]
    """The option of each feature. One that never varied has none."""
    logs: Floats
    """The logarithm of each run's time, so that effects and noise are relative."""


def encode(runs: Sequence[Timed]) -> FeatureMatrix:
    owners, features = [], []
    for name in runs[0].point:
        own = _features([run.point[name] for run in runs])
        owners += [name] * len(own)
        features += own
    table = np.array(features, dtype=float).reshape(len(features), len(runs)).T
    return FeatureMatrix(table, tuple(owners), np.log([run.seconds for run in runs]))


def _features(values: Sequence[float | str]) -> list[NDArray[np.bool_]]:
    """Whether it is each of its values; and for a number, whether it is above each of a few steps."""
    settings = [setting(value) for value in values]
    is_number = not any(isinstance(each, str) for each in settings)
    levels, level, counts = np.unique(
        settings if is_number else values, return_inverse=True, return_counts=True
    )
    if len(levels) <= 2:
        return [level == 1] * (len(levels) - 1)
    if not is_number:
        return [level == each for each in np.argsort(-counts, kind="stable")[:_MOST_CHOICES]]
    steps = np.unique(np.linspace(0, len(levels) - 2, _MOST_STEPS).round())
    inner = range(1, len(levels) - 1) if len(levels) <= _MOST_STEPS else ()
    return [*(level > step for step in steps), *(level == each for each in inner)]
