"""One private copy: a folder that is made to hold a tree, and tells what has changed in it since."""

import os
from collections.abc import Iterator
from pathlib import Path

from hotloop.lab.workspace.ownership import remove
from hotloop.lab.workspace.trees import (
    ContentStore,
    Entry,
    File,
    Folder,
    Link,
    Tree,
    scan,
    signature,
    write_copy,
)


class PrivateCopy:
    """All copies have paths of one length, so that one can be written over another inside a binary."""

    def __init__(self, base: Path, store: ContentStore) -> None:
        base.mkdir(parents=True, exist_ok=True)
        self.base = base
        self._store = store
        self._laid: dict[str, tuple[Entry, tuple[int, ...]]] = {}

    def _is_as_laid(self, name: str, found: os.DirEntry[str]) -> bool:
        entry, laid = self._laid.get(name, (None, ()))
        if isinstance(entry, Folder):
            return found.is_dir(follow_symlinks=False)
        return laid == signature(found.stat(follow_symlinks=False))

    def lay(self, tree: Tree, *, afresh: frozenset[str] = frozenset()) -> None:
        """Hold exactly `tree`. Only what differs, and what is named in `afresh`, is written."""
        kept: dict[str, tuple[Entry, tuple[int, ...]]] = {}
        for name, found in scan(self.base, os.path.exists):
            if self._is_as_laid(name, found) and self._laid[name][0] == tree.get(name) and name not in afresh:
                kept[name] = self._laid[name]
            else:
                remove(Path(found.path))
        self._laid = kept
        for name in sorted(tree.keys() - kept.keys()):
            self._write(name, tree[name])
            kept[name] = tree[name], signature(os.lstat(self.base / name))

    def restore(self) -> None:
        """Hold again what was last laid."""
        self.lay({name: entry for name, (entry, _) in self._laid.items()})

    def _write(self, name: str, entry: Entry) -> None:
        path, home, here = self.base / name, self._store.home, os.fsencode(self.base)
        if isinstance(entry, Folder):
            path.mkdir()
        elif isinstance(entry, Link):
            os.symlink(os.fsencode(entry.target).replace(home, here), path)
        elif entry.movable:
            write_copy(entry, path, entry.content.read_bytes().replace(home, here))
        elif not (entry.is_large_input and self._store.link(name, entry, path)):
            write_copy(entry, path)

    def written(self) -> Iterator[str]:
        """The files made or changed since the tree was laid."""
        for name, found in scan(self.base):
            if found.is_file(follow_symlinks=False) and not self._is_as_laid(name, found):
                yield name

    def capture(self) -> dict[str, Entry]:
        """What it holds now."""
        tree: dict[str, Entry] = {}
        for name, found in scan(self.base):
            if self._is_as_laid(name, found):
                tree[name] = self._laid[name][0]
            elif found.is_symlink():
                tree[name] = Link(os.readlink(found))
            elif found.is_dir():
                tree[name] = Folder()
            elif found.is_file():
                tree[name] = self._store.keep(Path(found.path))
        return tree


def content_of(tree: Tree, name: str) -> bytes | None:
    entry = tree.get(name)
    return entry.content.read_bytes() if isinstance(entry, File) else None
