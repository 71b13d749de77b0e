"""The private copies of one command, or of one job."""

import errno
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import DiskFull, InputError, ProgramError
from hotloop.lab.guard import write_sandbox
from hotloop.lab.guard.rules import WriteAccess, WriteRule, rules_for
from hotloop.lab.supervisor.process import Launch
from hotloop.lab.workspace.copies import PrivateCopy
from hotloop.lab.workspace.lock import locked
from hotloop.lab.workspace.ownership import make_own, remove
from hotloop.lab.workspace.places import BUILDS, LOGS, SCRATCH_PREFIX, state_folder, workspace_folder
from hotloop.lab.workspace.pristine import read_pristine
from hotloop.lab.workspace.trees import ContentStore
from hotloop.project.model import Project

__all__ = ["Sandbox", "Workspace", "open_workspace", "state_folder"]


@dataclass(frozen=True)
class Sandbox:
    """A place to build or run in."""

    copy: PrivateCopy
    root: Path
    folder: Path
    streams: Path
    rules: Sequence[WriteRule]
    since_ns: int
    logs: Path
    """Where the output of a failed command is kept."""

    def launch(
        self, command: str, env: dict[str, str], preload: Sequence[Path] = (), *, trace: bool = False
    ) -> Launch:
        env = {
            **env,
            "HOTLOOP_COPY": str(self.folder),
            **write_sandbox.environment(self.rules, self.since_ns),
            **write_sandbox.logging(self.streams / "log", trace=trace),
        }
        return Launch(command, self.folder, self.streams, env, (write_sandbox.library(), *preload))

    def confinement(self) -> dict[str, str]:
        """The environment in which the kernel stands in for the guard, for a program that is linked statically.

        The kernel cannot tell new files from old, so temporary files get a folder of their own.
        """
        remove(temporary := self.streams / "tmp")
        temporary.mkdir(parents=True)
        places = (
            it.prefix[:-1] for it in self.rules if it.access is WriteAccess.ANY and it.prefix.endswith("/")
        )
        return {"HOTLOOP_CONFINE": "\n".join(places), "TMPDIR": str(temporary)}

    def activity(self) -> write_sandbox.Activity:
        """What the last command launched here did with files."""
        return write_sandbox.read_activity(self.streams / "log")


class Workspace:
    def __init__(self, project: Project, folder: Path) -> None:
        self.project = project
        self._folder = folder
        self.logs = project.folder / ".hotloop" / LOGS
        self.kept_builds: Path | None = project.folder / ".hotloop" / BUILDS
        self._sandboxes: dict[int, Sandbox] = {}
        self._scratch_count = 0
        self._began = time.time_ns()
        self.top = project.root.name or "root"
        self.protected = (project.root, *project.link)
        """The user's own files, which no sandbox made from now on may write."""
        self.store = ContentStore(folder / "store", self._base(0))
        self.pristine = read_pristine(project, self.store, self._base(0) / self.top)

    def _base(self, number: int) -> Path:
        return self._folder / f"copy{number:02}"

    def sandbox(self, number: int) -> Sandbox:
        """Sandbox 0 builds, always at one path so that equal code gives equal binaries. The others run."""
        if number not in self._sandboxes:
            project, base = self.project, self._base(number)
            root, streams = base / self.top, self._folder / f"streams{number:02}"
            own = (base, streams, self._folder / "scratch", *project.writable)
            self._sandboxes[number] = Sandbox(
                PrivateCopy(base, self.store),
                root,
                root / project.folder.relative_to(project.root),
                streams,
                rules_for(own, (*self.protected, *self.pristine.outside, self._folder), project.env),
                self._began,
                self.logs,
            )
        return self._sandboxes[number]

    def clear_sandboxes(self) -> None:
        """Give back the room that finished runs take."""
        for sandbox in (sandbox for number, sandbox in self._sandboxes.items() if number):
            sandbox.copy.lay({})
            remove(sandbox.streams)

    def scratch(self) -> Path:
        """A new folder that builds and runs may write."""
        self._scratch_count += 1
        folder = self._folder / "scratch" / f"{self._scratch_count:06}"
        folder.mkdir(parents=True)
        return folder


@contextmanager
def _naming_bulk(workspace: Workspace) -> Iterator[None]:
    """The user did not ask for those links, so a failure that they may have caused tells of them."""
    try:
        yield
    except (InputError, ProgramError) as error:
        if bulk := workspace.pristine.bulk:
            more = f" and {len(bulk) - 1} more folders were" if len(bulk) > 1 else " was"
            error.args = (
                f"{error}\nThe project has many files, so {min(bulk)}{more} linked and not copied. If the build "
                "or the run must write or work there, put `link: []` in hotloop.yaml.",
            )
        raise


@contextmanager
def open_workspace(project: Project, helper: int | None = None) -> Iterator[Workspace]:
    """The driver's, which holds the project's lock, or that of the job that helps it under this number."""
    with locked(state_folder(project.folder).resolve()) if helper is None else nullcontext():
        folder = workspace_folder(project, helper)
        remove(folder)  # left by a command that was killed
        try:
            make_own(folder)
            workspace = Workspace(project, folder)
            if helper is not None:  # its copies lie at another path, and it does not hold the lock
                workspace.kept_builds = None
            with _naming_bulk(workspace):
                yield workspace
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise DiskFull(str(error.filename or folder)) from None
            raise
        finally:
            # NFS keeps a file that was open a moment ago, and other jobs' copies may lie beside these.
            with suppress(OSError):
                remove(folder)
                if folder.parent.name.startswith(SCRATCH_PREFIX):
                    folder.parent.rmdir()
