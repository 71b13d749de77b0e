"""Tries the ways to edit a build, the plainest first, and stores the first that is proven."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

from hotloop.errors import HotloopError, ProgramError
from hotloop.lab.bench import Bench
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.compiler_calls.wrapper import NATIVE, needs_wrapper
from hotloop.lab.progress import Progress
from hotloop.lab.recipe import Recipe
from hotloop.lab.system.atomic_write import write_whole
from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.toolchain.identity import source_language
from hotloop.lab.workspace.transaction import mode_of_new
from hotloop.results.tuning.delivery import Delivery
from hotloop.results.tuning.result import Tuning
from hotloop.tuning.delivery.build_scripts import edit_command, edit_scripts, edit_search_path
from hotloop.tuning.delivery.cmake import edit_cmake
from hotloop.tuning.delivery.deliverable import as_received, make_deliverable
from hotloop.tuning.delivery.edits import BuildEdits, EditRequest, inserted
from hotloop.tuning.delivery.instructions import instructions
from hotloop.tuning.delivery.kept_files import env_script, wrapper_files
from hotloop.tuning.delivery.make_database import MakeRun, make_runs
from hotloop.tuning.delivery.makefiles import edit_makefiles
from hotloop.tuning.delivery.meson import edit_meson
from hotloop.tuning.delivery.proof import prove
from hotloop.tuning.patch import make_patch

_COMMIT_ALL = b"# Commit all of these, also where the project ignores files of such names.\n!*\n"


def _free_name(project_folder: Path) -> str:
    names = ("tuned" if number == 1 else f"tuned-{number}" for number in count(1))
    return next(name for name in names if not os.path.lexists(project_folder / name))


def _candidates(first: EditRequest) -> Iterator[tuple[EditRequest, BuildEdits]]:
    """Those that leave the user's command as it is come first."""

    @cache
    def runs() -> list[MakeRun]:
        calls = first.bench.original.build.calls
        if not all(
            "CMakeFiles/" in str(call.arguments) or (call.folder / "meson-info").exists() for call in calls
        ):
            with suppress(ProgramError):
                return [run for run in make_runs(first.bench) if "CMAKE_COMMAND" not in run.variables]
        return []

    requests = [first] if first.wrapped else [first, replace(first, wrapped=True)]
    for request in requests:
        for prefer_recipes in (False, True):
            edits = edit_makefiles(request, runs(), prefer_recipes=prefer_recipes)
            first.bench.show(first.bench.original)
            edits |= edit_cmake(request) | edit_meson(request)
            yield request, edits
        yield request, edits | edit_scripts(request)
    for request in requests:
        yield request, edit_command(request)
    yield requests[-1], edit_search_path(requests[-1])


def _recipe(bench: Bench, tuning: Tuning, settings: CompilerSettings, folder: Path) -> Recipe:
    """The confirmed one, from what is stored."""
    patch = (folder / Path(tuning.patch).name).read_bytes() if tuning.patch else b""
    base = Path(os.path.normpath(bench.project.folder / tuning.patch_folder))
    deliverable = make_deliverable(bench, Recipe({}, settings, tuning.env, tuning.knobs))
    return as_received(bench, replace(deliverable, patch=patch, patch_folder=base))


def _texts(request: EditRequest, edits: BuildEdits) -> dict[Path, tuple[bytes, bytes]]:
    """Each edited file, before and after."""
    texts = {path: request.text(path) or "" for path, _, _ in edits.insertions}
    return {
        path: (
            os.fsencode(text),
            os.fsencode(inserted(text, (it[1:] for it in edits.insertions if it[0] == path))),
        )
        for path, text in texts.items()
    }


def _added(request: EditRequest, edits: BuildEdits, recipe: Recipe) -> dict[Path, bytes]:
    files = {path: os.fsencode(text) for path, text in edits.added.items()}
    script = f"{request.name}/{edits.script.name}" if edits.script else None
    return files | (wrapper_files(request, recipe, script) if request.wrapped else {})


def _stored(name: str, added: Mapping[str, bytes], env: Mapping[str, str], folder: Path) -> Delivery:
    files = dict(added)
    if len(files) > 1 or f"{name}/build" in files:
        files[f"{name}/.gitignore"] = _COMMIT_ALL
    if env:
        files[f"{name}/env.sh"] = os.fsencode(env_script(name, env))
    for file, content in files.items():
        write_whole(folder / file, content)
        (folder / file).chmod(mode_of_new(content) & ~0o22)
    return Delivery(added=tuple(sorted(files)), env_file=f"{name}/env.sh" if env else None)


