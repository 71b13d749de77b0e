"""The executors, by the names that `--executor` takes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from hotloop.errors import InputError
from hotloop.lab.executors.local import run_here
from hotloop.lab.executors.submitter import run_in_jobs
from hotloop.lab.executors.worker_pool import Driver
from hotloop.lab.progress import Progress
from hotloop.project.model import Project

Result = TypeVar("Result")

EXECUTORS = {"local": run_here, "slurm": run_in_jobs}


def placed(project: Project, *, jobs: int | None = None, workdir: str | Path | None = None) -> Project:
    """The project with `--jobs` and `--workdir` in place of what its file says."""
    if jobs is not None:
        if jobs < 1:
            raise InputError(f"--jobs is {jobs}: it must be more than 0")
        project = replace(project, slurm=replace(project.slurm, jobs=jobs))
    if workdir is not None:
        if not (text := str(workdir)).strip():
            raise InputError("--workdir is empty")
        text = text if text.startswith(("$", "~")) else str(Path(text).absolute())
        project = replace(project, workdir=text, places={**project.places, "workdir": "--workdir"})
    return project


def execute(
    executor: str,
    project: Project,
    work: Callable[[Driver], Result],
    seconds: float | None,
    progress: Progress,
) -> Result:
    """Does `work` within a budget of `seconds`. It may be pickled, and begun anew if its job is lost."""
    if executor.lower() not in EXECUTORS:
        raise InputError(f"--executor is {executor!r}: it must be one of {', '.join(EXECUTORS)}")
    result: Result = EXECUTORS[executor.lower()](project, work, seconds, progress)
    return result
