"""Where a project's private copies lie: under its `.hotloop`, or in a folder of its own under `workdir`."""

import hashlib
import os
import re
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.workspace.ownership import is_own
from hotloop.lab.workspace.transaction import undo_unfinished
from hotloop.project.model import Project

SCRATCH_PREFIX = "hotloop-work-"
LOGS, BUILDS = "failure-logs", "kept-builds"
"""The folders in `.hotloop` for the output of failed commands, and for kept builds."""
_WORKSPACE = re.compile(r"work|w[0-9a-f]{3}")


def state_folder(folder: Path) -> Path:
    """Where hotloop keeps what it knows of the project in `folder`."""
    undo_unfinished(folder)
    state = folder / ".hotloop"
    try:
        state.mkdir(exist_ok=True)
        may_hold_work = state.is_symlink() and any(state.iterdir())  # which git must go on seeing
        if not (may_hold_work or (state / ".gitignore").exists()):
            (state / ".gitignore").write_text("*\n")
    except OSError as error:
        raise InputError(f"cannot write {state}: {error.strerror}. Work on a copy that you own.") from None
    return state


def _scratch_name(folder: Path) -> str:
    return SCRATCH_PREFIX + hashlib.sha256(b"%d %s" % (os.getuid(), os.fsencode(folder))).hexdigest()[:10]


def _scratch(project: Project, workdir: str) -> Path:
    place, text = project.where("workdir"), os.path.expandvars(os.path.expanduser(workdir))
    if unset := re.search(r"\$\{?\w+\}?", text):
        raise InputError(f"{place}: {unset[0]} is not set")
    home = (project.folder / text).resolve() / _scratch_name(project.folder)
    if shared := next((path for path in project.writable if home.is_relative_to(path.resolve())), None):
        raise InputError(
            f"{place}: {home.parent} lies in {shared}, which is `writable`, so variants could write to each "
            "other's copies. Choose a folder beside it."
        )
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{place}: cannot make a folder in {home.parent}: {error.strerror}") from None
    if home.lstat().st_uid != os.getuid():
        raise InputError(f"{place}: {home} belongs to another user. Choose a folder of your own.")
    if os.statvfs(home).f_flag & os.ST_NOEXEC:
        home.rmdir()
        raise InputError(f"{place}: programs cannot run in {home.parent}, which is mounted noexec")
    return home


def workspace_folder(project: Project, helper: int | None) -> Path:
    """A place that holds nothing of the user's.

    All jobs' folders have names of one length, so that equal code gives binaries that differ only in that.
    """
    state = state_folder(project.folder).resolve()
    home = _scratch(project, project.workdir) if project.workdir else state
    if home == state and namesakes(state):
        home = state / _scratch_name(project.folder)
    if home not in _homes(project.folder):
        with (state / "workdirs").open("ab") as known:
            known.write(os.fsencode(home) + b"\n")
    return home / ("work" if helper is None else f"w{helper % 0x1000:03x}")


def as_the_drivers(content: bytes) -> bytes:
    """Content that names a helper's copy, as it would be had the driver made it."""
    return re.sub(rb"/w[0-9a-f]{3}/copy00", b"/work/copy00", content)


def _homes(folder: Path) -> list[Path]:
    state = (folder / ".hotloop").resolve()
    lines = (state / "workdirs").read_bytes().splitlines() if (state / "workdirs").exists() else []
    named = (Path(os.fsdecode(line)) for line in lines)
    return [state, *(home for home in named if home.name == _scratch_name(folder))]


def _named_as_workspaces(state: Path) -> list[Path]:
    return [path for path in sorted(state.glob("w*")) if _WORKSPACE.fullmatch(path.name)]


def namesakes(state: Path) -> list[Path]:
    """What has the name of a workspace, but not hotloop's mark."""
    return [path for path in _named_as_workspaces(state) if not is_own(path)]


def job_folders(state: Path) -> list[Path]:
    """The logs and messages of Slurm submissions. Each has a random name that only hotloop gives."""
    return sorted((state / "jobs").glob("hotloop-" + "[0-9a-f]" * 10))


def leftovers(folder: Path) -> list[Path]:
    """The workspaces of the project in `folder` that this host can see, whether or not they are in use."""
    state, *scratches = _homes(folder)
    own = [path for path in _named_as_workspaces(state) if is_own(path)]
    return own + [home for home in dict.fromkeys(scratches) if home.is_dir()]
