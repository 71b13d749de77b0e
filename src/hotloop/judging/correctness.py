"""Holds a changed program to the original's output, on every input that the project names."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.bench import Bench, Extras, ProgramRun, Variant
from hotloop.lab.builds.binaries import is_elf
from hotloop.lab.check.first_run import FirstRun, first_run
from hotloop.lab.outcome import Outcome
from hotloop.lab.progress import Progress
from hotloop.lab.timing.race import Method
from hotloop.lab.workload import RunResult, Workload
from hotloop.results.verdicts.judgement import Difference


@dataclass(frozen=True)
class ReferenceRun:
    """One of the project's commands, with what the original does on it."""

    first: FirstRun
    workload: Workload
    used: frozenset[str]
    """The files of the tree that it loads or reads."""

    def difference(self, bench: Bench, message: str) -> Difference:
        return Difference(bench.project.fill(self.first.command), self.first.place, message)


def learn_runs(bench: Bench, accept_spread: bool, progress: Progress) -> list[ReferenceRun]:
    """The last is the one to time."""
    project = bench.project
    commands = {f"also_check.{number}": command for number, command in enumerate(project.also_check)}
    commands |= {"run": project.run} | ({"confirm_run": project.confirm_run} if project.confirm_run else {})
    runs = []
    for number, (key, command) in enumerate(commands.items(), 1):
        progress.step(f"learning what the original prints for `{project.fill(command)}`")
        first = first_run(bench, command, project.where(key))
        used = first.reads | bench.in_tree(first.done.activity.loaded, first.done.sandbox)
        workload = Workload(bench, first, accept_spread=accept_spread, timed=number == len(commands))
        runs.append(ReferenceRun(first, workload, used))
    return runs


def complaint_about(result: RunResult) -> str:
    return result.detail if result.outcome is Outcome.WRONG else f"it {result.detail}".rstrip(": ")


def differences(bench: Bench, runs: list[ReferenceRun], variant: Variant) -> Iterator[Difference]:
    """The first in each run that has one."""
    for run in runs:
        try:
            (result,) = run.workload.time_round([variant], by=Method.PLAIN, patient=True)
        except InputError as error:  # It tried to write outside its copy, which the original does not.
            yield run.difference(bench, str(error))
            continue
        if result.outcome is not Outcome.TIMED:
            yield replace(run.difference(bench, complaint_about(result)), rtol=result.rtol)


def kept_state(bench: Bench, run: ReferenceRun, variant: Variant) -> Difference | None:
    """Whether it uses a file that outlives a run, where an answer could wait for the next one.

    Each run gets a fresh copy of the project, so such a file lies elsewhere, or is a result of the user's own run.
    """
    try:
        done = bench.run(variant, run.first.command, Extras(trace=True), run.first.limit)
    except InputError as error:
        return run.difference(bench, str(error))
    if stale := bench.in_tree(done.activity.read, done.sandbox) & (run.first.rewrites - run.first.reads):
        return run.difference(
            bench,
            f"it reads {os.path.basename(min(stale))}, a result of an earlier run that the original only writes",
        )
    usual = run.first.done
    read, written = _outside(done, done.activity.read), _outside(done, done.activity.written)
    known = _outside(usual, usual.activity.read | usual.activity.written)
    suspects = _lasting(bench, read - written - known)
    # A site's own logging may give each run's file a new name. Temporary files were taken away when the run ended.
    left, usually_left = (
        len(_lasting(bench, _outside(it, it.activity.written))) + len(it.outside) for it in (done, usual)
    )
    if left > usually_left:
        suspects = _lasting(bench, written - known) or written - known or written
    if not suspects:
        return None
    return run.difference(
        bench,
        f"it uses {min(suspects)}, which outlives the run and which the original does not use. "
        "One run could hand its answer to the next that way",
    )


def _outside(done: ProgramRun, names: frozenset[str]) -> set[Path]:
    workspace = done.sandbox.copy.base.parent.resolve()
    paths = (Path(os.path.realpath(name)) for name in names)
    return {path for path in paths if not path.is_relative_to(workspace)}


def _lasting(bench: Bench, paths: set[Path]) -> set[Path]:
    return {path for path in paths if _is_writable_place(bench, path) and _is_data(path)}


def _is_writable_place(bench: Bench, path: Path) -> bool:
    """For an earlier run, be it hotloop's or one that the user made in the project itself."""
    project = bench.project
    shared = tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev/shm", "/run", Path.home()
    places = (*shared, os.environ.get("XDG_CACHE_HOME") or Path.home(), project.root, *project.writable)
    return any(path.is_relative_to(os.path.realpath(place)) for place in places)


def _is_data(path: Path) -> bool:
    return path.is_file() and os.access(path, os.R_OK | os.W_OK) and not is_elf(path)
