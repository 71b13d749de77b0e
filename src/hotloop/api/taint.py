"""`taint`: which parameters decide which loops."""

from collections.abc import Mapping
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.progress import SILENT, Progress
from hotloop.modelling.taint.analysis import analyse
from hotloop.project.loading import load_project
from hotloop.results.modelling.taint import Taint


def taint(
    folder: str | Path = ".",
    *,
    method: str = "auto",
    at: Mapping[str, object] | None = None,
    build: str | None = None,
    run: str | None = None,
    progress: Progress = SILENT,
) -> Taint:
    """Analyses a private copy at the parameters' defaults, or at the values in `at`, and stores the result.

    `method` is `llvm`, `counts`, or `auto` for the first of them that works here."""
    project = load_project(folder, build=build, run=run)
    values = {name: str(value) for name, value in (at or {}).items()}
    if unknown := sorted(values.keys() - project.parameters.keys()):
        raise InputError(
            f"'{unknown[0]}' is not a parameter. {project.where('parameters')} has: "
            f"{', '.join(project.parameters) or 'none'}"
        )
    if not project.allows(values):
        raise InputError(f"{project.where('constraints')}: the values given break a constraint")
    return analyse(project, method=method, values=values, progress=progress)
