"""Settles which of two programs is faster. It is handed a way to time a pair, and reads no clock."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum

from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Pair, Speedup, speedup_of

FEWEST_PAIRS = 4
MOST_PAIRS = 120
MARGIN = 1.01
_SAME = 1.03
_RISK = 0.05
_FIRST_LOOK = 6
_VETO_LOOKS = 3
_AGREEMENT = 0.7


class Verdict(StrEnum):
    FASTER = "faster"
    SLOWER = "slower"
    NO_GAIN = "no-gain"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    speedup: Speedup
    method: Method
    """The runs that the verdict rests on."""
    raced: tuple[Pair, ...]
    plain: tuple[Pair, ...]
    more_pairs: int = 0
    """About how many pairs a new comparison needs to settle an inconclusive one."""


TimePair = Callable[[Method, int], Pair]
"""Times the numbered pair. Odd pairs start with the second program."""


def verdict_of(speedup: Speedup, margin: float = MARGIN) -> Verdict:
    if speedup.low > margin:
        return Verdict.FASTER
    if speedup.high < 1 / margin:
        return Verdict.SLOWER
    if speedup.low >= 1 / _SAME and speedup.high <= _SAME:
        return Verdict.NO_GAIN
    return Verdict.INCONCLUSIVE


def _veto_pairs(raced: int) -> int:
    return max(FEWEST_PAIRS, 2 * (raced // 10))


def affordable(method: Method, pairs: int) -> int:
    """The most pairs to plan when there is time for `pairs`, leaving room for the plain runs' veto."""
    if method is Method.RACE:
        pairs -= _veto_pairs(pairs * 5 // 6)
    return min(pairs, MOST_PAIRS)


def fewest_pairs(method: Method) -> int:
    return 2 * FEWEST_PAIRS if method is Method.RACE else FEWEST_PAIRS


def _looks(most: int) -> dict[int, float]:
    """After how many pairs to look, and the risk spent on each look. Fixed beforehand; they add up to 5%."""
    early = [count for count in (_FIRST_LOOK * 2**step for step in range(8)) if count <= 0.75 * most]
    return {count: 0.4 * _RISK / len(early) for count in early} | {most: 0.6 * _RISK if early else _RISK}


def settle(
    time_pair: TimePair,
    method: Method,
    most: int,
    *,
    early: bool = True,
    margin: float = MARGIN,
    gain_only: bool = False,
) -> Comparison:
    """Time up to `most` pairs, fewer if `early` and the answer is clear. A raced answer then faces plain runs.

    With `gain_only` it also gives up, inconclusive, on a second program that looks no faster.
    Raises OutOfTime only if too few pairs were timed to say anything.
    """
    looks = _looks(most) if early else {most: _RISK}
    pairs: list[Pair] = []
    out_of_time = False
    for count, risk in looks.items():
        out_of_time = not _extend(pairs, count, time_pair, method)
        if len(pairs) < 2:
            raise OutOfTime
        if out_of_time:  # this look is the last, so it has the risk of those that will not come
            risk = sum(later for planned, later in looks.items() if planned >= count)
        speedup = speedup_of(pairs, risk)
        verdict = verdict_of(speedup, margin)
        # "No gain" within 3% may still be a gain of 2%, which more pairs would confirm.
        may_be_small_gain = verdict is Verdict.NO_GAIN and abs(math.log(speedup.estimate)) > math.log(margin)
        is_futile = gain_only and (speedup.high < margin or (count > _FIRST_LOOK and speedup.estimate < 1))
        if out_of_time or is_futile or not (verdict is Verdict.INCONCLUSIVE or may_be_small_gain):
            break
    raced, plain = (tuple(pairs), ()) if method is Method.RACE else ((), tuple(pairs))
    comparison = Comparison(verdict, speedup, method, raced, plain)
    if len(pairs) < min(most, FEWEST_PAIRS):
        comparison = replace(comparison, verdict=Verdict.INCONCLUSIVE)
    elif raced and (verdict is Verdict.FASTER or (verdict is Verdict.SLOWER and not gain_only)):
        comparison = _face_veto(comparison, time_pair, margin)
        if early and comparison.method is Method.PLAIN and comparison.verdict is Verdict.INCONCLUSIVE:
            # The few plain pairs that overruled the race settle nothing, so new ones get the time that is left.
            with suppress(OutOfTime):
                again = settle(time_pair, Method.PLAIN, most, margin=margin, gain_only=gain_only)
                if len(again.plain) >= FEWEST_PAIRS:
                    return replace(again, raced=raced)
    if comparison.verdict is Verdict.INCONCLUSIVE:
        return replace(comparison, more_pairs=_pairs_to_settle(comparison, margin))
    return comparison


def _extend(pairs: list[Pair], count: int, time_pair: TimePair, method: Method) -> bool:
    try:
        while len(pairs) < count:
            pairs.append(time_pair(method, len(pairs)))
    except OutOfTime:
        return False
    return True


def _face_veto(raced: Comparison, time_pair: TimePair, margin: float) -> Comparison:
    """A race proposes. What plain runs contradict is reported as they show it; doubt earns them more pairs."""
    pairs: list[Pair] = []
    is_faster = raced.verdict is Verdict.FASTER
    for doubling in range(_VETO_LOOKS):
        has_time = _extend(pairs, _veto_pairs(len(raced.raced)) << doubling, time_pair, Method.PLAIN)
        if len(pairs) < FEWEST_PAIRS:
            return replace(raced, verdict=Verdict.INCONCLUSIVE, plain=tuple(pairs))
        plain = speedup_of(pairs)
        # An early look leaves the race's interval wide, so lasting doubt is held against its estimate.
        claim = raced.speedup if not doubling else Speedup(*[raced.speedup.estimate] * 3)
        if (plain.high < claim.low) if is_faster else (plain.low > claim.high):
            return Comparison(verdict_of(plain, margin), plain, Method.PLAIN, raced.raced, tuple(pairs))
        agrees = math.log(plain.estimate) / math.log(raced.speedup.estimate) >= _AGREEMENT
        if agrees or not has_time:
            break
    return replace(raced, plain=tuple(pairs))


def _pairs_to_settle(comparison: Comparison, margin: float) -> int:
    centre = abs(math.log(comparison.speedup.estimate))
    width = math.log(comparison.speedup.high / comparison.speedup.low) / 2
    room = max(centre - math.log(margin), math.log(_SAME) - centre, 0.005)
    timed = len(comparison.raced) + len(comparison.plain)
    return max(timed + 2 * FEWEST_PAIRS, math.ceil(1.5 * timed * min(width / room, 30) ** 2))
