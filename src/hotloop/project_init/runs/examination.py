"""Runs one command of a project as `tune` would, and gathers what a user needs to see of it."""

from dataclasses import dataclass

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench
from hotloop.lab.check.capture.collection import output_of
from hotloop.lab.check.capture.timer import read_timer
from hotloop.lab.check.expectation import Expectation
from hotloop.lab.check.first_run import first_run
from hotloop.lab.system.logs import excerpt, log_line
from hotloop.lab.workload import Workload
from hotloop.project_init.runs.empty_runs import doubt_about, traces_of
from hotloop.results.verdicts.check import CheckedRun, TimerReading


@dataclass(frozen=True)
class RunExamination:
    shown: CheckedRun
    expectation: Expectation
    used: frozenset[str]
    """The files of the built tree that it read or ran."""


def examine(
    bench: Bench, command: str, key: str, *, accept_spread: bool, timed: bool = True
) -> RunExamination:
    """`key` is where hotloop.yaml gives the command. Raises what `tune` would raise for it."""
    project = bench.project
    first = first_run(bench, command, project.where(key))
    done, reading = first.done, None
    if timed and project.timer:
        try:
            seconds = read_timer(project, output_of(done))
        except ProgramError as error:
            raise ProgramError(f"{error}{log_line(done.launch, done.sandbox.logs)}") from None
        is_rate = project.timer.is_rate
        reading = TimerReading(
            1 / seconds if is_rate else seconds, None if is_rate else seconds / done.usage.seconds
        )
    last_lines, traces = excerpt(done.launch), traces_of(bench, done)
    used = first.reads | bench.in_tree(done.activity.loaded, done.sandbox)
    workload = Workload(bench, first, accept_spread=accept_spread, timed=False)
    shown = CheckedRun(
        project.fill(command, project.values_in(command, {})),
        workload.seconds,
        workload.summary(),
        workload.expectation.masked,
        last_lines,
        reading,
        doubt_about(bench, command, workload.expectation, traces),
    )
    return RunExamination(shown, workload.expectation, used)
