"""Lays out speed-ups as the coordinates of a chart, for a template to draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 860, 230
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 14, 12, 26
_STEPS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 1000)


@dataclass(frozen=True)
class Chart:
    """Speed-ups in order from left to right. The axis always holds 1."""

    count: int
    low: float
    high: float
    width: int = WIDTH
    height: int = HEIGHT
    left: int = _LEFT
    right: int = WIDTH - _RIGHT
    bottom: int = HEIGHT - _BOTTOM

    def x(self, position: float) -> float:
        return round(self.left + (position + 0.5) / self.count * (self.right - self.left), 1)

    def y(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(self.bottom - share * (self.bottom - _TOP), 1)

    @property
    def ticks(self) -> list[float]:
        step = next((step for step in _STEPS if (self.high - self.low) / step <= 7), self.high)
        return [round(n * step, 3) for n in range(math.ceil(self.low / step), int(self.high / step) + 1)]


def chart_of(values: Sequence[float | None]) -> Chart:
    known = [1.0, *(value for value in values if value is not None)]
    margin = max(0.08 * (max(known) - min(known)), 0.01)
    return Chart(max(len(values), 1), max(min(known) - margin, 0), max(known) + margin)
