"""Where a run spent its processor time."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FunctionShare:
    name: str
    file: str | None
    """None outside the project: then `library` says where."""
    library: str | None
    share: float


@dataclass(frozen=True)
class StackShare:
    """The time spent at one line, reached through one chain of calls."""

    lines: tuple[tuple[str, int], ...]
    """(file, line) in the project: the line itself, then the inlined and real calls that led to it."""
    share: float


@dataclass(frozen=True)
class Profile:
    samples: int
    seconds: float
    functions: tuple[FunctionShare, ...]
    stacks: tuple[StackShare, ...]

    def within(self, file: str, first: int, last: int) -> float:
        """The share of time in these lines and in what they call."""
        return sum(
            stack.share
            for stack in self.stacks
            if any(name == file and first <= line <= last for name, line in stack.lines)
        )
