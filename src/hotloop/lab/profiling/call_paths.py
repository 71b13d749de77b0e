"""Reads a sampled stack as the programmer would: lines of the project, and the library code below them."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from hotloop.lab.builds.generated_sources import Origin
from hotloop.lab.profiling import names
from hotloop.lab.profiling.aggregation import in_origins, is_openmp, project_files, sites_of
from hotloop.lab.profiling.disassembly import Disassembly
from hotloop.lab.profiling.samples import Address, Stack
from hotloop.lab.profiling.symbols import Frame, SourcePosition

_DISTANCES = (*range(1, 32, 4), 48, 64, 96, 128, 192, 256, 384, 512, -16, -64, -256)
"""In bytes, back to where other code is looked for."""


class ProjectLine(NamedTuple):
    file: str
    line: int
    function: str


@dataclass(frozen=True)
class SampledPath:
    lines: tuple[ProjectLine, ...]
    """The innermost first, inlined calls included."""
    below: tuple[str, ...] = ()
    """The functions of libraries and system headers that the innermost line was in, the outermost first."""
    library: str | None = None
    """The first binary below that line which is not the project's."""
    in_openmp: bool = False
    """The OpenMP runtime is among those binaries."""
    instruction: Address | None = None
    """What was running, if that is in a binary of the project's."""
    region: str | None = None
    """The symbol of the outermost OpenMP region."""
    callers: tuple[ProjectLine, ...] = ()
    """Those of `lines` that lie outside that region. A worker thread has none."""
    team_start: Address | None = None
    """The call into the OpenMP runtime that led to that region, or else to the running instruction."""


def _with_lines(sites: Mapping[Address, SourcePosition]) -> dict[Address, SourcePosition]:
    """LLVM gives line 0 to an instruction that it merged or hoisted. It takes the line of nearby code."""
    before = {
        address: [address._replace(offset=address.offset - distance) for distance in _DISTANCES]
        for address, site in sites.items()
        if site.frames and site.frames[0].path and not site.frames[0].line
    }
    near = sites_of(address for addresses in before.values() for address in addresses)

    def borrowed(address: Address) -> SourcePosition:
        own = sites[address]
        lined = (site for it in before.get(address, ()) if (site := near[it]).frames and site.frames[0].line)
        return next(
            (it for it in lined if own.frames[0].symbol in (frame.symbol for frame in it.frames)), own
        )

    return {address: borrowed(address) for address in sites}


class SampledCode:
    """What is at the addresses of a run. The binaries must still exist when it is made."""

    def __init__(
        self,
        stacks: Collection[Stack],
        others: Iterable[Address],
        roots: Sequence[Path],
        home: Path,
        origins: Mapping[Path, Origin],
    ) -> None:
        """`home` is the folder that holds the project's binaries."""
        self._home = f"{home}/"
        left = {
            caller for stack in stacks for inner, caller in pairwise(stack) if self._leaves(caller, inner)
        }
        self._tail_calls = Disassembly(left).tail_calls(left)
        addresses = {*others, *self._tail_calls.values(), *(address for stack in stacks for address in stack)}
        self._sites = {
            address: in_origins(site, origins) for address, site in _with_lines(sites_of(addresses)).items()
        }
        self._project_file = project_files(roots)
        self.disassembly = Disassembly(filter(self.is_own, addresses))
        symbols = {frame.symbol for site in self._sites.values() for frame in site.frames}
        symbols |= {site.symbol for site in self._sites.values()}
        symbols |= set(map(self._callee, addresses))
        self._names = names.readable(set(filter(None, symbols)))
        self._lines = {address: tuple(self._project_lines(address)) for address in addresses}

    def is_own(self, address: Address) -> bool:
        return address.binary.startswith(self._home)

    def lines_of(self, stack: Stack) -> tuple[ProjectLine, ...]:
        return tuple(line for address in stack for line in self._lines[address])

    def callee_at(self, address: Address) -> str | None:
        return self._names.get(self._callee(address) or "")

    def path_of(self, stack: Stack) -> SampledPath:
        """Of one of the stacks that it was made with."""
        for n in reversed(range(1, len(stack))):
            if stack[n] in self._tail_calls and self._leaves(stack[n], stack[n - 1]):
                stack = (*stack[:n], self._tail_calls[stack[n]], *stack[n:])
        depth = next((n for n, address in enumerate(stack) if self._lines[address]), len(stack))
        regions = [n for n, address in enumerate(stack) if names.is_outlined(self._sites[address].symbol)]
        runtime = [n for n, address in enumerate(stack) if is_openmp(address)]
        starters = stack[runtime[-1] + 1 :] if runtime else ()
        foreign = [address.binary for address in stack[:depth] if not self.is_own(address)]
        below = (
            name for n in reversed(range(len(stack))[: depth + 1]) for name in self._foreign(stack[n], n)
        )
        return SampledPath(
            lines=self.lines_of(stack),
            below=tuple(dict.fromkeys(below)),
            library=os.path.basename(foreign[-1]) if foreign else None,
            in_openmp=any(n < depth for n in runtime),
            instruction=stack[0] if self.is_own(stack[0]) and self._sites[stack[0]].symbol else None,
            region=self._sites[stack[regions[-1]]].symbol if regions else None,
            callers=self.lines_of(stack[regions[-1] + 1 :]) if regions else (),
            team_start=next(filter(self.is_own, starters), None),
        )

    def _leaves(self, caller: Address, inner: Address) -> bool:
        return self.is_own(caller) and not self.is_own(inner)

    def _callee(self, address: Address) -> str | None:
        instruction = self.disassembly.at(address)
        return instruction.callee if instruction else None

    def _file(self, frame: Frame) -> str | None:
        return self._project_file(frame.path) if frame.line else None

    def _project_lines(self, address: Address) -> Iterator[ProjectLine]:
        site = self._sites[address]
        for frame in site.frames:
            if file := self._file(frame):
                name = self._names.get(frame.symbol or site.symbol or "", "?")
                yield ProjectLine(file, frame.line, names.as_written(name, file))

    def _foreign(self, address: Address, depth: int) -> Iterator[str]:
        """A stripped library has no name for its `memcpy` or `sin`, but the call that led there does."""
        site = self._sites[address]
        inner: list[str | None] = [] if site.frames else [site.symbol]
        for frame in site.frames:
            if self._project_file(frame.path):
                break
            inner.append(frame.symbol)
        if depth and "@" in (callee := self._callee(address) or ""):
            inner.insert(0, callee)
        return (self._names[symbol] for symbol in reversed(inner) if symbol)
