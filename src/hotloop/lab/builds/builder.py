"""Runs the user's own build command for a recipe, from a clean tree, and keeps what it made."""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.lab.builds.call_server import CallServer
from hotloop.lab.builds.parallel_make import ParallelMake
from hotloop.lab.builds.records import Build, OriginalBuild
from hotloop.lab.compiler_calls import interceptor
from hotloop.lab.compiler_calls.calls import CompilerCall, is_source_text
from hotloop.lab.compiler_calls.object_cache import ObjectCache
from hotloop.lab.guard.write_sandbox import Activity
from hotloop.lab.recipe import ORIGINAL, Recipe
from hotloop.lab.supervisor.process import FOREVER, Launch, State, Usage, run
from hotloop.lab.system.logs import failure_text
from hotloop.lab.timing.budget import Budget
from hotloop.lab.workspace.templates import Templates
from hotloop.lab.workspace.trees import Entry, File, Tree
from hotloop.lab.workspace.workspace import Workspace


def _written(tree: Tree, start: Tree) -> dict[str, File]:
    return {
        name: entry for name, entry in tree.items() if isinstance(entry, File) and entry != start.get(name)
    }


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
        self._parallel_make = ParallelMake(budget, workspace.project.env)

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
        self._parallel_make.expect(original.build)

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
        self._parallel_make.expect(build)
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

        One that may `reuse` objects is never handed over, so make may run it on all cores. But other knobs may
        write a header that a file does not wait for.
        """
        build_with = partial(self._build, recipe, limit, reuse)
        if not reuse or recipe.knobs:
            return build_with(added_env or {})
        return self._parallel_make.build(build_with, added_env or {}, limit)

    def _build(self, recipe: Recipe, limit: float, reuse: bool, added_env: Mapping[str, str]) -> Build:
        self._budget.check()
        start = {**self._start, **self._changed(recipe)}
        start |= self.templates.for_build(start, recipe.knobs)
        self._sandbox.copy.lay(start)
        command, env = settings = self.settings_of(recipe)
        # A knob can make a header appear that hides another, which no list of files read would show.
        laid = {self._sandbox.copy.base / name: file for name, file in start.items() if is_source_text(name)}
        calls = CallServer(recipe, self._sandbox.root, self._scratch, self._cache, settings, reuse, laid)
        with interceptor.intercepting(calls.serve) as address, self._budget.charging("building"):
            variables = {**self.steady_env, **dict(env), **added_env, **address}
            launch = self._sandbox.launch(
                command, variables, [interceptor.library(), *self._watchers], trace=True
            )
            usage = run(launch, min(limit, self._budget.left))

        own = self._sandbox.activity()
        self._require_success(launch, usage, [own, *calls.activities], is_original=recipe == ORIGINAL)
        origins = calls.origins(own)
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
