"""`apply`: put a confirmed patch into the project."""

import hashlib
import os
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.workspace.transaction import rewrite
from hotloop.results.runs import project_folder
from hotloop.results.tuning import Applied, load_tuning, stored_tunings
from hotloop.tuning.patch import apply_patch


def apply(folder: str | Path = ".", *, result: int | None = None) -> Applied:
    """Applies the patch of the numbered result, by default the latest.

    All files are patched or none. If one of its files, or a header that they include, has changed since it was tuned,
    nothing is written.
    """
    folder = project_folder(folder)
    records = [
        path for path in stored_tunings(folder) if result is None or path.parent.name == f"{result:04}"
    ]
    if not records:
        raise InputError(f"{folder}: there is no result {result or 'yet'}; run `hotloop tune` first")
    tuning = load_tuning(records[-1])
    settings = tuning.flags, tuning.env, tuning.knobs, tuning.instructions
    if not tuning.patch:
        return Applied((), None, *settings)
    base, patch = folder / tuning.patch_folder, records[-1].with_name(Path(tuning.patch).name)

    for name, digest in tuning.patched.items():
        if not (base / name).is_file() or hashlib.sha256((base / name).read_bytes()).hexdigest() != digest:
            raise InputError(
                f"{name} has changed since it was tuned (or has the patch already), so nothing was written. "
                f"Run `hotloop tune` again, or review {patch} and apply it yourself."
            )
    patched = apply_patch(patch.read_bytes(), lambda name: (base / name).read_bytes())
    paths = {(base / name).resolve(): text for name, text in patched.items()}
    for path in paths:
        if not os.access(path, os.W_OK):
            raise InputError(f"{path} is read-only, so nothing was written")
    rewrite(folder, paths)
    return Applied(tuple(patched), str(patch), *settings)
