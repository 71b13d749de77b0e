"""What `check` found."""

from dataclasses import dataclass

from hotloop.lab.check.summary import CheckSummary, Masked
from hotloop.lab.course import Course


@dataclass(frozen=True)
class CheckedRun:
    run: str
    seconds: float
    """Its wall time."""
    compared: CheckSummary
    masked: tuple[Masked, ...]


@dataclass(frozen=True)
class Checked(CheckedRun):
    also_check: tuple[CheckedRun, ...] = ()


def checked_run(command: str, course: Course) -> CheckedRun:
    return CheckedRun(command, course.seconds, course.summary(), course.expectation.masked)
