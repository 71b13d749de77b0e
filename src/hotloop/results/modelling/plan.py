"""The points at which a program is to be measured, and why no more are needed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Deduction:
    kind: str
    """`screened`, `unused`, `main-loop`, `together`, `repetitions` or `early-stop`."""
    text: str
    runs: int
    """Those left after it."""
    cost: float
    """What is left after it, as a share of the full design. A run counts by its main-loop iterations."""


@dataclass(frozen=True)
class Plan:
    design: str
    points: tuple[dict[str, int | float | str], ...]
    repetitions: int
    full_factorial: int
    """The points of the full design: every combination of values that meets the constraints."""
    full_runs: int
    deductions: tuple[Deduction, ...] = ()
    taint: str | None = None
    """The method that found the dependencies."""
    instrumented: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """Deductions that could not be made, and other limits."""
