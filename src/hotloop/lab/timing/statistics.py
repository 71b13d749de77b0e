"""Speed-ups with intervals, from paired timings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

_TRIMMED = 0.1


@dataclass(frozen=True)
class Speedup:
    """The first program's time over the second's, with its 95% interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Pair:
    """One run of each program, in seconds."""

    first: float
    second: float

    @property
    def ratio(self) -> float:
        return self.first / self.second

    @property
    def log_ratio(self) -> float:
        return math.log(self.ratio)


def speedup_of(pairs: Sequence[Pair], risk: float = 0.05) -> Speedup:
    """The Tukey-McLaughlin interval of the trimmed mean log ratio, so that one stalled run does not blur it."""
    from scipy.special import stdtrit

    values = sorted(pair.log_ratio for pair in pairs)
    count, cut = len(values), int(_TRIMMED * len(values))
    kept = values[cut : count - cut]
    centre = sum(kept) / len(kept)
    clipped = [kept[0]] * cut + kept + [kept[-1]] * cut
    mean = sum(clipped) / count
    error = math.sqrt(sum((value - mean) ** 2 for value in clipped) / (len(kept) * (len(kept) - 1)))
    margin = min(float(stdtrit(len(kept) - 1, 1 - risk / 2)) * error, 50.0)
    return Speedup(math.exp(centre), math.exp(centre - margin), math.exp(centre + margin))
