"""The past runs of a project, of every kind, as `status` lists them and `clean` accounts for them."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from hotloop.errors import InputError
from hotloop.lab.workspace.transaction import undo_unfinished

_Document = Mapping[str, Any]


@dataclass(frozen=True)
class PastRun:
    command: str
    """The one that made it."""
    result: int | None
    """Its number. None for a kind of which only the latest is kept."""
    time: str
    summary: str
    record: str
    report: str | None = None


@dataclass(frozen=True)
class Status:
    runs: tuple[PastRun, ...]
    """The oldest first."""
    journals: dict[str, int]
    """The finished trials or runs in each, from which a stopped command goes on."""
    running: bool
    bytes: int
    reclaimable: int
    """The bytes that a plain `clean` frees."""


@dataclass(frozen=True)
class Remade:
    result: int
    report: str


@dataclass(frozen=True)
class Removal:
    path: str
    what: str
    bytes: int


@dataclass(frozen=True)
class Cleaned:
    removed: tuple[Removal, ...]
    bytes: int
    dry_run: bool
    notes: tuple[str, ...] = ()


def _verdict(document: _Document) -> str:
    speedup = document["speedup"]
    figures = "{estimate:.2f}× ({low:.2f} to {high:.2f})".format(**speedup)
    return (
        f"{document['verdict']}: {figures}" if speedup["low"] != speedup["high"] else str(document["verdict"])
    )


def _tuning(document: _Document) -> str:
    trials = document["trials"]["new"] + document["trials"]["reused"]
    return f"{_verdict(document)}; changes: {len(document['changes'])}, trials: {trials}"


def _comparison(document: _Document) -> str:
    first, second = (revision["name"] for revision in document["revisions"])
    return f"{second} against {first}: {_verdict(document)}"


def _judgement(document: _Document) -> str:
    return f"{document['subject']}: {_verdict(document) if document['speedup'] else document['verdict']}"


def _models(document: _Document) -> str:
    total = next((model for model in document["models"] if model["region"] == "total"), None)
    return f"models: {len(document['models'])}" + (f"; total = {total['formula']}" if total else "")


def _profile(document: _Document) -> str:
    hottest = max(document["profile"]["functions"], key=lambda each: each["share"], default=None)
    return f"{hottest['share']:.0%} in {hottest['name']}" if hottest else "no samples"


def _taint(document: _Document) -> str:
    taint = document["taint"]
    return f"loops: {len(taint['loops'])}; parameters: {', '.join(taint['parameters'])}"


_KINDS: dict[str, tuple[str, Callable[[_Document], str]]] = {
    "tuning": ("tune", _tuning),
    "comparison": ("compare", _comparison),
    "judgement": ("judge", _judgement),
    "forecast": ("model", _models),
    "screening": (
        "screen",
        lambda document: f"relevant: {', '.join(document['screening']['relevant']) or 'none'}",
    ),
    "profile": ("profile", _profile),
    "taint": ("taint", _taint),
    "classifications": ("view", lambda document: f"classified loops: {len(document['classifications'])}"),
    "kernel-model": ("train", lambda _: "a kernel model of this project's own"),
}
"""By the name of the file, the command that writes it and a line on what it holds."""


def project_folder(path: str | Path) -> Path:
    """Commands take a project's folder or its YAML file. They never see it with half a patch."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such folder or project file")
    folder = path.resolve() if path.is_dir() else path.absolute().parent.resolve()
    undo_unfinished(folder)
    return folder


def result_folders(folder: Path) -> list[Path]:
    """The oldest first."""
    found = (path for path in (folder / ".hotloop" / "results").glob("*") if path.name.isdecimal())
    return sorted(found, key=lambda path: int(path.name))


def past_runs(folder: Path) -> Iterator[PastRun]:
    for place in (folder / ".hotloop", *result_folders(folder)):
        for name, (command, summary_of) in _KINDS.items():
            if not (path := place / f"{name}.json").is_file():
                continue
            try:
                summary = summary_of(json.loads(path.read_bytes()))
            except (OSError, ValueError, LookupError, TypeError, RecursionError):
                summary = "this record is damaged, or from a later hotloop"
            number = int(place.name) if place.name.isdecimal() else None
            time = datetime.fromtimestamp(path.stat().st_mtime).astimezone().isoformat(timespec="seconds")
            report = place / "report.html"
            yield PastRun(
                command, number, time, summary, str(path), str(report) if report.is_file() else None
            )


def journal_lengths(folder: Path) -> dict[str, int]:
    lengths = {}
    for path in sorted((folder / ".hotloop").glob("*.jsonl")):
        with path.open("rb") as stream:
            lengths[path.name] = sum(
                line.endswith(b"}\n") and not line.startswith(b'{"format"') for line in stream
            )
    return lengths


def size_of(path: Path) -> int:
    """Links are not followed, and what vanishes meanwhile counts for nothing."""
    try:
        if path.is_symlink() or not path.is_dir():
            return path.lstat().st_size
        return sum(size_of(path / name) for name in os.listdir(path))
    except OSError:
        return 0
