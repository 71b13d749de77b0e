"""The LLVM method, from a project to what it saw."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from hotloop.errors import MissingToolError, ProgramError
from hotloop.lab.bench import Bench, Extras, ProgramRun, Variant, open_bench
from hotloop.lab.builds.provenance import require_guardable
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.recipe import Recipe
from hotloop.lab.timing.budget import Budget, OutOfTime
from hotloop.lab.workspace.trees import File
from hotloop.modelling.taint.llvm.instrumenter import include_folders, instrumenting
from hotloop.modelling.taint.llvm.program import CompiledProgram
from hotloop.modelling.taint.llvm.reports import Report, read_reports
from hotloop.modelling.taint.llvm.settings import ParameterLabels, label_bytes, labelling
from hotloop.modelling.taint.llvm.toolchain import Llvm, find_llvm, packages
from hotloop.modelling.taint.llvm.trees import Trees
from hotloop.modelling.taint.llvm.unfollowed import with_unfollowed
from hotloop.modelling.taint.observation import TaintObservation
from hotloop.project.model import Project

# A task that runs at once stays under the loop that made it. Threads that spin would slow the one that works.
_OPENMP = {"KMP_TASKING": "0", "OMP_WAIT_POLICY": "passive"}


def _input_files(bench: Bench, variant: Variant) -> dict[str, str]:
    """Those with a `{name}`, as the user wrote them."""
    laid = bench.laid_out(variant)
    trees = variant.build.tree, bench.workspace.pristine.tree
    listed = {
        f"{bench.workspace.top}/{path.relative_to(bench.project.root)}"
        for path in bench.project.templates or ()
    }
    files = {name: trees[name in listed].get(name) for name in laid}
    return {
        name.partition("/")[2]: os.fsdecode(file.content.read_bytes()).replace("\0", " ")
        for name, file in files.items()
        if isinstance(file, File) and file != laid[name]
    }


def _mpi_models(bench: Bench, llvm: Llvm, size: int) -> Path | None:
    calls = bench.original.build.calls
    if not any(
        "mpi" in word
        for call in calls
        if call.links
        for word in call.arguments
        if word[:2] == "-l" or ".so" in word
    ):
        return None
    folders = dict.fromkeys(folder for call in calls for folder in include_folders(call))
    own = bench.workspace.sandbox(0).copy.base
    try:
        return llvm.mpi_models(size, [str(folder) for folder in folders if not folder.is_relative_to(own)])
    except MissingToolError:  # the run will show whether that matters
        return None


def _require_success(project: Project, done: ProgramRun) -> None:
    """A project that says how to check its results may end with a small status when all is well."""
    check = project.check
    if done.crashed or (done.failure and not check.says_what_is_right):
        raise done.error(project.where("run"))


def _run(bench: Bench, llvm: Llvm, labels: ParameterLabels, folder: Path) -> frozenset[str]:
    """Leaves the reports in `folder`, and returns the user's files that the build and the run read."""
    variant = bench.build(replace(bench.original.recipe, knobs=labels.values))
    project, build = bench.project, variant.build
    require_guardable(bench, project.run, project.where("run"))
    mpi_models = _mpi_models(bench, llvm, label_bytes(len(labels.values)))
    labels.write(folder / "settings", folder, mpi_models, _input_files(bench, variant))
    env = {name: value for name, value in _OPENMP.items() if name not in project.env}
    env["HOTLOOP_TAINT_SETTINGS"] = str(folder / "settings")
    _require_success(project, done := bench.run(variant, extras=Extras(env, trace=True)))
    read = bench.in_tree(done.activity.read, done.sandbox)
    read |= bench.in_tree(build.all_read, bench.workspace.sandbox(0))
    own = (name for name in read - build.products.keys() if name in bench.workspace.pristine.tree)
    return frozenset(name.partition("/")[2] for name in own)


def _reports(folder: Path, labels: ParameterLabels) -> tuple[list[Report], ParameterLabels]:
    """A script may hide its launcher. The rank count is then the one parameter that only it can account for."""
    if not (reports := list(read_reports(folder, {}))):
        place = labels.project.where("run")
        raise ProgramError(
            f"{place}: it ran no program that the build compiled, or none that reached its end"
        )
    ranks, reached = max(report.ranks for report in reports), _reached(reports)
    fitting = [name for name, value in labels.values.items() if value == str(ranks) and name not in reached]
    if not ranks or labels.ranks in labels.values or len(fitting) != 1:
        return reports, labels
    return list(read_reports(folder, {labels.ranks: fitting[0]})), replace(labels, ranks=fitting[0])


