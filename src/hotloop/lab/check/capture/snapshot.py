"""A run's output in the form in which it is compared. Unlike an `RunOutput`, it outlives the next run."""

import hashlib
import os
import platform
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hotloop.lab.check.calibration.conditions import FAKE_HOST, PLAIN, Conditions
from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.check.capture.pattern_sources import content, decoded, encoded, fits, reads, sources, title
from hotloop.lab.check.capture.tokens import NUMBER, shown
from hotloop.lab.check.compare.arrays import Arrays, StoredArray, array_format, read_arrays
from hotloop.project.model import Pattern, Project

VALUE, TIMER = "\x01", "\x02"
"""Stand in the compared text for a number that `check.values` or the project's timer matched."""

_MOST_TEXT = 256 << 20
_MOST_ARRAYS = 4 << 30
_MOST_STRINGS = 100
_BLOCK = 1 << 22
_NUMBER = re.compile(f" *({NUMBER.pattern.decode()}) *", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class OutputText:
    source: str
    raw: bytes
    compared: bytes
    ignore: tuple[str, ...] = ()
    is_listing: bool = False
    """hotloop wrote it, from a file that has no lines."""

    @cached_property
    def _kept(self) -> Sequence[int]:
        patterns = [re.compile(pattern) for pattern in self.ignore]
        return [
            index
            for index, line in enumerate(map(decoded, self.raw.splitlines()))
            if not any(pattern.search(line) for pattern in patterns)
        ]

    @cached_property
    def lines(self) -> list[bytes]:
        lines = self.compared.splitlines(keepends=True)
        return [lines[index] for index in self._kept] if self.ignore else lines

    def line_number(self, index: int) -> int:
        return (self._kept[index] if self.ignore else index) + 1

    def place(self, index: int) -> str:
        return (
            f"{'an item' if self.is_listing else f'line {self.line_number(index)}'} of {title(self.source)}"
        )

    def printed(self, index: int) -> bytes:
        """A line as the program printed it."""
        if self.raw is self.compared:
            return self.lines[index]
        return self.raw.splitlines(keepends=True)[self.line_number(index) - 1]


@dataclass(frozen=True)
class Digest:
    """A file that is binary, or too large to hold."""

    size: int
    sha256: str


@dataclass(frozen=True)
class ArrayFile(Digest):
    """A NetCDF, HDF5 or .npy file. It is read when first asked for, which must be before the next run."""

    source: str = field(compare=False)
    path: Path = field(compare=False)
    root: Path = field(compare=False)
    ignore: tuple[str, ...] = field(compare=False)

    @cached_property
    def _all(self) -> Arrays:
        return read_arrays(self.path, self.source, lambda raw: _without_root(raw, self.root))

    @cached_property
    def arrays(self) -> Arrays:
        return {name: array for name, array in self._all.items() if not _is_note(array)}

    @cached_property
    def notes(self) -> OutputText:
        """Its single numbers and its strings, a line each. These are what may hold a date or a timing."""
        lines = (
            b"%s (%s) = %s\n"
            % (encoded(name), encoded(array.layout), b", ".join(map(_spelt, array.values.flat)))
            for name, array in self._all.items()
            if _is_note(array)
        )
        text = b"".join(lines)
        return OutputText(self.source, text, text, self.ignore, is_listing=True)


def _is_note(array: StoredArray) -> bool:
    return array.values.size == 1 or (array.values.dtype.kind == "O" and array.values.size < _MOST_STRINGS)


def _spelt(value: object) -> bytes:
    if isinstance(value, np.floating):
        return np.format_float_scientific(value, 20 if value.itemsize > 8 else 16, unique=False).encode()
    return value if isinstance(value, bytes) else str(value).encode()


@dataclass(frozen=True)
class Found:
    """A number that an item of `check.values` matched."""

    token: bytes
    source: str
    offset: int


@dataclass(frozen=True, eq=False)
class RunMetadata:
    """What is known of a run apart from its output."""

    conditions: Conditions
    seconds: float
    ended: float
    pids: frozenset[int]
    clock_readings: int
    ranks: int
    has_threads: bool


@dataclass(frozen=True)
class Snapshot:
    status: int
    record: RunMetadata
    printed: NDArray[np.float64]
    """The full values behind its text, sorted."""
    has_printed: bool
    """Whether those could be taken."""
    contents: Mapping[str, OutputText | Digest]
    """What the default comparison covers."""
    values: tuple[tuple[Found, ...], ...]
    searched: Mapping[str, str]
    """The texts in which `values` were found."""
    unmet: tuple[Pattern, ...]
    """The items of `check.expect` that matched nothing."""

    def line_of(self, found: Found) -> tuple[str, str]:
        """The place and the text of the line that holds a value."""
        text = self.searched[found.source]
        start = text.rfind("\n", 0, found.offset) + 1
        line = text[start : found.offset + 200].partition("\n")[0]
        number = text.count("\n", 0, start) + 1
        return f"line {number} of {title(found.source)}", shown(encoded(line), found.offset - start)


def _without_root(raw: bytes, root: Path) -> bytes:
    for path in {os.fsencode(root), os.fsencode(os.path.realpath(root))}:
        raw = raw.replace(path, b"<workspace>")
    return raw


def _digest(path: Path, root: Path) -> Digest:
    digest, name, rest = hashlib.sha256(), os.fsencode(root), b""
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK):
            block = (rest + block).replace(name, bytes(len(name)))
            digest.update(block[: -len(name)])
            rest = block[-len(name) :]
    digest.update(rest)
    return Digest(path.stat().st_size, digest.hexdigest())


