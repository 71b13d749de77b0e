"""What a set of jobs was asked to do, so that a restarted command can tell whether they are doing its work."""

import dataclasses
import hashlib
import os
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hotloop.lab.compiler_calls.calls import is_source_text
from hotloop.lab.workspace.pristine import is_ours
from hotloop.lab.workspace.trees import scan
from hotloop.project.model import Project

VERSION = 1
_LOGS = (".log", ".out", ".err", ".swp")


@dataclass(frozen=True)
class Request:
    name: str
    """Of all its jobs. It is random, so it selects no others."""
    work: str
    files: Mapping[str, tuple[int, int]]
    version: int = VERSION
    folder: Path | None = None
    """The project's. A copy of that folder holds the request too, but the jobs are not the copy's."""

    def is_met_by(self, earlier: "Request") -> bool:
        return (
            (self.version, self.work) == (earlier.version, earlier.work)
            and all(self.files.get(name, facts) == facts for name, facts in earlier.files.items())
            and not any(map(is_source_text, self.files.keys() ^ earlier.files.keys()))
        )


def _spelled(value: object) -> object:
    """Something whose repr is the same in every process."""
    if isinstance(value, partial):
        return _spelled((value.func, value.args, value.keywords))
    if dataclasses.is_dataclass(value):
        return [_spelled(getattr(value, field.name)) for field in dataclasses.fields(value) if field.compare]
    if isinstance(value, Mapping):
        return _spelled(list(value.items()))
    if isinstance(value, Set):
        return sorted(repr(_spelled(item)) for item in value)
    if isinstance(value, list | tuple):
        return [_spelled(item) for item in value]
    if value is None or isinstance(value, str | bytes | int | float | Path):
        return value
    return getattr(value, "__qualname__", None) or (type(value).__qualname__, getattr(value, "name", ""))


def _files(project: Project) -> dict[str, tuple[int, int]]:
    """Size and date of what may matter, which the files that this command prints to do not."""
    printed_to = set()
    for stream in (1, 2):
        with suppress(OSError):
            printed_to.add(os.fstat(stream).st_ino)

    def enters(entry: os.DirEntry[str]) -> bool:
        is_apart = is_ours(entry) or entry.name == ".git" or Path(entry.path) in project.link
        return not is_apart and os.access(entry, os.R_OK | os.X_OK)

    return {
        name: (entry.stat().st_size, entry.stat().st_mtime_ns)
        for name, entry in scan(project.root, enters)
        if entry.is_file() and not name.endswith(_LOGS) and entry.stat().st_ino not in printed_to
    }


def request_for(project: Project, work: object, seconds: float | None) -> Request:
    digest = hashlib.sha256(repr(_spelled((work, seconds))).encode()).hexdigest()
    return Request(f"hotloop-{os.urandom(5).hex()}", digest, _files(project), folder=project.folder)
