"""The private copies of one command, under `.hotloop/work`, and the lock that keeps a second command out."""

import errno
import fcntl
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.guard import fence
from hotloop.lab.keeper.process import Launch
from hotloop.lab.workspace.copies import Copy, remove
from hotloop.lab.workspace.pristine import read_pristine
from hotloop.lab.workspace.trees import Store
from hotloop.project.model import Project


@dataclass(frozen=True)
class Lane:
    """A place to build or run in."""

    copy: Copy
    root: Path
    folder: Path
    streams: Path
    rules: dict[str, str]

    def launch(
        self, command: str, env: dict[str, str], preload: Sequence[Path] = (), *, trace: bool = False
    ) -> Launch:
        env = {**env, **self.rules, **fence.logging(self.streams / "log", trace=trace)}
        return Launch(command, self.folder, self.streams, env, (fence.library(), *preload))

    def activity(self) -> fence.Activity:
        """What the last command launched here did with files."""
        return fence.read_activity(self.streams / "log")


class Workspace:
    def __init__(self, project: Project, folder: Path) -> None:
        self.project = project
        self._folder = folder
        self._lanes: dict[int, Lane] = {}
        self._scratch_count = 0
        self._began = time.time_ns()
        self.top = project.root.name or "root"
        self.store = Store(folder / "store", self._base(0))
        self.pristine = read_pristine(project, self.store, self._base(0) / self.top)

    def _base(self, number: int) -> Path:
        return self._folder / f"copy{number:02}"

    def lane(self, number: int) -> Lane:
        """Lane 0 builds, always at one path so that equal code gives equal binaries. The others run."""
        if number not in self._lanes:
            project, base = self.project, self._base(number)
            root, streams = base / self.top, self._folder / f"streams{number:02}"
            own = (base, streams, self._folder / "scratch", *project.writable)
            self._lanes[number] = Lane(
                Copy(base, self.store),
                root,
                root / project.folder.relative_to(project.root),
                streams,
                fence.fence(own, (project.root, *project.link, *self.pristine.outside), self._began),
            )
        return self._lanes[number]

    def scratch(self) -> Path:
        """A new folder that builds and runs may write."""
        self._scratch_count += 1
        folder = self._folder / "scratch" / f"{self._scratch_count:06}"
        folder.mkdir(parents=True)
        return folder


def state_folder(folder: Path) -> Path:
    """Where hotloop keeps what it knows of the project in `folder`."""
    state = folder / ".hotloop"
    try:
        state.mkdir(exist_ok=True)
        if not (state / ".gitignore").exists():
            (state / ".gitignore").write_text("*\n")
    except OSError as error:
        raise InputError(f"cannot write {state}: {error.strerror}. Work on a copy that you own.") from None
    return state


@contextmanager
def open_workspace(project: Project) -> Iterator[Workspace]:
    state = state_folder(project.folder).resolve()
    with (state / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):  # other errors: this file system has no locks
                raise InputError(
                    f"another hotloop is at work in {project.folder}; wait for it to end"
                ) from None
        remove(state / "work")  # left by a command that was killed
        try:
            yield Workspace(project, state / "work")
        finally:
            remove(state / "work")
