"""What `judge` found of a patch, or of the uncommitted edits."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from hotloop.lab.check.report.summary import CheckSummary
from hotloop.lab.timing.statistics import Pair, Speedup
from hotloop.results.storage import documents

VERSION = 1
RECORD = "judgement.json"


class PatchVerdict(StrEnum):
    FASTER = "faster"
    SLOWER = "slower"
    NO_GAIN = "no-gain"
    INCONCLUSIVE = "inconclusive"
    WRONG = "wrong"


class HunkVerdict(StrEnum):
    FASTER = "faster"
    SLOWER = "slower"
    NO_GAIN = "no-gain"
    INCONCLUSIVE = "inconclusive"
    WRONG = "wrong"
    NEEDED = "needed"
    """Without it, the rest does not build or is wrong."""
    IGNORED = "ignored"
    """The build does not read its file, so no timed run sees it."""


@dataclass(frozen=True)
class Difference:
    command: str
    place: str
    """Where hotloop.yaml gives that command."""
    message: str
    """The first difference from the original, or how the command failed."""
    rtol: float | None = None
    """If only last digits differ: a tolerance that admits them."""


@dataclass(frozen=True)
class JudgedHunk:
    file: str
    """From the project's folder."""
    line: int
    """Its first changed line, in the changed file."""
    diff: str
    verdict: HunkVerdict
    speedup: Speedup | None = None
    """The speed of the whole change over that of the change without this hunk."""
    message: str = ""


@dataclass(frozen=True)
class Judgement:
    verdict: PatchVerdict
    summary: str
    """The verdict's grounds, and what to do next."""
    subject: str = ""
    """What was judged, such as `fix.patch`."""
    speedup: Speedup | None = None
    """None if it was not timed."""
    differences: tuple[Difference, ...] = ()
    hunks: tuple[JudgedHunk, ...] = ()
    checked: tuple[str, ...] = ()
    """The commands whose output was compared. Nothing is known of other inputs."""
    check: CheckSummary | None = None
    timed: str = ""
    """The command that was timed."""
    pairs: tuple[Pair, ...] = ()
    notes: tuple[str, ...] = ()
    report: str | None = None


def save_judgement(result_folder: Path, judgement: Judgement) -> None:
    documents.save(result_folder / RECORD, "judgement", VERSION, judgement)


def load_judgement(path: Path) -> Judgement:
    return documents.load(path, "judgement", VERSION, Judgement)
