"""The original's first run of a command, which is traced, and which later runs are held against."""

from dataclasses import dataclass

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Extras, ProgramRun
from hotloop.lab.builds import provenance
from hotloop.lab.check.calibration.experiments import recording
from hotloop.lab.supervisor.process import FOREVER

_IF_STATUS_IS_NORMAL = "If that status is normal, add what a right run prints: check: {expect: 'TEXT'}"
_LIMIT_FACTOR, _LIMIT_SECONDS = 10, 30
"""Without a `timeout`, a later run may take so many times as long as the first, and so many seconds more."""


@dataclass(frozen=True)
class FirstRun:
    command: str
    place: str
    done: ProgramRun
    reads: frozenset[str]
    """The files of the tree that it read."""
    rewrites: frozenset[str]
    """The files that it wrote over."""
    limit: float
    """How many seconds a later run of the command may take."""


def first_run(bench: Bench, command: str, place: str) -> FirstRun:
    project = bench.project
    provenance.require_guardable(bench, command, place)
    extras = recording(bench.workspace.sandbox(1), Extras(trace=True))
    done = bench.run(bench.original, command, extras, project.timeout or FOREVER)
    if done.crashed or (done.failure and not project.check.says_what_is_right):
        done.activity.require_no_escape("the run", failed=True)
        error = done.error(place)
        raise error if done.crashed else ProgramError(f"{error}\n{_IF_STATUS_IS_NORMAL}")
    provenance.require_own_binaries(bench, done, place)
    rewrites = frozenset(done.sandbox.copy.written()) & bench.original.build.tree.keys()
    limit = project.timeout or _LIMIT_FACTOR * done.usage.seconds + _LIMIT_SECONDS
    return FirstRun(command, place, done, bench.in_tree(done.activity.read, done.sandbox), rewrites, limit)
