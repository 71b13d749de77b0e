"""All that a build asked of the file system, and whether it would get the same answers now."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hotloop.lab.builds.binaries import is_elf
from hotloop.lab.compiler_calls.calls import is_source_text
from hotloop.lab.guard.rules import is_temporary
from hotloop.lab.guard.write_sandbox import Activity
from hotloop.lab.system import native
from hotloop.lab.workspace.pristine import is_ours
from hotloop.lab.workspace.trees import Entry, File, Link, Tree
from hotloop.lab.workspace.workspace import Sandbox
from hotloop.project.loading import is_project_file

_NO_FILES = ("/proc/", "/sys/", "/dev/")
_DATA, _OTHER = "data ", "other "
_ABSENT = "absent"


class Untraceable(Exception):
    """Nothing can show that the build would come out the same again. The text says why, after "the build"."""


def library() -> Path:
    return native.library(Path(__file__).with_name("lookups.c"))


def _entry_state(name: str, entry: Entry) -> str:
    """Only plain data can change without a new build. Sources count even if no process was seen to read them."""
    if isinstance(entry, File):
        kind = _OTHER if is_source_text(name) or entry.is_elf else _DATA
        return f"{kind}{entry.digest[:32]} {entry.mode} {entry.mtime_ns}"
    return _OTHER + (entry.target if isinstance(entry, Link) else "")


def _outside_state(path: str) -> str:
    """A file's ctime moves with every change to it, and cannot be set back. A folder's moves too often to count."""
    try:
        link = os.readlink(path) if os.path.islink(path) else ""
        if os.path.isfile(path) and os.access(path, os.R_OK):
            open(path, "rb").close()  # only this makes NFS ask its server, and not answer from its cache
        facts = os.stat(path)
    except OSError:
        return _ABSENT
    times = (facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns) if stat.S_ISREG(facts.st_mode) else ()
    return f"{link} {facts.st_ino} {facts.st_mode} {times}"


def _listing(path: str) -> str:
    try:
        with os.scandir(path) as entries:
            names = sorted(entry.name for entry in entries if not is_ours(entry))
    except OSError:
        return _ABSENT
    return hashlib.sha256(repr(names).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Dependencies:
    project: dict[str, str]
    """The state of each entry of the project's tree."""
    asked: list[str]
    """The names in that tree that the build looked up, changed or removed, whether or not they were there."""
    listed: list[str]
    outside: dict[str, str]
    """The state of each other path that it looked up."""
    outside_listings: dict[str, str]

    def _project_changes(self, tree: Tree) -> Iterator[str]:
        now = {name: _entry_state(name, entry) for name, entry in tree.items()}
        asked, listed = set(self.asked), set(self.listed)
        for name in sorted({name for name, _ in now.items() ^ self.project.items()}):
            states = [states[name] for states in (self.project, now) if name in states]
            folder, _, file = name.rpartition("/")
            # `init` writes the project file after its build, and make lists the folder.
            shows_in_listing = len(states) == 1 and folder in listed and not is_project_file(file)
            if name in asked or shows_in_listing or not all(state.startswith(_DATA) for state in states):
                yield name.partition("/")[2]

    def changes(self, tree: Tree) -> Iterator[str]:
        """The paths that could make a build of this tree differ, with the project's first."""
        yield from self._project_changes(tree)
        yield from (path for path, state in self.outside.items() if _outside_state(path) != state)
        yield from (path for path, state in self.outside_listings.items() if _listing(path) != state)


def _sorted_out(paths: Iterable[str], sandbox: Sandbox) -> tuple[set[str], set[str]]:
    """As names in the sandbox's tree, and as paths outside the workspace. A path through a link may be both."""
    base, workspace = f"{sandbox.copy.base}/", f"{sandbox.copy.base.parent}/"
    inside, outside = set(), set()
    for path in paths:
        is_private = path.startswith(workspace)
        for place in (os.path.normpath(path), os.path.realpath(path)) if is_private else (path,):
            if place.startswith(base):
                inside.add(place.removeprefix(base))
            elif not f"{place}/".startswith((workspace, *_NO_FILES)):
                outside.add(place)
    return inside, outside


def _require_traced(activities: Sequence[Activity]) -> None:
    for what in (what for activity in activities for what in activity.untraced):
        raise Untraceable(f"uses {what}")
    traced = {path for activity in activities for path in activity.traced}
    for path in {os.path.realpath(path) for activity in activities for path in activity.started} - traced:
        if os.path.isfile(path) and os.access(path, os.X_OK) and is_elf(path):
            raise Untraceable(f"runs {path}, which is linked statically, so what it reads cannot be seen")


def _require_settled(paths: Iterable[str], used: Collection[str], sandbox: Sandbox, began_ns: int) -> None:
    """States are taken after the build, so they must be those that it saw. This also finds what it wrote there."""
    helpers = f"{native.cache_folder()}/"  # named by their content, and compiled on first use
    for path in (path for path in paths if not path.startswith(helpers)):
        if os.path.exists(path):
            has_changed = os.stat(path).st_ctime_ns >= began_ns
        else:
            has_changed = path in used and not is_temporary(Path(os.path.realpath(path)), sandbox.rules)
        if has_changed:
            raise Untraceable(f"uses {path}, which changed while it ran")


def dependencies_of(
    activities: Sequence[Activity], project: Tree, trees: Iterable[Tree], sandbox: Sandbox, began_ns: int
) -> Dependencies:
    """Call while the build stands in `sandbox`. `trees` are what its steps made of `project`. Raises Untraceable."""
    _require_traced(activities)
    used = {path for it in activities for path in it.read | it.loaded}
    touched: dict[str, Entry | None] = {}
    for tree in trees:
        touched |= {name: entry for name, entry in tree.items() if entry != project.get(name)}
        touched |= dict.fromkeys(project.keys() - tree.keys())
    # The kernel follows a link that the build made, and tells nobody.
    targets = (
        os.path.join(sandbox.copy.base / os.path.dirname(name), entry.target)
        for name, entry in touched.items()
        if isinstance(entry, Link)
    )
    named = used.union(targets, *(it.looked_up | it.started | it.written for it in activities))
    asked, outside = _sorted_out(named, sandbox)
    listed, outside_listed = _sorted_out({path for it in activities for path in it.listed}, sandbox)
    states: Mapping[str, str] = {path: _outside_state(path) for path in sorted(outside)}
    listings = {path: _listing(path) for path in sorted(outside_listed)}
    files = (path for path in outside if os.path.isfile(path) or states[path] == _ABSENT)
    _require_settled((*files, *outside_listed), used, sandbox, began_ns)
    return Dependencies(
        {name: _entry_state(name, entry) for name, entry in project.items()},
        sorted(asked | touched.keys()),
        sorted(listed | touched.keys()),  # a folder that was moved takes new files along
        dict(states),
        listings,
    )
