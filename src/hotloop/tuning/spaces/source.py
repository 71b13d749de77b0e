"""Changes to the source of hot loops, as dimensions: each holds the recipes for one nest that exclude each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import combinations

from hotloop.lab.profiling.profile import Profile
from hotloop.lab.recipe import Recipe
from hotloop.results.tuning.changes import Change, Refusal
from hotloop.results.tuning.result import LoopShare
from hotloop.source.compilation import Compilation
from hotloop.source.emit.files import rewritten_files
from hotloop.source.extension import extensions
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import Loop, SourceFile, placed_loops, walk
from hotloop.source.ir.program import UnreadSources
from hotloop.source.mutations import Mutation
from hotloop.source.verification import faults_of
from hotloop.tuning.domain import Choice, Dimension, DimensionShape, Point
from hotloop.tuning.spaces.source_candidates import (
    SourceCandidates,
    SourcePolicy,
    change_of,
    source_candidates_of,
)

__all__ = ["HOT_SHARE", "SourcePolicy", "SourceSpace", "is_hot", "source_space"]

Share = Callable[[str, int, int], float]
Mendable = Callable[[str, str, Sequence[Span]], float]
"""The share of the run in the findings that a change of this kind, to these lines of this file, addresses."""

HOT_SHARE = 0.005
"""Places with less of the time are not analysed."""
_LEAST_GAIN, _CLEAR_GAIN = 0.002, 0.2
_COST_OF_A_LINE = 0.001
_MENDED = 0.8
"""How much of a finding's cost its remedy is expected to save at most."""
_IN_OTHER_LINES = 4
"""A cause may cost so many times what its own lines do, as a `free` does through later page faults."""
_FAMILIES = {
    **dict.fromkeys(
        ("collapse", "schedule", "parallelize", "nowait", "merge", "atomic", "reduction"), "threads"
    ),
    **dict.fromkeys(("nonmonotonic", "masked"), "spelling"),
    "firstprivate": "sharing",
}
"""A loop has one dimension for each. The other kinds make up one more, for its whole nest."""
_ON_REGIONS = "firstprivate", "masked"
_SMALLER = 0.75
_MOST_SMALLER = _MOST_EXTENSIONS = 3


