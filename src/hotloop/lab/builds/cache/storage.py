"""Kept builds on disk. They are only a cache, so whatever cannot be read or written is passed over."""

import os
import pickle
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

from hotloop.lab.builds.cache.dependencies import Dependencies
from hotloop.lab.builds.records import OriginalBuild
from hotloop.lab.workspace.ownership import claim, is_claimed, remove
from hotloop.lab.workspace.trees import ContentStore, Entry, File, Tree

MOST_BYTES = 1 << 30
_MOST_BUILDS = 3
"""Enough for `tune`, `profile` and `judge`, which each build in their own way."""
_CONDITIONS, _BUILD = "conditions", "build"


@dataclass(frozen=True)
class BuildConditions:
    """When a kept build may stand in for a new one."""

    recipe: str
    settings: Mapping[str, str]
    dependencies: Dependencies


class _RecordsOnly(pickle.Unpickler):
    """A project may come with someone else's `.hotloop`, so nothing in it can name a function to call."""

    def find_class(self, module: str, name: str) -> Any:
        is_path = module in ("pathlib", "pathlib._local") and name == "PosixPath"
        found = super().find_class(module, name) if is_path or module.startswith("hotloop.lab.") else None
        if not (is_path or (isinstance(found, type) and is_dataclass(found))):
            raise pickle.UnpicklingError(name)
        return found


def _read(path: Path) -> object:
    with suppress(Exception), path.open("rb") as stream:  # a damaged pickle can raise anything
        return _RecordsOnly(stream).load()
    return None


def _newest_first(folder: Path) -> list[Path]:
    places = folder.glob("[0-9a-f]" * 8) if is_claimed(folder) else ()
    return sorted(places, key=os.path.getmtime, reverse=True)


def kept_builds(folder: Path) -> Iterator[tuple[Path, BuildConditions]]:
    for place in _newest_first(folder):
        if isinstance(conditions := _read(place / _CONDITIONS), BuildConditions):
            yield place, conditions


@dataclass(frozen=True)
class _StoredBuild:
    original: OriginalBuild
    """Its trees hold only what differs from the project's."""
    removed: tuple[frozenset[str], ...]
    """From each of them."""

    @property
    def contents(self) -> set[Path]:
        build = self.original
        entries: list[Entry] = [entry for tree in build.trees for entry in tree.values()]
        entries += [*build.configured.products.values(), *build.build.products.values()]
        entries += [file for calls in build.objects.values() for call in calls for file in call.made.values()]
        return {entry.content for entry in entries if isinstance(entry, File)}


def load(place: Path, project: Tree, store: ContentStore) -> OriginalBuild | None:
    """The kept build laid over the project as it is now, with its files put into `store`."""
    if not isinstance(stored := _read(place / _BUILD), _StoredBuild):
        return None
    try:
        if any(store.keep(place / path.name).content != path for path in stored.contents):
            return None
        os.utime(place)
    except OSError:
        return None
    trees = (
        {**{name: entry for name, entry in project.items() if name not in removed}, **changed}
        for changed, removed in zip(stored.original.trees, stored.removed, strict=True)
    )
    return stored.original.with_trees(*trees)


def save(folder: Path, conditions: BuildConditions, original: OriginalBuild, project: Tree) -> str | None:
    """Returns why it was not kept."""
    changed = ({name: it for name, it in tree.items() if it != project.get(name)} for tree in original.trees)
    removed = tuple(frozenset(project.keys() - tree.keys()) for tree in original.trees)
    stored = _StoredBuild(original.with_trees(*changed), removed)
    if sum(map(os.path.getsize, stored.contents)) > MOST_BYTES:
        return f"makes more than {MOST_BYTES >> 30} GiB of files"
    place = folder / os.urandom(4).hex()
    try:
        claim(folder)
        for old in _newest_first(folder)[_MOST_BUILDS - 1 :]:
            remove(old)
        place.mkdir()
        for path in stored.contents:
            shutil.copyfile(path, place / path.name)
        (place / _BUILD).write_bytes(pickle.dumps(stored))
        (place / _CONDITIONS).write_bytes(pickle.dumps(conditions))  # last, since it makes the rest count
    except OSError as error:
        shutil.rmtree(place, ignore_errors=True)
        return f"cannot be written to {folder}: {error.strerror}"
    return None
