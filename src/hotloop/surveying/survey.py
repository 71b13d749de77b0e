"""Surveys one project: reads the files that changed in worker processes, then joins all of them."""

from __future__ import annotations

import os
import pickle
from dataclasses import dataclass, field, replace
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.progress import Progress
from hotloop.lab.system.process_pool import Lost, run_all
from hotloop.results.survey.records import SurveyedProject
from hotloop.source.compilation import Compilation
from hotloop.source.frontends.c.libclang.compile_commands import read_database
from hotloop.source.frontends.fortran.structure.module_index import Catalogue, modules_in
from hotloop.source.ir.loops import Diagnostic, Language
from hotloop.surveying.cache import Cache, fingerprint, load_cache, opened, save_cache, sealed
from hotloop.surveying.discovery import SourceTree, language_of
from hotloop.surveying.facts import FileFacts
from hotloop.surveying.file_reader import FileReader, FileReading, Task, digest_of, unread
from hotloop.surveying.linking import link

_BYTES_FOR_A_WORKER = 100_000
"""Less Fortran than this is read sooner than another worker starts."""
_MOST_PARSED_IN_FULL = 200
"""In a project with more C and C++ files than this, those without a loop are only skimmed."""


@dataclass
class _Inventory:
    """The source files of a tree, from one quick look at each."""

    tree: SourceTree
    tasks: dict[str, Task] = field(default_factory=dict)
    catalogue: Catalogue = field(default_factory=Catalogue)
    digests: dict[str, bytes] = field(default_factory=dict)
    problems: list[Diagnostic] = field(default_factory=list)

    def take(self) -> None:
        tree = self.tree
        self.problems += tree.problems
        self.catalogue.add_files(tree.candidates + tree.others)
        compilations = self._compilations()
        for file in tree.candidates:
            try:
                content = (tree.root / file).read_bytes()
            except OSError as error:
                self.problems.append(Diagnostic(file, 1, f"this file cannot be read: {error.strerror}"))
                continue
            language = language_of(file, content, named=not tree.whole)
            if language is None and not tree.whole:
                raise InputError(f"{file}: this does not look like Fortran, C or C++ source")
            if language is None:
                continue
            self.digests[file] = digest_of(content)
            compilation = compilations.get((tree.root / file).resolve()) if compilations else None
            self.tasks[file] = Task(file, language, len(content), compilation)
            if language is Language.FORTRAN:
                self.catalogue.add_modules(file, modules_in(content))
        others = [task for task in self.tasks.values() if task.language is not Language.FORTRAN]
        if len(others) > _MOST_PARSED_IN_FULL:
            self.tasks |= {task.file: task._replace(may_skim=True) for task in others}

    def _compilations(self) -> dict[Path, Compilation]:
        databases = (file for file in self.tree.others if os.path.basename(file) == "compile_commands.json")
        found: dict[Path, Compilation] = {}
        for database in sorted(databases, key=lambda file: file.count("/")):
            try:
                for compilation in read_database(self.tree.root / database):
                    found.setdefault(compilation.source, compilation)
            except InputError as error:
                why = str(error).removeprefix(str(self.tree.root / database)).lstrip(": ")
                self.problems.append(Diagnostic(database, 1, f"not used: {why}"))
        return found

    def digest(self, file: str) -> bytes:
        if file not in self.digests:
            try:
                self.digests[file] = digest_of((self.tree.root / file).read_bytes())
            except OSError:
                self.digests[file] = b""
        return self.digests[file]


def _seconds_allowed(task: Task) -> float:
    """Fifty times the processor time that a file of its size needs, or more."""
    return 120 + task.size / 10_000


def _needs(file: str, reading: FileReading) -> tuple[str, ...]:
    found = (
        path
        for kind, _, _, path in reading.lookups
        if path
        and (kind == "module" or (kind == "header" and os.path.dirname(path) != os.path.dirname(file)))
    )
    return tuple(sorted(set(found)))


def survey_tree(tree: SourceTree, jobs: int, use_cache: bool, progress: Progress) -> SurveyedProject:
    progress.step(f"looking through {tree.name}")
    inventory = _Inventory(tree)
    inventory.take()
    tasks = inventory.tasks
    cache = load_cache(tree) if use_cache else Cache()
    readings = cache.still_valid(tasks, inventory.catalogue, inventory.digest)
    facts: dict[str, FileFacts] = {
        file: pickle.loads(opened(reading, inventory.digest(file))) for file, reading in readings.items()
    }
    # The largest first, so that no worker is left with one of them at the end.
    todo = sorted((task for file, task in tasks.items() if file not in readings), key=lambda task: -task.size)
    work = sum(task.size if task.language is Language.FORTRAN else _BYTES_FOR_A_WORKER for task in todo)
    workers = min(jobs, 1 + work // _BYTES_FOR_A_WORKER)
    lost = []
    for task, outcome in run_all(FileReader(tree.root, inventory.catalogue), todo, workers, _seconds_allowed):
        if isinstance(outcome, Lost):
            facts[task.file] = unread(task, f"its reader was lost: {outcome.reason}")
            lost.append(task.file)
        else:
            readings[task.file] = sealed(outcome)
            facts[task.file] = pickle.loads(outcome.facts)
        progress.step(f"reading {tree.name}: {len(facts):,} of {len(tasks):,} files")
    if use_cache and todo:
        needed = {found for reading in readings.values() for *_, found in reading.lookups if found}
        save_cache(
            tree, Cache(readings, {file: fingerprint(inventory.digest(file)) for file in needed}, tasks)
        )
    needs = {file: _needs(file, reading) for file, reading in readings.items()}
    del cache, readings
    progress.step("following the calls")
    files = tuple(
        replace(file, needs=needs.get(file.file, ())) for file in link([facts.pop(file) for file in tasks])
    )
    return SurveyedProject(
        tree.name,
        tree.root,
        files,
        tree.readmes,
        parsed=len(todo),
        problems=tuple(inventory.problems),
        lost=tuple(sorted(lost)),
    )
