"""`mutations`: the source changes that are legal, and why others are not."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.bench import Bench, open_bench
from hotloop.lab.builds.compiled_sources import read_sources, unread_sources
from hotloop.lab.builds.provenance import require_guardable
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.profiling.profiler import WITH_LINES, sample
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.workspace.transaction import undo_unfinished
from hotloop.project.loading import load_project
from hotloop.results.tuning.mutations import ListedChange, Mutations
from hotloop.source.compilation import Compilation
from hotloop.source.emit.files import rewritten_files
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import SourceFile
from hotloop.source.ir.program import UnreadSources
from hotloop.source.mutations import Mutation
from hotloop.source.unbuilt import is_source, read_unbuilt
from hotloop.tuning.options import SOURCE_SPACES
from hotloop.tuning.patch import make_patch
from hotloop.tuning.spaces.legal_changes import hot_files
from hotloop.tuning.spaces.source import is_hot
from hotloop.tuning.spaces.source_candidates import SourcePolicy, change_of, source_candidates_of

_PROJECT_FILES = "hotloop.yaml", "hotloop.yml"


def mutations(
    *paths: str | Path,
    build: str | None = None,
    program: str | None = None,
    trust_tests: bool = False,
    proven_only: bool = False,
    hot: bool = False,
    progress: Progress = SILENT,
) -> Mutations:
    """A project is built, in a private copy, to learn how each file is compiled. Nothing is run.

    With `hot` it is also run once, and only the code that takes its time is looked at.
    """
    if trust_tests and proven_only:
        raise InputError("--trust-tests and --proven-only contradict each other: give one of them")
    policy = SourcePolicy(frozenset(SOURCE_SPACES), trust_tests, proven_only)
    given = list(dict.fromkeys(map(Path, paths or ["."])))
    for path in given:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        undo_unfinished(path)
    files = [path for path in given if path.is_file() and path.suffix.lower() not in (".yaml", ".yml")]
    if files and (build or program):
        raise InputError(f"--build and --program are for a project's folder, and {files[0]} is a file")
    unbuilt = [path for path in given if path in files or not (build or program or _is_project(path))]
    if hot and unbuilt:
        raise InputError(f"--hot needs a project that it can run, and {unbuilt[0]} has no hotloop.yaml")
    found = [_listed(read_unbuilt(files), {}, policy, str)]
    for path in given:
        if path in files:
            continue
        if path not in unbuilt:
            found.append(_of_project(path, build, program, policy, hot, progress))
        else:
            progress.note(f"{path} has no hotloop.yaml, so its files are read without their build's options.")
            found.append(_listed(read_unbuilt(_sources_in(path), path), {}, policy, str))
    return Mutations(
        tuple(change for it in found for change in it.mutations),
        tuple(refusal for it in found for refusal in it.refused),
        tuple(diagnostic for it in found for diagnostic in it.diagnostics),
    )


def _is_project(path: Path) -> bool:
    return path.is_file() or any(it.name.lower() in _PROJECT_FILES for it in path.iterdir())


def _sources_in(folder: Path) -> list[Path]:
    found = [path for path in sorted(folder.rglob("*")) if is_source(path) and path.is_file()]
    shown = [path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts)]
    if not shown:
        raise InputError(f"{folder}: no C, C++ or Fortran source files here")
    return shown


def _of_project(
    path: Path, build: str | None, program: str | None, policy: SourcePolicy, hot: bool, progress: Progress
) -> Mutations:
    project = load_project(path, build=build, run=None if hot else "true", program=program)
    progress.step("building")
    with open_bench(project, first=WITH_LINES) if hot else open_bench(project) as bench:
        profile = _profiled(bench, progress) if hot else None
        progress.step("reading the sources")
        readings = read_sources(
            bench, bench.original, hot_files(profile) if profile else None, partial(is_hot, profile)
        )
        if not readings.files:
            progress.note(
                f"The build compiled no C, C++ or Fortran file of the project{' that takes time' * hot}."
            )
        progress.step("testing dependences")
        return _listed(
            readings.files,
            readings.compilations,
            replace(policy, reorder=project.check.states_tolerance),
            project.from_folder,
            partial(is_hot, profile),
            unread_sources(bench, bench.original, readings),
        )


def _profiled(bench: Bench, progress: Progress) -> Profile:
    require_guardable(bench, bench.project.run, bench.project.where("run"))
    progress.step("sampling a run")
    return sample(bench, bench.original).profile


def _listed(
    files: Sequence[SourceFile],
    compilations: Mapping[str, Sequence[Compilation]],
    policy: SourcePolicy,
    named: Callable[[str], str],
    wanted: Callable[[str, Span], bool] = lambda _file, _span: True,
    unread: UnreadSources | None = None,
) -> Mutations:
    offers = source_candidates_of(files, compilations, policy, wanted, unread).read_back()

    def with_diff(mutation: Mutation) -> ListedChange:
        name, changed = named(mutation.file), rewritten_files(mutation.files)
        patch = make_patch({os.path.relpath(named(file)): texts for file, texts in changed.items()})
        return ListedChange(
            **vars(replace(change_of(mutation), file=name)), diff=patch.decode(errors="surrogateescape")
        )

    return Mutations(
        tuple(map(with_diff, offers.mutations)),
        tuple(replace(it, file=it.file and named(it.file)) for it in offers.refusals),
        tuple(
            dict.fromkeys(replace(it, file=named(it.file)) for source in files for it in source.diagnostics)
        ),
    )
