"""The driver's side of the guard: its settings, and its log of what a build or run did with files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.guard.rules import WriteRule
from hotloop.lab.system import native

UNBUFFERED = {"HOTLOOP_UNBUFFERED": "1", "GFORTRAN_UNBUFFERED_PRECONNECTED": "y"}
"""The environment in which a program's output is written at once, as it is on a terminal."""


def library() -> Path:
    """Before glibc 2.34 the real `shm_open` is in librt."""
    return native.library(Path(__file__).with_name("guard.c"), "-Wl,--no-as-needed", "-lrt")


def environment(rules: Iterable[WriteRule], since_ns: int) -> dict[str, str]:
    """The environment that holds writes to these rules. What was made from `since_ns` on counts as new."""
    lines = (rule.access.value + rule.prefix for rule in rules)
    return {"HOTLOOP_RULES": "\n".join(lines), "HOTLOOP_SINCE": str(since_ns)}


def logging(log: Path, *, trace: bool) -> dict[str, str]:
    """The environment that starts a new log. Without `trace` it holds only refusals, process ids and `created`."""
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
    created: frozenset[str] = frozenset()
    """What it made in temporary and hidden folders, where there was nothing of that name."""
    looked_up: frozenset[str] = frozenset()
    """This and the rest come from build_cache/lookups.c, where that is preloaded."""
    listed: frozenset[str] = frozenset()
    started: frozenset[str] = frozenset()
    traced: frozenset[str] = frozenset()
    untraced: frozenset[str] = frozenset()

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
    records: dict[str, list[str]] = {letter: [] for letter in "PDSXRWNQLEIU"}
    for record in dict.fromkeys(os.fsdecode(log.read_bytes()).split("\0")):
        if record[:1] in records:
            records[record[0]].append(record[1:])
    return Activity(
        frozenset(int(pid) for pid in records["P"] if pid.isdigit()),
        tuple(records["D"]),
        tuple(records["S"]),
        *(frozenset(records[letter]) for letter in "XRWNQLEIU"),
    )
