"""Files that a run is allowed to leave outside its copy. They are results too."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from hotloop.lab.guard.rules import WriteRule, is_temporary
from hotloop.lab.guard.write_sandbox import Activity
from hotloop.project.model import Project


def secure_outside_files(
    project: Project, rules: Sequence[WriteRule], activity: Activity, kept: Path
) -> dict[str, Path]:
    """Copies of the files that a traced run left under `writable`, or in a temporary or hidden folder.

    Call it before the next run writes over them. The latter go by number, since their names are often random,
    and those that the guard saw the run create are deleted, so that no later run starts from them.
    """
    shutil.rmtree(kept, ignore_errors=True)
    written = [Path(path) for path in activity.written if os.path.isfile(path)]
    files: dict[str, Path] = {}
    for path in sorted(written, key=lambda path: path.stat().st_mtime_ns):
        is_listed = any(path.is_relative_to(place.resolve()) for place in project.writable)
        if is_listed or is_temporary(path, rules):
            kept.mkdir(exist_ok=True)
            name = str(path) if is_listed else f"temporary-file-{len(files) + 1}"
            files[name] = Path(shutil.copyfile(path, kept / str(len(files))))
    for path in map(Path, filter(os.path.isfile, activity.created)):
        path.unlink(missing_ok=True)
    return files
