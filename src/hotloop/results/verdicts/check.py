"""What `check` found."""

from dataclasses import dataclass

from hotloop.lab.builds.cache.reuse import BuildReuse
from hotloop.lab.check.report.summary import CheckSummary, Masked


@dataclass(frozen=True)
class TimerReading:
    value: float
    """What `time` or `rate` read."""
    share: float | None
    """Of the run's wall time. None for a rate."""


@dataclass(frozen=True)
class CheckedRun:
    run: str
    seconds: float
    """Its wall time."""
    compared: CheckSummary
    masked: tuple[Masked, ...]
    last_lines: str
    timer: TimerReading | None
    doubt: str | None
    """Why it seems to compute nothing."""


@dataclass(frozen=True)
class CheckedBuild(BuildReuse):
    seconds: float = 0.0
    """What it took when it was made."""


@dataclass(frozen=True)
class Checked(CheckedRun):
    build: CheckedBuild
    also_check: tuple[CheckedRun, ...] = ()
    confirm_run: CheckedRun | None = None
    unfinished: str | None = None
    """The `confirm_run`, if it was only seen to start."""

    @property
    def is_doubted(self) -> bool:
        return any(run and run.doubt for run in (self, *self.also_check, self.confirm_run))
