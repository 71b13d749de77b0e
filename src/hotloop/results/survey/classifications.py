"""The user's own verdicts on loops, kept in `.hotloop/classifications.json`.

Only the user changes the file. A survey never does, so a verdict waits for a loop that is gone for a while.
"""

import errno
import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hotloop.results.storage import documents
from hotloop.results.survey.anchors import Anchor, LoopFinder
from hotloop.results.survey.records import SurveyedLoop, SurveyedProject

Label = Literal["kernel", "not-kernel", "unsure"]

_FORMAT = "classifications"
_VERSION = 1


@dataclass(frozen=True)
class Classification:
    label: Label
    note: str
    loop: Anchor
    """The loop as it was when classified."""


@dataclass(frozen=True)
class _StoredClassifications:
    classifications: tuple[Classification, ...]


@dataclass(frozen=True)
class Classified:
    by_loop: dict[str, Classification]
    """By the id that the loop has now."""
    edited: frozenset[str]
    """The ids of those whose text has changed since."""
    waiting: tuple[Classification, ...]
    """Those whose loop is not in this survey."""


def classifications_path(root: Path) -> Path:
    return root / ".hotloop" / "classifications.json"


def classified(project: SurveyedProject) -> Classified:
    """The stored classifications, joined to the loops of this survey."""
    stored = _read(project.root)
    if not stored:
        return Classified({}, frozenset(), ())
    finder = LoopFinder(project)
    found = finder.match([entry.loop for entry in stored])
    return Classified(
        by_loop={loop.id: stored[number] for number, loop in found.items()},
        edited=frozenset(
            loop.id for number, loop in found.items() if finder.is_edited(stored[number].loop, loop)
        ),
        waiting=tuple(entry for number, entry in enumerate(stored) if number not in found),
    )


def classify(
    project: SurveyedProject,
    loop: SurveyedLoop,
    label: Label | Literal["keep"] | None,
    note: str | None = None,
) -> None:
    """Save one verdict at once. No label withdraws it, and no note keeps the note that it had.

    `keep` saves only the note. A loop that has no label yet is then `unsure`.
    """
    finder = LoopFinder(project)
    with _exclusive(project.root):
        stored = list(_read(project.root))
        found = finder.match([entry.loop for entry in stored])
        earlier = next((stored.pop(number) for number, other in found.items() if other.id == loop.id), None)
        if label == "keep":
            label = earlier.label if earlier else "unsure"
        if label is not None:
            if note is None:
                note = earlier.note if earlier else ""
            stored.append(Classification(label, note, finder.anchor(loop)))
        documents.save(
            classifications_path(project.root), _FORMAT, _VERSION, _StoredClassifications(tuple(stored))
        )


def _read(root: Path) -> tuple[Classification, ...]:
    try:
        return documents.load(
            classifications_path(root), _FORMAT, _VERSION, _StoredClassifications
        ).classifications
    except (FileNotFoundError, NotADirectoryError):
        return ()


@contextmanager
def _exclusive(root: Path) -> Iterator[None]:
    """Keeps a second viewer from saving between our read and our write."""
    path = classifications_path(root).with_suffix(".lock")
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError as error:
            # Lustre mounted without `flock` has no locks.
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            with _alone_in(path.with_suffix(".turn")):
                yield
        else:
            yield


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Only one can make a folder. One that stays for far longer than a save takes was left by a dead viewer."""
    for _ in range(100):
        with suppress(FileExistsError):
            folder.mkdir()
            break
        time.sleep(0.05)
    try:
        yield
    finally:
        with suppress(OSError):
            folder.rmdir()
