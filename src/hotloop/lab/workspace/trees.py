"""A folder's contents as a value, which can be laid out in any private copy."""

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path

LARGEST_STORED = 256 << 20
LARGE_INPUT = 4 << 20


@dataclass(frozen=True)
class File:
    content: Path
    digest: str
    mode: int
    mtime_ns: int
    is_elf: bool = False
    movable: bool = False
    """It holds the path of the copy that builds, which must become that of the copy that runs."""
    is_large_input: bool = False
    """All copies share one file for it, until something is seen to write to that."""


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Folder:
    pass


Entry = File | Link | Folder
Tree = Mapping[str, Entry]


def signature(facts: os.stat_result) -> tuple[int, ...]:
    """Changes when a file is written or replaced."""
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_mode


def write_copy(file: File, path: Path, content: bytes | None = None) -> None:
    if content is None:
        shutil.copyfile(file.content, path)
    else:
        path.write_bytes(content)
    path.chmod(file.mode)
    os.utime(path, ns=(file.mtime_ns, file.mtime_ns))


class ContentStore:
    """File contents by digest, kept once however many variants hold them."""

    def __init__(self, folder: Path, home: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self.home = os.fsencode(home)
        self.sizes: dict[Path, int] = {}
        """Of each content that it holds."""
        self._shared: dict[tuple[str, File], tuple[Path, tuple[int, ...]]] = {}

    def link(self, name: str, file: File, path: Path) -> bool:
        """Make `path` a hard link to the one copy of a large input, unless that was written to or cannot be."""
        key = name, file  # two revisions share a store, and may give one name to different inputs
        if key not in self._shared:
            write_copy(file, shared := self._folder / f"shared{len(self._shared)}")
            self._shared[key] = shared, signature(shared.stat())
        shared, before = self._shared[key]
        try:
            if signature(shared.stat()) == before:
                os.link(shared, path)
                return True
        except OSError:
            pass  # some file systems have no hard links
        shared.unlink(missing_ok=True)
        return False

    def add(self, content: bytes, mode: int, mtime_ns: int) -> File:
        digest = hashlib.sha256(content).hexdigest()
        path = self._folder / digest
        if not path.exists():
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                draft.write(content)
            os.replace(draft.name, path)
            self.sizes[path] = len(content)
        return File(
            path, digest, stat.S_IMODE(mode), mtime_ns, content[:4] == b"\x7fELF", self.home in content
        )

    def keep_only(self, contents: Set[Path]) -> None:
        for path in self.sizes.keys() - contents:
            path.unlink()
            del self.sizes[path]

    def keep(self, path: Path) -> File:
        facts = path.stat()
        return self.add(path.read_bytes(), facts.st_mode, facts.st_mtime_ns)


def scan(
    folder: Path, enters: Callable[[os.DirEntry[str]], bool] = lambda _: True, prefix: str = ""
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything below a folder by relative path, parents first, without following links."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        yield prefix + entry.name, entry
        if entry.is_dir(follow_symlinks=False) and enters(entry):
            yield from scan(Path(entry.path), enters, f"{prefix}{entry.name}/")
