"""What the search loop asks of a program. The user's project answers for real, and the benchmarks simulate one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Protocol

from hotloop.lab.timing.budget import Budget
from hotloop.lab.timing.comparison import Comparison
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Speedup
from hotloop.tuning.domain import Choice, Domain, Point


class Purpose(Enum):
    SEARCH = "search"
    """Points that one of the published searches asked for, built just as they are."""
    SCREEN = "screen"
    """A first look, for which only the hot files need be compiled again."""
    IN_PLACE = "in place"
    """A first look at many source changes, each timed by the code that it changes."""
    TEST = "test"
    """Fresh runs of whole builds, which decide whether a change pays."""


@dataclass(frozen=True)
class Round:
    """One timing of each point against the reference."""

    purpose: Purpose
    reference: Point
    points: tuple[Point, ...]
    expected: tuple[float, ...] = ()
    """Each point's gain over the reference, as far as it is known."""
    reference_gain: float = 0.0
    """Over the original. A gain is the logarithm of a speed-up."""
    plain: bool = False
    """No race may be used."""
    repeats: int = 1
    """How often it is held. Each time gives its own readings."""


@dataclass(frozen=True)
class PairTiming:
    reference: Point
    point: Point
    gain: float | None
    """None if the point did not build, crashed, hung or was wrong. The reference has a reading only then."""
    spread: float = 1.0
    """Its error, where that of one whole run against another is 1. Zero if it is the reference's own binary."""
    binary: str = ""
    build_seconds: float = 0.0
    is_whole_build: bool = True
    detail: str = ""


@dataclass(frozen=True)
class Traits:
    """What the loop must know of a change, beyond its dimension."""

    is_source: bool = False
    is_knob: bool = False
    needs_plain_runs: bool = False
    """It changes how the system gives it memory or runs its threads. Races are known to misjudge that."""
    needs_wrapper: bool = False
    region: str = ""
    """The code by which it can be timed in place, if any."""
    parent: Choice | None = None
    """The source change that it goes on from. Its prior gain is then what it adds to that."""


@dataclass(frozen=True)
class OwnGain:
    speedup: Speedup
    method: Method
    within: Point
    """The variant that was timed with and without the change."""


@dataclass(frozen=True)
class Standing:
    """A variant each of whose changes has passed its own test."""

    point: Point = ()
    own: Mapping[Choice, OwnGain] = field(default_factory=dict)
    gain: float = 0.0
    comparison: Comparison | None = None
    """Set once a clean build of it is confirmed against the original."""
    is_full_size: bool = False
    """That was on `confirm_run`."""


class Rejected(Exception):
    """A variant that was right in its trials fails a clean build or another input."""


class Testbed(Protocol):
    budget: Budget
    build_seconds: float
    run_seconds: float
    noise: float
    """A guess at the error of a reading, until repeated ones show it."""
    is_racing: bool
    width: int
    """The most points of one round."""

    @property
    def full_run_seconds(self) -> float | None:
        """Of `confirm_run`, or None without one. Until it has been run, it is taken to be as long as `run`."""

    @property
    def jobs(self) -> int:
        """How many rounds can be held at once just now."""

    @property
    def trials(self) -> int: ...

    @property
    def domain(self) -> Domain: ...

    @property
    def is_complete(self) -> bool:
        """Whether the domain holds every change that will be offered."""

    def complete(self) -> None:
        """Profiles and reads the hot code, and adds its changes to the domain."""

    def extend(self, choice: Choice) -> None:
        """Adds to the domain the source changes that go on from this one."""

    def traits(self, choice: Choice) -> Traits: ...

    def title(self, choices: Point) -> str: ...

    def shorter(self, choice: Choice) -> Sequence[Choice]:
        """The shorter patches that could stand in for it."""

    def was_kept_before(self, choice: Choice) -> bool:
        """An earlier result of this project holds it."""

    def earlier(self) -> Sequence[PairTiming]:
        """What the journal knows."""

    def has_tried(self, point: Point) -> bool: ...

    def measure(self, rounds: Sequence[Round]) -> list[list[PairTiming]]:
        """The readings of each round. Those for which there was no time are missing."""

    def complaint(self, point: Point, *, full_size: bool) -> str | None:
        """Why it is not right on `also_check`, and on `confirm_run` if asked."""

    def confirm(self, point: Point, pairs: int, *, full_size: bool) -> Comparison:
        """Times a clean build of what the user would be handed against the original. Raises Rejected."""
