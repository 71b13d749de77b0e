"""Changes as they are reported and stored."""

from dataclasses import dataclass

from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Speedup


@dataclass(frozen=True)
class ChangeStep:
    """One kind of transform in a source change. It names nothing in the source."""

    name: str
    figures: str = ""
    """Its sizes or factors: `32×32`."""


@dataclass(frozen=True)
class StoredRewrite:
    """The source change that one of a trial's choices stands for."""

    dimension: str
    option: str
    title: str
    file: str
    line: int
    steps: tuple[ChangeStep, ...]


@dataclass(frozen=True)
class Change:
    kind: str
    title: str
    """A few words that tell it from others of its kind: `tile 16×16`, `-funroll-loops`, `BLOCK=32`."""
    reason: str
    """One line on why it may be faster."""
    file: str | None = None
    line: int | None = None
    loop: str | None = None
    """The loop's id."""
    legality: str | None = None
    caveats: tuple[str, ...] = ()
    """What the user accepts with it: an assumed fact, changed rounding, a tie to this processor."""
    speedup: float | None = None
    """Its own share of a confirmed gain: the result's speed with it over that without it."""
    shares_with: int = 0
    """In a result of 0.1.0: how many other changes `speedup` also stands for."""
    gain: Speedup | None = None
    """`speedup` with the interval of its own test."""
    method: Method | None = None
    """How that test was timed."""
    steps: tuple[ChangeStep, ...] = ()
    """Of a source change. A result of 0.1.0 has none."""

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line) if part)

    @property
    def label(self) -> str:
        return f"{self.title} at {self.place}" if self.file else self.title


@dataclass(frozen=True)
class Refusal:
    kind: str
    reason: str
    file: str | None = None
    line: int | None = None

    @property
    def place(self) -> str:
        """Empty if it concerns the whole program."""
        return ":".join(str(part) for part in (self.file, self.line) if part)