@dataclass(frozen=True)
class SourceSpace:
    _offers: SourceCandidates
    _sources: Mapping[str, SourceFile]
    _share: Callable[[str, Span], float]
    _build_costs: Mapping[str, float]
    _faults: dict[Choice, str] = field(default_factory=dict)
    _parents: Mapping[Mutation, Choice] = field(default_factory=dict)
    _mendable: Mendable = lambda _kind, _file, _spans: 0.0

    @cached_property
    def _groups(self) -> dict[str, dict[str, Mutation]]:
        """By dimension, then by option."""
        groups: dict[str, dict[str, Mutation]] = defaultdict(dict)
        starts: dict[tuple[str, int, str], list[int]] = defaultdict(list)
        for it in self._offers.mutations:
            family = it.kind if it.of_routine else _FAMILIES.get(it.kind, "loops")
            span = it.nest if family == "loops" else it.scope
            on_line = starts[it.file, span.line, family]
            on_line += [span.start] * (span.start not in on_line)
            name = f"{it.file}:{span.line} {family}" + "'" * on_line.index(span.start)
            option = it.title if it.scope == span else f"{it.title} at line {it.line}"
            while option in groups[name]:
                option += "'"
            groups[name][option] = it
        return dict(groups)

    @cached_property
    def dimensions(self) -> Sequence[Dimension]:
        dimensions = []
        for name, options in self._groups.items():
            prior_gains = {option: self._expected(it) for option, it in options.items()}
            ranked = tuple(sorted(options))
            first = next(iter(options.values()))
            shape = DimensionShape.CATEGORY if len(options) > 1 else DimensionShape.SWITCH
            prior_gain = tuple(prior_gains[option] for option in ranked)
            dimensions.append(
                Dimension(name, shape, ranked, prior_gain, self._build_costs[first.file], self._region(first))
            )
        return tuple(dimensions)

    def _expected(self, mutation: Mutation) -> float:
        """The share of the run that it may save. A finding whose cause it mends speaks for it."""
        spans = {(it.line, it.end_line): it for it in mutation.saves or (mutation.scope,)}.values()
        share = min(1.0, sum(self._share(mutation.file, it) for it in spans))
        own, found = share * _prior_gain(mutation), self._mendable(mutation.kind, mutation.file, list(spans))
        if not (share and found):
            return own
        if not mutation.of_routine:
            return min(own * (1 + min(1.0, found / share)), max(own, _MENDED * share))
        reached = min(found, max(_IN_OTHER_LINES * share, self._share(mutation.file, mutation.scope)))
        confidence = min(1.0, mutation.gain / _CLEAR_GAIN) * (1 - _COST_OF_A_LINE) ** mutation.size
        return max(own, _MENDED * reached * confidence)

    def informed_by(self, mendable: Mendable) -> SourceSpace:
        return replace(self, _mendable=mendable)

    def _region(self, mutation: Mutation) -> str:
        """The outermost nest around it that may change too."""
        others = (it for it in self._offers.mutations if it.file == mutation.file and _of_a_loop(it))
        around = [it.nest.line for it in others if it.nest.start <= mutation.scope.start < it.nest.end]
        return f"{mutation.file}:{min(around, default=mutation.line)}"

    @property
    def refusals(self) -> Sequence[Refusal]:
        faulty = ((self.mutations([choice])[0], why) for choice, why in self._faults.items() if why)
        return (*self._offers.refusals, *(Refusal(it.kind, why, it.file, it.line) for it, why in faulty))

    def mutations(self, choices: Sequence[Choice]) -> list[Mutation]:
        return [self._groups[choice.dimension][choice.option] for choice in choices]

    def text_of(self, file: str) -> SourceFile:
        return self._sources[file]

    def allows(self, choices: Point) -> bool:
        if any(map(self._faults.get, choices)):
            return False
        return not any(a.conflicts(b) for a, b in combinations(self.mutations(choices), 2))

    def realise(self, choices: Point, recipe: Recipe) -> Recipe:
        """A change whose text does not read back is left out, and is refused from then on."""
        self._read_back(choices)
        return self.written([it for it in choices if not self._faults[it]], recipe)

    def written(self, choices: Sequence[Choice], recipe: Recipe) -> Recipe:
        """Not read back, so only for timings that propose."""
        chosen = self.mutations(choices)
        changed = rewritten_files(own for it in chosen for own in it.files)
        files = {**recipe.files, **{file: new for file, (_, new) in changed.items()}}
        added = [flag for it in chosen for flag in it.flags if flag not in recipe.compiler.flags]
        flags = (*recipe.compiler.flags, *dict.fromkeys(added))
        return replace(recipe, files=files, compiler=replace(recipe.compiler, flags=flags))

    def _read_back(self, choices: Point) -> None:
        """That costs a parse, so it waits until a change is needed."""
        new = [it for it in choices if it not in self._faults]
        found = faults_of(self.mutations(new))
        self._faults.update(
            (choice, found.get(it, "")) for choice, it in zip(new, self.mutations(new), strict=True)
        )

    def describe(self, choices: Point) -> Sequence[Change]:
        return [change_of(it) for it in self.mutations(choices)]

    def extended(self, choice: Choice, policy: SourcePolicy) -> SourceSpace:
        """With the likeliest scripts that go on from this change, as further options of its dimension."""
        known = {it.edits for it in self._offers.mutations}
        longer = [
            it
            for it in extensions(self.mutations([choice])[0])
            if it.edits not in known and policy.covers(it.kind, len(it.script)) and not policy.objection(it)
        ][:_MOST_EXTENSIONS]
        offers = replace(self._offers, mutations=(*self._offers.mutations, *longer))
        return replace(self, _offers=offers, _parents={**self._parents, **dict.fromkeys(longer, choice)})

    def parent_of(self, choice: Choice) -> Choice | None:
        return self._parents.get(self.mutations([choice])[0])

    def smaller(self, choice: Choice) -> list[Choice]:
        """The most promising of the clearly shorter changes to the same nest, shortest first."""
        options = self._groups.get(choice.dimension, {})
        shorter = [name for name, it in options.items() if it.size <= _SMALLER * options[choice.option].size]
        best = {options[name].size: name for name in sorted(shorter, key=lambda name: options[name].gain)}
        likely = sorted(best.values(), key=lambda name: -options[name].gain)[:_MOST_SMALLER]
        return [
            Choice(choice.dimension, name) for name in sorted(likely, key=lambda name: options[name].size)
        ]

    @property
    def modernizing(self) -> list[Choice]:
        """The newer spellings of existing directives, the most promising first."""
        found = (
            (Choice(name, option), it) for name, own in self._groups.items() for option, it in own.items()
        )
        return [choice for choice, it in sorted(found, key=lambda item: -item[1].gain) if it.modernizes]

    @cached_property
    def loops(self) -> Sequence[LoopShare]:
        """Hottest first. One is `offered` if a change is, for it or for a nest that it is part of."""
        loops: dict[tuple[str, int], LoopShare] = {}
        for file, source in self._sources.items():
            scopes = {it.scope for it in self._offers.mutations if it.file == file and _of_a_loop(it)}
            for placed in placed_loops(source):
                span = placed.loop.span
                if (share := self._share(file, span)) >= HOT_SHARE:
                    offered = any(scope.start <= span.start < scope.end for scope in scopes)
                    place = file, span.line, span.end_line, placed.routine.name
                    loops.setdefault((file, span.start), LoopShare(placed.id, *place, share, offered))
        return sorted(loops.values(), key=lambda loop: -loop.share)


