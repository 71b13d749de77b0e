"""`apply`: put a confirmed result into the project."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hotloop.errors import InputError, ProgramError
from hotloop.lab.bench import Bench, open_bench
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.workspace.transaction import rewrite
from hotloop.project.loading import load_project
from hotloop.results.storage.digests import file_digest
from hotloop.results.storage.runs import project_folder
from hotloop.results.tuning.delivery import Delivery
from hotloop.results.tuning.result import Applied, Tuning, load_tuning, save_tuning, stored_tunings
from hotloop.tuning.delivery.assembly import with_build_edits, without_build_edits
from hotloop.tuning.delivery.instructions import instructions
from hotloop.tuning.patch import apply_patch


def apply(
    folder: str | Path = ".",
    *,
    result: int | None = None,
    source_only: bool = False,
    progress: Progress = SILENT,
) -> Applied:
    """Applies the numbered result, by default the latest: its patch, its build edits and its new files.

    All files are written or none. If one of them, or a header that they include, has changed since it was tuned,
    nothing is written. Where `tune` left no build edits, they are first worked out and proven in a private copy.
    """
    folder = project_folder(folder)
    records = [
        path for path in stored_tunings(folder) if result is None or path.parent.name == f"{result:04}"
    ]
    if not records:
        raise InputError(f"{folder}: there is no result {result or 'yet'}; run `hotloop tune` first")
    tuning, stored = load_tuning(records[-1]), records[-1].parent
    patch = stored / Path(tuning.patch).name if tuning.patch else None
    sources = _patched(folder / tuning.patch_folder, patch, tuning.patched)
    texts = {(folder / tuning.patch_folder / name).resolve(): text for name, text in sources.items()}
    if source_only:
        wrapper = tuning.wrapper and str(stored / Path(tuning.wrapper).name)
        tuning = replace(tuning, delivery=None, instructions=instructions(tuning.flags, wrapper))
    elif not tuning.delivery:
        tuning = _delivered(folder, tuning, stored, progress)
    delivery = tuning.delivery or Delivery()
    texts |= _build_files(folder, delivery, stored)
    for path in texts:
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path} is read-only, so nothing was written")
    if texts:
        rewrite(folder, texts)
    for name in delivery.sources:  # or make would find the old objects up to date
        with suppress(OSError):
            os.utime(folder / name)
    settings = tuning.flags, tuning.env, tuning.knobs, tuning.instructions
    return Applied(tuple(sources), str(patch) if patch else None, *settings, tuning.delivery)


def _patched(
    base: Path, patch: Path | None, digests: Mapping[str, str], way_out: str = ""
) -> dict[str, bytes]:
    if not patch:
        return {}
    for name, digest in digests.items():
        if file_digest(base / name) != digest:
            raise InputError(
                f"{name} has changed since it was tuned (or has the patch already), so nothing was written. "
                f"Run `hotloop tune` again, or review {patch} and apply it yourself.{way_out}"
            )
    return apply_patch(patch.read_bytes(), lambda name: (base / name).read_bytes())


def _build_files(folder: Path, delivery: Delivery, stored: Path) -> dict[Path, bytes]:
    base, patch = (
        folder / delivery.patch_folder,
        stored / Path(delivery.patch).name if delivery.patch else None,
    )
    way_out = " --source-only leaves the build files alone."
    texts = {
        (base / name).resolve(): it for name, it in _patched(base, patch, delivery.edited, way_out).items()
    }
    for name in delivery.added:
        path, text = folder.resolve() / name, (stored / name).read_bytes()
        if not os.path.lexists(path):
            texts[path] = text
        elif not path.is_file() or path.read_bytes() != text:
            raise InputError(f"{name} is in the way, so nothing was written. Move it elsewhere.{way_out}")
    return texts


def _changed_since(bench: Bench, moment: float) -> tuple[str, ...]:
    project, build = bench.project, bench.original.build
    read = {os.path.relpath(path, bench.root) for path in build.all_read}
    own = (name for name in sorted(read) if bench.source(name) is not None)
    return tuple(project.from_folder(name) for name in own if (project.root / name).stat().st_mtime > moment)


def _delivered(folder: Path, tuning: Tuning, stored: Path, progress: Progress) -> Tuning:
    if tuning.flags and not (tuning.compiler or tuning.wrapper):  # a record of release 0.1.0
        tuning = replace(tuning, compiler=CompilerSettings(tuning.flags))
    if tuning.compiler:
        progress.step("building the original and the result, to prove an edit of the build files")
        project = load_project(folder, build=tuning.build, run=tuning.run)
        with suppress(InputError):  # the commands may have been given as options
            own = load_project(folder, run=tuning.run)
            project = own if own.whole_build == tuning.build else replace(project, configure=None)
        try:
            with open_bench(project) as bench:
                tuning = with_build_edits(bench, tuning, stored, progress)
                changed = _changed_since(
                    bench, (stored / "tuning.json").stat().st_mtime - tuning.seconds.total
                )
                tuning = replace(tuning, delivery=replace(tuning.delivery or Delivery(), changed=changed))
        except ProgramError as error:
            raise ProgramError(
                f"{error}\nNothing was written. `hotloop apply --source-only` needs no build."
            ) from None
    elif tuning.wrapper or tuning.env:
        tuning = without_build_edits(folder, tuning, stored)
    else:
        return tuning
    save_tuning(stored, tuning)
    return tuning
