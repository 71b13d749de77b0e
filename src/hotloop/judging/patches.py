"""Reads the change to judge, from a patch or from git. The user's files are only read."""

import codecs
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from hotloop.errors import InputError
from hotloop.judging.edits import FileEdit
from hotloop.lab.ab_comparison.revisions import revision_of
from hotloop.lab.compiler_calls.calls import is_source_text
from hotloop.lab.system.git import Repository
from hotloop.lab.workspace.temporary import temporary_folder
from hotloop.project.model import Project

_LENIENT = ("--ignore-whitespace", "--unidiff-zero")
_MANNERS = ((), _LENIENT, (*_LENIENT, "--recount"))
"""The strictest first. Editors change white space, and a patch written by hand miscounts its lines."""


@dataclass(frozen=True)
class Proposal:
    name: str
    edits: tuple[FileEdit, ...]
    untracked: tuple[FileEdit, ...] = ()
    """Sources that git does not know. They may be new, or the original may need them too."""
    notes: tuple[str, ...] = ()


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _edit(path: Path, old: bytes | None, changed: Path) -> FileEdit:
    return FileEdit(path, old, _content(changed), changed.stat().st_mode if changed.is_file() else 0o644)


def uncommitted(project: Project, against: str | None) -> Proposal:
    """How the project's files differ from a revision, by default the last commit."""
    repository = Repository(project.folder)
    if not against and not repository.commit_of("HEAD"):
        raise InputError(
            f"{project.folder} is in no git repository with a commit, so there are no uncommitted edits to find. "
            "Give a patch: hotloop judge fix.patch"
        )
    commit = revision_of(repository, against or "HEAD").commit
    changed = repository.changed_since(commit, project.root)
    edits = tuple(_edit(path, old, path) for path, old in changed.items())
    untracked = repository.untracked(project.root)
    sources = tuple(_edit(path, None, path) for path in untracked if is_source_text(path.name))
    if not (edits := tuple(edit for edit in edits if edit.old != edit.new)):
        advice = " New files count once `git add` has seen them." if sources else ""
        raise InputError(f"No file in {project.root} differs from {against or 'the last commit'}.{advice}")
    name = f"the changes since {against}" if against else "the uncommitted edits"
    settings = project.folder / project.where("")
    unseen = f"{settings.name} is not committed, so any edit to it applies to both sides. Commit it."
    return Proposal(name, edits, sources, (unseen,) if settings in untracked else ())


def from_patch(project: Project, patch: bytes, name: str) -> Proposal:
    """A patch that is already applied is judged against the files without it."""
    patch = re.sub(rb"\x1b\[[\d;]*m", b"", patch.removeprefix(codecs.BOM_UTF8))  # git diff --color
    if re.search(rb"(?m)^@@ .*\r$", patch):  # Its own lines end so, and not just those of the files.
        patch = patch.replace(b"\r\n", b"\n")
    patch += b"" if patch.endswith(b"\n") else b"\n"
    if not re.search(rb"(?m)^(\+\+\+ |diff --git )", patch):
        raise InputError(f"{name} holds no unified diff. Make one with `git diff` or `diff -u`.")
    folders = [project.folder, project.root]
    with suppress(InputError):
        folders.append(Repository(project.folder).top)
    complaints = []
    for options, folder, is_applied in _ways(list(dict.fromkeys(folders))):
        try:
            edits = _applied(patch, folder, options)
        except InputError as error:
            complaints.append(str(error).partition("git apply: ")[2] or str(error))
            continue
        if not edits:
            raise InputError(f"{name} changes no file's content.")
        if not is_applied:
            return Proposal(name, edits)
        undone = tuple(replace(edit, old=edit.new, new=edit.old) for edit in edits)
        return Proposal(
            name, undone, notes=(f"{name} is already applied, so the original is what undoing it gives.",)
        )
    telling = next((text for text in complaints if "patch failed" in text), complaints[0])
    raise InputError(f"{name} does not apply in {project.folder}:\n{telling}")


def _ways(folders: Sequence[Path]) -> Iterator[tuple[list[str], Path, bool]]:
    for manner, is_applied, folder, strip in product(_MANNERS, (False, True), folders, ("-p1", "-p0")):
        yield [*manner, strip, *["--reverse"] * is_applied], folder, is_applied


def _applied(patch: bytes, folder: Path, options: list[str]) -> tuple[FileEdit, ...]:
    with temporary_folder() as scratch:
        copy = Repository.create(scratch / "patched")
        paths = {name: (folder / name).resolve() for name in copy.names_in(patch, options)}
        for name, path in paths.items():
            if not path.is_relative_to(folder) or not (copy.folder / name).resolve().is_relative_to(copy.top):
                raise InputError(f"{name} lies outside {folder}")
            if path.is_file():
                (copy.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, copy.folder / name)
        copy.apply(patch, options)
        if links := [name for name in paths if (copy.folder / name).is_symlink()]:
            raise InputError(f"{links[0]} would be a symbolic link, which hotloop cannot judge")
        edits = (_edit(path, _content(path), copy.folder / name) for name, path in paths.items())
        return tuple(edit for edit in edits if edit.old != edit.new)