def _of_a_loop(mutation: Mutation) -> bool:
    return mutation.kind not in _ON_REGIONS and not mutation.of_routine


def is_hot(profile: Profile | None, file: str, span: Span) -> bool:
    """By the time in these lines and in all that they call. Without a profile, every place is."""
    return profile is None or profile.within(file, span.line, span.end_line) >= HOT_SHARE


def source_space(
    files: Sequence[SourceFile],
    compilations: Mapping[str, Sequence[Compilation]],
    policy: SourcePolicy,
    share: Share | None,
    unread: UnreadSources | None = None,
    is_affordable: Callable[[float], bool] = lambda _share: True,
) -> SourceSpace:
    """`files` has one reading for each compiler call. Without `share`, every loop counts as hot.

    `is_affordable` is asked once about each hot place, file by file from the hottest.
    """
    shares: dict[tuple[str, int, int], float] = {}

    def share_of(file: str, span: Span) -> float:
        key = file, span.line, span.end_line
        if key not in shares:
            shares[key] = share(*key) if share else 0.1
        return shares[key]

    @cache
    def is_wanted(file: str, span: Span) -> bool:
        return share_of(file, span) >= HOT_SHARE and is_affordable(share_of(file, span))

    def hottest_loop(source: SourceFile) -> float:
        loops = (it.loop for it in placed_loops(source))
        innermost = (it for it in loops if not any(isinstance(each, Loop) for each in walk(it.body)))
        return max((share_of(source.file, it.span) for it in innermost), default=0.0)

    offers = source_candidates_of(
        sorted(files, key=hottest_loop, reverse=True), compilations, policy, is_wanted, unread, share_of
    )
    if not policy.modernize:
        offers = replace(offers, mutations=tuple(it for it in offers.mutations if it.kind != "masked"))
    if not policy.trust_tests:
        offers = replace(offers, mutations=tuple(filter(_worth_timing, offers.mutations)))
    calls = len({call for calls in compilations.values() for call in calls}) or 1
    sources: dict[str, SourceFile] = {}
    for source in files:
        earlier = sources.get(source.file)
        sources[source.file] = (
            replace(source, routines=earlier.routines + source.routines) if earlier else source
        )
    costs = {file: min(1.0, max(1, len(compilations.get(file, ()))) / calls) for file in sources}
    return SourceSpace(offers, sources, share_of, costs)


def _prior_gain(mutation: Mutation) -> float:
    """Of two changes that look alike, the shorter is timed first."""
    remaining = (1 - mutation.gain) * (1 + _COST_OF_A_LINE * mutation.size * (mutation.gain > _CLEAR_GAIN))
    return max(1 - remaining, _LEAST_GAIN)


def _worth_timing(mutation: Mutation) -> bool:
    """The cost model is rough, but seldom wrong by half."""
    return mutation.gain > -0.5
