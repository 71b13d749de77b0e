"""Loops that use little of each cache line that they load."""

from hotloop.findings.attribution import Attribution, Clues, listed, percent
from hotloop.findings.loops import HotLoop
from hotloop.findings.streams import MemoryStream, moving_streams, width_of
from hotloop.results.profiling.findings import Cause

_LITTLE_USED = 0.4
_FEWEST_PASSES = 5
_FIRST_CACHE, _SECOND_CACHE = 32 << 10, 512 << 10
_MANY_ACCESSES, _MUCH_TIME = 0.3, 0.3


def _time_at(clues: Clues, loop: HotLoop, streams: list[MemoryStream]) -> float:
    instructions = {id(stream.point.instruction) for stream in streams}
    return sum(clues.held_up_by(loop.costs, lambda it: id(it) in instructions).values()) / loop.share


def _used(streams: list[MemoryStream]) -> str:
    used = sum(it.used * it.count for it in streams) / sum(it.count for it in streams)
    return f"Only {percent(used)} of each cache line that they touch is used soon after"


def strided_access(clues: Clues, loop: HotLoop) -> Attribution | None:
    streams = moving_streams(loop)
    jumping = [it for it in streams if width_of(it.point) <= _LITTLE_USED * abs(it.stride or 0)]
    wasteful = [it for it in jumping if it.used <= _LITTLE_USED and it.extent > _FIRST_CACHE]
    if not wasteful:
        return None
    accesses = sum(it.count for it in wasteful) / sum(it.count for it in streams)
    time = _time_at(clues, loop, wasteful)
    if time < _MUCH_TIME and (accesses < _MANY_ACCESSES or time < _MUCH_TIME / 3):
        return None
    seen = {
        (line.line, it.is_written) for it in wasteful for line in it.point.lines if loop.source.holds(line)
    }
    names = [text for line, is_assigned, text in loop.source.strided if (line, is_assigned) in seen]
    stride = abs(max(wasteful, key=lambda stream: stream.count).stride or 0)
    return Attribution(
        Cause.STRIDE,
        "strided",
        loop.source.place,
        loop.costs,
        f"The {loop.name} steps through {listed(names) if names else 'memory'} with a stride.",
        "Make the innermost loop run over the subscript that is contiguous (the first in Fortran, the last in C) "
        "by swapping or tiling the loops. If it reads one field of large records, give that field its own array.",
        (
            f"{percent(accesses)} of its array accesses jump, by {stride:,} bytes a pass for the commonest.",
            f"{_used(wasteful)}, and {percent(time)} of the loop's time was sampled at them.",
        ),
        frozenset({"interchange", "tile"}),
    )


def indirect_access(clues: Clues, loop: HotLoop) -> Attribution | None:
    scattered = [
        it
        for it in moving_streams(loop)
        if it.stride is None and it.used <= 0.6 and it.extent > _SECOND_CACHE
    ]
    if not scattered or (time := _time_at(clues, loop, scattered)) < _MUCH_TIME:
        return None
    return Attribution(
        Cause.STRIDE,
        "indirect",
        loop.source.place,
        loop.costs,
        f"The {loop.name} reaches memory in no regular order, through indices or pointers.",
        "Sort or renumber the data so that what is used together lies together, or gather it once into a "
        "contiguous array that is used many times.",
        (
            "Its addresses have no usual stride from one pass to the next.",
            f"{_used(scattered)}, and {percent(time)} of the loop's time was sampled at them.",
        ),
    )


def gathering(clues: Clues, loop: HotLoop) -> Attribution | None:
    """Indirect access that stays in the cache still costs a load for each element, where a vector would do."""
    streams = moving_streams(loop)
    scattered = [it for it in streams if it.stride is None]
    if loop.inner or loop.passes_per_entry < _FEWEST_PASSES or not scattered:
        return None
    accesses = sum(it.count for it in scattered) / sum(it.count for it in streams)
    if accesses < _MANY_ACCESSES or (time := _time_at(clues, loop, scattered)) < _MUCH_TIME / 2:
        return None
    return Attribution(
        Cause.STRIDE,
        "gather",
        loop.source.place,
        loop.costs,
        f"The {loop.name} fetches its elements one by one, through indices or pointers.",
        "Where the indices follow a pattern, as on a structured grid, address the data directly. For a sparse "
        "matrix, store blocks or slices, so that one index serves several elements.",
        (
            f"{percent(accesses)} of its array accesses have no usual stride, and take {percent(time)} of its time.",
        ),
    )
