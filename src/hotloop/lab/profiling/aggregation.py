"""Makes a profile of the samples in a folder: which functions and lines of the project took the time."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path

from hotloop.lab.builds.generated_sources import Origin
from hotloop.lab.profiling import names
from hotloop.lab.profiling.profile import FunctionShare, Profile, StackShare
from hotloop.lab.profiling.samples import Address, Stack, read_samples
from hotloop.lab.profiling.symbols import SourcePosition, symbolise

_OPENMP_RUNTIME = re.compile(r"lib(gomp|omp|iomp5|nvomp|craymp)\b")
_SAMPLER = re.compile(r"sampler-[0-9a-f]{16}$")

_Lines = tuple[tuple[str, int], ...]
_ProjectFile = Callable[[str | None], str | None]


def read_profile(
    folder: Path, roots: Sequence[Path], origins: Mapping[Path, Origin] | None = None
) -> Profile:
    """`roots` are the project's copies that debug paths may point into. The binaries must still exist."""
    samples = read_samples(folder)
    total = samples.nanoseconds.total()
    if not total:
        return Profile(samples=0, seconds=0.0, functions=(), stacks=())
    sites = sites_of(address for stack in samples.nanoseconds for address in stack)
    sites = {address: in_origins(site, origins or {}) for address, site in sites.items()}
    shares = {stack: nanoseconds / total for stack, nanoseconds in samples.nanoseconds.items()}
    project_file = project_files(roots)
    return Profile(
        samples=samples.count,
        seconds=total / 1e9,
        functions=_functions(shares, sites, project_file),
        stacks=_stacks(shares, sites, project_file),
    )


def in_origins(site: SourcePosition, origins: Mapping[Path, Origin]) -> SourcePosition:
    """With lines of a compiled copy put back in the user's own file."""
    frames = [
        replace(frame, path=str(origin.path), line=frame.line and origin.line(frame.line))
        if origins and (origin := origins.get(Path(os.path.realpath(frame.path or ""))))
        else frame
        for frame in site.frames
    ]
    return replace(site, frames=tuple(frames))


def sites_of(addresses: Iterable[Address]) -> dict[Address, SourcePosition]:
    offsets = defaultdict(set)
    for binary, offset in addresses:
        offsets[binary].add(offset)
    return {
        Address(binary, offset): site
        for binary, wanted in offsets.items()
        for offset, site in symbolise(binary, wanted).items()
    }


def project_files(roots: Sequence[Path]) -> _ProjectFile:
    real_roots = sorted((root.resolve() for root in roots), key=lambda root: -len(root.parts))

    @cache
    def project_file(path: str | None) -> str | None:
        for root in real_roots if path else ():
            real = Path(os.path.realpath(root / str(path)))
            # A path is relative after -fdebug-prefix-map, in the project and in system libraries alike.
            if real.is_relative_to(root) and (os.path.isabs(str(path)) or real.is_file()):
                return real.relative_to(root).as_posix()
        return None

    return project_file


def _functions(
    shares: Mapping[Stack, float], sites: Mapping[Address, SourcePosition], project_file: _ProjectFile
) -> tuple[FunctionShare, ...]:
    owners = {stack: _owner(stack, sites, project_file) for stack in shares}
    readable = names.readable({symbol for symbol, _, _ in owners.values() if symbol})
    totals: defaultdict[tuple[str, str | None, str | None], float] = defaultdict(float)
    for stack, (symbol, file, library) in owners.items():
        name = readable[symbol] if symbol else library or "?"
        totals[names.as_written(name, file), file, library] += shares[stack]
    functions = (FunctionShare(*function, share) for function, share in totals.items())
    return tuple(sorted(functions, key=lambda function: -function.share))


def _owner(
    stack: Stack, sites: Mapping[Address, SourcePosition], project_file: _ProjectFile
) -> tuple[str | None, str | None, str | None]:
    """The symbol, project file and library of the function that a sample counts for."""
    if _SAMPLER.search(stack[0].binary):
        return None, None, "[system calls]"
    if len(stack) > 1 and _SAMPLER.search(stack[1].binary) and sites[stack[0]].symbol == "syscall":
        wrappers = list(takewhile(lambda address: _SAMPLER.search(address.binary), stack[1:]))
        caller = stack[1 + len(wrappers) :][:1]
        if not caller or not is_openmp(caller[0]):
            return sites[wrappers[-1]].symbol, None, os.path.basename(stack[0].binary)
        stack = caller
    for frame in sites[stack[0]].frames:
        if file := project_file(frame.path):
            return frame.symbol or sites[stack[0]].symbol, file, None
    inside = list(takewhile(lambda address: address.binary == stack[0].binary, stack))
    library = os.path.basename(stack[0].binary)
    # The runtime's spinning is not told apart by function, nor is the libc that it yields through.
    for address in stack[: len(inside) + 1 if library.startswith("libc.") else 1]:
        if is_openmp(address):
            return None, None, os.path.basename(address.binary)
    # A stripped library names only its entry points, so its inner functions count for the one that led there.
    return next(filter(None, (sites[address].symbol for address in inside)), None), None, library


def is_openmp(address: Address) -> bool:
    return bool(_OPENMP_RUNTIME.match(os.path.basename(address.binary)))


def _stacks(
    shares: Mapping[Stack, float], sites: Mapping[Address, SourcePosition], project_file: _ProjectFile
) -> tuple[StackShare, ...]:
    """A worker's stack ends at its OpenMP region, so it borrows the callers seen on the first thread."""
    lines_at = {
        address: tuple(
            (file, frame.line) for frame in site.frames if frame.line and (file := project_file(frame.path))
        )
        for address, site in sites.items()
    }

    def lines(stack: Stack) -> _Lines:
        return tuple(line for address in stack for line in lines_at[address])

    totals: defaultdict[_Lines, float] = defaultdict(float)
    callers: defaultdict[tuple[str, str | None], defaultdict[_Lines, float]] = defaultdict(
        lambda: defaultdict(float)
    )
    workers = []
    for stack, share in shares.items():
        region = None
        for depth, address in enumerate(stack):
            if names.is_outlined(sites[address].symbol):
                region = address.binary, sites[address].symbol
                if outer := lines(stack[depth + 1 :]):
                    callers[region][outer] += share
                    region = None
        if region:
            workers.append((lines(stack), region, share))
        else:
            totals[lines(stack)] += share
    for inner, region, share in workers:
        seen = callers.get(region) or {(): 1.0}
        for outer, weight in seen.items():
            totals[inner + outer] += share * weight / sum(seen.values())
    stacks = (StackShare(chain, share) for chain, share in totals.items() if chain)
    return tuple(sorted(stacks, key=lambda stack: -stack.share))
