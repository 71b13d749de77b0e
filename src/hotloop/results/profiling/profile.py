"""The latest profile of a project, as stored for other commands."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from hotloop.lab.profiling.profile import Profile
from hotloop.project.model import Project
from hotloop.results.profiling.findings import Finding, StreamingLoop
from hotloop.results.storage import documents
from hotloop.results.storage.digests import changed_files, content_digest

VERSION = 1


@dataclass(frozen=True)
class ProfileReport(Profile):
    findings: tuple[Finding, ...]
    at_bound: tuple[StreamingLoop, ...]
    summary: str
    notes: tuple[str, ...]
    report: str
    """The path of the HTML page."""


@dataclass(frozen=True)
class _ProfileDocument:
    profile: Profile
    digests: dict[str, str]
    """Of each file that it names, since line numbers are worthless once a file is edited."""


def _path(folder: Path) -> Path:
    return folder / ".hotloop" / "profile.json"


def save_profile(project: Project, profile: Profile, source: Callable[[str], bytes | None]) -> Profile:
    """Store a profile that names files from the root, and return it with them named from the project's folder.

    `source` gives the text that was profiled.
    """
    moved = cache(project.from_folder)
    names = {name for stack in profile.stacks for name, _ in stack.lines}
    digests = {moved(name): content_digest(source(name) or b"") for name in sorted(names)}
    profile = replace(
        profile,
        functions=tuple(replace(found, file=found.file and moved(found.file)) for found in profile.functions),
        stacks=tuple(
            replace(stack, lines=tuple((moved(name), line) for name, line in stack.lines))
            for stack in profile.stacks
        ),
    )
    documents.save(_path(project.folder), "profile", VERSION, _ProfileDocument(profile, digests))
    return profile


def load_profile(folder: Path) -> Profile | None:
    """The stored profile without the lines of files that have changed since, or None if there is none."""
    if not _path(folder).is_file():
        return None
    stored = documents.load(_path(folder), "profile", VERSION, _ProfileDocument)
    same = stored.digests.keys() - changed_files(folder, stored.digests)
    stacks = tuple(
        replace(stack, lines=tuple(line for line in stack.lines if line[0] in same))
        for stack in stored.profile.stacks
    )
    return replace(stored.profile, stacks=stacks)
