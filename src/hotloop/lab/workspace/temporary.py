"""Folders under `TMPDIR`, for commands that must work in a checkout that they cannot write."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hotloop.lab.workspace.lock import holder_died, locked
from hotloop.lab.workspace.ownership import remove

_PREFIX = "hotloop-tmp-"


def abandoned() -> list[Path]:
    """This user's folders whose command was killed on this host."""
    try:
        parent = tempfile.gettempdir()
    except OSError:  # it writes a file to find out, which a full disk refuses
        parent = os.environ.get("TMPDIR") or "/tmp"
    found = []
    for folder in sorted(Path(parent).glob(f"{_PREFIX}*")):
        with suppress(OSError):  # its command may be removing it
            if folder.lstat().st_uid == os.getuid() and not folder.is_symlink() and holder_died(folder):
                found.append(folder)
    return found


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """An empty folder that is removed at the end, or after `kill -9` by the next call."""
    for folder in abandoned():
        with suppress(OSError):
            remove(folder)
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name, locked(home := Path(name).resolve()):
        (home / "files").mkdir()
        yield home / "files"
