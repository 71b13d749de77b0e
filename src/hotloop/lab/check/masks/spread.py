"""Results whose last digits vary between runs, and a tolerance that covers them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hotloop.lab.check.capture.tokens import has_fraction, last_place, number, significant_digits, unit

LAST_DIGITS = 2e-5
_NEAR_ZERO = 1e-6
# A handful of runs shows little of the range, and the original must never fail its own check.
MARGIN = 30


@dataclass(frozen=True)
class Tolerance:
    rtol: float = 0.0
    atol: float = 0.0

    def __or__(self, other: "Tolerance") -> "Tolerance":
        return Tolerance(max(self.rtol, other.rtol), max(self.atol, other.atol))

    def __str__(self) -> str:
        parts = (("rtol", self.rtol), ("atol", self.atol))
        return ", ".join(f"{name}: {size:.1e}" for name, size in parts if size)

    def admits(self, original: bytes, other: bytes) -> bool:
        wanted = number(original)
        if not (has_fraction(original) or has_fraction(other)) or unit(original) != unit(other):
            return False
        return math.isfinite(wanted) and abs(number(other) - wanted) <= self.atol + self.rtol * abs(wanted)


LUCK = Tolerance(rtol=1e-12)
"""For a number that agreed in the few runs seen, where spread is accepted: a double's last digits."""


def _extent(tokens: Sequence[bytes]) -> tuple[float, float]:
    """The range of some readings and their largest size. NaN unless all are fractions in one unit."""
    values = [number(token) for token in tokens]
    if (
        not all(map(math.isfinite, values))
        or not any(map(has_fraction, tokens))
        or len({*map(unit, tokens)}) > 1
    ):
        return math.nan, math.nan
    return max(values) - min(values), max(map(abs, values))


def is_last_digits(tokens: Sequence[bytes]) -> bool:
    width, size = _extent(tokens)
    is_rounding = max(map(significant_digits, tokens)) >= 5 and width <= 1.5 * min(map(last_place, tokens))
    return width <= LAST_DIGITS * size or is_rounding


def is_near_zero(tokens: Sequence[bytes]) -> bool:
    """Whether readings could be all rounding error, as a residual is."""
    return _extent(tokens)[1] < _NEAR_ZERO


def rounded_up(size: float) -> float:
    power = 10.0 ** math.floor(math.log10(size))
    return float(f"{math.ceil(size / power) * power:.0e}")


def covering(tokens: Sequence[bytes], margin: float = MARGIN) -> Tolerance | None:
    """A tolerance for readings like these. None if they are not all numbers."""
    values = [number(token) for token in tokens]
    if not all(map(math.isfinite, values)):
        return None
    width, size = max(values) - min(values), max(map(abs, values))
    if not 1e-300 < width < 1e300:
        return LUCK
    if max(map(significant_digits, tokens)) < 7 and is_last_digits(tokens):
        margin = 4  # this width is the printing's, not the arithmetic's
    if (size < _NEAR_ZERO and width > 1e-9 * size) or width > size / 2:
        return Tolerance(atol=rounded_up(margin * (width if is_last_digits(tokens) else size)))
    return Tolerance(rtol=rounded_up(margin * width / size)) | LUCK
