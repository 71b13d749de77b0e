"""Failures that may be the machine's rather than the variant's: a full disk, or too little memory."""

import errno
import os
import re
import resource
import signal
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from hotloop.errors import DiskFull

_NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded")
_FROM_OUTSIDE = re.compile(
    rf"exited with status ({128 + signal.SIGKILL}|{128 + signal.SIGTERM})\b|Killed signal|: Killed|signal 9\b"
    r"|out of memory|Cannot allocate memory|memory exhausted|bad_alloc|oom.kill|Stale file handle"
    r"|Input/output error|Resource temporarily unavailable|srun: error: (Node failure|Unable to)",
    re.IGNORECASE,
)
_PROBE_BYTES = 1 << 16
_GROUPS = Path("/sys/fs/cgroup")


def is_transient(detail: str) -> bool:
    """Whether a failure so described may not happen a second time."""
    return _FROM_OUTSIDE.search(detail) is not None


def require_room(folder: Path, complaint: str = "") -> None:
    """Raises DiskFull if what was just written may be cut short. Only a write can tell, where there are quotas."""
    if _NO_ROOM.search(complaint):  # a compiler removes what it could not finish
        raise DiskFull(f"{folder} or {tempfile.gettempdir()}")
    probe = folder / ".room"
    try:
        probe.write_bytes(bytes(_PROBE_BYTES))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull(str(folder)) from None
        raise
    finally:
        probe.unlink(missing_ok=True)


def _group_limits() -> list[int]:
    """Of this process's control group and those above it, as a batch system or a container sets them."""
    limits = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            file = "memory.limit_in_bytes" if controllers else "memory.max"
            for group in (Path(path), *Path(path).parents) if controllers in ("", "memory") else ():
                with suppress(OSError, ValueError):
                    limits.append(
                        int((_GROUPS / controllers / os.path.relpath(group, "/") / file).read_text())
                    )
    return limits


def free_memory() -> int:
    """The bytes that runs may take. Slurm also states a job's limit as `ulimit -m`, which Linux ignores."""
    stated = resource.getrlimit(resource.RLIMIT_RSS)[0]
    return min(psutil.virtual_memory().available, *_group_limits(), stated if stated > 0 else 1 << 62)
