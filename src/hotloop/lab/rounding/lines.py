"""Sorts a build's floating-point operations by the source line that they came from.

Inlining, unrolling and vectorising move and copy a line's instructions, but keep their line."""

import difflib
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hotloop.lab.profiling.symbols import symbolise
from hotloop.lab.rounding.instructions import CALLS, Arithmetic, FloatOperation, ObjectCode


class SourceLine(NamedTuple):
    file: str
    """Or a function's symbol, for code with no line information."""
    number: int
    """Zero for a function."""


@dataclass
class LineCode:
    """What became of one line."""

    copies: dict[str, Counter[FloatOperation]] = field(default_factory=lambda: defaultdict(Counter))
    """Its operations in each function that holds any."""
    digests: set[int] = field(default_factory=set)
    """Of those functions."""

    def count(self, kinds: Collection[Arithmetic] = frozenset(Arithmetic)) -> Counter[FloatOperation]:
        operations = sum(self.copies.values(), Counter[FloatOperation]())
        return Counter({each: count for each, count in operations.items() if each.kind in kinds})

    def routines(self, kinds: Collection[Arithmetic] = CALLS) -> set[str]:
        return {operation.name for operation in self.count(kinds)}

    def shares(self, kinds: Collection[Arithmetic]) -> dict[Arithmetic, float]:
        """Each kind's part of all these, which stays the same when the line is copied or vectorised."""
        counts = Counter(operation.kind for operation in self.count(kinds).elements())
        return {kind: count / counts.total() for kind, count in counts.items()}


Lines = Mapping[SourceLine, LineCode]


def by_line(binaries: Iterable[tuple[Path, ObjectCode]], root: Path) -> Lines:
    """A relative path, as -ffile-prefix-map leaves it, is taken from `root`."""
    lines: dict[SourceLine, LineCode] = defaultdict(LineCode)
    for path, code in binaries:
        offsets = [offset for function in code.functions.values() for offset in function.operations]
        sites = symbolise(str(path), offsets)
        for symbol, function in code.functions.items():
            frames = {offset: next(iter(sites[offset].frames), None) for offset in function.operations}
            places = {
                offset: SourceLine(os.path.normpath(os.path.join(root, frame.path)), frame.line)
                for offset, frame in frames.items()
                if frame and frame.path and frame.line
            }
            # clang gives no line to an instruction that it has merged from two.
            for offset, place in (places or dict.fromkeys(frames, SourceLine(symbol, 0))).items():
                lines[place].copies[symbol][function.operations[offset]] += 1
                lines[place].digests.add(function.digest)
    return dict(lines)


def aligned(before: Lines, after: Lines, edits: Mapping[str, tuple[bytes, bytes]]) -> tuple[Lines, Lines]:
    """Both under the original's line numbers. `edits` has the old and the new text of each changed file.

    In those, lines that read alike count as one, and a new line counts with the old one that it is most like."""
    old_places: dict[SourceLine, SourceLine] = {}
    new_places: dict[SourceLine, SourceLine] = {}
    for file, (old, new) in edits.items():
        first: dict[bytes, SourceLine] = {}
        for place, text in _texts(before, file, old).items():
            old_places[place] = first.setdefault(text, place)
        for place, text in _texts(after, file, new).items():
            routines = after[place].routines()
            alike = [known for known, line in first.items() if routines <= before[line].routines()] or list(
                first
            )
            nearest = [text] if text in first else difflib.get_close_matches(text, alike, 1, 0.0)
            new_places[place] = first[nearest[0]] if nearest else place
    return _merged(before, old_places), _merged(after, new_places)


def _texts(lines: Lines, file: str, source: bytes) -> dict[SourceLine, bytes]:
    rows = [b"".join(row.split()) for row in source.split(b"\n")]
    return {
        place: rows[place.number - 1]
        for place in sorted(lines)
        if place.file == file and place.number <= len(rows)
    }


def _merged(lines: Lines, places: Mapping[SourceLine, SourceLine]) -> Lines:
    merged: dict[SourceLine, LineCode] = defaultdict(LineCode)
    for place, code in lines.items():
        target = merged[places.get(place, place)]
        target.digests |= code.digests
        for symbol, operations in code.copies.items():
            target.copies[symbol] += operations
    return dict(merged)