def _reached(reports: Sequence[Report]) -> frozenset[str]:
    noted = (names for report in reports for node in report.nodes.values() for names in node.labels)
    return frozenset().union(*(report.reached for report in reports), *set(noted))


def is_compiled_in(project: Project, name: str) -> bool:
    return project.fill(project.whole_build, {name: "\0"}) != project.fill(project.whole_build)


def _notes(project: Project, reports: Sequence[Report], lost: Sequence[str]) -> Iterator[str]:
    for name in lost:
        if is_compiled_in(project, name):
            yield f"{{{name}}} is compiled into the program, where no label can follow it. Use `--method counts`."
        else:
            yield (
                f"The label of {name} did not reach the program. If the program does read it, call "
                f'register_variable("{name}", ...) on its variable, or use `--method counts`.'
            )
    if confused := sorted({name for report in reports for name in report.confused}):
        yield f"{' and '.join(confused)} have equal values that could not be told apart. Give them different ones."
    if any(report.has_too_many_names for report in reports):
        yield "register_variable gave more names than there are spare labels. Declare them under `parameters`."
    if any(report.has_unmodelled_mpi for report in reports):
        yield "Labels did not cross MPI calls, since the build names no MPI library with an mpi.h."


def _observation(
    reports: Sequence[Report], root: Path, labels: ParameterLabels, read: frozenset[str]
) -> TaintObservation:
    modules = {id(module): module for report in reports for module in report.modules.values()}
    program = CompiledProgram((function for module in modules.values() for function in module), root)
    trees = Trees(program)
    roots = [node for report in reports for node in trees.roots(report)]
    idle = frozenset().union(*trees.branches.values()) - trees.deciding
    forks = (program.fork(*branch, names, idle) for branch, names in trees.branches.items() if names)

    ranks = max(report.ranks for report in reports)
    values = dict(labels.values)
    if ranks:
        values.setdefault(labels.ranks, str(ranks))
    for report in reports:
        values |= {
            name: value for name, value in report.registered.items() if name in report.reached - values.keys()
        }
    lost = sorted(values.keys() - _reached(reports))
    return TaintObservation(
        "llvm",
        values,
        roots,
        list(dict.fromkeys(program.routines.values())),
        sorted(program.loops(), key=lambda loop: (loop.file, loop.line, loop.column, loop.static)),
        list(filter(None, forks)),
        frozenset(lost),
        ranks or 1,
        labels.ranks if ranks else None,
        list(_notes(labels.project, reports, lost)),
        read,
    )


def _seen(
    bench: Bench, llvm: Llvm, values: Mapping[str, str], progress: Progress = SILENT
) -> TaintObservation:
    labels = labelling(bench.project, values)
    read = _run(bench, llvm, labels, folder := bench.workspace.scratch())
    progress.step("reading the labels")
    reports, labels = _reports(folder, labels)
    # The paths in a binary are rewritten to those of the copy that it runs in.
    return _observation(reports, bench.workspace.sandbox(1).root, labels, read)


def _seen_if_it_runs(bench: Bench, llvm: Llvm, values: Mapping[str, str]) -> TaintObservation | None:
    try:
        return _seen(bench, llvm, values)
    except (ProgramError, OutOfTime):
        return None


def _require_working(project: Project, values: Mapping[str, str], budget: Budget | None) -> None:
    """Raises ProgramError if the program fails with its own compiler too."""
    with open_bench(project, budget, Recipe(knobs=values)) as bench:
        _require_success(project, bench.run(bench.original))


def observe(
    project: Project,
    values: Mapping[str, str],
    progress: Progress,
    budget: Budget | None = None,
    *,
    has_fallback: bool = False,
) -> TaintObservation:
    """Raises MissingToolError if LLVM is missing, or fails on a program that its own compiler can build.

    A fallback will show whether it can, so with one that is not tried here."""
    llvm = find_llvm()
    progress.step("compiling the taint pass, the first time only")
    recipe = Recipe(compiler=instrumenting(llvm, label_bytes(len(values))), knobs=values)
    try:
        progress.step("building with labels")
        with open_bench(project, budget, recipe) as bench:
            progress.step("running with labels")
            seen = _seen(bench, llvm, values, progress)
            if seen.lost:
                return seen
            progress.step("testing the loops that no label reached")
            return with_unfollowed(project, values, seen, partial(_seen_if_it_runs, bench, llvm))
    except ProgramError as error:
        if not has_fallback:
            progress.step("trying the program as it is")
            _require_working(project, values, budget)
        raise MissingToolError(
            f"the program works as it is, but not when LLVM {llvm.major} builds it with labels. {error}\n"
            f"Check that all of LLVM is installed. {packages(llvm.major)}"
        ) from None
