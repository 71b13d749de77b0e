"""Speed-ups with intervals, from paired timings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

_TRIMMED = 0.1
_PRIOR_PRECISION = 0.2
"""The confidence sequence is tightest for gains of about twice the noise."""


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


def anytime_speedup(count: int, mean: float, variance: float, freedom: int, risk: float) -> Speedup:
    """Lai's confidence sequence for the mean of `count` log ratios, which stays valid however often it is looked at.

    `risk` is the chance that its lower end ever exceeds the truth. The variance may draw on other timings too.
    """
    share = _PRIOR_PRECISION / (_PRIOR_PRECISION + count)
    level = (2 * risk * math.sqrt(share)) ** (2 / (freedom + 1))
    errors = math.sqrt(freedom * (1 - level) / (level - share)) if level > share else math.inf
    margin = min(errors * math.sqrt(max(variance, 1e-12) / count), 50.0)
    return Speedup(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))
