"""Designs a race by knowledge gradient: how much better the final choice should get, for what cost.

A variant is the base and several steps from it at once. Steps that are unlikely to matter end up in large
groups, and those that are likely to matter in small ones, because each is noise to the others.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hotloop.tuning.domain import Point
from hotloop.tuning.searches.auto.effects import INTERACTION
from hotloop.tuning.searches.auto.priors import Array

_REUSE = 0.3
"""What a step is still worth once it is in the race. One timing shows that most groups hold nothing."""
_SIBLING = 0.5
"""What each further option of a dimension is worth: only one of them can be kept."""
_MOST_STEPS = 20
_WORTH_A_STEP = 1.005
"""A step must raise a variant's value by this factor: small variants are easier to read and to keep."""


@dataclass(frozen=True)
class Step:
    """One change to the base, with whatever it needs or displaces."""

    to: Point
    slots: frozenset[object]
    risk: float
    build_cost: float
    toll: float
    """What it must gain to be kept."""
    is_new: bool
    """Its first try is priced at one build at most, or the costliest changes would never get one."""


def expected_gain(gap: Array, spread: Array) -> Array:
    """The mean excess over `gap` of a change of this spread, with a heavier tail than a normal's."""
    gain: Array = 0.4 * spread * np.exp(-1.2 * gap / np.maximum(spread, 1e-9))
    return gain


class Design:
    def __init__(self, steps: Sequence[Step], means: Array, covariance: Array, error: float) -> None:
        """`covariance` is of the steps' gains and, last, of the base's own."""
        self._steps, self._covariance, self._error = steps, covariance, error
        self._safety = np.array([1.0 - step.risk for step in steps])
        self._weights = self._safety.copy()
        rivals = Counter[object]()
        for index, step in enumerate(steps):
            self._weights[index] *= _SIBLING ** rivals[step.slots]
            rivals[step.slots] += 1
        self._builds = np.array([min(it.build_cost, 1.0) if it.is_new else it.build_cost for it in steps])
        self._gaps = np.abs(means - [step.toll for step in steps])
        self._sizes = np.abs(means) + 0.3 * np.sqrt(np.maximum(covariance.diagonal()[:-1], 0))

    def best(
        self, realise: Callable[[Sequence[Step]], Point | None], build_runs: float, least: float
    ) -> Point | None:
        """The variant most worth its cost, if timing it should gain `least`. It is then counted as timed.

        `realise` gives the point that takes these steps, or None if it may not be asked for.
        """
        chosen: list[int] = []
        found, rate, value = realise([]), 0.0, 0.0
        if found:
            values, costs = self._values(chosen, build_runs)
            value, rate = values[-1], values[-1] / costs[-1]
        free = np.ones(len(self._steps), dtype=bool)
        while len(chosen) < _MOST_STEPS and free.any():
            values, costs = self._values(chosen, build_runs)
            rates = np.where(free, (values / costs)[:-1], -1)
            for index in np.argsort(-rates).tolist():
                if rates[index] <= (rate * _WORTH_A_STEP if chosen else 0):
                    free[:] = False
                    break
                free[index] = False
                if point := realise([self._steps[each] for each in (*chosen, index)]):
                    chosen.append(index)
                    found, value, rate = point, values[index], rates[index]
                    free &= [not step.slots & self._steps[index].slots for step in self._steps]
                    break
        if not found or value < least:
            return None
        self.count_as_timed(chosen)
        return found

    def count_as_timed(self, chosen: Sequence[int]) -> None:
        self._weights[list(chosen)] *= _REUSE
        self._builds[list(chosen)] = [self._steps[index].build_cost for index in chosen]
        rows = [*chosen, -1]
        column = self._covariance[rows].sum(axis=0)
        variance = column[rows].sum() + self._noise(chosen)
        self._covariance = self._covariance - np.outer(column, column) / variance

    def _noise(self, chosen: Sequence[int]) -> float:
        sizes = self._sizes[list(chosen)]
        return float(self._error**2 + INTERACTION * (sizes.sum() ** 2 - (sizes**2).sum()) / 2)

    def _values(self, chosen: list[int], build_runs: float) -> tuple[Array, Array]:
        """The value and cost of the variant with each further step, and last with none."""
        covariance, rows = self._covariance, [*chosen, -1]
        column = covariance[rows].sum(axis=0)
        further = np.vstack([covariance[:-1, :-1], np.zeros(len(self._steps))])
        added = (
            2 * column[:-1]
            + covariance.diagonal()[:-1]
            + INTERACTION * self._sizes * self._sizes[chosen].sum()
        )
        variances = column[rows].sum() + self._noise(chosen) + np.append(added, 0)
        shifts = np.abs(column[:-1] + further) / np.sqrt(np.maximum(variances, self._error**2))[:, None]
        values = expected_gain(self._gaps, shifts) @ self._weights
        values *= self._safety[chosen].prod() * np.append(self._safety, 1)
        build = self._builds[chosen].max(initial=0)
        return values, 1 + build_runs * np.maximum(np.append(self._builds, 0), build)
