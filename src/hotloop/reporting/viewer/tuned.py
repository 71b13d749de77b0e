"""Puts a stored tuning's changes on the surveyed loops."""

import os
from collections import defaultdict

from hotloop.errors import InputError
from hotloop.lab.progress import Progress
from hotloop.results.storage.digests import file_digest
from hotloop.results.survey.records import SurveyedProject
from hotloop.results.tuning.changes import Change
from hotloop.results.tuning.result import Tuning, load_tuning, stored_tunings


def tuning_to_show(project: SurveyedProject, progress: Progress) -> Tuning | None:
    """The latest that confirmed a gain, or else the latest."""
    latest = None
    for path in reversed(stored_tunings(project.root)):
        try:
            tuning = load_tuning(path)
        except (InputError, OSError) as error:
            progress.note(f"A tuning result is not shown: {error}")
            continue
        if tuning.verdict == "faster":
            return tuning
        latest = latest or tuning
    return latest


def changes_by_loop(project: SurveyedProject, tuning: Tuning) -> dict[str, list[Change]]:
    """A change finds its loop by id, or by its line while the file is as it was when tuned."""
    found: dict[str, list[Change]] = defaultdict(list)
    files = {file.file: file for file in project.files}
    for change in tuning.changes if tuning.verdict == "faster" else ():
        if change.file not in files:
            continue
        loops = files[change.file].loops
        loop = next((loop for loop in loops if loop.id == change.loop), None)
        if loop is None and _is_as_tuned(project, change.file, tuning):
            loop = next((loop for loop in loops if loop.line == change.line), None)
        if loop:
            found[loop.id].append(change)
    return dict(found)


def _is_as_tuned(project: SurveyedProject, file: str, tuning: Tuning) -> bool:
    path = project.root / file
    name_in_patch = os.path.relpath(path, project.root / tuning.patch_folder)
    return file_digest(path) == tuning.patched.get(name_in_patch)
