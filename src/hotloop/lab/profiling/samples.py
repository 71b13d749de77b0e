"""Reads the files that the sampler leaves. sheets.h describes their format."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

_MAGIC = 0x31304C504D534C48
_MAPPING, _SAMPLE = 1, 2


class Address(NamedTuple):
    """An instruction, named so that it is the same in every process."""

    binary: str
    offset: int
    """In the file."""


Stack = tuple[Address, ...]
"""The running instruction, then the calls that led to it."""


@dataclass(frozen=True)
class Samples:
    count: int
    nanoseconds: Counter[Stack]


def read_samples(folder: Path) -> Samples:
    count, nanoseconds = 0, Counter[Stack]()
    for path in sorted(folder.glob("*.samples")):
        for stack, weight in _sheet(path.read_bytes()):
            count += 1
            nanoseconds[stack] += weight
    return Samples(count, nanoseconds)


def read_threads(folder: Path) -> list[Counter[Stack]]:
    """Each thread's nanoseconds. A file is named after the thread that opened it."""
    threads: dict[str, Counter[Stack]] = defaultdict(Counter)
    for path in sorted(folder.glob("*.samples")):
        for stack, weight in _sheet(path.read_bytes()):
            threads[path.name.partition("-")[0]][stack] += weight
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


def _sheet(content: bytes) -> Iterator[tuple[Stack, int]]:
    mappings: list[tuple[range, int, str]] = []

    @cache
    def locate(address: int) -> Address:
        for span, offset, binary in reversed(mappings):
            if address in span:
                return Address(binary, address - span.start + offset)
        return Address("[unknown]", 0)

    for kind, words in _records(content):
        if kind == _MAPPING:
            span, _, offset, _, _, *name = os.fsdecode(words.tobytes().rstrip(b"\0")).split(maxsplit=5)
            start, end = (int(bound, 16) for bound in span.split("-"))
            mappings.append((range(start, end), int(offset, 16), name[0] if name else "[generated code]"))
            locate.cache_clear()
        elif kind == _SAMPLE:
            # A return address is past its call, and may belong to the next line.
            yield (locate(words[1]), *(locate(address - 1) for address in words[2:])), words[0]
