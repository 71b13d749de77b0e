"""The time that a sampled run spent in chosen stretches of source."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hotloop.lab.profiling.reading import project_files, sites_of
from hotloop.lab.profiling.samples import Stack, read_threads


@dataclass(frozen=True)
class Stretch:
    file: str
    """From the project's root."""
    first: int
    last: int


def seconds_in(stretches: Mapping[str, Stretch], folder: Path, roots: Sequence[Path]) -> dict[str, float]:
    """By name, the processor time of the thread that spent most there, which for parallel work is its length.

    A sample counts for the innermost stretch on its stack. The binaries must still be under the first root."""
    threads = [thread.by_stack() for thread in read_threads(folder)]
    addresses = {address for thread in threads for stack in thread for address in stack}
    project_file, own = project_files(roots), f"{roots[0].resolve().parent}/"
    by_file: dict[str | None, list[tuple[str, Stretch]]] = defaultdict(list)
    for name, stretch in stretches.items():
        by_file[stretch.file].append((name, stretch))
    owners = {
        address: name
        for address, site in sites_of(each for each in addresses if each.binary.startswith(own)).items()
        for frame in reversed(site.frames)
        for name, stretch in by_file[project_file(frame.path)]
        if stretch.first <= frame.line <= stretch.last
    }

    def owner(stack: Stack) -> str:
        return next((owners[address] for address in stack if address in owners), "")

    longest: Counter[str] = Counter()
    for thread in threads:
        spent: Counter[str] = Counter()
        for stack, nanoseconds in thread.items():
            spent[owner(stack)] += nanoseconds
        longest |= spent
    return {name: longest[name] / 1e9 for name in stretches}
