"""Which options decide a program's run time, as stored for `plan` and `tune`."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from hotloop.project.model import Project
from hotloop.results.storage import documents
from hotloop.results.storage.digests import file_digest

VERSION = 1


@dataclass(frozen=True)
class Verification:
    """Pairs of settings that differ in all the irrelevant options at once, and in nothing else."""

    pairs: int
    change: float
    """The root mean square of their relative differences in time."""
    noise: float
    """The same for pairs that do not differ at all."""
    passed: bool


@dataclass(frozen=True)
class Screening:
    relevant: tuple[str, ...]
    """The strongest first."""
    irrelevant: tuple[str, ...]
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each relevant option is kept."""
    runs: int = 0
    seconds: float = 0.0
    """What those runs took in all; 0 for a table."""
    reused: int = 0
    """How many of them came from the journal."""
    error: float = 0.0
    """The tree's typical relative error on runs that it was not fitted to."""
    resolution: float = 0.0
    """An option that alone changes the time by this fraction would almost surely have been found."""
    verification: Verification | None = None
    usable: bool = False
    """Whether `plan` and `tune` may rely on it."""
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _StoredScreening:
    screening: Screening
    settings: str
    files: dict[str, tuple[int, int, str]]
    """The size, the time of change and the digest of each, named from the project's root."""


def _path(project: Project) -> Path:
    return project.folder / ".hotloop" / "screening.json"


def _settings(project: Project) -> str:
    commands = project.whole_build, project.run, sorted(project.env.items()), project.timer
    choices = sorted(project.parameters.items()), sorted(project.knobs.items()), project.constraints
    return hashlib.sha256(repr((commands, choices)).encode()).hexdigest()


def _is_same(path: Path, size: int, changed: int, digest: str) -> bool:
    try:
        status = path.stat()
        return status.st_size == size and (status.st_mtime_ns == changed or file_digest(path) == digest)
    except OSError:
        return False


def fingerprints(project: Project, names: Iterable[str]) -> dict[str, tuple[int, int, str]]:
    """To be taken before the runs, so that an edit made during them makes the result stale.

    Left out are files that this command's output goes to, and empty ones, which a pipe may be about to fill.
    """
    own = {Path(f"/proc/self/fd/{number}").resolve() for number in (1, 2)}
    paths = {name: project.root / name for name in sorted(names)}
    return {
        name: (path.stat().st_size, path.stat().st_mtime_ns, file_digest(path))
        for name, path in paths.items()
        if path.is_file() and path.stat().st_size and path.resolve() not in own
    }


def save_screening(project: Project, screening: Screening, files: dict[str, tuple[int, int, str]]) -> None:
    documents.save(
        _path(project), "screening", VERSION, _StoredScreening(screening, _settings(project), files)
    )


def current_screening(project: Project) -> Screening | None:
    """None if there is none, or a command, an option or a file has changed since."""
    if not _path(project).is_file():
        return None
    stored = documents.load(_path(project), "screening", VERSION, _StoredScreening)
    is_current = stored.settings == _settings(project) and all(
        _is_same(project.root / name, *known) for name, known in stored.files.items()
    )
    return stored.screening if is_current else None


def screened_out(project: Project) -> frozenset[str]:
    """The options to leave at their defaults, by a current and verified screening.

    One that shares a constraint with a relevant option stays free: fixed, it would rule out some of the other's values.
    """
    screening = current_screening(project)
    if not screening or not screening.usable:
        return frozenset()
    free = set(screening.relevant)
    tied = [
        set(re.findall(r"\w+", each.text)) & {*free, *screening.irrelevant} for each in project.constraints
    ]
    while reached := [names for names in tied if names & free and names - free]:
        free.update(*reached)
    return frozenset(screening.irrelevant) - free
