"""Finds what the user typed among the project's names, places and lines of source."""

import heapq
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from hotloop.reporting.viewer.rows import Row, row
from hotloop.reporting.viewer.tree import FileOutline, Key
from hotloop.reporting.viewer.viewed_project import NotFoundError
from hotloop.results.survey.records import SurveyedFile
from hotloop.source.frontends.fortran.structure.module_index import modules_in

_MOST_HITS = 50
_PLACE = re.compile(r"(?P<path>[^:]*):(?P<line>\d{1,9})(?!\w).*")
"""As compilers and `survey` print one: a column, a last line or a message may follow."""


class _Line(NamedTuple):
    """A hit that is no node of a tree."""

    kind: str
    name: str
    file: str
    line: int


_Hit = tuple[int, float, Key | _Line]
"""The lower the two numbers, the sooner it is listed."""


class SourceSearch:
    def __init__(self, outline: FileOutline) -> None:
        self._outline = outline
        self._files = outline.files
        self._texts = [self._read(file) for file in self._files]
        self._modules = [
            (name, number)
            for number, file in enumerate(self._files)
            if file.language.is_fortran
            for name in modules_in(self._texts[number])
        ]

    def _read(self, file: SurveyedFile) -> bytes:
        """In lower case. Empty if its lines no longer fit the survey."""
        with suppress(NotFoundError):
            content, changed = self._outline.viewed.read(file.file)
            return b"" if changed else b"\n".join(content.lower().splitlines())
        return b""

    def rows(self, text: str) -> list[Row]:
        """The best come first."""
        if not (text := " ".join(text.lower().split())):
            return []
        place = _PLACE.fullmatch(text)
        hits = list(self._around(place["path"], int(place["line"]))) if place else []
        hits = hits or list(self._named(text))
        if not place or not hits:
            hits += islice(self._written(text), max(0, 2 * _MOST_HITS - len(hits)))
        best = dict.fromkeys(hit for *_, hit in heapq.nsmallest(2 * _MOST_HITS, hits, lambda hit: hit[:2]))
        return [self._shown(hit) for hit in islice(best, _MOST_HITS)]

    def _files_at(self, path: str) -> Iterator[int]:
        """The path may be a part of the file's, or lead to it from any folder."""
        path = re.sub(r"^(\.\.?(/|$))+", "", os.path.normpath(path))
        for number, file in enumerate(self._files):
            name = file.file.lower()
            if path in name or path.endswith(f"/{name}"):
                yield number

    def _around(self, path: str, line: int) -> Iterator[_Hit]:
        for index in self._files_at(path):
            file = self._files[index]
            for number, loop in enumerate(file.loops):
                if loop.line <= line <= loop.end_line:
                    yield 0, -loop.depth, Key("loop", index, number)
            for number, routine in enumerate(file.routines):
                if routine.line <= line <= routine.end_line:
                    yield 1, -routine.line, Key("routine", index, number)
            if 1 <= line <= file.lines:
                yield 2, 0, self._hit_at(index, line)[-1]

    def _named(self, text: str) -> Iterator[_Hit]:
        for name, index in self._modules:
            if text in name:
                start = re.search(
                    rb"(?m)^[ \t]*(sub)?module\b.*\b%s\b" % name.rpartition(":")[2].encode(),
                    self._texts[index],
                )
                line = self._texts[index].count(b"\n", 0, start.start() if start else 0) + 1
                yield 0, len(name), _Line("module", name, self._files[index].file, line)
        for index in self._files_at(text):
            yield 1, len(self._files[index].file), Key("file", index)
        for index, file in enumerate(self._files):
            for number, routine in enumerate(file.routines):
                if text in routine.name.lower():
                    yield 0, len(routine.name), Key("routine", index, number)
            for number, loop in enumerate(file.loops):
                titles = loop.header, *(f"{each.family} {each.text}" for each in loop.directives)
                if any(text in title.lower() for title in titles):
                    yield 2, -loop.score, Key("loop", index, number)

    def _written(self, text: str) -> Iterator[_Hit]:
        """The lines that hold the text. One that opens a loop, as `rows: do` does, stands for that loop."""
        pattern = re.compile(rb"[ \t]+".join(map(re.escape, text.encode(errors="replace").split())))
        for index, content in enumerate(self._texts):
            line, counted = 1, 0
            for found in pattern.finditer(content):
                line, counted = line + content.count(b"\n", counted, found.start()), found.start()
                yield self._hit_at(index, line)

    def _hit_at(self, index: int, line: int) -> _Hit:
        for number, loop in enumerate(self._files[index].loops):
            if line == loop.line or any(line == each.line for each in loop.directives):
                return 2, -loop.score, Key("loop", index, number)
        return 3, 0, _Line("line", "", self._files[index].file, line)

    def _shown(self, hit: Key | _Line) -> Row:
        if isinstance(hit, Key):
            return row(self._outline, hit)
        if not hit.name:
            with suppress(NotFoundError):
                text = b"".join(self._outline.viewed.read(hit.file)[0].splitlines()[hit.line - 1 : hit.line])
                hit = hit._replace(name=text.decode(errors="replace").strip()[:120])
        return hit._asdict()
