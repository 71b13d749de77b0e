"""Times a change. A patch can edit the program's own timer, so that is held against hotloop's clock."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hotloop.lab.bench import Variant
from hotloop.lab.progress import Progress
from hotloop.lab.timing.comparison import MOST_PAIRS, Comparison, TimingVerdict, settle
from hotloop.lab.timing.confirmation import confirm
from hotloop.lab.timing.statistics import Pair
from hotloop.lab.workload import RunResult, Workload

_AGREEMENT = 0.25
"""Of the changed program's own reading: how far the time outside its timer may move."""


@dataclass(frozen=True)
class PatchTiming:
    comparison: Comparison
    note: str = ""
    """Which clock the figure is by, if the program has its own."""


def time_change(
    workload: Workload, before: Variant, after: Variant, progress: Progress, most: int = MOST_PAIRS
) -> PatchTiming:
    """Raises VariantFailed and OutOfTime, as `confirm` does."""
    readings: list[float] = []

    def wall_clock(result: RunResult) -> float:
        assert result.usage
        readings.append(result.seconds)
        return result.usage.seconds

    whole = confirm(workload, before, after, most=most, patient=True, measure=wall_clock, progress=progress)
    return with_own_timer(whole, list(map(Pair, readings[::2], readings[1::2])))


def _compared(pairs: Sequence[Pair]) -> Comparison:
    return settle(pairs.__getitem__, len(pairs), early=False)


def with_own_timer(whole: Comparison, own: Sequence[Pair]) -> PatchTiming:
    """`own` holds what the program's timer read in the same runs. It can cost a gain, but never make one."""
    if tuple(own) == whole.plain:
        return PatchTiming(whole)
    timer = _compared(own)
    by_timer, by_clock = (f"{each.speedup.estimate:.2f}×" for each in (timer, whole))
    if whole.verdict is TimingVerdict.FASTER and timer.verdict is not TimingVerdict.FASTER:
        return PatchTiming(
            timer, f"The whole run is {by_clock} as fast, but your timer does not confirm a gain."
        )
    # If the timer still measures what it did, the rest of the run takes as long as before.
    moved = statistics.median(
        (wall.second - read.second) - (wall.first - read.first)
        for wall, read in zip(whole.plain, own, strict=True)
    )
    if abs(moved) <= _AGREEMENT * statistics.median(read.second for read in own):
        charged = _compared([replace(read, second=read.second + max(moved, 0)) for read in own])
        if charged.verdict is whole.verdict:
            return PatchTiming(charged, f"The figure is by your timer. The whole run is {by_clock} as fast.")
    return PatchTiming(
        whole,
        f"The figure is for the whole run. Your timer reads {by_timer}, but a change can edit that timer, "
        "and hotloop's own clock does not bear the reading out.",
    )
