"""Reads one file of any language into facts. This is what runs in a worker process."""

from __future__ import annotations

import gc
import hashlib
import pickle
import re
import sys
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hotloop.errors import HotloopError
from hotloop.results.survey.records import SurveyedFile
from hotloop.source.compilation import Compilation
from hotloop.source.frontends.fortran.structure.module_index import Catalogue, Lookup
from hotloop.source.ir.loops import Diagnostic, Language, SourceFile
from hotloop.surveying.facts import FileFacts, count_lines, gather
from hotloop.surveying.fast_scan import looping_macros, skim

if TYPE_CHECKING:
    from hotloop.source.frontends.c.libclang.header_trimming import Header
    from hotloop.source.frontends.fortran.reader import Reader

_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*["<]([^">\n]+)[">]')
_DEEPEST_RECURSION = 20_000
"""Generated code has sums of thousands of terms, and each term is a level of the tree."""


class Task(NamedTuple):
    file: str
    language: Language
    size: int
    compilation: Compilation | None = None
    may_skim: bool = False


class FileReading(NamedTuple):
    digest: bytes
    lookups: frozenset[Lookup]
    facts: bytes
    """FileFacts, pickled: the cache keeps them as they are."""


class _Scan(NamedTuple):
    includes: list[str]
    looping_macros: frozenset[bytes]


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


def unread(task: Task, why: str, lines: int = 0) -> FileFacts:
    problem = Diagnostic(task.file, 1, f"this file was not surveyed: {why}")
    return FileFacts(SurveyedFile(task.file, task.language, lines, diagnostics=(problem,)))


@dataclass
class FileReader:
    root: Path
    catalogue: Catalogue
    _scans: dict[str, _Scan] = field(default_factory=dict)
    _parted: dict[str, Header] = field(default_factory=dict)

    def __call__(self, task: Task) -> FileReading:
        # Nearly all that is made here lives until the file is done, so looking for garbage sooner is wasted.
        gc.disable()
        content = b""
        lookups: set[Lookup] = set()
        try:
            content = (self.root / task.file).read_bytes()
            facts = gather(self.source(task, content, lookups), self.root)
        except OSError as error:
            facts = unread(task, error.strerror or str(error))
        except HotloopError as error:
            facts = unread(task, str(error), count_lines(content))
        except Exception as error:  # A fault of ours must not cost the user the other files.
            facts = unread(
                task, f"hotloop failed on it ({type(error).__name__}: {error})", count_lines(content)
            )
        gc.collect(0)
        return FileReading(digest_of(content), frozenset(lookups), pickle.dumps(facts))

    @cached_property
    def _fortran(self) -> Reader:
        from hotloop.source.frontends.fortran.reader import Reader

        return Reader(self.root, self.catalogue)

    def source(self, task: Task, content: bytes, lookups: set[Lookup]) -> SourceFile:
        """`lookups` receives what the file asked for."""
        sys.setrecursionlimit(_DEEPEST_RECURSION)
        if task.language is Language.FORTRAN:
            source = self._fortran.read(task.file, content)
            lookups |= self._fortran.lookups
            return source
        headers, folders = self._headers(task.file, lookups)
        if task.may_skim:
            macros = frozenset().union(*(self._scanned(header).looping_macros for header in headers))
            if skimmed := skim(task.file, task.language, content, macros):
                return skimmed
        return self._read_c(task, content, headers, folders)

    def _read_c(self, task: Task, content: bytes, headers: list[str], folders: list[Path]) -> SourceFile:
        from hotloop.source.frontends.c.libclang.header_trimming import Abridgement, Header
        from hotloop.source.frontends.c.reader import read_abridged, read_without_build

        for header in set(headers) - self._parted.keys():
            self._parted[header] = Header((self.root / header).resolve(), self._content(header))
        abridgement = Abridgement(content, [self._parted[header] for header in headers])
        if task.compilation:
            source = read_abridged(task.compilation, self.root, abridgement)
        else:
            source = read_without_build(self.root / task.file, self.root, folders, abridgement)
        own = (
            replace(each, file=task.file) if each.file == source.file else each for each in source.diagnostics
        )
        return replace(source, file=task.file, diagnostics=tuple(own))

    def _headers(self, file: str, lookups: set[Lookup]) -> tuple[list[str], list[Path]]:
        """The project's headers that a file reaches, and the folders that a build would name to find them."""
        folders: dict[str, None] = {}
        reached = [file]
        for asker in reached:
            for name in self._scanned(asker).includes:
                header = self.catalogue.find("header", name, asker)
                lookups.add(("header", name, asker, header))
                if header and header not in reached:
                    reached.append(header)
                if header and f"/{header}".endswith(f"/{name}"):
                    folders[header[: -len(name)]] = None
        return reached[1:], [self.root / folder for folder in folders]

    def _content(self, file: str) -> bytes:
        try:
            return (self.root / file).read_bytes()
        except OSError:
            return b""

    def _scanned(self, file: str) -> _Scan:
        if file not in self._scans:
            content = self._content(file)
            includes = [name.decode(errors="replace") for name in _INCLUDE.findall(content)]
            self._scans[file] = _Scan(includes, looping_macros(content))
        return self._scans[file]
