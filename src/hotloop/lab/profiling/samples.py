"""Reads the files that the sampler leaves. sample_files.h describes their format."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

_MAGIC = 0x32304C504D534C48
_MAPPING, _SAMPLE, _DELAY, _STEP = 1, 2, 3, 4
_REGISTERS = 16


class Address(NamedTuple):
    """An instruction, named so that it is the same in every process."""

    binary: str
    offset: int
    """In the file."""


Stack = tuple[Address, ...]
"""The running instruction, then the calls that led to it."""


class Arrival(IntEnum):
    """What a thread was doing when it was sampled."""

    RUNNING = 0
    IN_PAGE_FAULT = 1
    IN_SYSTEM_CALL = 2


@dataclass(frozen=True)
class Trace:
    """The instructions of the project's binaries that a thread ran after one sample."""

    stack: Stack
    gap: int | None
    """The nanoseconds that it ran since its last trace, if no other sample came between."""
    steps: list[tuple[Address, tuple[int, ...]]]
    """Each with the general registers as it found them, in the order of their encoding."""


@dataclass
class SampledThread:
    process: int
    is_first: bool
    rank: int | None = None
    samples: list[tuple[Stack, Arrival, int]] = field(default_factory=list)
    """In order, with their nanoseconds."""
    delay: int = 0
    """Nanoseconds for which it could have run, but had no core."""
    traces: list[Trace] = field(default_factory=list)

    def by_stack(self) -> Counter[Stack]:
        found = Counter[Stack]()
        for stack, _, nanoseconds in self.samples:
            found[stack] += nanoseconds
        return found


@dataclass(frozen=True)
class Samples:
    count: int
    nanoseconds: Counter[Stack]


def read_samples(folder: Path) -> Samples:
    threads, nanoseconds = read_threads(folder), Counter[Stack]()
    for thread in threads:
        nanoseconds.update(thread.by_stack())
    return Samples(sum(len(thread.samples) for thread in threads), nanoseconds)


def read_threads(folder: Path) -> list[SampledThread]:
    """A thread that took over the sheet of one that had ended counts as that one."""
    threads: dict[int, SampledThread] = {}
    for path in sorted(folder.glob("*-*-*-*.samples")):
        number, process, rank, _ = (int(part, 16) for part in path.stem.split("-"))
        thread = threads.setdefault(number, SampledThread(process, number == process))
        if rank:  # the launcher's child has none until it executes the program
            thread.rank = rank - 1
        _read_sheet(path.read_bytes(), thread)
    return list(threads.values())


def _records(content: bytes) -> Iterator[tuple[int, memoryview]]:
    words = memoryview(content[: len(content) // 8 * 8]).cast("Q")
    if not words or words[0] != _MAGIC:
        return
    at = 1
    while at < len(words) and words[at]:
        kind, length = divmod(words[at], 1 << 32)
        if at + length >= len(words):
            return
        yield kind, words[at + 1 : at + 1 + length]
        at += 1 + length


def _read_sheet(content: bytes, thread: SampledThread) -> None:
    mappings: list[tuple[range, int, str]] = []

    @cache
    def locate(address: int) -> Address:
        for span, offset, binary in reversed(mappings):
            if address in span:
                return Address(binary, address - span.start + offset)
        return Address("[unknown]", 0)

    trace, registers = Trace((), None, []), [0] * _REGISTERS
    for kind, words in _records(content):
        if kind == _STEP:
            if not trace.steps:
                thread.traces.append(trace)
            for position, number in enumerate(_set_bits(words[1]), 2):
                registers[number] = words[position]
            trace.steps.append((locate(words[0]), tuple(registers)))
        elif kind == _SAMPLE:
            # A return address is past its call, and may belong to the next line.
            stack = locate(words[2]), *(locate(address - 1) for address in words[3:])
            thread.samples.append((stack, Arrival(words[1]), words[0]))
            trace = Trace(stack, words[0] if trace.steps else None, [])
        elif kind == _DELAY:
            thread.delay += words[0]
        elif kind == _MAPPING:
            span, _, offset, _, _, *name = os.fsdecode(words.tobytes().rstrip(b"\0")).split(maxsplit=5)
            start, end = (int(bound, 16) for bound in span.split("-"))
            mappings.append((range(start, end), int(offset, 16), name[0] if name else "[generated code]"))
            locate.cache_clear()


@cache
def _set_bits(mask: int) -> tuple[int, ...]:
    return tuple(number for number in range(_REGISTERS) if mask >> number & 1)
