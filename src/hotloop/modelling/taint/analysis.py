"""Runs a method on a project, and stores what follows from it."""

from collections.abc import Mapping
from dataclasses import replace

from hotloop.errors import InputError, MissingToolError, ProgramError
from hotloop.lab.compiler_calls.calls import FORTRAN_SUFFIXES
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.timing.budget import Budget, OutOfTime
from hotloop.modelling.taint.counts import method as counts
from hotloop.modelling.taint.deduction import deduce
from hotloop.modelling.taint.llvm import method as llvm
from hotloop.modelling.taint.observation import TaintObservation
from hotloop.project.model import Project
from hotloop.results.modelling.taint import Taint, save_taint

METHODS = ("auto", "llvm", "counts")
_TIME_FOR_FLANG = 240.0
"""Seconds. It builds several times slower than gfortran does with counters."""


def _has_fortran(project: Project) -> bool:
    return any(path.suffix in FORTRAN_SUFFIXES for path in project.folder.rglob("*.[fF]*"))


def _against_labels(project: Project, budget: Budget) -> str | None:
    if compiled := [name for name in project.parameters if llvm.is_compiled_in(project, name)]:
        return f"{{{compiled[0]}}} is compiled into the program, where no label can follow it."
    if budget.left < _TIME_FOR_FLANG and _has_fortran(project):
        return "the budget is too short to build Fortran with labels."
    return None


def _observe(
    project: Project, method: str, values: Mapping[str, str], progress: Progress, budget: Budget
) -> TaintObservation:
    if method == "counts":
        return counts.observe(project, values, progress, budget)
    if method == "llvm":
        return llvm.observe(project, values, progress, budget)
    labelled = None
    if not (reason := _against_labels(project, budget)):
        try:
            labelled = llvm.observe(project, values, progress, budget, has_fallback=True)
        except MissingToolError as error:
            reason = str(error)
        else:
            if not (lost := sorted(labelled.lost.intersection(project.parameters))):
                return labelled
            reason = f"the label of {lost[0]} did not reach the program."
    try:
        seen = counts.observe(project, values, progress, budget)
    except (ProgramError, OutOfTime) as error:
        if not labelled:
            raise
        why = str(error) or "there was no time."
        return replace(labelled, notes=[*labelled.notes, f"Loops could not be counted instead: {why}"])
    return replace(seen, notes=[f"Loops were counted instead, since {reason}", *seen.notes])


def is_complete(taint: Taint) -> bool:
    """Whether `auto` could not do better."""
    return taint.method == "counts" or not taint.lost


def analyse(
    project: Project,
    *,
    method: str = "auto",
    values: Mapping[str, str] | None = None,
    progress: Progress = SILENT,
    budget: Budget | None = None,
) -> Taint:
    """It opens its own workspace, so none may be open. Parameters not in `values` have their defaults."""
    if method not in METHODS:
        raise InputError(f"there is no method '{method}'. The methods are: {', '.join(METHODS)}")
    if not project.parameters:
        raise InputError(
            f"{project.where('parameters')}: there are no parameters to follow. Declare each, and put its name "
            "in a command or an input file:\n  run: ./app -n {n}\n  parameters:\n    n: [16, 24, 32]"
        )
    setting = {
        name: (values or {}).get(name, choices.default) for name, choices in project.parameters.items()
    }
    seen = _observe(project, method, setting, progress, budget or Budget())
    found = deduce(project, seen)
    if not budget or budget.left > 0:  # otherwise runs are missing that a later command could make
        save_taint(project, found, map(project.from_folder, seen.read))
    return found
