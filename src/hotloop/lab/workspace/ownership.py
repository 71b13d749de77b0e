"""Tells hotloop's folders from the user's. A name shows nothing: `.hotloop` may be a link to any folder."""

import os
from pathlib import Path

_MARK = ".made-by-hotloop"


def make_own(folder: Path) -> None:
    """A new folder that `is_own` knows again. It is private, since it will hold source."""
    folder.mkdir(mode=0o700, parents=True)
    (folder / _MARK).touch()


def is_own(folder: Path) -> bool:
    """Whether deleting it loses nothing of the user's. A command may be killed before it marks an empty one."""
    try:
        names = os.listdir(folder)
    except FileNotFoundError:
        names = []
    except OSError:
        return False
    return not folder.is_symlink() and (not names or _MARK in names)


def claim(folder: Path) -> None:
    """Make a folder that lasts between commands, or go on with it. Raises FileExistsError if it is the user's."""
    if not is_claimed(folder):
        make_own(folder)


def is_claimed(folder: Path) -> bool:
    return not folder.is_symlink() and (folder / _MARK).exists()


def remove(path: Path) -> None:
    """Delete anything, read-only folders included. The mark goes last, so that a later command can finish."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for child in sorted(path.iterdir(), key=lambda child: child.name == _MARK):
        remove(child)
    path.rmdir()
