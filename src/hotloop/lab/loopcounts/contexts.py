"""Reads the files that the counter leaves. report.h describes their format."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from hotloop.lab.profiling.samples import Address

EXACT_LENGTHS = 24
"""In a set of lengths, each number below this has a place of its own. The rest share 40 places."""

Call = tuple[Address, Address, Address | str]
"""The calling block, the return address and the callee."""


@dataclass(slots=True)
class JumpCount:
    count: int = 0
    streaks: int = 0
    """How many times it was taken first, or after another jump from the same block."""
    lengths: int = 0
    """The set of the lengths of those streaks, as bits."""

    def add(self, other: "JumpCount") -> None:
        self.count += other.count
        self.streaks += other.streaks
        self.lengths |= other.lengths


@dataclass(slots=True)
class Context:
    """A function as reached by one chain of calls."""

    function: Address | str
    """Its first block, or the name of an MPI routine."""
    entered: JumpCount = field(default_factory=JumpCount)
    """For an MPI routine, `streaks` is the sum of its counts and `lengths` their set."""
    recursions: int = 0
    """Calls from under itself, which `entered` leaves out."""
    jumps: dict[tuple[Address, Address], JumpCount] = field(default_factory=dict)
    calls: dict[Call, "Context"] = field(default_factory=dict)

    def add(self, other: "Context") -> None:
        self.entered.add(other.entered)
        self.recursions += other.recursions
        for blocks, jump in other.jumps.items():
            self.jumps.setdefault(blocks, JumpCount()).add(jump)
        for call, callee in other.calls.items():
            self.calls.setdefault(call, Context(callee.function)).add(callee)

    def total(self, edges: Iterable[tuple[Address, Address]]) -> JumpCount:
        total = JumpCount()
        for edge in edges:
            total.add(self.jumps.get(edge, JumpCount()))
        return total

    def walk(self) -> Iterator["Context"]:
        waiting = [self]
        while waiting:
            yield (context := waiting.pop())
            waiting += context.calls.values()


@dataclass(frozen=True)
class ProcessCounts:
    rank: int
    threads: tuple[Context, ...]
    """The root of each, which stands for no function."""


NOWHERE = Address("", 0)


def read_process(path: Path) -> ProcessCounts:
    records: dict[str, list[str]] = defaultdict(list)
    for line in os.fsdecode(path.read_bytes()).split("\n")[:-1]:
        records[line[0]].append(line[2:])
    segments = [
        (range(int(start, 16), int(end, 16)), int(offset, 16), binary)
        for start, end, offset, binary in (record.split(" ", 3) for record in records["M"])
    ]

    @cache
    def locate(word: str) -> Address:
        address = int(word, 16)
        found = (Address(name, address - span.start + at) for span, at, name in segments if address in span)
        return next(found, NOWHERE)

    blocks = {block: (first, locate(pc)) for block, first, pc in map(str.split, records["B"])}
    names = dict(map(str.split, records["N"]))
    contexts = {
        block: Context(names.get(block, pc)) for block, (first, pc) in blocks.items() if block == first
    }
    calls: dict[str, list[tuple[Call, str, JumpCount]]] = defaultdict(list)
    for source, target, site, *numbers in map(str.split, records["E"]):
        if source not in blocks or target not in blocks:  # a thread went on while the file was written
            continue
        (first, pc), jump = blocks[source], JumpCount(*(int(number, 16) for number in numbers))
        if site != "0":
            calls[first].append(((pc, locate(site), contexts[target].function), target, jump))
        elif jump.count:
            contexts[first].jumps[pc, blocks[target][1]] = jump

    waiting, reached = list(records["T"]), set(records["T"])
    while waiting:
        caller = waiting.pop()
        for call, callee, jump in calls[caller]:
            if callee in reached:
                contexts[callee].recursions += jump.count
            else:
                reached.add(callee)
                waiting.append(callee)
                contexts[callee].entered = jump
                contexts[caller].calls[call] = contexts[callee]
    return ProcessCounts(int(records["R"][0], 16), tuple(contexts[root] for root in records["T"]))
