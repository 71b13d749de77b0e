"""How fast a loop moves through its arrays: two traces a moment apart show how far it got."""

from collections.abc import Iterable
from statistics import median

from hotloop.findings.loops import HotLoop
from hotloop.findings.replay import Replay
from hotloop.findings.streams import CACHE_LINE, addresses_by_point, is_store, moving_streams

_FEWEST_PAIRS = 3
_FASTEST = 300e9
"""Bytes a second. An apparent rate above it is a jump to another array."""


def bytes_per_second(loop: HotLoop) -> float | None:
    """Of one thread, with stores counted twice as the roofline counts them.

    Too low, or 0, for a loop that starts its arrays again within the moment."""
    strides = {
        stream.point: stream.stride
        for stream in moving_streams(loop)
        if stream.stride and abs(stream.stride) <= 4 * CACHE_LINE and stream.used > 0.5
    }

    def rate(before: Replay, after: Replay, seconds: float) -> float:
        left, reached = addresses_by_point(loop.steps[before]), addresses_by_point(loop.steps[after])
        sweeps = {
            point: (left[point][-1], reached[point][0]) for point in strides.keys() & left & reached.keys()
        }
        passes = [(end - start) / strides[point] for point, (start, end) in sweeps.items()]
        if not passes or min(passes) <= 0 or max(passes) > 2 * min(passes):
            return 0.0
        written = [ends for it, ends in sweeps.items() if is_store(it)]
        swept = (_covered(sweeps.values()) + _covered(written)) / seconds
        return swept if swept < _FASTEST else 0.0

    pairs = [(it, *it.previous) for it in loop.steps if it.previous and it.previous[0] in loop.steps]
    rates = [rate(before, after, seconds) for after, before, seconds in pairs]
    return median(rates) if len(rates) >= _FEWEST_PAIRS else None


def _covered(intervals: Iterable[tuple[int, int]]) -> int:
    """Neighbouring rows of a stencil sweep the same bytes, which count once."""
    total = reach = 0
    for start, end in sorted(map(sorted, intervals)):
        total += max(end - max(start, reach), 0)
        reach = max(reach, end)
    return total
