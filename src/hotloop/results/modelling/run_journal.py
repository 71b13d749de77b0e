"""The journal of runs at points of a program's parameters, from which a stopped `model` or `screen` goes on."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hotloop.lab.calltimes.paths import CallTimes, Probes
from hotloop.results.tuning.journal import append_entries, read_entries

VERSION = 1


@dataclass(frozen=True)
class Order:
    """One run that is wanted."""

    setting: tuple[tuple[str, str], ...]
    """Values of parameters and knobs, sorted by name. The others keep their defaults."""
    repetition: int = 0
    stop: int = 0
    """The run is ended after this many iterations of its main loop. With 0 it runs to its end."""

    @property
    def point(self) -> dict[str, str]:
        return dict(self.setting)

    def __str__(self) -> str:
        point = ", ".join(f"{name}={value}" for name, value in self.setting) or "the defaults"
        return f"{point}, stopped after {self.stop} iterations" if self.stop else point


@dataclass(frozen=True)
class RunBatch:
    """Runs to be made in this order on one machine. With the project, it is all that a job needs."""

    orders: tuple[Order, ...]
    probes: Probes | None = None
    """None times only the whole run, of the program as its own build makes it."""


@dataclass(frozen=True)
class RunRecord:
    order: Order
    seconds: float = 0.0
    """By the program's own timer if the project names one. For a rate, its inverse."""
    wall: float = 0.0
    failure: str | None = None
    """Why there is no time, with the place in hotloop.yaml and the program's last lines."""
    calls: CallTimes = field(default_factory=CallTimes)
    cpu_seconds: float = 0.0
    peak_bytes: int = 0
    """Resident, over all ranks. Without probes it is an upper bound."""

    @property
    def quiet_wall(self) -> float:
        """Without the time for which an instrumented program waited for a processor."""
        return self.wall - min(self.calls.queued, 0.99 * self.wall)


@dataclass(frozen=True)
class _RunEntry:
    context: str
    """Names the sources, commands, compilers, processor and probes. Readings are reused only within one."""
    reading: RunRecord


def _path(folder: Path) -> Path:
    return folder / ".hotloop" / "readings.jsonl"


def read_readings(folder: Path, context: str) -> Iterator[RunRecord]:
    entries = read_entries(_path(folder), "readings", VERSION, _RunEntry)
    return (entry.reading for entry in entries if entry.context == context)


def append_reading(folder: Path, context: str, reading: RunRecord) -> None:
    append_entries(_path(folder), "readings", VERSION, [_RunEntry(context, reading)])
