"""What the user is handed for a recipe, and the recipe that comes back out of exactly that."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from hotloop.lab.bench import Bench
from hotloop.lab.compiler_calls.calls import is_source_text
from hotloop.lab.compiler_calls.wrapper import wrapper_script
from hotloop.lab.recipe import Recipe
from hotloop.tuning.patch import apply_patch, make_patch


@dataclass(frozen=True)
class Deliverable:
    recipe: Recipe
    patch: bytes
    patch_folder: Path
    patched: dict[str, str]
    """The digest of each file before the patch, and of the headers that give it its meaning."""
    wrapper: str | None


def _included(bench: Bench, recipe: Recipe) -> set[str]:
    changed = {str(bench.root / name) for name in recipe.files}
    return {
        os.path.relpath(path, bench.root)
        for call, read in bench.original.build.calls.items()
        if read & changed
        for path in read.difference(map(str, call.sources))
        if is_source_text(path)
    }


def make_deliverable(bench: Bench, recipe: Recipe) -> Deliverable:
    project = bench.project
    # `patch` refuses names that begin with `..`.
    is_inside = all((project.root / name).is_relative_to(project.folder) for name in recipe.files)
    folder = project.folder if is_inside else project.root
    files = {
        os.path.relpath(project.root / name, folder): (bench.source(name) or b"", text)
        for name, text in recipe.files.items()
    }
    digests = {
        os.path.relpath(project.root / name, folder): hashlib.sha256(text).hexdigest()
        for name in sorted({*recipe.files, *_included(bench, recipe)})
        if (text := bench.source(name)) is not None
    }
    return Deliverable(recipe, make_patch(files), folder, digests, wrapper_script(recipe.compiler))


def as_received(bench: Bench, deliverable: Deliverable) -> Recipe:
    """The recipe of a user who applies the patch and builds through the wrapper."""

    def from_root(name: str) -> str:
        return os.path.relpath(deliverable.patch_folder / name, bench.project.root)

    patched = apply_patch(deliverable.patch, lambda name: bench.source(from_root(name)) or b"")
    recipe = replace(deliverable.recipe, files={from_root(name): text for name, text in patched.items()})
    if deliverable.wrapper is None:
        return recipe
    # Named by its text, so that the confirmed build is found again.
    script = bench.workspace.scratch().with_name(
        hashlib.sha256(deliverable.wrapper.encode()).hexdigest()[:16]
    )
    script.write_text(deliverable.wrapper)
    return replace(recipe, compiler=recipe.compiler.through(script))
