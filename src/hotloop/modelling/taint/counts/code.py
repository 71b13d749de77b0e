"""What is known of one build's code, from its debugging information and from all its runs so far."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from hotloop.lab.compiler_calls.calls import FORTRAN_SUFFIXES
from hotloop.lab.loopcounts.contexts import Call, Context
from hotloop.lab.profiling.samples import Address
from hotloop.lab.profiling.symbols import SourcePosition, function_offsets, symbolise
from hotloop.modelling.taint.counts.flow import Cycle, Edge, ObservedFlow
from hotloop.modelling.taint.counts.source_loops import SourceLoops, SourceLoopSpan
from hotloop.modelling.taint.observation import LoopSite, ObservedRoutine

_CALL = 5
"""The most bytes that the call at the start of a block takes."""
_GENERATED = ("_GLOBAL__", "_Z41__static_initialization", "__cxx_global_", "_sub_I_", "_sub_D_")


@dataclass(frozen=True)
class PlacedCycle:
    cycle: Cycle
    outer: Address | None
    """The header of the loop around it."""
    site: LoopSite | None
    """None in a library."""
    steady: bool = True


class Code:
    def __init__(self, roots: Sequence[Path], written: SourceLoops) -> None:
        """`roots` are the paths by which debugging information may name the project's root."""
        self._roots = [f"{os.path.realpath(root)}/" for root in roots]
        self._written = written
        self._sites: dict[Address, SourcePosition] = {}
        self._files: dict[str | None, str | None] = {None: None}
        self._edges: dict[Address, set[Edge]] = defaultdict(set)
        self._returns: dict[tuple[Address | str, int], set[Address]] = defaultdict(set)
        self._flows: dict[Address, ObservedFlow] = {}
        self._loops: dict[Address, list[PlacedCycle]] = {}
        self._functions: dict[str, list[Address]] = {}
        self.jumps_known = 0

    def learn(self, root: Context) -> None:
        """Take in a run, while its binaries are still in place."""
        addresses: set[Address] = set()
        calls: set[Call] = set()
        for context in root.walk():
            calls.update(context.calls)
            if isinstance(start := context.function, Address):
                addresses.add(start)
                if fresh := context.jumps.keys() - self._edges[start]:
                    self._edges[start] |= fresh
                    self.jumps_known += len(fresh)
                    self._flows.pop(start, None)
                    self._loops.pop(start, None)
                    addresses.update(_before(target, back) for _, target in fresh for back in (1, _CALL + 1))
        for binary in {address.binary for address in addresses} - self._functions.keys():
            self._functions[binary] = [Address(binary, offset) for offset in function_offsets(binary)]
            addresses.update(self._functions[binary])
        addresses.update(_before(site) for _, site, _ in calls if site.binary in self._functions)
        addresses -= self._sites.keys()
        for binary in {address.binary for address in addresses}:
            found = symbolise(binary, [offset for name, offset in addresses if name == binary])
            self._sites.update((Address(binary, offset), site) for offset, site in found.items())
        for _, site, callee in calls:
            self._returns[callee, self._line(site)].add(site)

    def _file(self, path: str | None) -> str | None:
        if path not in self._files:
            real = os.path.realpath(path or "")
            names = (real.removeprefix(root) for root in self._roots if real.startswith(root))
            self._files[path] = next(names, None)
        return self._files[path]

    def place(self, after: Address) -> tuple[str, int] | None:
        """The project's file and line of the call that returns to this address. A block is known by such a call."""
        frames = self._sites.get(_before(after), SourcePosition()).frames
        return next(((file, each.line) for each in frames if (file := self._file(each.path))), None)

    def branch_place(self, function: Address, block: Address) -> tuple[str, int] | None:
        """That of the jump at a block's end, which lies before the first later block that it leads to."""
        later = [target for target in self.flow(function).successors[block] if target > block]
        routine = self.routine(function)
        start = (routine.file, routine.line) if routine and block == function else self.place(block)
        end = self.place(_before(min(later), _CALL)) if later else None
        if start and end and start[0] == end[0]:
            return end[0], self._written.first_branch(*start, end[1])
        return end or start

    def _line(self, after: Address) -> int:
        return (self.place(after) or ("", 0))[1]

    def symbol(self, function: Address | str) -> str:
        return function if isinstance(function, str) else self._sites[function].symbol or ""

    def routine(self, function: Address | str) -> ObservedRoutine | None:
        """None for a function that is not written in the project."""
        site = self._sites[function] if isinstance(function, Address) else SourcePosition()
        if not (site.symbol and site.frames and (file := self._file(site.frames[-1].path))):
            return None
        is_startup = site.symbol == "main" and PurePath(file).suffix in FORTRAN_SUFFIXES
        if is_startup or site.symbol.startswith(_GENERATED):
            return None
        return ObservedRoutine(site.symbol, file, site.frames[-1].line)

    def routines(self) -> list[ObservedRoutine]:
        return [found for each in self._functions.values() for found in map(self.routine, each) if found]

    def call_key(self, call: Call) -> tuple[str, int, int]:
        """Tells a call from its neighbours, and is the same in a build with other values."""
        _, site, callee = call
        line = self._line(site)
        return self.symbol(callee), line, sum(other < site for other in self._returns[callee, line])

    def flow(self, function: Address) -> ObservedFlow:
        if function not in self._flows:
            self._flows[function] = ObservedFlow(function, self._edges[function])
        return self._flows[function]

    def loops(self, function: Address) -> list[PlacedCycle]:
        """Outer loops before their inner ones."""
        if function not in self._loops:
            self._loops[function] = self._placed(function) if self._edges[function] else []
        return self._loops[function]

    def _placed(self, function: Address) -> list[PlacedCycle]:
        flow, routine = self.flow(function), self.routine(function)
        matches: dict[Address | None, SourceLoopSpan | None] = {None: None}
        bodies: dict[Address | None, set[int]] = {}
        sharing: dict[tuple[str, int], list[SourceLoopSpan | Address]] = defaultdict(list)
        placed = []
        for cycle in flow.cycles:
            outer = next((each.header for each in flow.around(cycle.header)[-2:-1]), None)
            file, lines = self._lines(cycle.header, cycle.blocks)
            has_inner = any(other.blocks < cycle.blocks for other in flow.cycles)
            match = self._written.match(file, lines, matches[outer], has_inner=has_inner) if lines else None
            around = matches[outer]
            # OpenMP hands out chunks in a loop of its own, around the user's.
            if (
                not match
                and around
                and around.shared
                and bodies[outer] <= lines | set(range(around.line + 1))
            ):
                match = around
            matches[cycle.header], bodies[cycle.header] = match or around, lines
            site = None
            if routine and lines:
                line = match.line if match else min(lines)
                if (identity := match or cycle.header) not in sharing[file, line]:
                    sharing[file, line].append(identity)
                site = LoopSite(routine, file, line, sharing[file, line].index(identity))
            placed.append(PlacedCycle(cycle, outer, site, not match or match.steady))
        return placed

    def _lines(self, header: Address, blocks: Collection[Address]) -> tuple[str, set[int]]:
        places = [place for place in map(self.place, (header, *sorted(blocks))) if place and place[1]]
        file = places[0][0] if places else ""
        return file, {line for name, line in places if name == file}


def _before(address: Address, back: int = 1) -> Address:
    return Address(address.binary, max(address.offset - back, 0))
