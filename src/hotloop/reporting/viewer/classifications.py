"""Reads and saves the user's classifications for the page."""

import threading
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from hotloop.errors import InputError
from hotloop.reporting.viewer.viewed_project import NotFoundError, ViewedProject
from hotloop.results.survey.classifications import Label, classified, classify


@dataclass(frozen=True)
class _Edit:
    """Only what the user changed, so that saving a note cannot undo a classification."""

    loop: str
    label: Label | Literal["keep"] | None = "keep"
    note: Annotated[str, Field(max_length=10_000)] | None = None
    tab: str = ""
    made: float = 0
    """By that browser tab's clock."""


class ClassificationEditor:
    def __init__(self, viewed: ViewedProject) -> None:
        self._project = viewed.project
        self._lock = threading.Lock()
        self._newest: dict[tuple[str, str], float] = {}

    def read(self) -> dict[str, Any]:
        """Afresh each time, since another viewer may have saved some."""
        found = classified(self._project)
        return {
            "byLoop": {
                loop: {"label": entry.label, "note": entry.note, "edited": loop in found.edited}
                for loop, entry in found.by_loop.items()
            },
            "waiting": [
                {"label": entry.label, "note": entry.note, "file": entry.loop.file, "line": entry.loop.line}
                for entry in found.waiting
            ],
        }

    def save(self, body: bytes) -> dict[str, Any]:
        try:
            edit = TypeAdapter(_Edit).validate_json(body)
        except ValidationError as error:
            raise InputError(f"the classification was not saved: {error.errors()[0]['msg']}") from None
        loop = next((loop for loop in self._project.loops if loop.id == edit.loop), None)
        if loop is None:
            raise NotFoundError(f"there is no loop {edit.loop}")
        with self._lock:
            # On a slow link, a request from before a reload can arrive after those that replace it.
            if edit.made >= self._newest.get((edit.tab, edit.loop), 0):
                classify(self._project, loop, edit.label, edit.note)
                self._newest[edit.tab, edit.loop] = edit.made
        return self.read()
