"""`mutations`: the source changes that are legal, and why others are not."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.bench import open_bench
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.reading import read_sources, unchangeable_sources
from hotloop.lab.workspace.transaction import undo_unfinished
from hotloop.project.loading import load_project
from hotloop.results.mutations import Mutations
from hotloop.source.compilation import Compilation
from hotloop.source.ir.loops import SourceFile
from hotloop.source.unbuilt import is_source, read_unbuilt
from hotloop.tuning.options import SOURCE_SPACES
from hotloop.tuning.spaces.source_offers import SourcePolicy, change_of, offers_for

_PROJECT_FILES = "hotloop.yaml", "hotloop.yml"


def mutations(
    *paths: str | Path,
    build: str | None = None,
    program: str | None = None,
    trust_tests: bool = False,
    proven_only: bool = False,
    progress: Progress = SILENT,
) -> Mutations:
    """A project is built, in a private copy, to learn how each file is compiled. Nothing is run."""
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
    found = [_listed(read_unbuilt(files), {}, policy, str)]
    for path in given:
        if path in files:
            continue
        if (
            build
            or program
            or path.is_file()
            or any(it.name.lower() in _PROJECT_FILES for it in path.iterdir())
        ):
            found.append(_of_project(path, build, program, policy, progress))
        else:
            progress.note(f"{path} has no hotloop.yaml, so its files are read without their build's options.")
            found.append(_listed(read_unbuilt(_sources_in(path), path), {}, policy, str))
    return Mutations(
        tuple(change for it in found for change in it.mutations),
        tuple(refusal for it in found for refusal in it.refused),
        tuple(diagnostic for it in found for diagnostic in it.diagnostics),
    )


def _sources_in(folder: Path) -> list[Path]:
    found = [path for path in sorted(folder.rglob("*")) if is_source(path) and path.is_file()]
    shown = [path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts)]
    if not shown:
        raise InputError(f"{folder}: no C, C++ or Fortran source files here")
    return shown


def _of_project(
    path: Path, build: str | None, program: str | None, policy: SourcePolicy, progress: Progress
) -> Mutations:
    project = load_project(path, build=build, run="true", program=program)
    progress.step("building")
    with open_bench(project) as bench:
        progress.step("reading the sources")
        readings = read_sources(bench, bench.original)
        notes = unchangeable_sources(bench)
    for note in notes:
        progress.note(note)
    if not (readings.files or notes):
        progress.note("The build compiled no C, C++ or Fortran file of the project.")
    progress.step("testing dependences")
    policy = replace(policy, reorder=project.check.states_tolerance)
    return _listed(readings.files, readings.compilations, policy, project.from_folder)


def _listed(
    files: Sequence[SourceFile],
    compilations: Mapping[str, Sequence[Compilation]],
    policy: SourcePolicy,
    named: Callable[[str], str],
) -> Mutations:
    offers = offers_for(files, compilations, policy)
    return Mutations(
        tuple(replace(change_of(it), file=named(it.file)) for it in offers.mutations),
        tuple(replace(it, file=it.file and named(it.file)) for it in offers.refusals),
        tuple(
            dict.fromkeys(replace(it, file=named(it.file)) for source in files for it in source.diagnostics)
        ),
    )
