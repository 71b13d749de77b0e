"""Rewrites several of the user's files, all or none.

Each is written in place, which keeps its owner, mode, ACL and hard links. So that a failure or a kill can be
undone, both texts of each file are first saved under `.hotloop/before-apply`, and last a list of the files.
A new file has no old text. The rewrite counts as done once that list is deleted.
"""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.workspace.lock import locked
from hotloop.lab.workspace.ownership import is_own, make_own, remove

_HEADER = {"format": "hotloop-before-apply", "version": 1}
_LIST, _LOCK = "files.json", "apply.lock"
_log = logging.getLogger("hotloop")


def _saved(folder: Path) -> Path:
    return folder / ".hotloop" / "before-apply"


def mode_of_new(text: bytes) -> int:
    """Before the umask."""
    return 0o777 if text.startswith(b"#!") else 0o666


def rewrite(folder: Path, texts: Mapping[Path, bytes]) -> None:
    """Gives each file its new text, for the project in `folder`. Those that do not exist are made."""
    saved = _saved(folder)
    with locked(saved.parent, _LOCK):
        if not is_own(saved) or (saved / _LIST).exists():
            raise InputError(f"{saved} is in the way, so nothing was written. Move it elsewhere.")
        old = {path: (path.read_bytes(), path.stat()) for path in texts if path.exists()}
        new = [path for path in texts if path not in old]
        made = sorted({above for path in new for above in path.parents if not above.exists()})
        try:
            remove(saved)
            make_own(saved)
            for number, (path, text) in enumerate(texts.items()):
                if path in old:
                    _create(saved / f"{number}.old", old[path][0])
                _create(saved / f"{number}.new", text)
            names = [os.path.relpath(path, folder.resolve()) for path in texts]
            folders = [os.path.relpath(path, folder.resolve()) for path in made]
            listed = {**_HEADER, "files": names, "folders": folders}
            _create(draft := saved / "draft", json.dumps(listed).encode())
            draft.replace(saved / _LIST)
            _sync(saved)
            for path in new:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode_of_new(texts[path]))
            _overwrite(texts)
        except BaseException as failure:
            _take_away(new, made)
            changed = {path: text for path, (text, _) in old.items() if path.read_bytes() != text}
            _put_back(saved, changed)
            for path in changed:
                with suppress(PermissionError):  # only a file's owner may set its time
                    os.utime(path, ns=(old[path][1].st_atime_ns, old[path][1].st_mtime_ns))
            _discard(saved)
            if isinstance(failure, OSError):
                place = failure.filename or folder
                raise InputError(f"{place}: {failure.strerror}. No file was changed.") from None
            raise
        _discard(saved)


def undo_unfinished(place: Path) -> None:
    """Restores the files of an `apply` that was killed, in any project that holds `place`."""
    place = place.resolve()
    for folder in (place, *place.parents):
        if _is_unfinished(saved := _saved(folder)):
            with locked(saved.parent, _LOCK):
                if _is_unfinished(saved):  # its `apply` may have been at work still
                    _restore(folder, saved)


def _is_unfinished(saved: Path) -> bool:
    try:
        return (saved / _LIST).stat().st_uid == os.getuid() and is_own(saved)
    except OSError:
        return False


def _restore(folder: Path, saved: Path) -> None:
    try:
        listed = json.loads((saved / _LIST).read_bytes())
    except ValueError:
        listed = None
    if not isinstance(listed, dict) or listed != {**listed, **_HEADER} or "files" not in listed:
        raise InputError(
            f"{saved / _LIST} is damaged or from a later hotloop. The saved files lie beside it."
        )
    restored, edited, added = {}, {}, []
    for number, name in enumerate(listed["files"]):
        path, new = folder / name, (saved / f"{number}.new").read_bytes()
        if not (saved / f"{number}.old").exists():
            added += [path] if path.is_file() and _is_between(path.read_bytes(), b"", new) else []
            continue
        old = (saved / f"{number}.old").read_bytes()
        if not path.is_file() or not _is_between(present := path.read_bytes(), old, new):
            edited[path] = f"{number}.old"
        elif present != old:
            restored[path] = old
    _take_away(added, [folder / name for name in listed.get("folders", ())])
    _put_back(saved, restored)
    lines = ["An earlier `hotloop apply` did not finish, and is undone."]
    lines += [f"Restored {path}." for path in restored]
    if edited:
        kept = saved.rename(saved.with_name(f"{saved.name}-{os.urandom(4).hex()}"))
        lines += [
            f"{path} was edited since, so it stays as it is and may hold the patch. Its old text is in {kept / copy}."
            for path, copy in edited.items()
        ]
    else:
        _discard(saved)
    _log.warning("\n".join(lines))


def _is_between(present: bytes, old: bytes, new: bytes) -> bool:
    """Whether writing one text over the other can leave this. After a power cut, blocks may read as zeros."""
    return len(present) >= min(len(old), len(new)) and all(
        byte in (before, after, 0, None) for byte, before, after in zip_longest(present, old, new)
    )


def _take_away(files: Sequence[Path], folders: Sequence[Path]) -> None:
    """A folder that has gained another file stays."""
    for take in (*(path.unlink for path in files), *(path.rmdir for path in reversed(folders))):
        with suppress(OSError):
            take()


def _put_back(saved: Path, texts: Mapping[Path, bytes]) -> None:
    try:
        _overwrite(texts)
    except OSError as error:
        raise InputError(
            f"{error.filename}: {error.strerror}. `apply` is left half done. The old texts are in {saved}, "
            "and the next hotloop command will put them back."
        ) from None


def _overwrite(texts: Mapping[Path, bytes]) -> None:
    """No file gives up room until all are written, so going back needs none."""
    try:
        for path, text in texts.items():
            with path.open("r+b") as stream:
                stream.write(text)
            _sync(path)  # NFS reports a full disk only now
        for path, text in texts.items():
            os.truncate(path, len(text))
            _sync(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _create(path: Path, content: bytes) -> None:
    path.touch(mode=0o600)
    _overwrite({path: content})


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _discard(saved: Path) -> None:
    (saved / _LIST).unlink(missing_ok=True)
    with suppress(OSError):  # without their list the copies do nothing
        _sync(saved)
        remove(saved)
