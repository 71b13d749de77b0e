"""Runs the user's own build command for a recipe, from a clean tree, and keeps what it made."""

import os
import tempfile
import time
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.lab.builds.generated_sources import Origin, trace_copies
from hotloop.lab.compiler_calls import interceptor
from hotloop.lab.compiler_calls.calls import CompilerCall, is_source_text
from hotloop.lab.compiler_calls.object_cache import CachedCall, ObjectCache
from hotloop.lab.compiler_calls.split_calls import split
from hotloop.lab.guard.write_sandbox import Activity, read_activity
from hotloop.lab.recipe import ORIGINAL, Recipe
from hotloop.lab.supervisor.process import FOREVER, Launch, State, Usage, run
from hotloop.lab.system.affinity import usable_processors
from hotloop.lab.system.logs import failure_text
from hotloop.lab.timing.budget import Budget
from hotloop.lab.workspace.templates import Templates
from hotloop.lab.workspace.trees import Entry, File, Tree
from hotloop.lab.workspace.workspace import Workspace

_MOST_MAKE_JOBS = 8
"""The machine may be a login node."""


@dataclass(frozen=True)
class Build:
    tree: Tree
    products: Mapping[str, File]
    """The files of the tree that the build wrote."""
    calls: Mapping[CompilerCall, frozenset[str]]
    """Each call that compiled or linked, with the files that it read."""
    read: frozenset[str]
    """What make, scripts and the like read."""
    seconds: float
    origins: Mapping[Path, Origin] = field(default_factory=dict)
    """For each source that was compiled as a copy. A call that read the copy counts as having read its origin."""
    is_clean: bool = False
    """Every call was made as the build gave it, with nothing taken from the object cache."""


@dataclass(frozen=True)
class OriginalBuild:
    """The original's build, with all that later builds take from it."""

    build: Build
    configured: Build
    start: Tree
    objects: Mapping[Hashable, Sequence[CachedCall]]
    steady_env: Mapping[str, str]

    @property
    def trees(self) -> tuple[Tree, Tree, Tree]:
        return self.build.tree, self.configured.tree, self.start

    def with_trees(self, built: Tree, configured: Tree, start: Tree) -> "OriginalBuild":
        build, configuring = replace(self.build, tree=built), replace(self.configured, tree=configured)
        return replace(self, build=build, configured=configuring, start=start)


@dataclass
class _Calls:
    """Serves the compiler calls of one build."""

    recipe: Recipe
    root: Path
    scratch: Path
    cache: ObjectCache
    salt: Hashable
    reuse: bool
    laid: Collection[Path]
    """The sources that were there before the build."""
    copies: dict[Path, bytes] = field(default_factory=dict)
    """All other sources as they were compiled, since the build may delete them."""
    is_clean: bool = True
    seen: dict[CompilerCall, frozenset[str]] = field(default_factory=dict)
    activities: list[Activity] = field(default_factory=list)

    def serve(self, call: CompilerCall, execute: interceptor.Execute) -> int:
        for source in call.sources if call.compiles and not call.is_probe else ():
            if source not in self.laid and source.is_file():
                self.copies[source] = source.read_bytes()
        # Settings for some files act on a whole call, and a clean build is made just as the user's will be.
        is_plain = self.reuse and self.recipe.compiler == ORIGINAL.compiler and not call.is_probe
        parts = split(call) if is_plain else None
        if parts is None:
            return self._serve_whole(call, execute)
        self.is_clean = False
        status = next((status for part in parts.calls if (status := self._serve_whole(part, execute))), 0)
        read = frozenset[str]().union(*(self.seen.pop(part, ()) for part in parts.calls))
        for path in parts.leftovers:
            path.unlink(missing_ok=True)
        if status == 0:
            self.seen[call] = read - set(map(str, parts.leftovers))
        return status

    def _serve_whole(self, call: CompilerCall, execute: interceptor.Execute) -> int:
        is_work = (call.compiles or call.links) and not call.is_probe
        with tempfile.TemporaryDirectory(dir=self.scratch) as scratch:
            commands: tuple[tuple[str, ...], ...] = ((call.compiler, *call.arguments),)
            if is_work:
                commands = self.recipe.compiler.commands(call, self.root, Path(scratch))
            key = (self.salt, call.folder, repr(commands).replace(scratch, ""))
            if is_work and self.reuse and (read := self.cache.restore(key)) is not None:
                self.seen[call], self.is_clean = read, False
                return 0
            log = Path(scratch, "log")
            log.touch()
            status = next((status for command in commands if (status := execute(command, log))), 0)
            self.activities.append(activity := read_activity(log))
            if is_work and status == 0:
                self.seen[call] = self.cache.files_read(activity) | set(map(str, call.sources))
                self.cache.remember(key, call, activity)
            return status


