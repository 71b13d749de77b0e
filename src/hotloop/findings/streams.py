"""The addresses that each instruction of a loop was seen to touch."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from hotloop.findings.loops import HotLoop
from hotloop.findings.replay import ProgramPoint, TracedStep

CACHE_LINE = 64
_REGULAR = 0.6
_FEWEST_MOVES = 8


@dataclass(frozen=True)
class MemoryStream:
    point: ProgramPoint
    count: int
    stride: int | None
    """Bytes from one execution to the next. None if it has no usual one."""
    used: float
    """How much of each cache line that it touches the program uses within the same trace."""
    extent: int
    """Bytes from its lowest address to its highest."""

    @property
    def is_written(self) -> bool:
        return is_store(self.point)


def addresses_by_point(steps: Iterable[TracedStep]) -> dict[ProgramPoint, list[int]]:
    found = defaultdict(list)
    for point, registers in steps:
        if (memory := point.instruction.memory) and not memory.is_spill:
            found[point].append(memory.address(registers))
    return found


@lru_cache(maxsize=1)
def moving_streams(loop: HotLoop) -> list[MemoryStream]:
    moves: dict[ProgramPoint, Counter[int]] = defaultdict(Counter)
    used: dict[ProgramPoint, list[int]] = defaultdict(list)
    reached: dict[ProgramPoint, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for replay in loop.steps:
        touched = addresses_by_point(replay.steps)
        masks: dict[int, int] = defaultdict(int)
        for point, addresses in touched.items():
            bits = (1 << width_of(point)) - 1
            for address in addresses:
                masks[address // CACHE_LINE] |= bits << address % CACHE_LINE & (1 << CACHE_LINE) - 1
        for point in touched.keys() & loop.executed.keys():
            addresses = touched[point]
            moves[point].update(second - first for first, second in pairwise(addresses))
            used[point] += (masks[address // CACHE_LINE].bit_count() for address in addresses)
            reached[point][replay.process] += addresses
    streams = []
    for point, counts in moves.items():
        if counts.total() >= _FEWEST_MOVES:
            stride, times = counts.most_common(1)[0]
            streams.append(
                MemoryStream(
                    point,
                    len(used[point]),
                    stride if times >= _REGULAR * counts.total() else None,
                    sum(used[point]) / len(used[point]) / CACHE_LINE,
                    max(max(addresses) - min(addresses) for addresses in reached[point].values()),
                )
            )
    return [stream for stream in streams if stream.stride != 0]


def width_of(point: ProgramPoint) -> int:
    return point.instruction.memory.width if point.instruction.memory else 0


def is_store(point: ProgramPoint) -> bool:
    return bool(point.instruction.memory and point.instruction.memory.is_written)
