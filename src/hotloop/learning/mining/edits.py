"""Finds the kernels that one commit edited. This is what runs in a worker process."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hotloop.lab.system.git import Commit, Repository
from hotloop.learning.mining.recognition import rewrites
from hotloop.learning.mining.statements import MinedStatement, statements_of
from hotloop.learning.situation import described
from hotloop.results.tuning.search_space import DescribedLoop
from hotloop.source.frontends.fortran.structure.module_index import Catalogue, modules_in
from hotloop.source.ir.loops import Language, SourceFile
from hotloop.surveying.discovery import language_of, may_be_source
from hotloop.surveying.facts import gather
from hotloop.surveying.file_reader import FileReader, Task
from hotloop.surveying.linking import link

_LOOP = re.compile(rb"\bfor\s*\(|\bwhile\s*\(|^[\s\d]*(?:\w+\s*:\s*)?do\b", re.I | re.M)
_TELLING = re.compile(
    rb"^.*(?:\bfor\s*\(|\bwhile\s*\(|\b(?:end\s*)?do\b|pragma|\$|restrict|[\])]\s*[-+*/]?=|=.*[\[(]|\}).*$",
    re.I | re.M,
)
_SOURCE_REMARK = re.compile(rb"^\s*(?://|/?\*|![^$]*$)|printf|cout|cerr|\bwrite\s*\(|\bprint\b", re.I)


@dataclass(frozen=True)
class EditedKernel:
    loop: DescribedLoop
    """As it was before."""
    language: Language
    changes: tuple[tuple[str, ...], ...]
    """Each as its steps."""
    """The rewrites that were recognised, if any."""


def may_edit_a_loop(before: bytes, after: bytes) -> bool:
    """Cheap, so that most edits need no parsing."""

    def telling(text: bytes) -> list[bytes]:
        lines = (line for line in _TELLING.findall(text) if not _SOURCE_REMARK.search(line))
        return [b"".join(line.split()) for line in lines]

    return bool(_LOOP.search(before) and _LOOP.search(after)) and telling(before) != telling(after)


@dataclass
class CommitReader:
    """Keeps the sources of one commit after another in a scratch folder, so that headers and modules are found."""

    repository: Repository
    scratch: Path
    _laid: dict[str, str] = field(default_factory=dict)
    _modules: dict[str, tuple[str, ...]] = field(default_factory=dict)
    _latest: dict[str, tuple[str, SourceFile]] = field(default_factory=dict)
    """By file, with its blob. Commits come newest first, so what was before one is often after the next."""

    def __call__(self, commit: Commit) -> list[EditedKernel]:
        later = self._read(commit.id, {name: after for name, _, after in commit.edits})
        earlier = self._read(commit.parent, {name: before for name, before, _ in commit.edits})
        return [kernel for name in earlier if name in later for kernel in _edited(earlier[name], later[name])]

    def _read(self, commit: str, blobs: dict[str, str]) -> dict[str, SourceFile]:
        unread = [name for name, blob in blobs.items() if self._latest.get(name, ("",))[0] != blob]
        reader = self._lay(commit) if unread else None
        for name in unread:
            assert reader
            self._latest.pop(name, None)
            content = (reader.root / name).read_bytes() if name in self._laid else b""
            if language := language_of(name, content, named=False):
                self._latest[name] = (
                    blobs[name],
                    reader.source(Task(name, language, len(content)), content, set()),
                )
        return {name: self._latest[name][1] for name in blobs if name in self._latest}

    def _lay(self, commit: str) -> FileReader:
        root = self.scratch / str(os.getpid())
        files = {name: blob for name, blob in self.repository.files(commit).items() if may_be_source(name)}
        for name in self._laid.keys() - files.keys():
            (root / name).unlink()
        changed = [name for name, blob in files.items() if self._laid.get(name) != blob]
        for name, content in zip(
            changed, self.repository.contents([files[it] for it in changed]), strict=True
        ):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
            is_fortran = language_of(name, content, named=False) is Language.FORTRAN
            self._modules[name] = modules_in(content) if is_fortran else ()
        self._laid = files
        catalogue = Catalogue()
        catalogue.add_files(files)
        for name in files:
            catalogue.add_modules(name, self._modules[name])
        return FileReader(root, catalogue)


def _routines(source: SourceFile) -> dict[tuple[str, int], list[MinedStatement]]:
    """By name, and by number among those of that name. Of a template, one instantiation stands for all."""
    counts: dict[str, int] = defaultdict(int)
    found = {}
    for routine in {each.span.start: each for each in reversed(source.routines)}.values():
        counts[routine.name] += 1
        found[routine.name, counts[routine.name]] = statements_of(routine, source.text)
    return found


def _nests(statements: Sequence[MinedStatement]) -> dict[int, tuple[object, ...]]:
    """What each outermost loop says, by its line."""
    nests: dict[int, list[object]] = defaultdict(list)
    for each in statements:
        if each.loops:
            directives = tuple(
                (it.words, tuple((clause.name, "".join(clause.argument.split())) for clause in it.clauses))
                for it in each.directives
            )
            nests[each.loops[0].span.line].append((each.headers, each.text, directives))
    return {line: tuple(said) for line, said in nests.items()}


def _edited(before: SourceFile, after: SourceFile) -> Iterator[EditedKernel]:
    later = _routines(after)
    changes: dict[int, list[tuple[str, ...]]] = {}
    for key, old in _routines(before).items():
        if key in later:
            recognised, kept = rewrites(old, later[key]), set(_nests(later[key]).values())
            explained = {
                it.loops[0].span.line for it in old if any(x.span.line in recognised for x in it.loops)
            }
            edited = (
                line for line, said in _nests(old).items() if said not in kept and line not in explained
            )
            changes |= {line: [] for line in edited} | recognised
    (surveyed,) = link([gather(before)])
    kernels = {
        (loop.file, loop.line): 0.0
        for loop in surveyed.loops
        if loop.line in changes and loop.features.variable_height and not loop.features.io
        if loop.metrics.FOP or loop.features.stored_arrays
    }
    # Of loops that share a line, the outermost.
    loops = {
        loop.line: loop for loop in reversed(list(described([surveyed], kernels, lambda _: before.text)))
    }
    for line in sorted(loops):
        yield EditedKernel(loops[line], before.language, tuple(changes[line]))
