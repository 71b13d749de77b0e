"""`check`: whether hotloop.yaml is right, and what the output check compares and leaves out."""

from pathlib import Path

from hotloop.lab.bench import Bench, open_bench
from hotloop.lab.builds.provenance import require_guardable
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.supervisor.process import State
from hotloop.project.loading import load_project
from hotloop.project_init.runs.examination import examine
from hotloop.results.verdicts.check import Checked, CheckedBuild, CheckedRun

_CONFIRM_SECONDS = 5.0


def _ends_soon(bench: Bench, command: str) -> bool:
    """A mistake in a long run, such as a missing input, mostly shows at its start."""
    require_guardable(bench, command, bench.project.where("confirm_run"))
    return bench.run(bench.original, command, limit=_CONFIRM_SECONDS).usage.state is not State.PAUSED


def check(
    folder: str | Path = ".",
    *,
    build: str | None = None,
    run: str | None = None,
    program: str | None = None,
    rtol: float | None = None,
    accept_spread: bool = False,
    full: bool = False,
    progress: Progress = SILENT,
) -> Checked:
    """Builds a private copy, and learns the check of each run as `tune` would.

    A `confirm_run` that takes long is only started, unless `full`."""
    project = load_project(folder, build=build, run=run, program=program, rtol=rtol)
    progress.step("building the original")
    with open_bench(project) as bench:

        def checked(command: str, key: str, *, timed: bool = True) -> CheckedRun:
            progress.step(f"learning the output of {project.fill(command, project.values_in(command, {}))}")
            return examine(bench, command, key, accept_spread=accept_spread, timed=timed).shown

        main = checked(project.run, "run")
        others = [checked(it, f"also_check.{at}", timed=False) for at, it in enumerate(project.also_check)]
        confirmed, unfinished = None, None
        if command := project.confirm_run:
            progress.step("starting `confirm_run`")
            if full or _ends_soon(bench, command):
                confirmed = checked(command, "confirm_run")
            else:
                unfinished = project.fill(command, project.confirm_values)
    built = CheckedBuild(**vars(bench.reuse), seconds=bench.original.build.seconds)
    return Checked(
        **vars(main), build=built, also_check=tuple(others), confirm_run=confirmed, unfinished=unfinished
    )
