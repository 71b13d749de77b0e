"""Finds the projects among the paths given, and the source files in each."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.workspace.transaction import undo_unfinished
from hotloop.source.frontends.c.libclang.options import C_SUFFIXES, CXX_SUFFIXES, HEADER_SUFFIXES
from hotloop.source.frontends.fortran.lexical.forms import FIXED_SUFFIXES, FREE_SUFFIXES, looks_like_fortran
from hotloop.source.ir.loops import Diagnostic, Language

_EITHER = frozenset({".h", ".inc", ".fi", ".fh", ".h90", ".i90", ".cmn", ".usr", ".i"})
"""Fortran if they look like it."""
_NOT_SOURCE = frozenset({"CMakeFiles", "node_modules", "__pycache__"})


@dataclass(frozen=True)
class SourceTree:
    """Files are named from `root`, or as they were given."""

    name: str
    root: Path
    candidates: tuple[str, ...]
    """Those that may be source, by their names."""
    others: tuple[str, ...] = ()
    """Those that source may include."""
    problems: tuple[Diagnostic, ...] = ()
    whole: bool = True
    """A folder, rather than single files."""

    @property
    def readmes(self) -> tuple[str, ...]:
        found = (file for file in self.others if self.whole and "readme" in os.path.basename(file).lower())
        return tuple(sorted(found, key=lambda file: (file.count("/"), file)))


def language_of(file: str, content: bytes, named: bool) -> Language | None:
    """None if it is not source. A file that the user `named` is judged by its content, whatever its suffix."""
    suffix = os.path.splitext(file)[1]
    if suffix.lower() in FREE_SUFFIXES or suffix.lower() in FIXED_SUFFIXES:
        return Language.FORTRAN
    if (suffix.lower() in _EITHER or (named and not may_be_source(file))) and looks_like_fortran(content):
        return Language.FORTRAN
    if suffix in (".c", ".h"):
        return Language.C
    return Language.CXX if suffix in CXX_SUFFIXES or suffix in HEADER_SUFFIXES else None


_SUFFIXES = FIXED_SUFFIXES | FREE_SUFFIXES | _EITHER | C_SUFFIXES | CXX_SUFFIXES | HEADER_SUFFIXES


def may_be_source(file: str) -> bool:
    return os.path.splitext(file)[1].lower() in _SUFFIXES


def find_trees(paths: Sequence[str | Path]) -> list[SourceTree]:
    """One for each folder, and then one for all the single files."""
    folders: dict[Path, None] = {}
    singles: dict[Path, str] = {}
    for given in paths:
        undo_unfinished(path := Path(given))
        if path.is_dir():
            folders[path.resolve()] = None
        elif path.is_file():
            singles.setdefault(path.resolve(), str(given))
        else:
            why = "this is neither a file nor a folder" if path.exists() else "no such file or folder"
            raise InputError(f"{path}: {why}")
    # Results name their project, so `old/src` and `new/src` must not both be `src`.
    namesakes = Counter(folder.name for folder in folders)
    trees = [
        _folder_tree(folder, folder.name if folder.name and namesakes[folder.name] == 1 else str(folder))
        for folder in folders
    ]
    if singles:
        names = tuple(singles.values())
        beside = {os.path.dirname(name) for name in names}
        others = {os.path.join(folder, name) for folder in beside for name in _listed(folder)} - set(names)
        title = os.path.basename(names[0]) if len(names) == 1 else f"{len(names)} files"
        trees.append(SourceTree(title, Path.cwd(), names, tuple(sorted(others)), whole=False))
    return trees


def _listed(folder: str) -> list[str]:
    try:
        return [entry.name for entry in os.scandir(folder or ".") if entry.is_file()]
    except OSError:
        return []


def _folder_tree(root: Path, name: str) -> SourceTree:
    problems: list[Diagnostic] = []
    candidates: list[str] = []
    others: list[str] = []
    for file, entry in _walk(root, problems):
        # A link to a file of the project would count that file's loops twice.
        is_copy = entry.is_symlink() and _is_surveyed(Path(entry.path).resolve(), root)
        (candidates if may_be_source(file) and not is_copy else others).append(file)
    return SourceTree(name, root, tuple(sorted(candidates)), tuple(sorted(others)), tuple(problems))


def _is_surveyed(path: Path, root: Path) -> bool:
    return path.is_relative_to(root) and may_be_source(path.name) and "/." not in f"/{path.relative_to(root)}"


def _walk(root: Path, problems: list[Diagnostic]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Regular files. Hidden folders, links to folders, and what tools generate or install are left out."""
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        try:
            entries = list(os.scandir(root / prefix))
        except OSError as error:
            if not prefix:
                raise InputError(f"{root}: this folder cannot be read: {error.strerror}") from None
            problems.append(
                Diagnostic(prefix.rstrip("/"), 1, f"this folder cannot be read: {error.strerror}")
            )
            continue
        if prefix and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _NOT_SOURCE:
                continue
            if entry.is_dir(follow_symlinks=False):
                waiting.append(f"{prefix}{entry.name}/")
            elif os.path.isfile(entry) if entry.is_symlink() else entry.is_file():
                yield prefix + entry.name, entry
