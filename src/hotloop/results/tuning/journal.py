"""The journal of finished trials: append-only JSON Lines, from which a stopped search goes on."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hotloop.lab.outcome import Outcome
from hotloop.results.storage.documents import Record, check_version, require_own
from hotloop.results.tuning.changes import StoredRewrite
from hotloop.results.tuning.titles_of_version_one import rewrite_in

VERSION = 1


@dataclass(frozen=True)
class Trial:
    context: str
    """Names the sources, inputs, commands, compilers and processor. Trials are reused only within one."""
    choices: tuple[tuple[str, str], ...]
    """(dimension, option) for each difference from the original."""
    recipe: str
    """A digest of what those choices meant."""
    outcome: Outcome
    detail: str = ""
    speedup: float | None = None
    error: float = 0.0
    """The standard error of log(speedup)."""
    binary: str = ""
    """Equal for variants that run the same code on the same input."""
    at: float = 0.0
    """Seconds since its command began."""
    sitting: str = ""
    """Names the process that made it."""
    retry: bool = False
    """It failed for what may be the machine's fault, so a later search tries it again."""
    nests: tuple[tuple[str, float, float], ...] | None = None
    """From 0.1.0's search by region: each nest's name, and its seconds in the original and in the variant."""
    base: tuple[tuple[str, str], ...] = ()
    """The choices of the variant that it was timed against."""
    base_speedup: float = 1.0
    """What was then known of that variant. `speedup` has it as a factor."""
    parts: tuple[tuple[str, str, float, float], ...] | None = None
    """If changes to the base were timed in place: each one's dimension, option, log(speedup) and relative error."""
    rewrites: tuple[StoredRewrite, ...] | None = None
    """For each of its choices that is a source change. None in a journal of 0.1.0: see `rewrites_of`."""


def rewrites_of(trial: Trial) -> tuple[StoredRewrite, ...]:
    if trial.rewrites is not None:
        return trial.rewrites
    return tuple(filter(None, (rewrite_in(*it) for it in trial.choices)))


def read_entries(path: Path, name: str, version: int, kind: type[Record]) -> Iterator[Record]:
    """All whole entries. A line that a crash cut short is passed over."""
    if not path.exists():
        return
    adapter = TypeAdapter(kind)
    with path.open("rb") as stream:
        for line in stream:
            if not line.startswith(b'{"format"'):
                try:
                    yield adapter.validate_json(line)  # the quick way, for a line that is as it was written
                    continue
                except ValidationError:
                    pass
            try:
                entry = json.loads(line)
            except (ValueError, RecursionError):
                continue
            if isinstance(entry, dict) and "format" in entry:
                check_version(path, entry, name, version)
                continue
            try:
                yield adapter.validate_python(entry)
            except ValidationError:
                continue


def append_entries(path: Path, name: str, version: int, entries: Sequence[Any]) -> None:
    """Each entry is a dataclass. On return they are on disk."""
    lines = [json.dumps(asdict(entry)) for entry in entries]
    header = json.dumps({"format": f"hotloop-{name}", "version": version})
    require_own(path)
    with path.open("a+b") as stream:
        size = stream.seek(0, os.SEEK_END)
        if size < len(header):
            lines.insert(0, header)
        if size and os.pread(stream.fileno(), 1, size - 1) != b"\n":
            lines.insert(0, "")
        stream.write("".join(f"{line}\n" for line in lines).encode())
        stream.flush()
        os.fsync(stream.fileno())


def read_trials(path: Path) -> Iterator[Trial]:
    return read_entries(path, "journal", VERSION, Trial)


def append_trials(path: Path, trials: Sequence[Trial]) -> None:
    append_entries(path, "journal", VERSION, trials)
