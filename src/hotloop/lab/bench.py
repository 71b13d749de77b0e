"""A project on the bench: builds its variants and runs them, each in a private copy."""

import os
import signal
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.lab.builds.binaries import built_binaries
from hotloop.lab.builds.builder import Builder
from hotloop.lab.builds.cache.reuse import original_build
from hotloop.lab.builds.records import Build
from hotloop.lab.compiler_calls.pgo import TRAINING_ENV
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.guard.write_sandbox import UNBUFFERED, Activity
from hotloop.lab.recipe import ORIGINAL, Recipe
from hotloop.lab.supervisor.process import FOREVER, Launch, State, Usage, run
from hotloop.lab.system.logs import failure_text
from hotloop.lab.timing.budget import Budget
from hotloop.lab.workspace.copies import content_of
from hotloop.lab.workspace.outside import secure_outside_files
from hotloop.lab.workspace.trees import File, Tree
from hotloop.lab.workspace.workspace import Sandbox, Workspace, open_workspace
from hotloop.project.model import Project

_FIRST_SHELL_STATUS = 126
_CRASHES = {128 + it for it in (signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV)}
_LONGEST_REPEAT = 30
_BUILD_PATIENCE = 8
_MOST_KEPT_BYTES = 2 << 30
_INSTRUMENTED_PATIENCE = 30


@dataclass(frozen=True)
class Variant:
    recipe: Recipe
    build: Build


@dataclass(frozen=True)
class Extras:
    """What is added to one run, beyond what the variant itself asks for."""

    env: Mapping[str, str] = field(default_factory=dict)
    preload: Sequence[Path] = ()
    trace: bool = False


@dataclass(frozen=True)
class ProgramRun:
    """A finished run. Its files stand until its sandbox is used again."""

    sandbox: Sandbox
    launch: Launch
    usage: Usage
    activity: Activity
    outside: Mapping[str, Path]
    """Copies of the files that it left outside its copy, if it was traced."""
    unbuffered: Callable[[], "ProgramRun"]
    """Runs it again from the start, with nothing held back in its output buffers."""

    @property
    def crashed(self) -> bool:
        """It did not reach an exit of its own. Some programs end with a small status even when all is well."""
        return self.usage.state is not State.ENDED or self.usage.status >= _FIRST_SHELL_STATUS

    @property
    def failure(self) -> str | None:
        return self.usage.failure

    def error(self, place: str) -> ProgramError:
        """A crash loses what was still buffered, which is often its cause. So a short run is repeated to get that."""
        shown = self.launch
        if self.usage.status in _CRASHES and self.usage.seconds < _LONGEST_REPEAT:
            again = self.unbuffered()
            shown = again.launch if again.usage.status == self.usage.status else shown
        return ProgramError(f"{place}: {failure_text(shown, self.failure or 'ended', self.sandbox.logs)}")


