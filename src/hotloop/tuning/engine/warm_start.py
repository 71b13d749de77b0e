"""The changes that earlier results of this project hold. They are tried first, and must pay again like any other."""

from contextlib import suppress

from hotloop.errors import InputError
from hotloop.project.model import Project
from hotloop.results.tuning.changes import Change
from hotloop.results.tuning.result import load_tuning, stored_tunings

_LATEST_RESULTS = 5


class KeptChanges:
    def __init__(self, project: Project, *, is_wanted: bool) -> None:
        self._project = project
        changes: list[Change] = []
        for path in stored_tunings(project.folder)[-_LATEST_RESULTS:] if is_wanted else ():
            with suppress(InputError):  # `status` reports a damaged record
                changes += load_tuning(path).changes
        self.has_source = any(change.line for change in changes)
        self._kept = {(change.title, change.file) for change in changes}

    def __bool__(self) -> bool:
        return bool(self._kept)

    def holds(self, change: Change) -> bool:
        """Lines are not compared, since an edit may have moved them."""
        return (change.title, change.file and self._project.from_folder(change.file)) in self._kept
