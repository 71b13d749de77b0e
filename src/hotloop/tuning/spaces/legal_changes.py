"""The source changes that a build admits for its hot code."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial

from hotloop.lab.bench import Bench, Variant
from hotloop.lab.builds.compiled_sources import CompiledSources, read_sources, unread_sources
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.progress import Progress
from hotloop.lab.recipe import Recipe
from hotloop.tuning.domain import Choice, Point
from hotloop.tuning.engine.policy import least_share_to_analyse
from hotloop.tuning.options import SOURCE_SPACES, TuneOptions
from hotloop.tuning.spaces.source import SourcePolicy, SourceSpace, is_hot, source_space
from hotloop.tuning.spaces.union import Union

_LEAST_SHARE = 0.004


def hot_files(profile: Profile) -> set[str]:
    shares: dict[str, float] = defaultdict(float)
    for stack in profile.stacks:
        for name in {name for name, _ in stack.lines}:
            shares[name] += stack.share
    return {name for name, share in shares.items() if share >= _LEAST_SHARE}


class SourceChanges:
    def __init__(
        self,
        bench: Bench,
        options: TuneOptions,
        profile: Profile,
        progress: Progress,
        *,
        has_one_thread: bool,
    ) -> None:
        self._bench = bench
        self._options = options
        self._profile = profile
        self._progress = progress
        self.notes: list[str] = []
        self._policy = SourcePolicy(
            options.spaces & SOURCE_SPACES,
            trust_tests=options.trust_tests,
            proven_only=options.proven_only,
            reorder=bench.project.check.states_tolerance,
            allow_parallel=options.allow_parallel,
            modernize=options.modernize,
            has_time=lambda: bench.budget.left > 0,
            has_one_thread=has_one_thread and not options.allow_threads,
        )
        self._extended: list[Choice] = []
        self._began = bench.budget.spent
        self.largest_skipped = 0.0
        """The share of the run in the hottest place that there was no time to analyse."""
        self.read = self._read(bench.original)
        """The original's hot files."""
        self.space = self._space(bench.original, self.read, self._is_affordable)
        if self.largest_skipped:
            self.notes.append(
                f"There was no time to analyse some places with up to {self.largest_skipped:.0%} of the run each."
            )

    def _is_affordable(self, share: float) -> bool:
        budget = self._bench.budget
        if share >= least_share_to_analyse(budget.spent - self._began, budget.left):
            return True
        self.largest_skipped = max(self.largest_skipped, share)
        return False

    def extend(self, choice: Choice) -> None:
        self._extended.append(choice)
        self.space = self.space.extended(choice, self._policy)

    def _read(self, variant: Variant) -> CompiledSources:
        self._progress.step("reading the hot loops")
        options, profile = self._options, self._profile
        hot = hot_files(profile)
        readings = read_sources(
            self._bench,
            variant,
            None if options.modernize else hot or None,
            partial(is_hot, profile if hot else None),
        )
        problems = (found for file in readings.files for found in file.diagnostics[:3])
        self.notes += dict.fromkeys(f"{found.file}:{found.line}: {found.message}" for found in problems)
        return readings

    def _space(
        self, variant: Variant, readings: CompiledSources, is_affordable: Callable[[float], bool]
    ) -> SourceSpace:
        unread = unread_sources(self._bench, variant, readings)
        share = self._profile.within if hot_files(self._profile) else None
        return source_space(readings.files, readings.compilations, self._policy, share, unread, is_affordable)

    def unsupported(self, point: Point, knobs: Mapping[str, str]) -> Point:
        """The point's source changes that may not be handed over. A knob can change what the source means."""
        names = {dimension.name for dimension in self.space.dimensions}
        own = tuple(choice for choice in point if choice.dimension in names)
        if not (own and knobs):
            return ()
        variant = self._bench.build(Recipe(knobs=knobs))
        space = self._space(variant, self._read(variant), lambda _share: True)
        for parent in self._extended:
            space = space.extended(parent, self._policy) if Union([space]).allows((parent,)) else space
        again, before = Union([space]), Union([self.space])
        return tuple(
            it for it in own if not again.allows((it,)) or again.realise((it,)) != before.realise((it,))
        )