class Bench:
    """Opening it builds the original, or takes the build that an earlier command kept."""

    def __init__(self, workspace: Workspace, budget: Budget, first: Recipe = ORIGINAL) -> None:
        self.project = workspace.project
        self.workspace = workspace
        self.budget = budget
        self.run_seconds = FOREVER
        """What the original's run takes, once that is known."""
        self.wants_line_tables = False
        """Builds that are not clean then get them, where that saves a second build to read them from."""
        self.builder = Builder(workspace, budget)
        self._builds: dict[Hashable, Build] = {}
        self._trainings: dict[Hashable, Path] = {}
        try:
            build, self.reuse = original_build(self.builder, workspace, first)
        except ProgramError as error:
            raise ProgramError(f"{self.project.where('build')}: {error}") from None
        self.original = Variant(first, build)
        self._builds[self._key(first)] = build
        self._lasting = frozenset(workspace.store.sizes)

    @property
    def root(self) -> Path:
        """The project's root in the copy where builds happen. Compiler calls name files under it."""
        return self.workspace.sandbox(0).root

    def source(self, name: str) -> bytes | None:
        """A file of the user's, by its path from the root. None if there is none, or the build writes it."""
        path = f"{self.workspace.top}/{name}"
        return (
            None if path in self.original.build.products else content_of(self.workspace.pristine.tree, path)
        )

    def show(self, variant: Variant) -> None:
        """Put a variant's sources and products under `root`, to be read there."""
        self.workspace.sandbox(0).copy.lay(variant.build.tree)

    def _key(self, recipe: Recipe) -> Hashable:
        trained_on = (
            self.project.fill(self.project.run, recipe.knobs) if recipe.compiler.profile_guided else ""
        )
        settings = self.builder.settings_of(recipe), self.builder.filled_for(recipe)
        return recipe.files_key, recipe.compiler, settings, trained_on

    def build(self, recipe: Recipe, *, clean: bool = False) -> Variant:
        """Raises ProgramError if it cannot be built. A `clean` build reuses nothing from any other."""
        key = self._key(recipe)
        if key not in self._builds or (clean and not self._builds[key].is_clean):
            limit = _BUILD_PATIENCE * self.original.build.seconds + 15
            settings = (
                self._trained(recipe, limit, clean) if recipe.compiler.profile_guided else recipe.compiler
            )
            has_extras = self.wants_line_tables and not clean
            settings = settings.with_line_tables() if has_extras else settings
            build = self.builder.build(replace(recipe, compiler=settings), limit=limit, reuse=not clean)
            self._builds[key] = replace(build, is_clean=False) if has_extras else build
        return Variant(recipe, self._builds[key])

    def make_room(self, wanted: Iterable[Recipe]) -> None:
        """If builds take much room, forget all but these and the original. Other variants in hand are then void."""
        store = self.workspace.store
        if sum(size for path, size in store.sizes.items() if path not in self._lasting) < _MOST_KEPT_BYTES:
            return
        keys = set(map(self._key, (self.original.recipe, *wanted)))
        self._builds = {key: build for key, build in self._builds.items() if key in keys}
        entries = (entry for build in self._builds.values() for entry in build.tree.values())
        store.keep_only(self._lasting | {entry.content for entry in entries if isinstance(entry, File)})

    def counts_of(self, recipe: Recipe) -> Path:
        """The folder of counts that guided the latest build of a profile-guided recipe."""
        return self._trainings[recipe.training_key]

    def _trained(self, recipe: Recipe, limit: float, clean: bool) -> CompilerSettings:
        key = recipe.training_key
        if clean or key not in self._trainings:
            data = self.workspace.scratch()
            training = replace(recipe, compiler=recipe.compiler.training(data))
            build = self.builder.build(training, limit=limit, reuse=not clean)
            trainee = Variant(training, build)
            done = self.run(trainee, extras=Extras(TRAINING_ENV), limit=self.instrumented_limit)
            if done.failure:  # it may need its threads
                done = self.run(trainee, limit=self.instrumented_limit)
            if done.crashed:
                raise done.error("the training run")
            self._trainings[key] = data
        return recipe.compiler.trained(self._trainings[key])

    @property
    def instrumented_limit(self) -> float:
        """How long a run that counts or tests things may take."""
        return min(_INSTRUMENTED_PATIENCE * self.run_seconds + 10, FOREVER)

    def laid_out(self, variant: Variant) -> Tree:
        """What a run of the variant starts from: its build, with the input files filled in."""
        tree = variant.build.tree
        return {**tree, **self.builder.templates.for_run(tree, variant.recipe.knobs)}

    @cached_property
    def _has_static_program(self) -> bool:
        return any(binary.is_static for binary in built_binaries(self.original.build.products).values())

    def prepare(self, number: int, variant: Variant, command: str, extras: Extras) -> Launch:
        """Lay a variant out in a sandbox, counted from 1."""
        recipe = replace(variant.recipe, knobs=self.project.values_in(command, variant.recipe.knobs))
        sandbox, build = self.workspace.sandbox(number), variant.build
        # Where a binary lands in memory can be worth a percent, so no two runs share a copy of one.
        binaries = (name for name, file in build.products.items() if file.is_elf and not name.endswith(".o"))
        sandbox.copy.lay(self.laid_out(Variant(recipe, build)), afresh=frozenset(binaries))
        env = {**dict(self.builder.settings_of(recipe)[1]), **recipe.env, **extras.env}
        env |= sandbox.confinement() if self._has_static_program else {}
        preload = list(extras.preload)
        preload += map(Path, env.pop("LD_PRELOAD", "").replace(":", " ").split())
        return sandbox.launch(self.project.fill(command, recipe.knobs), env, preload, trace=extras.trace)

    def finish(self, number: int, launch: Launch, usage: Usage) -> ProgramRun:
        """Raises InputError if the run tried to write outside its copy."""
        sandbox = self.workspace.sandbox(number)
        activity = sandbox.activity()
        activity.require_no_escape("the run")

        def unbuffered() -> ProgramRun:
            sandbox.copy.restore()
            again = replace(launch, env={**launch.env, **UNBUFFERED}, streams=launch.streams / "unbuffered")
            with self.budget.charging("running"):
                return self.finish(number, again, run(again, min(2 * usage.seconds + 5, self.budget.left)))

        return ProgramRun(
            sandbox,
            launch,
            usage,
            activity,
            secure_outside_files(self.project, sandbox.rules, activity, sandbox.streams / "outside"),
            unbuffered,
        )

    def run(
        self,
        variant: Variant,
        command: str | None = None,
        extras: Extras | None = None,
        limit: float = FOREVER,
    ) -> ProgramRun:
        """One plain run, of the project's `run` unless another command is given."""
        extras = extras or Extras()
        launch = self.prepare(1, variant, command or self.project.run, extras)
        with self.budget.charging("running"):
            usage = run(launch, min(limit, self.budget.left), watch=extras.trace)
        if usage.state is State.PAUSED:
            self.budget.check()
        return self.finish(1, launch, usage)

    def in_tree(self, paths: frozenset[str], sandbox: Sandbox) -> frozenset[str]:
        """The names in a tree of those paths that lie in this sandbox."""
        base = f"{sandbox.copy.base}/"
        resolved = (os.path.realpath(path) for path in paths if path.startswith(base))
        return frozenset(path.removeprefix(base) for path in resolved if path.startswith(base))


@contextmanager
def open_bench(project: Project, budget: Budget | None = None, first: Recipe = ORIGINAL) -> Iterator[Bench]:
    """`first` stands in for the original, for a command that needs only one special build."""
    with open_workspace(project) as workspace:
        yield Bench(workspace, budget or Budget(), first)
