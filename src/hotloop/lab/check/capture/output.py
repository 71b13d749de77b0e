"""What one run of a program left behind."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class RunOutput:
    status: int
    stdout: bytes
    stderr: bytes
    files: Mapping[str, Path]
    """Only those that this run wrote, by path relative to where it ran. Valid until the next run."""
    root: Path
    """This run's private copy. It differs between runs, but always has the same length."""
    pids: frozenset[int]
    """Of its processes, and all that were given out after them, as its threads' were."""
    seconds: float
    printed: bytes | None = None
    """The native doubles that it turned into text, in no order. None if they could not be taken."""
    clock_readings: int = 0
    """Under a fake clock: the most that one process took."""
    ranks: int = 1
    """Under a fake clock: how many MPI ranks read it."""
    has_threads: bool = False
