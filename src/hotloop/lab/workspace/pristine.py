"""The user's project as a tree that is safe to build in, and that will really be built."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hotloop.lab.compiler_calls.calls import is_source_text
from hotloop.lab.workspace.bulk import bulk_of
from hotloop.lab.workspace.places import SCRATCH_PREFIX
from hotloop.lab.workspace.trees import (
    LARGE_INPUT,
    LARGEST_STORED,
    ContentStore,
    Entry,
    File,
    Folder,
    Link,
    Tree,
    scan,
)
from hotloop.project.model import Project

_CONFIGURED = ("CMakeCache.txt", "config.status")
_RECORDED_FOLDER = re.compile(
    rb"^(?:CMAKE_(?:HOME_DIRECTORY|CACHEFILE_DIR):INTERNAL=|ac_pwd=')([^'\n]+)", re.M
)
_BUILT_MAGIC = (b"\x7fELF", b"!<arch>", b"!<thin>", b"BC\xc0\xde", b"gpch", b"CPCH")
_BUILT_SUFFIXES = (".o", ".mod", ".smod", ".lo")
_LONG_AGO = 10**9


@dataclass(frozen=True)
class Pristine:
    tree: Tree
    """Paths begin with the root's name, so that a build may make a folder beside it."""
    outside: tuple[Path, ...]
    """Where its links lead out of the project."""
    leftovers: frozenset[str]
    """What an earlier build seems to have made. They are dated long ago, so that a build makes them anew."""
    bulk: Mapping[Path, str]
    """The folders that are linked for their many files, each with a state that changes when those do."""


def is_ours(entry: os.DirEntry[str]) -> bool:
    return entry.name == ".hotloop" or entry.name.startswith(SCRATCH_PREFIX)


def read_pristine(project: Project, store: ContentStore, private_root: Path) -> Pristine:
    root = project.root
    top = private_root.name
    tree: dict[str, Entry] = {top: Folder()}
    outside: list[Path] = []
    leftovers: set[str] = set()
    configured = {root: _spellings(root, root)}
    linked = set(map(str, project.link))

    def is_linked(entry: os.DirEntry[str]) -> bool:
        is_python = entry.is_dir() and os.path.exists(f"{entry.path}/pyvenv.cfg")
        return entry.path in linked or entry.name == ".git" or is_python

    def enters(entry: os.DirEntry[str]) -> bool:
        is_open = not entry.is_dir() or os.access(entry, os.R_OK | os.X_OK)
        return not is_ours(entry) and not is_linked(entry) and is_open

    bulk = bulk_of(project, enters)
    linked.update(map(str, bulk))
    for relative, entry in scan(root, enters):
        path, name = Path(entry.path), f"{top}/{relative}"
        if is_ours(entry):
            continue
        if entry.is_symlink():
            target = Path(os.path.realpath(path))
            if target.is_relative_to(root):
                tree[name] = Link(os.path.relpath(target, path.parent))
            else:
                tree[name] = Link(str(target))
                outside.append(target)
        elif is_linked(entry) or not os.access(entry, os.R_OK):
            tree[name] = Link(entry.path)
        elif entry.is_dir():
            tree[name] = Folder()
            configured[path] = _spellings(path, root) or configured[path.parent]
        elif entry.is_file():
            facts = entry.stat()
            if facts.st_size > LARGEST_STORED:
                digest = f"{facts.st_size}@{facts.st_mtime_ns}"
                tree[name] = File(path, digest, facts.st_mode, facts.st_mtime_ns, is_large_input=True)
            else:
                content = own = path.read_bytes()
                # What `cmake` or `configure` wrote names the real folder, and would build there.
                if configured[path.parent] and b"\0" not in content and not is_source_text(name):
                    content = _redirected(content, configured[path.parent], os.fsencode(private_root))
                tree[name] = file = store.add(content, facts.st_mode | 0o200, facts.st_mtime_ns)
                if content != own:  # it is the same file whichever job's copy it names
                    tree[name] = replace(file, digest=hashlib.sha256(own).hexdigest())
                elif content.startswith(_BUILT_MAGIC) or name.endswith(_BUILT_SUFFIXES):
                    tree[name] = replace(file, mtime_ns=_LONG_AGO)
                    leftovers.add(name)
                elif facts.st_size > LARGE_INPUT and not is_source_text(name):
                    tree[name] = replace(file, is_large_input=True)
    return Pristine(tree, tuple(outside), frozenset(leftovers), bulk)


def _spellings(folder: Path, root: Path) -> set[bytes]:
    """How a folder that is configured for building names the root, maybe through links. Empty if it is not."""
    markers = [folder / marker for marker in _CONFIGURED if os.access(folder / marker, os.R_OK)]
    spellings = {os.fsencode(root)} if markers else set()
    for marker in markers:
        for recorded in _RECORDED_FOLDER.findall(marker.read_bytes()):
            path = Path(os.fsdecode(recorded))
            spellings |= {os.fsencode(above) for above in (path, *path.parents) if above.resolve() == root}
    return spellings


def _redirected(content: bytes, spellings: set[bytes], private_root: bytes) -> bytes:
    """Makefiles and Ninja files each have their own way to write a space."""
    targets = {
        spelling.replace(b" ", space): private_root.replace(b" ", space)
        for space in (b"\\ ", b"$ ", b" ")
        for spelling in spellings
    }
    pattern = rb"(?:%s)(?![\w.-])" % b"|".join(map(re.escape, sorted(targets, key=len, reverse=True)))
    return re.sub(pattern, lambda found: targets[found[0]], content)
