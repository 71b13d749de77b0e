"""How much the output check compares, for reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Masked:
    """Something that is left out or relaxed."""

    place: str
    text: str
    evidence: str

    def __str__(self) -> str:
        return f"{self.place}: {self.text}"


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
    full_values: int = 0
    """How many of the values behind those numbers are compared with all their bits, or within `rtol`."""
    spread: float = 0.0
    """By how much, relatively, those values vary between runs of the original."""
    rtol: float = 0.0
    largest_difference: float | None = None
    """With `rtol`: the largest relative difference in the result that was handed over."""