def _is_text(path: Path) -> bool:
    with path.open("rb") as stream:
        return b"\0" not in stream.read(8192) and path.stat().st_size <= _MOST_TEXT


def _numbers(pattern: Pattern, text: str) -> Iterator[re.Match[str]]:
    for found in pattern.regex.finditer(text):
        done = 0
        for start, end in found.regs[1:] or found.regs:
            if start >= done:
                yield from _NUMBER.finditer(text, start, end)
                done = end


def _replaced(text: str, marks: list[tuple[int, int, str]]) -> bytes:
    """Spaces around a mark go with it, since a number's width changes its padding."""
    pieces, done = [], 0
    for start, end, mark in sorted(marks):
        if end > done:
            pieces += [text[done:start].strip(" "), mark]
            done = end
    return encoded("".join([*pieces, text[done:].lstrip(" ")]))


def is_compared(project: Project, source: str) -> bool:
    check = project.check
    if source.startswith("./"):
        return check.command is None
    if fits(source, map(project.fill, check.files)):
        return True
    return check.command is None and not fits(source, map(project.fill, check.ignore_files))


def _binary(project: Project, output: RunOutput, source: str) -> Digest:
    path = output.files[source]
    digest = _digest(path, output.root)
    if digest.size <= _MOST_ARRAYS and array_format(path):
        return ArrayFile(digest.size, digest.sha256, source, path, output.root, project.check.ignore)
    return digest


def take_snapshot(project: Project, output: RunOutput, conditions: Conditions = PLAIN) -> Snapshot:
    if conditions.elsewhere:
        files = {name.replace(FAKE_HOST, platform.node()): path for name, path in output.files.items()}
        output = replace(output, files=files)
    check = project.check
    marking = [(value.pattern, VALUE) for value in check.values]
    marking += [(project.timer.pattern, TIMER)] if project.timer else []
    values: list[list[Found]] = [[] for _ in marking]
    contents: dict[str, OutputText | Digest] = {}
    searched, unmet = {}, list(check.expect)
    for source in sources(output):
        path, is_wanted = output.files.get(source), is_compared(project, source)
        is_searched = any(reads(pattern, source) for pattern in (*check.expect, *(p for p, _ in marking)))
        if path is not None and not path.is_file():
            continue
        if not is_searched and (not is_wanted or (path is not None and not _is_text(path))):
            if is_wanted and path is not None:
                contents[source] = _binary(project, output, source)
            continue
        raw = compared = _without_root(content(output, source), output.root)
        if is_searched:
            text, marks = decoded(raw), []
            unmet = [item for item in unmet if not (reads(item, source) and item.regex.search(text))]
            for found, (pattern, mark) in zip(values, marking, strict=True):
                for number in _numbers(pattern, text) if reads(pattern, source) else ():
                    found.append(Found(encoded(number[1]), source, number.start(1)))
                    marks.append((*number.span(), mark))
            if marks:
                searched[source], compared = text, _replaced(text, marks)
        if is_wanted:
            contents[source] = OutputText(source, raw, compared, check.ignore)
    stated = tuple(map(tuple, values[: len(check.values)]))
    record = RunMetadata(
        conditions,
        output.seconds,
        time.time(),
        output.pids,
        output.clock_readings,
        output.ranks,
        output.has_threads,
    )
    printed = np.frombuffer(output.printed or b"", np.float64)
    return Snapshot(
        output.status,
        record,
        np.sort(printed[np.isfinite(printed)]),
        output.printed is not None,
        contents,
        stated,
        searched,
        tuple(unmet),
    )
