"""How much timings vary on this machine, learnt from those that were repeated."""

import math
import statistics
from collections import defaultdict
from collections.abc import Hashable, Sequence


def squares(gains: Sequence[float]) -> float:
    mean = statistics.fmean(gains) if gains else 0.0
    return sum((gain - mean) ** 2 for gain in gains)


class Noise:
    def __init__(self) -> None:
        self._series: dict[Hashable, list[float]] = defaultdict(list)
        self._squares, self._freedom = 0.0, 0

    def add(self, subject: Hashable, gain: float) -> None:
        series = self._series[subject]
        self._squares += squares([*series, gain]) - squares(series)
        self._freedom += bool(series)
        series.append(gain)

    def deviation(self, guess: float) -> float:
        """Of one timed gain. The guess counts as three timings."""
        return math.sqrt((3 * guess**2 + max(self._squares, 0)) / (3 + self._freedom))

    def apart_from(self, subject: Hashable) -> tuple[float, int]:
        """The variance that the other subjects show, and its degrees of freedom."""
        own = self._series.get(subject, [])
        freedom = self._freedom - max(len(own) - 1, 0)
        return (max(self._squares - squares(own), 0) / freedom, freedom) if freedom else (0.0, 0)
