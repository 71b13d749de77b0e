"""`check`: what the output check compares, and what it leaves out."""

from pathlib import Path

from hotloop.lab.bench import open_bench
from hotloop.lab.course import Course, first_run
from hotloop.lab.progress import SILENT, Progress
from hotloop.project.loading import load_project
from hotloop.results.checked import Checked, CheckedRun, checked_run


def check(
    folder: str | Path = ".",
    *,
    build: str | None = None,
    run: str | None = None,
    program: str | None = None,
    rtol: float | None = None,
    accept_spread: bool = False,
    progress: Progress = SILENT,
) -> Checked:
    """Builds a private copy, and learns the check of `run` and of each `also_check` as `tune` would."""
    project = load_project(folder, build=build, run=run, program=program, rtol=rtol)
    commands = {
        "run": project.run,
        **{f"also_check.{at}": other for at, other in enumerate(project.also_check)},
    }
    progress.step("building the original")
    runs: list[CheckedRun] = []
    with open_bench(project) as bench:
        for key, command in commands.items():
            progress.step(f"learning the output of {project.fill(command)}")
            first = first_run(bench, command, project.where(key))
            course = Course(bench, first, accept_spread=accept_spread, timed=False)
            runs.append(checked_run(project.fill(command), course))
    return Checked(**vars(runs[0]), also_check=tuple(runs[1:]))
