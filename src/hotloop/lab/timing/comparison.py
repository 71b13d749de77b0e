"""Settles which of two programs is faster, from plain runs. It is handed a way to time a pair, and reads no clock.

No race enters a verdict: pausing a program can favour one variant by more than the gain in question, and only
plain runs could show by how much, so they are better spent on the question itself.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Pair, Speedup, speedup_of

FEWEST_PAIRS = 4
MOST_PAIRS = 200
MARGIN = 1.01
_SAME = 1.03
_EARLY_LOOKS = (4, 6, 8, 12, 24, 48, 96)
_EARLY_RISK = 0.001
"""Haybittle and Peto's rule: early looks need such strong evidence that they leave the last one's risk as it is."""


class TimingVerdict(StrEnum):
    FASTER = "faster"
    SLOWER = "slower"
    NO_GAIN = "no-gain"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Comparison:
    verdict: TimingVerdict
    speedup: Speedup
    method: Method
    """The runs that the verdict rests on. Only results that 0.1.0 stored rest on races."""
    raced: tuple[Pair, ...]
    plain: tuple[Pair, ...]
    more_pairs: int = 0
    """About how many pairs a new comparison needs to settle an inconclusive one."""


TimePair = Callable[[int], Pair]
"""Times the numbered pair, one run after the other. Odd pairs start with the second program."""


def verdict_of(speedup: Speedup, margin: float = MARGIN) -> TimingVerdict:
    if speedup.low > margin:
        return TimingVerdict.FASTER
    if speedup.high < 1 / margin:
        return TimingVerdict.SLOWER
    if speedup.low >= 1 / _SAME and speedup.high <= _SAME:
        return TimingVerdict.NO_GAIN
    return TimingVerdict.INCONCLUSIVE


def settle(
    time_pair: TimePair, most: int, *, early: bool = True, margin: float = MARGIN, gain_only: bool = False
) -> Comparison:
    """Time up to `most` pairs, fewer if `early` and the answer is clear, or if `time_pair` runs out of time.

    With `gain_only` it also gives up on a second program that is plainly no faster.
    Raises OutOfTime only if too few pairs were timed to say anything.
    """
    pairs: list[Pair] = []
    with suppress(OutOfTime):
        while len(pairs) < most:
            pairs.append(time_pair(len(pairs)))
            if early and len(pairs) in _EARLY_LOOKS and _is_clear(pairs, margin, gain_only):
                break
    if len(pairs) < 2:
        raise OutOfTime
    speedup = speedup_of(pairs)
    verdict = (
        verdict_of(speedup, margin) if len(pairs) >= min(most, FEWEST_PAIRS) else TimingVerdict.INCONCLUSIVE
    )
    more = _pairs_to_settle(speedup, len(pairs), margin) if verdict is TimingVerdict.INCONCLUSIVE else 0
    return Comparison(verdict, speedup, Method.PLAIN, (), tuple(pairs), more)


def _is_clear(pairs: list[Pair], margin: float, gain_only: bool) -> bool:
    if gain_only and speedup_of(pairs).high < margin:
        return True
    speedup = speedup_of(pairs, _EARLY_RISK)
    verdict = verdict_of(speedup, margin)
    # "No gain" within 3% may still be a gain of 2%, which more pairs would confirm.
    may_be_small_gain = verdict is TimingVerdict.NO_GAIN and abs(math.log(speedup.estimate)) > math.log(
        margin
    )
    return verdict is not TimingVerdict.INCONCLUSIVE and not may_be_small_gain


def _pairs_to_settle(speedup: Speedup, timed: int, margin: float) -> int:
    centre = abs(math.log(speedup.estimate))
    width = math.log(speedup.high / speedup.low) / 2
    room = max(centre - math.log(margin), math.log(_SAME) - centre, 0.005)
    return max(timed + 2 * FEWEST_PAIRS, math.ceil(1.5 * timed * min(width / room, 30) ** 2))
