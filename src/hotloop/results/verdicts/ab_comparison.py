"""What `compare` found of a second command, or revision, against a first."""

from dataclasses import dataclass
from pathlib import Path

from hotloop.lab.ab_comparison.revisions import Revision
from hotloop.lab.timing.comparison import TimingVerdict
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Pair, Speedup
from hotloop.results.storage import documents

VERSION = 1


@dataclass(frozen=True)
class ComparisonResult:
    verdict: TimingVerdict
    speedup: Speedup
    method: Method
    reason: str
    """Why that method."""
    raced: tuple[Pair, ...]
    plain: tuple[Pair, ...]
    needed_seconds: float | None
    """After `inconclusive`: the budget that would settle it."""
    revisions: tuple[Revision, ...] = ()
    notes: tuple[str, ...] = ()


def save_comparison(result_folder: Path, result: ComparisonResult) -> None:
    documents.save(result_folder / "comparison.json", "comparison", VERSION, result)
