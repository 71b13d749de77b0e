"""How each run's text differed from that of the original's first run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from hotloop.lab.check.capture.snapshot import RunMetadata
from hotloop.lab.check.capture.tokens import layout, tokens
from hotloop.lab.check.masks.timings import TokenReadings


@dataclass(frozen=True)
class LineChanges:
    run: RunMetadata
    changed: Mapping[int, bytes]
    """Lines that kept their shape, by their index in the first run."""
    missing: frozenset[int]
    extra: Sequence[bytes]


@dataclass(frozen=True)
class TextDifferences:
    lines: Sequence[bytes]
    runs: tuple[LineChanges, ...]
    """The first run, in which nothing differs, comes first."""

    def readings(self, index: int) -> list[TokenReadings]:
        """Of each token on a line of the first run."""
        line = self.lines[index]
        return readings_of(
            [(seen.run, seen.changed.get(index, line)) for seen in self.runs if index not in seen.missing]
        )

    @cached_property
    def indexes(self) -> Mapping[bytes, list[int]]:
        """The first run's lines, by shape."""
        found = defaultdict(list)
        for index, line in enumerate(self.lines):
            found[layout(line).shape].append(index)
        return found

    def of_shape(self, shape: bytes, seen: LineChanges) -> list[bytes]:
        """All the lines of this shape that a run printed."""
        shared = (index for index in self.indexes.get(shape, ()) if index not in seen.missing)
        extra = (line for line in seen.extra if layout(line).shape == shape)
        return [*(seen.changed.get(index, self.lines[index]) for index in shared), *extra]


def readings_of(lines: Sequence[tuple[RunMetadata, bytes]]) -> list[TokenReadings]:
    """Of each token, given one line as several runs printed it."""
    runs = [run for run, _ in lines]
    return [TokenReadings(runs, column) for column in zip(*(tokens(line) for _, line in lines), strict=True)]
