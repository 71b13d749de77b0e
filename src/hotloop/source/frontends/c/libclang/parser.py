"""One run of clang's parser, and what it tells about the files that it read."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import InputError
from hotloop.source.frontends.c.lexical.macros import Macros
from hotloop.source.frontends.c.lexical.text import TokenText
from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import (
    FileVisitor,
    RawCursor,
    RawUnsavedFile,
    clang,
    ends,
    position,
    string,
)
from hotloop.source.frontends.c.libclang.cursors import Cursor, raw_children

_RECORD_MACROS, _KEEP_GOING = 0x01, 0x200
_ERROR = 3


@dataclass(frozen=True)
class ParseError:
    file: int
    """0 for a fault in the options."""
    offset: int
    message: str
    in_system_header: bool


def _collect_file(file: int, _stack: int, _depth: int, found: list[int]) -> None:
    found.append(file)


class TranslationUnit:
    """A parsed translation unit. Its cursors die when it is closed. Files are known by clang's handles."""

    def __init__(
        self,
        source: Path,
        arguments: Sequence[str],
        replaced: Mapping[Path, bytes],
        abridged: Mapping[Path, bytes],
    ) -> None:
        """`abridged` stands in for some files. `replaced` is for the parser alone, with all offsets unchanged."""
        self._abridged = abridged
        self._name = "/".join(source.parts[-3:])
        replaced = {**abridged, **replaced}
        words = (ctypes.c_char_p * len(arguments))(*map(os.fsencode, arguments))
        unsaved = (RawUnsavedFile * len(replaced))(
            *(RawUnsavedFile(os.fsencode(path), data, len(data)) for path, data in replaced.items())
        )
        self._index = clang.createIndex(0, 0)
        self._handle = ctypes.c_void_p()
        status = clang.parseTranslationUnit2(
            self._index,
            os.fsencode(source),
            words,
            len(words),
            unsaved,
            len(unsaved),
            _RECORD_MACROS | _KEEP_GOING,
            ctypes.byref(self._handle),
        )
        if status:
            clang.disposeIndex(self._index)
            raise InputError(f"{source}: clang could not read this file with: {' '.join(arguments)}")
        self.main: int = clang.getFile(self._handle, os.fsencode(source))
        self.declarations: list[Cursor] = []
        """Those at the top level, outside system headers."""
        self.macros = Macros(self.contents)
        self._macro_uses: list[tuple[int, RawCursor]] = []
        self._inclusions: list[int] = []
        clang.getInclusions(self._handle, FileVisitor(_collect_file), self._inclusions)
        self._texts: dict[int, TokenText] = {}
        self._contents: dict[int, bytes] = {}
        self._sort_top_level()

    def close(self) -> None:
        clang.disposeTranslationUnit(self._handle)
        clang.disposeIndex(self._index)

    def _sort_top_level(self) -> None:
        for raw in raw_children(clang.getTranslationUnitCursor(self._handle)):
            if raw.kind == kinds.MACRO_USE:
                self._macro_uses.append((clang.getCursorLocation(raw).code, raw))
            elif raw.kind == kinds.MACRO_DEFINITION:
                self.macros.define(raw)
            elif raw.kind != kinds.INCLUSION and not (cursor := Cursor(raw)).in_system_header:
                self.declarations.append(cursor)

    def _macro_uses_in(self, file: int) -> list[tuple[int, int]]:
        """Headers hold tens of thousands, but clang numbers the bytes of one inclusion in a row."""
        uses = self._macro_uses
        if self._inclusions.count(file) == 1:
            first = clang.getLocationForOffset(self._handle, file, 0).code
            last = first + len(self.contents(file))
            uses = [use for use in uses if first <= use[0] <= last]
        extents = (Cursor(raw).extent for _, raw in uses)
        return [(extent.start, extent.end) for extent in extents if extent.file == file]

    def path(self, file: int) -> Path:
        return Path(string(clang.getFileName(file))).resolve()

    def symbol(self, declaration: Cursor) -> str:
        """Names a function or a lasting variable: alike in all files that can reach it, and in no others."""
        name = string(clang.getCursorUSR(declaration.raw))
        is_shared = clang.getCursorLinkage(declaration.raw) in (kinds.NO_LINKAGE, kinds.EXTERNAL_LINKAGE)
        return name if is_shared else f"{name} in {self._name}"

    def user_files(self) -> list[int]:
        """The main file and all that it includes, but for system headers."""
        return [
            file
            for file in dict.fromkeys(self._inclusions)
            if not clang.Location_isInSystemHeader(clang.getLocationForOffset(self._handle, file, 0))
        ]

    def contents(self, file: int) -> bytes:
        if file not in self._contents:
            path = self.path(file)
            self._contents[file] = self._abridged.get(path) or (
                path.read_bytes() if file and path.is_file() else b""
            )
        return self._contents[file]

    def line(self, file: int, offset: int) -> int:
        return self.contents(file).count(b"\n", 0, offset) + 1

    def text(self, file: int) -> TokenText:
        if file not in self._texts:
            uses, skipped = (self._macro_uses_in(file), self.skipped(file)) if file else ([], [])
            self._texts[file] = TokenText(file, self.contents(file), uses, skipped)
        return self._texts[file]

    def skipped(self, file: int) -> list[tuple[int, int]]:
        found = clang.getSkippedRanges(self._handle, file)
        extents = (ends(found.contents.ranges[number]) for number in range(found.contents.count))
        skipped = [(position(start)[1], position(end)[1]) for start, end in extents]
        clang.disposeSourceRangeList(found)
        return skipped

    def errors(self) -> list[ParseError]:
        errors = []
        for number in range(clang.getNumDiagnostics(self._handle)):
            diagnostic = clang.getDiagnostic(self._handle, number)
            if clang.getDiagnosticSeverity(diagnostic) >= _ERROR:
                location = clang.getDiagnosticLocation(diagnostic)
                message = string(clang.getDiagnosticSpelling(diagnostic))
                in_system_header = bool(clang.Location_isInSystemHeader(location))
                file, offset = position(location)
                if file != self.main or offset <= len(self.contents(file)):  # not in text that we appended
                    errors.append(ParseError(file, offset, message, in_system_header))
            clang.disposeDiagnostic(diagnostic)
        return errors
