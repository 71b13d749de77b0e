"""Sizes a project up before anything is copied, and finds the folders of plain data that are too many to copy."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.compiler_calls.calls import is_source_text
from hotloop.project.model import Project

MOST_BYTES = 4 << 30
MOST_ENTRIES = 200_000
MANY_FILES = 10_000
_LEAST_BULK = 500
_OF_A_BUILD = re.compile(r"(?i:.*makefile.*)|CMake.*|.*\.(o|a|so|mod|lo|d|mk|make|cmake|ninja|sh)")


@dataclass
class _Sized:
    path: Path
    entries: int = 0
    size: int = 0
    """Both with all that lies below it."""
    is_data: bool = True
    state: str = ""
    """Changes with any file below it."""
    folders: list["_Sized"] = field(default_factory=list)


def _sized(folder: Path, enters: Callable[[os.DirEntry[str]], bool]) -> _Sized:
    found, states = _Sized(folder), []
    with os.scandir(folder) as listing:
        entries = list(listing)
    for entry in entries:
        found.entries += 1
        found.is_data &= not (
            entry.is_symlink() or is_source_text(entry.name) or _OF_A_BUILD.fullmatch(entry.name)
        )
        if entry.is_dir(follow_symlinks=False) and enters(entry):
            found.folders.append(inner := _sized(Path(entry.path), enters))
            found.entries, found.size = found.entries + inner.entries, found.size + inner.size
            found.is_data &= inner.is_data
            states.append((entry.name, inner.state))
        elif entry.is_file(follow_symlinks=False) and enters(entry):
            found.size += (facts := entry.stat()).st_size
            states.append((entry.name, f"{facts.st_size}@{facts.st_mtime_ns}"))
    found.state = hashlib.sha256(repr(sorted(states)).encode()).hexdigest()[:16]
    return found


def _in_use(project: Project) -> set[Path]:
    """The folders that a command names and may work in, those with a template, and all above them."""
    commands = (project.configure, project.build, project.run, project.confirm_run, *project.also_check)
    words = re.findall(r"[\w./+-]+", project.fill(" ".join(filter(None, commands))))
    paths = [Path(os.path.normpath(project.folder / word)) for word in words if len(word) < 255]
    may_be_filled = bool(project.knobs or project.parameters)
    used = [path for path in paths if may_be_filled or not os.path.isfile(path)]
    return {
        folder
        for path in (project.folder, *used, *(project.templates or ()))
        for folder in (path, *path.parents)
    }


def _bulk_below(folder: _Sized, in_use: set[Path]) -> Iterator[_Sized]:
    for inner in folder.folders:
        if inner.is_data and inner.path not in in_use and (folder.is_data or inner.entries >= _LEAST_BULK):
            yield inner
        elif inner.entries >= _LEAST_BULK:
            yield from _bulk_below(inner, in_use)


def bulk_of(project: Project, enters: Callable[[os.DirEntry[str]], bool]) -> dict[Path, str]:
    """The folders to link although `link` is not given, each with its state. Raises InputError if too much is left."""
    whole = _sized(project.root, enters)
    whole.is_data = False
    is_left_to_us = whole.entries > MANY_FILES and not project.link and "link" not in project.places
    bulk = list(_bulk_below(whole, _in_use(project))) if is_left_to_us else []
    limits: tuple[tuple[Callable[[_Sized], int], int, str], ...] = (
        (lambda it: it.size, MOST_BYTES, f"{MOST_BYTES >> 30} GiB"),
        (lambda it: it.entries, MOST_ENTRIES, f"{MOST_ENTRIES:,} files"),
    )
    for amount, most, limit in limits:
        if amount(whole) - sum(map(amount, bulk)) > most:
            largest = max((it for it in whole.folders if it not in bulk), key=amount, default=whole)
            where = f", most of it in {largest.path.name}/" * (
                amount(whole) > amount(largest) > amount(whole) / 2
            )
            raise InputError(
                f"{project.root} holds over {limit}{where}, which is too much to copy. "
                "List large inputs and old results under `link` in hotloop.yaml."
            )
    return {it.path: it.state for it in bulk}
