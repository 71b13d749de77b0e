"""Findings: where a run's time goes, why, and what to do about it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from hotloop.results.storage import documents
from hotloop.results.storage.digests import changed_files, content_digest

VERSION = 1


class Cause(StrEnum):
    ALLOCATION = "allocation"
    COPY = "copy"
    MATH_CALL = "math-call"
    ARITHMETIC = "arithmetic"
    NOT_VECTORISED = "not-vectorised"
    DEPENDENCE_CHAIN = "dependence-chain"
    SHORT_LOOP = "short-loop"
    STRIDE = "stride"
    SEARCH = "search"
    STRING = "string"
    THREADS = "threads"
    MPI_WAIT = "mpi-wait"
    OUTPUT = "output"
    BUILD = "build"
    OTHER = "other"


@dataclass(frozen=True)
class ExcerptLine:
    line: int
    text: str


@dataclass(frozen=True)
class CostlyPlace:
    file: str
    line: int
    function: str
    share: float


@dataclass(frozen=True)
class Finding:
    file: str
    """From the project's folder. With `line`, where the change would be made."""
    line: int
    function: str
    share: float
    """Of the run. No time counts for two findings."""
    cause: Cause
    message: str
    advice: str
    fixable: bool
    """Whether `tune` has a change to try for this cause at this place."""
    evidence: tuple[str, ...]
    """What was measured, or what the compiler said: a sentence each."""
    max_speedup: float
    """Of the whole run, if all of this time went. A bound, not a forecast."""
    source: tuple[ExcerptLine, ...]
    """A few lines around `line`."""
    places: tuple[CostlyPlace, ...]
    """The lines or loops where the time is spent, the costliest first."""


@dataclass(frozen=True)
class StreamingLoop:
    """A loop that moves data about as fast as the machine's memory can, so that it has no finding."""

    file: str
    line: int
    function: str
    share: float
    bytes_per_second: float
    """Of one thread."""
    bound: float
    """One core's measured memory bandwidth."""


@dataclass(frozen=True)
class _StoredFindings:
    findings: tuple[Finding, ...]
    digests: dict[str, str]
    """Of each file that they name, since line numbers are worthless once a file is edited."""


def _path(folder: Path) -> Path:
    return folder / ".hotloop" / "findings.json"


def _files(finding: Finding) -> set[str]:
    return {finding.file, *(place.file for place in finding.places)}


def save_findings(folder: Path, findings: tuple[Finding, ...], source: Callable[[str], bytes | None]) -> None:
    """`source` gives the text that was profiled, by the name that a finding has for it."""
    texts = {name: source(name) for finding in findings for name in sorted(_files(finding))}
    digests = {name: "" if text is None else content_digest(text) for name, text in texts.items()}
    documents.save(_path(folder), "findings", VERSION, _StoredFindings(findings, digests))


def load_findings(folder: Path) -> tuple[Finding, ...]:
    """The latest findings, the costliest first, without those in files that have changed since."""
    if not _path(folder).is_file():
        return ()
    stored = documents.load(_path(folder), "findings", VERSION, _StoredFindings)
    changed = changed_files(folder, stored.digests)
    return tuple(finding for finding in stored.findings if changed.isdisjoint(_files(finding)))
