"""How far rounding alone moves each number, as runs that round all up or all down show it.

Such runs move a number further than any compiler does. So they never widen a tolerance for the digits that a result
prints. They show which numbers are rounding noise altogether, and which are small differences of large ones.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from hotloop.lab.check.capture.tokens import has_fraction, number
from hotloop.lab.check.masks.stamps import Stamp

K = TypeVar("K")
Place = tuple[int, int]
"""A token's line and its position."""

NOISE_MARGIN = 10
LARGEST_NOISE = 1e-4
"""A larger number that rounding moves altogether comes from a chaotic run, and is still a result."""


def is_unstable(size: float, moved: float) -> bool:
    return moved > 0 and NOISE_MARGIN * moved >= size


def is_noise(size: float, moved: float) -> bool:
    return is_unstable(size, moved) and max(size, moved) < LARGEST_NOISE


def movement(token: bytes, other: bytes) -> float:
    gap = abs(number(token) - number(other)) if has_fraction(token) or has_fraction(other) else 0.0
    return gap if math.isfinite(gap) else 0.0


@dataclass(frozen=True)
class Movements:
    """In one file or stream. What did not move is left out."""

    tokens: Mapping[Place, float] = field(default_factory=dict)
    least: Mapping[Place, float] = field(default_factory=dict)
    """In the direction that moved it less. One step more or less of a loop moves a result in only one."""
    noise_arrays: Mapping[str, float] = field(default_factory=dict)
    digests: Mapping[int, Stamp] = field(default_factory=dict)
    """By line."""

    def is_noise(self, place: Place, size: float) -> bool:
        moved = self.tokens.get(place, 0.0)
        return is_noise(size, moved) and (size == 0 or is_unstable(size, self.least.get(place, 0.0)))

    def __or__(self, other: "Movements") -> "Movements":
        both = self.noise_arrays.keys() & other.noise_arrays.keys()
        return Movements(
            _larger(self.tokens, other.tokens),
            {
                place: min(gap, other.least[place])
                for place, gap in self.least.items()
                if place in other.least
            },
            {
                name: gap
                for name, gap in _larger(self.noise_arrays, other.noise_arrays).items()
                if name in both
            },
            {**self.digests, **other.digests},
        )


def _larger(first: Mapping[K, float], second: Mapping[K, float]) -> dict[K, float]:
    return {**first, **{key: max(size, first.get(key, 0.0)) for key, size in second.items()}}


@dataclass
class Margin:
    """A relative tolerance for every floating-point number, and how much of it a comparison has needed."""

    rtol: float
    in_text: float = 0.0
    """The largest difference between printed numbers, of which a last digit may be the printing's."""
    certain: float = 0.0
    """The largest that is not the printing's."""
