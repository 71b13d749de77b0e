"""Evidence as the commands hand it over: flat records, advice, and what an exchange or a mining did."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hotloop.results.evidence.cases import Case, ChangeResult, Source
from hotloop.results.evidence.store import Shelf
from hotloop.results.survey.records import Suggestion


@dataclass(frozen=True)
class EvidenceRecord:
    """One finding, with its surroundings."""

    case: str
    shelf: Shelf
    name: str
    date: str
    subject: str
    change: str
    result: ChangeResult
    speedup: float | None
    error: float
    share: float | None
    features: dict[str, float]
    language: str
    compiler: str
    level: str
    processor: str
    source: Source | None


@dataclass(frozen=True)
class Listing:
    folder: str
    cases: dict[str, int]
    """How many there are on each shelf."""
    records: tuple[EvidenceRecord, ...]


@dataclass(frozen=True)
class Exchange:
    cases: int
    """Written, added or removed."""
    findings: int = 0
    known: int = 0
    """Cases that were there already."""
    output: str | None = None
    removed: bool = False


@dataclass(frozen=True)
class AdvisedLoop:
    id: str
    file: str
    line: int
    function: str
    suggestions: tuple[Suggestion, ...]


@dataclass(frozen=True)
class Advice:
    loops: tuple[AdvisedLoop, ...]


@dataclass(frozen=True)
class MinedKernel:
    file: str
    line: int
    """Before the commit."""
    function: str
    changes: tuple[str, ...]
    """Empty if it was changed by no rewrite that hotloop knows."""


@dataclass(frozen=True)
class MinedCommit:
    id: str
    date: str
    subject: str
    kernels: tuple[MinedKernel, ...]


@dataclass(frozen=True)
class Mined:
    read: int
    commits: tuple[MinedCommit, ...]
    """Those that changed a kernel, the newest first."""
    skipped: tuple[str, ...]
    stored: int = 0


def records(shelved: Iterable[tuple[Shelf, Case]]) -> Iterator[EvidenceRecord]:
    for shelf, case in shelved:
        for subject, finding in case.findings:
            yield EvidenceRecord(
                case.id,
                shelf,
                case.name,
                case.date,
                subject.kind,
                finding.change,
                finding.result,
                finding.speedup,
                finding.error,
                subject.share,
                subject.traits,
                **vars(case.setting),
                source=subject.source,
            )
