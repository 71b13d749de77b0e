"""What one run of a program left behind."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Output:
    status: int
    stdout: bytes
    stderr: bytes
    files: Mapping[str, Path]
    """Only those that this run wrote, by path relative to where it ran. Valid until the next run."""
    root: Path
    """This run's private copy. It differs between runs, but always has the same length."""
    pids: frozenset[int]
    seconds: float