def _written(tree: Tree, start: Tree) -> dict[str, File]:
    return {
        name: entry for name, entry in tree.items() if isinstance(entry, File) and entry != start.get(name)
    }


def _origins(calls: _Calls, laid: Mapping[Path, Entry], own: Activity) -> dict[Path, Origin]:
    """A copy comes from a source that the build read and did not compile."""
    if not calls.copies:
        return {}
    read = {Path(os.path.realpath(path)) for it in (own, *calls.activities) for path in it.read}
    read -= {source for call in calls.seen for source in call.sources}
    texts = {path: it.content.read_bytes() for path in read if isinstance(it := laid.get(path), File)}
    return trace_copies(calls.copies, texts)


class Builder:
    def __init__(self, workspace: Workspace, budget: Budget) -> None:
        self._workspace = workspace
        self._budget = budget
        self._sandbox = workspace.sandbox(0)
        self._cache = ObjectCache(workspace.store, self._sandbox.copy.base)
        self._scratch = workspace.scratch()
        self._start: Tree = workspace.pristine.tree
        self.templates = Templates(workspace.project, workspace.store, workspace.top)
        self._configured = Build(self._start, {}, {}, frozenset(), 0.0)
        epoch = os.environ.get("SOURCE_DATE_EPOCH", str(int(time.time())))
        self.steady_env = {"SOURCE_DATE_EPOCH": epoch, "CCACHE_DISABLE": "1", "GIT_OPTIONAL_LOCKS": "0"}
        self._watchers: list[Path] = []
        self._watched: list[Activity] = []
        self._make_jobs, self._products = 1, frozenset[str]()

    @contextmanager
    def watching(self, library: Path) -> Iterator[list[Activity]]:
        """Meanwhile this library is preloaded too, and the list gathers what every step did, failed ones included."""
        self._watchers, self._watched = [library], []
        try:
            yield self._watched
        finally:
            self._watchers, self._watched = [], []

    def adopt(self, original: OriginalBuild) -> None:
        """Go on as if `build_original` had just given this."""
        self._configured, self._start = original.configured, original.start
        self._cache.results = {key: list(calls) for key, calls in original.objects.items()}
        self.steady_env = dict(original.steady_env)
        self._sandbox.copy.lay(original.build.tree)
        self._expect(original.build)

    def settings_of(self, recipe: Recipe) -> tuple[str, tuple[tuple[str, str], ...]]:
        """The build command and its environment."""
        project = self._workspace.project
        env = tuple((name, project.fill(value, recipe.knobs)) for name, value in project.env.items())
        return project.fill(project.build, recipe.knobs), env

    def filled_for(self, recipe: Recipe) -> tuple[File, ...]:
        """The templates as a build would see them."""
        return tuple(self.templates.for_build(self._start, recipe.knobs).values())

    def _configure(self) -> None:
        """What the project's `configure` leaves is where every build starts."""
        project = self._workspace.project
        if not project.configure:
            return
        self._sandbox.copy.lay(self._start)
        # With an interceptor, even one that is off, the guard keeps every preloaded library in an emptied environment.
        env = {**dict(self.settings_of(ORIGINAL)[1]), "HOTLOOP_INTERCEPTOR": ""}
        launch = self._sandbox.launch(project.configure, env, self._watchers, trace=True)
        with self._budget.charging("building"):
            usage = run(launch, min(FOREVER, self._budget.left))
        own = self._sandbox.activity()
        self._require_success(launch, usage, [own], is_original=True)
        tree = self._sandbox.copy.capture()
        self._configured = Build(tree, _written(tree, self._start), {}, own.read, usage.seconds)
        self._start = tree

    def build_original(self, recipe: Recipe) -> OriginalBuild:
        self._configure()
        build = self._build_past_leftovers(recipe)
        self._expect(build)
        return OriginalBuild(build, self._configured, self._start, self._cache.results, self.steady_env)

    def _build_past_leftovers(self, recipe: Recipe) -> Build:
        """Finds out which of the user's own binaries stand in the way of a real build."""
        build = self.build(recipe)
        pristine = self._workspace.pristine
        if not pristine.leftovers or any(call.compiles for call in build.calls):
            return build

        def without(names: Collection[str]) -> Build:
            self._start = {name: entry for name, entry in self._configured.tree.items() if name not in names}
            return self.build(recipe)

        try:
            remade = pristine.leftovers.intersection(without(pristine.leftovers).products)
        except ProgramError:
            remade = frozenset()
        return without(remade)

    def build(
        self,
        recipe: Recipe,
        *,
        limit: float = FOREVER,
        reuse: bool = True,
        added_env: Mapping[str, str] | None = None,
    ) -> Build:
        """Raises ProgramError if the build fails, hangs, or does not use what the recipe changes.

        One that may `reuse` objects is never handed over, so make runs it on all cores. If that fails or leaves
        something out where one core does not, the makefile lacks a dependency, and gets one core from then on.
        So does a build with other knobs, which may write a header that a file does not wait for.
        """
        added_env = added_env or {}
        if self._make_jobs == 1 or not reuse or recipe.knobs:
            return self._build(recipe, limit, reuse, added_env)
        made: Collection[str] = ()
        began = self._budget.spent
        try:
            build = self._build(recipe, limit, reuse, {"MAKEFLAGS": f"-j{self._make_jobs}", **added_env})
            if self._products <= (made := build.products.keys()):
                return replace(build, is_clean=False)
        except ProgramError:
            if self._budget.spent - began >= limit:
                raise
        build = self._build(recipe, limit, reuse, added_env)
        if build.products.keys() - made:
            self._make_jobs = 1
        return build

    def _expect(self, original: Build) -> None:
        project = self._workspace.project
        self._products = frozenset(name for name, file in original.products.items() if file.is_elf)
        compiles = sum(call.compiles and not call.is_probe for call in original.calls)
        if compiles > 1 and not {**os.environ, **project.env}.get("MAKEFLAGS"):
            self._make_jobs = min(usable_processors(), _MOST_MAKE_JOBS)

    def _build(self, recipe: Recipe, limit: float, reuse: bool, added_env: Mapping[str, str]) -> Build:
        self._budget.check()
        start = {**self._start, **self._changed(recipe)}
        start |= self.templates.for_build(start, recipe.knobs)
        self._sandbox.copy.lay(start)
        command, env = settings = self.settings_of(recipe)
        # A knob can make a header appear that hides another, which no list of files read would show.
        laid = {self._sandbox.copy.base / name: file for name, file in start.items() if is_source_text(name)}
        calls = _Calls(recipe, self._sandbox.root, self._scratch, self._cache, settings, reuse, laid)
        with interceptor.intercepting(calls.serve) as address, self._budget.charging("building"):
            variables = {**self.steady_env, **dict(env), **added_env, **address}
            launch = self._sandbox.launch(
                command, variables, [interceptor.library(), *self._watchers], trace=True
            )
            usage = run(launch, min(limit, self._budget.left))

        own = self._sandbox.activity()
        self._require_success(launch, usage, [own, *calls.activities], is_original=recipe == ORIGINAL)
        origins = _origins(calls, laid, own)
        for call, read in calls.seen.items():
            calls.seen[call] = read | {str(origins[it].path) for it in call.sources if it in origins}
        self._require_reach(recipe, calls.seen)

        tree = self._sandbox.copy.capture()
        kept = {name: file for name, file in self._configured.products.items() if name in tree}
        read = own.read | self._configured.read
        return Build(
            tree, kept | _written(tree, start), calls.seen, read, usage.seconds, origins, calls.is_clean
        )

    def _require_success(
        self, launch: Launch, usage: Usage, activities: Sequence[Activity], *, is_original: bool
    ) -> None:
        self._watched += activities if self._watchers else ()
        failed = usage.state is not State.ENDED or usage.status != 0
        for activity in activities:
            activity.require_no_escape("the build", failed=failed and is_original)
        if usage.state is State.PAUSED:
            self._budget.check()
        if failed:
            ending = f"exited with status {usage.status}" if usage.state is State.ENDED else "did not end"
            raise ProgramError(failure_text(launch, ending, self._sandbox.logs))

    def _changed(self, recipe: Recipe) -> dict[str, Entry]:
        changed: dict[str, Entry] = {}
        for name, text in recipe.files.items():
            before = self._start[path := f"{self._workspace.top}/{name}"]
            assert isinstance(before, File)
            # Newer than anything built, yet in the past, so that a later write to it shows.
            changed[path] = replace(
                self._workspace.store.add(text, before.mode, 0), mtime_ns=time.time_ns() - 10**8
            )
        return changed

    def _require_reach(self, recipe: Recipe, calls: Mapping[CompilerCall, frozenset[str]]) -> None:
        read = frozenset().union(*calls.values())
        for name in recipe.files:
            if str(self._sandbox.root / name) not in read:
                raise ProgramError(f"the build did not compile the changed {name}")
