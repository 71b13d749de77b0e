"""Where a build or run may write outside its copy."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

_SESSIONS = ("ompi.", "openmpi-sessions", "pmix", "prte", "nvidia-mps")
_SEGMENTS = (
    "__KMP_REGISTERED_LIB",
    "psm2_",
    "psm3_",
    "psm_shm",
    "vader_segment.",
    "sm_segment.",
    "mpich_",
    "ucx_",
)
"""MPI and OpenMP libraries name these by process id, and write over one that a dead process left."""
_TOOLS = (".ssh", ".lmod.d", ".conda", ".julia", ".apptainer", ".singularity", ".nv")


class WriteAccess(Enum):
    """Each value is the sign by which guard.c knows it."""

    ANY = "+"
    NONE = "-"
    NEW_TREES = "?"
    """Only in what the command's own builds and runs made directly in this folder."""
    NEW_FILES = "~"
    """In any folder below, but no file that was there before the command."""
    CACHE = "="
    """The same, but a tool can do without the write, and what it leaves is no result."""


@dataclass(frozen=True)
class WriteRule:
    access: WriteAccess
    prefix: str


def below(access: WriteAccess, *folders: str | Path) -> Iterator[WriteRule]:
    return (WriteRule(access, f"{os.path.realpath(folder)}/") for folder in folders)


def rules_for(own: Iterable[Path], protected: Iterable[Path], env: Mapping[str, str]) -> list[WriteRule]:
    """The first whose prefix begins a path decides. `env` is what the project adds to the environment."""
    env = {**os.environ, **env}
    home = os.path.realpath(os.path.expanduser("~"))
    caches = [f"{home}/.cache", *filter(os.path.isabs, [env.get("XDG_CACHE_HOME", "")])]
    compiler_caches = [
        f"{home}/.ccache",
        *(f"{folder}/{tool}" for folder in caches for tool in ("ccache", "sccache")),
        *filter(os.path.isabs, [env.get("CCACHE_DIR", ""), f"{env.get('XDG_RUNTIME_DIR', '.')}/ccache-tmp"]),
    ]
    temporary = sorted(
        {os.path.realpath(it) for it in (tempfile.gettempdir(), "/tmp", "/var/tmp")}, reverse=True
    )
    return [
        *below(WriteAccess.ANY, *own),
        *below(WriteAccess.NONE, *protected),
        *below(WriteAccess.ANY, *compiler_caches),
        *(WriteRule(WriteAccess.ANY, f"/dev/shm/{name}") for name in _SEGMENTS),
        *below(WriteAccess.CACHE, *caches, *(f"{home}/{name}" for name in _TOOLS), "/var/spool"),
        WriteRule(WriteAccess.NEW_FILES, f"{home}/."),
        *below(WriteAccess.NEW_FILES, "/dev/shm", "/run", "/var/run"),
        *below(WriteAccess.ANY, "/dev", "/proc", "/sys"),
        *(WriteRule(WriteAccess.ANY, f"{place}/{name}") for place in temporary for name in _SESSIONS),
        *below(WriteAccess.NEW_TREES, *temporary),
    ]


def is_temporary(path: Path, rules: Iterable[WriteRule]) -> bool:
    """Whether a run may make it but the user does not keep it, and no cache or run-time system does."""
    access = next((rule.access for rule in rules if str(path).startswith(rule.prefix)), None)
    return access in (WriteAccess.NEW_TREES, WriteAccess.NEW_FILES)
