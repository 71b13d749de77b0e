"""Where a build or run may write, and what it did with files."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab import native

_SYSTEM = ("/dev", "/proc", "/sys", "/run", "/var/run", "/var/spool")
_SESSIONS = ("ompi.", "openmpi-sessions", "pmix", "prte", "nvidia-mps", "hotloop-")


def library() -> Path:
    return native.library(Path(__file__).with_name("guard.c"))


def _temporary_folders() -> set[str]:
    return {os.path.realpath(place) for place in (tempfile.gettempdir(), "/tmp", "/var/tmp")}


def is_temporary(path: Path) -> bool:
    """Whether it lies in a temporary folder, and belongs to no home, cache or run-time system."""
    names = [path.relative_to(place).parts[0] for place in _temporary_folders() if path.is_relative_to(place)]
    is_kept = any(path.is_relative_to(place) for place in (_home(), *_cache()))
    return bool(names) and not is_kept and not any(name.startswith(_SESSIONS) for name in names)


def _home() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def _cache() -> list[str]:
    return [os.path.realpath(os.environ["XDG_CACHE_HOME"])] if os.environ.get("XDG_CACHE_HOME") else []


def fence(own: Iterable[Path], protected: Iterable[Path], since_ns: int) -> dict[str, str]:
    """The environment that confines writes to `own`, to devices and caches, and to new temporary files."""
    temporary = _temporary_folders()
    rules = [
        *(f"+{os.path.realpath(path)}/" for path in own),
        *(f"-{os.path.realpath(path)}/" for path in protected),
        *(f"+{place}/" for place in (*_SYSTEM, *_cache())),
        f"+{_home()}/.",
        *(f"+{place}/{name}" for place in sorted(temporary) for name in _SESSIONS),
        *(f"?{place}/" for place in sorted(temporary, reverse=True)),
    ]
    return {"HOTLOOP_RULES": "\n".join(rules), "HOTLOOP_SINCE": str(since_ns)}


def logging(log: Path, *, trace: bool) -> dict[str, str]:
    """The environment that starts a new log. Without `trace` it holds only refusals and process ids."""
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_bytes(b"")
    return {"HOTLOOP_LOG": str(log), **({"HOTLOOP_TRACE": "1"} if trace else {})}


@dataclass(frozen=True)
class Activity:
    pids: frozenset[int]
    refused: tuple[str, ...]
    refused_updates: tuple[str, ...]
    """Files that it was not allowed to open for both reading and writing, and may then have only read."""
    loaded: frozenset[str]
    read: frozenset[str]
    written: frozenset[str]

    def require_no_escape(self, what: str, *, failed: bool = False) -> None:
        """Stop if `what` tried to write outside its copy. If it `failed`, a refused update may be why."""
        for place in self.refused + (self.refused_updates if failed else ()):
            # git refreshes its index and Python caches bytecode where they can, and go on where they cannot.
            if "/__pycache__" not in place and not place.endswith("/index.lock"):
                raise InputError(
                    f"{what} tried to write {place}, which is outside hotloop's private copy of the project. "
                    "The write was refused and nothing was changed.\n"
                    "An absolute path or a symbolic link leads there. Use a relative path inside the project, "
                    "or, if every trial may overwrite that place, list it under `writable` in hotloop.yaml."
                )


def read_activity(log: Path) -> Activity:
    records: dict[str, list[str]] = {letter: [] for letter in "PDSXRW"}
    for record in dict.fromkeys(os.fsdecode(log.read_bytes()).split("\0")):
        if record[:1] in records:
            records[record[0]].append(record[1:])
    return Activity(
        frozenset(int(pid) for pid in records["P"] if pid.isdigit()),
        tuple(records["D"]),
        tuple(records["S"]),
        frozenset(records["X"]),
        frozenset(records["R"]),
        frozenset(records["W"]),
    )