def _delivery(request: EditRequest, edits: BuildEdits, recipe: Recipe, folder: Path) -> Delivery:
    bench, home = request.bench, request.folder.parent
    texts, added = _texts(request, edits), _added(request, edits, recipe)
    named = {os.path.relpath(path, home): content for path, content in added.items()}
    delivery = _stored(request.name, named, recipe.env, folder)
    # `patch` refuses names that begin with `..`.
    base = home if all(path.is_relative_to(home) for path in texts) else bench.root
    changed = {os.path.relpath(path, base): pair for path, pair in sorted(texts.items())}
    if changed:
        write_whole(folder / "build.patch", make_patch(changed))
    written = named | {os.path.relpath(path, home): new for path, (_, new) in texts.items()}
    sources = {os.path.relpath(path, bench.root) for path in bench.original.build.read_by_compilers}
    return replace(
        delivery,
        patch=str(folder / "build.patch") if changed else None,
        patch_folder=os.path.relpath(base, home),
        edited={name: hashlib.sha256(old).hexdigest() for name, (old, _) in changed.items()},
        command=request.command,
        build=f"{request.name}/{edits.script.name}" if edits.script else None,
        train=f"{request.name}/train" if request.train else None,
        native=next((name for name, text in written.items() if NATIVE.encode() in text), None),
        sources=tuple(
            sorted(
                bench.project.from_folder(it) for it in sources if source_language(it) and bench.source(it)
            )
        ),
    )


def with_build_edits(bench: Bench, tuning: Tuning, folder: Path, progress: Progress) -> Tuning:
    """For a result with `compiler` settings. The result's `folder` holds its patch, and receives the new files."""
    project, settings = bench.project, tuning.compiler
    assert settings
    progress.step("editing the build files in a private copy, and building it")
    recipe = _recipe(bench, tuning, settings, folder)
    confirmed = bench.build(recipe)
    command = project.fill(project.whole_build, tuning.knobs)
    first = EditRequest(bench, settings, command, _free_name(project.folder), needs_wrapper(settings))
    sources = {bench.root / name: text for name, text in recipe.files.items()}
    bench.show(bench.original)
    tried: list[BuildEdits] = []
    failures = []
    for request, edits in _candidates(first):
        if not edits or edits in tried:
            continue
        tried.append(edits)
        edited = {path: new for path, (_, new) in _texts(request, edits).items()}
        files = sources | edited | _added(request, edits, recipe)
        try:
            proof = prove(
                bench, confirmed, settings, files, f"{request.name}/build" if edits.script else command
            )
        except ProgramError as error:
            failures.append(str(error))
        else:
            delivery = replace(_delivery(request, edits, recipe, folder), proof=proof)
            return replace(tuning, delivery=delivery)
    delivery = replace(_delivery(first, BuildEdits(), recipe, folder), sources=(), failure=failures[0])
    wrapper = f"{first.name}/compiler-wrapper" if first.wrapped else None
    return replace(tuning, delivery=delivery, instructions=instructions(settings.flags, wrapper))


def without_build_edits(project_folder: Path, tuning: Tuning, folder: Path) -> Tuning:
    """For a result that has no `compiler` settings, or only a wrapper's text, as those of release 0.1.0 do."""
    name = _free_name(project_folder)
    wrapper = f"{name}/compiler-wrapper" if tuning.wrapper else None
    added = {wrapper: (folder / Path(wrapper).name).read_bytes()} if wrapper else {}
    failure = "this result is from an earlier hotloop; `hotloop tune` again to get one" if wrapper else None
    delivery = replace(_stored(name, added, tuning.env, folder), failure=failure)
    return replace(tuning, delivery=delivery, instructions=instructions((), wrapper))


def delivered(bench: Bench, tuning: Tuning, folder: Path, progress: Progress) -> Tuning:
    """For the end of `tune`. What the budget does not cover is left to `apply`, and so is any failure."""
    if not tuning.compiler:
        return without_build_edits(bench.project.folder, tuning, folder) if tuning.env else tuning
    if bench.budget.left > bench.original.build.seconds:
        with suppress(OutOfTime, HotloopError):
            return with_build_edits(bench, tuning, folder, progress)
    return tuning
