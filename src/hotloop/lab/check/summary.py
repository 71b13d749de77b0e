"""How much the output check compares, for reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckSummary:
    numbers: int
    """How many printed numbers are compared."""
    digits: int | None
    """The most significant digits to which a number with a fraction is compared; None if there is none."""
    lines: int
    files: tuple[str, ...]
    masked: tuple[str, ...]
    """What is left out or relaxed, each with its place and reason."""
    tolerance: bool
    """Whether the user's check states a tolerance. An accepted spread does not count."""
