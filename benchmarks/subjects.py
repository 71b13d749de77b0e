"""The programs that a benchmark is given, and the work on them that it keeps between calls."""

import argparse
import hashlib
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.tables import Cells
from hotloop.errors import HotloopError, InputError, ProgramError
from hotloop.project.loading import load_project


@dataclass(frozen=True)
class Subject:
    """A folder with a hotloop.yaml. Results give its name and its input, never its place."""

    folder: Path
    name: str
    input: str

    @property
    def cells(self) -> Cells:
        return {"program": self.name, "input": self.input}

    def work_folder(self, work: Path, *settings: object) -> Path:
        digest = hashlib.sha256(repr((self, settings)).encode()).hexdigest()[:8]
        return work.resolve() / f"{re.sub(r'[^A-Za-z0-9]+', '-', self.name)}-{digest}"

    def copy_to(self, place: Path) -> Path:
        """A fresh copy of its root at `place`. Returns the project's folder in that."""
        project = load_project(self.folder)
        shutil.rmtree(place, ignore_errors=True)
        shutil.copytree(project.root, place, symlinks=True, ignore=shutil.ignore_patterns(".hotloop"))
        return self.folder_in(place)

    def folder_in(self, place: Path) -> Path:
        project = load_project(self.folder)
        return place / project.folder.relative_to(project.root)


def _subject(text: str) -> Subject:
    folder, name, size = (*text.split(":", 2), "", "")[:3]
    return Subject(Path(folder).resolve(), name or Path(folder).resolve().name, size)


def add_subjects(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "subjects",
        nargs="+",
        type=_subject,
        metavar="FOLDER:NAME:INPUT",
        help="a folder, and the program's name and input size as the page should give them",
    )


def for_each(subjects: Sequence[Subject], measure: Callable[[Subject], None]) -> None:
    """One that fails does not keep the others from being measured."""
    if len({(it.name, it.input) for it in subjects}) < len(subjects):
        raise InputError("Results are stored by name and input, so no two programs may share both.")
    failed = []
    for subject in subjects:
        try:
            measure(subject)
        except HotloopError as error:
            print(f"{subject.name}: {error}", file=sys.stderr, flush=True)
            failed.append(subject.name)
    if failed:
        raise ProgramError(f"These have no result: {', '.join(failed)}.")
