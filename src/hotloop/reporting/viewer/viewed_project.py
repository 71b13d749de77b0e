"""What the viewer shows of one project, and which of its files may be read."""

import os
import re
import stat
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from hotloop.errors import InputError
from hotloop.reporting.viewer.tuned import changes_by_loop
from hotloop.results.profiling.findings import Finding
from hotloop.results.survey.model_annotations import Modelled
from hotloop.results.survey.records import SurveyedProject, SurveyedRoutine
from hotloop.results.survey.taint_annotations import Tainted
from hotloop.results.tuning.changes import Change
from hotloop.results.tuning.result import Tuning
from hotloop.source.ir.loops import Diagnostic

_LARGEST_FILE = 20 * 2**20


class NotFoundError(InputError):
    """The page asked for something that is not part of the project."""


@dataclass(frozen=True)
class ViewedProject:
    project: SurveyedProject
    surveyed_at: float
    """When the survey began, in seconds since the epoch. A file changed later no longer fits its lines."""
    tuning: Tuning | None = None
    named_files: frozenset[Path] = frozenset()
    """Single files that the user named, resolved. They may lie anywhere."""
    tainted: Tainted = field(default_factory=Tainted)
    modelled: Modelled = field(default_factory=Modelled)
    findings: tuple[Finding, ...] = ()

    @cached_property
    def file_numbers(self) -> dict[str, int]:
        return {file.file: number for number, file in enumerate(self.project.files)}

    def file_named(self, name: str) -> int:
        """A browser puts U+FFFD for each byte of a name that is not UTF-8."""
        for known, number in self.file_numbers.items():
            if re.sub("[\ud800-\udfff]", "\ufffd", known) == name:
                return number
        raise NotFoundError(f"{name} is not one of the project's source files")

    @cached_property
    def changes(self) -> dict[str, list[Change]]:
        """What tuning confirmed, by loop id."""
        return changes_by_loop(self.project, self.tuning) if self.tuning else {}

    def findings_in(self, file: str, first: int, last: int) -> list[Finding]:
        """Those whose change would be made, or whose time is spent, in these lines."""
        return [
            finding
            for finding in self.findings
            if any(
                name == file and first <= line <= last
                for name, line in [
                    (finding.file, finding.line),
                    *((it.file, it.line) for it in finding.places),
                ]
            )
        ]

    def read(self, name: str) -> tuple[bytes, bool]:
        """A file's content, and whether it has changed since the survey."""
        path = Path(os.path.realpath(self.project.root / name))
        if not _belongs(path, self.project, self.named_files):
            raise NotFoundError(f"{name} leads outside the project, so it is not shown")
        try:
            # Without O_NONBLOCK, a pipe in the file's place would hang the request.
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as stream:
                status = os.fstat(stream.fileno())
                if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_FILE:
                    raise NotFoundError(f"{name} is not a plain file of under {_LARGEST_FILE >> 20} MB")
                return stream.read(), status.st_mtime > self.surveyed_at
        except OSError as error:
            raise NotFoundError(f"{name}: {error.strerror}") from None


def _belongs(path: Path, project: SurveyedProject, named_files: frozenset[Path]) -> bool:
    return path in named_files or path.is_relative_to(project.root)


def confined(project: SurveyedProject, named_files: frozenset[Path]) -> SurveyedProject:
    """The project without its links to files elsewhere, of which not even a loop's header is shown."""
    links = (
        name
        for name in (*(file.file for file in project.files), *project.readmes)
        if os.path.islink(project.root / name)
    )
    outside = {name for name in links if not _belongs((project.root / name).resolve(), project, named_files)}
    if not outside:
        return project

    def detached(routine: SurveyedRoutine) -> SurveyedRoutine:
        calls = tuple(
            call._replace(targets=tuple(target for target in call.targets if target.file not in outside))
            for call in routine.calls
        )
        if routine.deepest_caller and routine.deepest_caller.file in outside:
            return replace(routine, calls=calls, deepest_caller=None, deepest_call=None)
        return replace(routine, calls=calls)

    message = "this link leads outside the project; to see it, view a folder that holds its target"
    return replace(
        project,
        files=tuple(
            replace(file, routines=tuple(map(detached, file.routines)))
            for file in project.files
            if file.file not in outside
        ),
        readmes=tuple(name for name in project.readmes if name not in outside),
        problems=(*project.problems, *(Diagnostic(name, 1, message) for name in sorted(outside))),
    )
