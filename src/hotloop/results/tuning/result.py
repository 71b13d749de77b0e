"""What one `tune` found. Files are named from the project's folder."""

from dataclasses import dataclass, field
from pathlib import Path

from hotloop.lab.check.report.summary import CheckSummary
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.outcome import Outcome
from hotloop.lab.timing.comparison import Comparison, TimingVerdict
from hotloop.lab.timing.statistics import Speedup
from hotloop.results.profiling.findings import Finding
from hotloop.results.storage import documents
from hotloop.results.tuning.changes import Change, Refusal
from hotloop.results.tuning.delivery import Delivery

VERSION = 1
UNCHANGED = Speedup(1.0, 1.0, 1.0)


@dataclass(frozen=True)
class TrialCounts:
    new: int = 0
    reused: int = 0
    outcomes: dict[str, int] = field(default_factory=dict)
    distinct: int = 0
    """Different programs that were timed."""


@dataclass(frozen=True)
class Attempt:
    """A trial, in words."""

    changes: tuple[str, ...]
    outcome: Outcome
    detail: str
    speedup: float | None
    at: float | None
    """Seconds since the command began; None if it was reused."""


@dataclass(frozen=True)
class LoopShare:
    id: str
    file: str
    line: int
    end_line: int
    function: str
    share: float
    offered: bool


@dataclass(frozen=True)
class Seconds:
    budget: float | None = None
    total: float = 0.0
    building: float = 0.0
    running: float = 0.0
    needed: float | None = None
    """After `inconclusive`: the budget that would settle it."""


@dataclass(frozen=True)
class Rounding:
    """A faster variant that is not handed over, because it changes last digits."""

    speedup: Speedup
    """Over the original."""
    rtol: float
    """The `--rtol` that would admit it."""
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Tuning:
    verdict: TimingVerdict
    summary: str
    """The verdict's grounds, and what to do next."""
    speedup: Speedup = UNCHANGED
    """Of the best variant, on runs that took no part in the search. Exactly 1 if none was worth confirming."""
    patch: str | None = None
    changes: tuple[Change, ...] = ()
    flags: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    knobs: dict[str, str] = field(default_factory=dict)
    trials: TrialCounts = field(default_factory=TrialCounts)
    wrapper: str | None = None
    """A compiler wrapper, where `flags` cannot express the result."""
    instructions: tuple[str, ...] = ()
    """How to give the build the compiler settings by hand."""
    compiler: CompilerSettings | None = None
    """All that the result changes in the compiler's calls, if anything."""
    delivery: Delivery | None = None
    """None if there are no settings, or if it is left to `apply` to work this out."""
    patch_folder: str = "."
    """Where `patch -p1` applies: the project's folder, unless the patch reaches above it."""
    patched: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each patched file and of its headers, by path from `patch_folder`."""
    report: str | None = None
    build: str = ""
    run: str = ""
    search: str = ""
    method: str = ""
    """Why races or plain runs were used."""
    comparison: Comparison | None = None
    check: CheckSummary | None = None
    loops: tuple[LoopShare, ...] = ()
    offered_share: float | None = None
    """The share of the profile that lies in loops which were offered a change."""
    refused: tuple[Refusal, ...] = ()
    findings: tuple[Finding, ...] = ()
    """Of the original program, for the time that no kept source change addresses."""
    notes: tuple[str, ...] = ()
    history: tuple[Attempt, ...] = ()
    generations: tuple[float, ...] = ()
    """A genetic search's best speed-up in each generation."""
    seconds: Seconds = field(default_factory=Seconds)
    confirmed_on: str | None = None
    """The command whose runs gave `speedup`: that of `confirm_run`, or else of `run`."""
    rounding: Rounding | None = None


@dataclass(frozen=True)
class Applied:
    """What `apply` wrote: the source `files` and the `delivery`. The rest of the result is the user's to set."""

    files: tuple[str, ...]
    patch: str | None
    flags: tuple[str, ...]
    env: dict[str, str]
    knobs: dict[str, str]
    instructions: tuple[str, ...]
    delivery: Delivery | None = None


def save_tuning(folder: Path, tuning: Tuning) -> None:
    documents.save(folder / "tuning.json", "tuning", VERSION, tuning)


def load_tuning(path: Path) -> Tuning:
    return documents.load(path, "tuning", VERSION, Tuning)


def stored_tunings(project_folder: Path) -> list[Path]:
    """The records of a project, oldest first."""
    return sorted((project_folder / ".hotloop" / "results").glob("*/tuning.json"))


def new_result_folder(project_folder: Path) -> Path:
    results = project_folder / ".hotloop" / "results"
    results.mkdir(parents=True, exist_ok=True)
    last = max((int(path.name) for path in results.iterdir() if path.name.isdecimal()), default=0)
    folder = results / f"{last + 1:04}"
    folder.mkdir()
    return folder
