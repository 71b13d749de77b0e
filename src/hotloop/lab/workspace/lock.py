"""The lock that keeps a second command out of a project's `.hotloop`."""

import errno
import fcntl
import os
import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import psutil

from hotloop.errors import InputError

_SILENCE = 120
"""The seconds after which a holder on another host, on a file system with no locks, counts as dead."""
_SIGNATURE = re.compile(r"\S* \d+ \d+|\0*")


def busy(state: Path, holder: str = "") -> InputError:
    who = " (process {1} on {0})".format(*holder.split()) if len(holder.split()) == 3 else ""
    advice = "wait for it to end"
    if (state / "jobs" / "request").exists():
        advice += ". If its Slurm jobs run with no command watching, that same command picks them up again"
    return InputError(f"another hotloop is at work in {state.parent}{who}; {advice}")


def _signature(pid: int) -> str:
    try:
        return f"{socket.gethostname()} {pid} {psutil.Process(pid).create_time():.0f}"
    except psutil.Error:
        return ""


def _flock(lock: IO[str]) -> bool | None:
    """Whether we have it now. None on a file system with no locks, as Lustre may be."""
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return False if error.errno in (errno.EAGAIN, errno.EACCES) else None
    return True


def _is_taken(lock: IO[str], holder: str) -> bool:
    if (is_ours := _flock(lock)) is not None:
        return not is_ours
    if len(words := holder.split()) != 3:
        return False
    if words[0] == socket.gethostname():
        return words[1].isdecimal() and holder == _signature(int(words[1]))
    # Slurm jobs settle among themselves which one takes over from a lost driver.
    has_jobs = Path(lock.name).with_name("jobs").joinpath("request").exists()
    is_fresh = time.time() - os.fstat(lock.fileno()).st_mtime < _SILENCE
    return is_fresh and not (has_jobs and Path(lock.name).name == "lock")


def _beat(path: Path, done: threading.Event) -> None:
    """Shows other hosts that the holder lives, where no lock does."""
    while not done.wait(_SILENCE / 6):
        with suppress(OSError):
            os.utime(path)


def _opened(path: Path) -> IO[str]:
    try:
        return path.open("a+", errors="replace")
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EROFS):
            raise
        raise InputError(
            f"cannot write in {path.parent}: {error.strerror}. hotloop keeps its results there, also with "
            "--workdir, which moves only the private copies. Work on a copy of the project that you own."
        ) from None


@contextmanager
def locked(state: Path, name: str = "lock") -> Iterator[None]:
    """Raises InputError if another process holds it. A process that dies holds it no longer."""
    with _opened(state / name) as lock:
        holder = os.pread(lock.fileno(), 200, 0).decode(errors="replace")
        if not _SIGNATURE.fullmatch(holder):
            raise InputError(
                f"{state / name} is not hotloop's lock, so it is not replaced. Move it elsewhere."
            )
        if _is_taken(lock, holder):
            time.sleep(0.2)  # `is_locked` holds it for a moment
            if _is_taken(lock, holder):
                raise busy(state, holder)
        lock.truncate(0)
        with suppress(OSError):  # on a full disk the lock is still wanted, to clean up
            os.write(lock.fileno(), _signature(os.getpid()).encode())
        done = threading.Event()
        if _flock(lock) is None:
            threading.Thread(target=_beat, args=(state / name, done), daemon=True).start()
        try:
            yield
        finally:
            done.set()
            lock.truncate(0)


def is_locked(state: Path) -> bool:
    """Also where that cannot be tested, in another user's project."""
    try:
        with locked(state):
            return False
    except InputError:
        return True


def holder_died(state: Path) -> bool:
    """Whether a process of this host took the lock and never gave it back. Another host's may not show."""
    with (state / "lock").open("r+", errors="replace") as lock:
        holder = lock.read(200)
        return holder.split()[:1] == [socket.gethostname()] and not _is_taken(lock, holder)
