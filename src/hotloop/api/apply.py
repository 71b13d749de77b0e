"""`apply`: put a confirmed patch into the project."""

import hashlib
from pathlib import Path

from hotloop.errors import InputError
from hotloop.results.documents import write_whole
from hotloop.results.tuning import Applied, load_tuning, stored_tunings
from hotloop.tuning.patch import apply_patch


def apply(folder: str | Path = ".", *, result: int | None = None) -> Applied:
    """Applies the patch of the numbered result, by default the latest that has one.

    If any of its files has changed since it was tuned, nothing is written.
    """
    folder = Path(folder).parent if Path(folder).is_file() else Path(folder)
    records = [
        path for path in stored_tunings(folder) if result is None or path.parent.name == f"{result:04}"
    ]
    tunings = ((path, load_tuning(path)) for path in reversed(records))
    record, tuning = next(((path, tuning) for path, tuning in tunings if tuning.patch), (None, None))
    if not record or not tuning or not tuning.patch:
        which = "no result" if result is None else f"no result {result}"
        raise InputError(f"{folder.resolve()}: {which} of `hotloop tune` has a patch to apply")
    base = folder / tuning.patch_folder
    patch = record.with_name(Path(tuning.patch).name)

    def read(name: str) -> bytes:
        text = (base / name).read_bytes() if (base / name).is_file() else b""
        if hashlib.sha256(text).hexdigest() != tuning.patched.get(name):
            raise InputError(
                f"{name} has changed since it was tuned (or has the patch already), so nothing was written. "
                f"Run `hotloop tune` again, or review {patch} and apply it yourself."
            )
        return text

    patched = apply_patch(patch.read_bytes(), read)
    for name, text in patched.items():
        write_whole((base / name).resolve(), text)
    return Applied(tuple(patched), str(patch), tuning.flags, tuning.env, tuning.knobs, tuning.instructions)
