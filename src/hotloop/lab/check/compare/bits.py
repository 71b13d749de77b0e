"""Compares the full values behind printed numbers, of which the text shows only the first digits.

Values are compared as multisets, since threads and ranks print in any order. One that every run of the original
printed is a result, and a variant must print it too. Timings drop out by themselves, as they differ from run to run.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hotloop.lab.check.masks.spread import LAST_DIGITS, LUCK, MARGIN

Values = NDArray[np.float64]
"""Sorted."""


@dataclass(frozen=True, eq=False)
class Shortfall:
    """The values of the first run that another run did not print."""

    positions: NDArray[np.intp]
    nearest: Values
    """To each, of the values that only the other run printed. Infinite if there is none."""


def count_in(values: Values, wanted: Values) -> NDArray[np.intp]:
    return np.searchsorted(values, wanted, "right") - np.searchsorted(values, wanted, "left")


def _lacking(values: Values, others: Values) -> NDArray[np.intp]:
    copies_before = np.arange(len(values)) - np.searchsorted(values, values, "left")
    return np.flatnonzero(copies_before >= count_in(others, values))


def shortfall(first: Values, other: Values) -> Shortfall:
    if np.array_equal(first, other):
        return Shortfall(np.empty(0, np.intp), np.empty(0))
    positions = _lacking(first, other)
    wanted, offered = first[positions], np.concatenate(([-np.inf], other[_lacking(other, first)], [np.inf]))
    above = np.searchsorted(offered, wanted)
    with np.errstate(over="ignore"):
        is_below = wanted - offered[above - 1] < offered[above] - wanted
    return Shortfall(positions, offered[above - is_below])


def distances(first: Values, shortfalls: Sequence[Shortfall]) -> Values:
    """The furthest that each value of the first run moved."""
    moved = np.zeros(len(first))
    with np.errstate(over="ignore"):
        for found in shortfalls:
            moved[found.positions] = np.maximum(
                moved[found.positions], abs(found.nearest - first[found.positions])
            )
    return moved


@dataclass(frozen=True, eq=False)
class FullValues:
    values: Values
    allowed: Values
    """How far each may move. Infinite for one that is no result."""
    spread: float
    """The largest relative change between runs of the original, as a sum over threads shows it."""

    @property
    def count(self) -> int:
        return int(np.isfinite(self.allowed).sum())


def full_values(first: Values, reruns: Sequence[Shortfall]) -> FullValues:
    moved, sizes = distances(first, reruns), abs(first)
    is_result = moved <= LAST_DIGITS * sizes
    has_spread = is_result & (moved > 0)
    if not has_spread.any():
        return FullValues(first, np.where(is_result, 0.0, np.inf), 0.0)
    spreads = moved[has_spread] / sizes[has_spread]
    # Where some vary, others have agreed only by luck in so few runs.
    luck = max(LUCK.rtol, MARGIN * float(np.median(spreads)))
    allowed = np.where(is_result, np.maximum(MARGIN * moved, luck * sizes), np.inf)
    return FullValues(first, allowed, float(spreads.max()))


@dataclass(frozen=True, eq=False)
class PrintedNumbers:
    """The numbers of a text that are compared. Each stands for any value within its `reach`."""

    values: Values
    reaches: Values
    indexes: NDArray[np.intp]
    """Of their lines."""

    def showing(self, wanted: Values) -> NDArray[np.intp]:
        """How many of them each value could be behind."""
        counts = np.zeros(len(wanted), np.intp)
        for reach in np.unique(self.reaches):
            values = np.sort(self.values[self.reaches == reach])
            counts += np.searchsorted(values, wanted + reach, "right") - np.searchsorted(
                values, wanted - reach
            )
        return counts

    def line_of(self, value: float) -> int | None:
        fitting = np.flatnonzero(
            (value - self.reaches <= self.values) & (self.values <= value + self.reaches)
        )
        return int(self.indexes[fitting[np.argmin(self.reaches[fitting])]]) if len(fitting) else None
