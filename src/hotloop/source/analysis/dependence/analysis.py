"""All dependences of one nest, each with what would excuse it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement, islice, product

from hotloop.source.analysis.dependence.assumptions import Apart, NoRepeats, SeparateRows, Separation
from hotloop.source.analysis.dependence.directions import Vector, all_vectors, vectors, within
from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.pairs import (
    are_twins,
    candidate_pairs,
    distinct_uses,
    merged,
    pair_count,
)
from hotloop.source.analysis.dependence.places import Place, Shape, may_overlap, nested, types_may_alias
from hotloop.source.analysis.dependence.polynomials import Polynomial
from hotloop.source.analysis.dependence.subscripts import Meeting, meeting
from hotloop.source.analysis.dependence.temporaries import Temporary, temporaries_of
from hotloop.source.analysis.dependence.uses import Counter, Use, walked
from hotloop.source.analysis.nests import Level, Run
from hotloop.source.ir.expressions import Field, Kind, Storage
from hotloop.source.ir.loops import Loop, PlacedLoop, walk
from hotloop.source.refusal import RefusalError

_MOST_STATEMENTS = 1500
_MOST_PAIRS = 20_000
_MOST_EXACT_PAIRS = 1000
"""Of the uses of one array. Beyond it, those that differ only by constants are tested together."""
_SPLIT_IT = "move parts of it into routines"


@dataclass(frozen=True, eq=False)
class Dependence:
    first: Use
    second: Use
    vectors: frozenset[Vector]
    """Over the loops of the nest's tree that are around both."""
    certain: bool = True
    """False if it exists only where pointers overlap or subscripts repeat."""
    separation: Separation | None = None
    """What would rule it out."""
    cause: str = ""
    """Why it exists, where its two uses do not show that."""

    @property
    def update(self) -> str:
        """The operator, if both uses only accumulate with it."""
        alike = self.first.update == self.second.update and self.first.place.shape == self.second.place.shape
        return self.first.update if alike else ""

    @property
    def keeps_bits(self) -> bool:
        """The order of its two updates changes no bit."""
        return self.first.keeps_bits and self.second.keeps_bits


@dataclass(frozen=True, eq=False)
class Analysis:
    placed: PlacedLoop
    flow: Flow
    nest: Level
    uses: tuple[Use, ...]
    counters: dict[int, Counter]
    """By the identity of their loops."""
    declared: frozenset[str]
    dependences: tuple[Dependence, ...]
    temporaries: tuple[Temporary, ...]

    def counter(self, loop: Loop) -> Counter:
        return self.counters[id(loop)]


def analyse(
    placed: PlacedLoop, flow: Flow, nest: Level, typed_aliasing: bool, pinned: frozenset[str] = frozenset()
) -> Analysis:
    """`typed_aliasing` is false in a build that lets a pointer of one type reach objects of another."""
    if (size := sum(1 for _ in walk(placed.loop.body))) > _MOST_STATEMENTS:
        raise RefusalError(f"its {size} statements are too many to analyse: {_SPLIT_IT}")
    walked_nest = walked(nest, flow, tuple(it for it in placed.ancestors if isinstance(it, Loop)), pinned)
    finder = _Finder(placed.loop, flow, walked_nest.declared, typed_aliasing)
    uses = [use if _stays_in_its_rows(use) else _astray(use) for use in walked_nest.uses]
    finder.search([*uses, *_index_writes(uses, walked_nest.counters)])
    return Analysis(
        placed,
        flow,
        nest,
        tuple(uses),
        walked_nest.counters,
        frozenset(walked_nest.declared),
        tuple(finder.found.values()),
        tuple(finder.temporaries),
    )


def _stays_in_its_rows(use: Use) -> bool:
    return all(within(use, value, length) for value, length in use.place.loose)


def _astray(use: Use) -> Use:
    return replace(use, place=replace(use.place, wanders=True))


def _index_writes(uses: list[Use], counters: dict[int, Counter]) -> Iterator[Use]:
    """A header sets its index, which matters where the variable is also used outside that loop."""
    loose = {use.place.variable.key for use in uses if not use.place.legs}
    for counter in counters.values():
        if (bounds := counter.loop.bounds) and bounds.index.key in loose:
            inside = next((use for use in uses if counter in use.counters), None)
            if inside:
                around = inside.counters[: counter.depth + 1]
                index = bounds.index
                yield Use(Place(index), index.type, True, inside.run, around, (), False, counter.loop, None)


@lru_cache(maxsize=1 << 10)
def _sorted_out(
    found: frozenset[Vector], fresh: int, inner: int, vague: frozenset[int]
) -> tuple[frozenset[Vector], ...]:
    """Those within one life of a temporary; of these, those that the source settles; and the others."""
    exact = frozenset(it + rest for it in found if not any(it[:fresh]) for rest in all_vectors(inner))
    repeats = frozenset(vector for vector in exact if any(vector[n] for n in vague))
    return exact, exact - repeats, repeats


def shared_depth(a: Run, b: Run) -> int:
    return sum(x is y for x, y in zip(a.loops, b.loops, strict=False))


@dataclass
class _Finder:
    root: Loop
    flow: Flow
    declared: dict[str, int]
    typed_aliasing: bool
    found: dict[object, Dependence] = field(default_factory=dict)
    temporaries: list[Temporary] = field(default_factory=list)
    _tests: dict[object, tuple[Meeting, frozenset[Vector]]] = field(default_factory=dict)

    def search(self, uses: list[Use]) -> None:
        by_shape: dict[Shape, list[Use]] = defaultdict(list)
        for use in uses:
            by_shape[use.place.shape].append(use)
        written = {shape for shape, group in by_shape.items() if any(use.writes for use in group)}
        changed = {shape[0] for shape in written if "*" not in shape}
        scopes, self.temporaries = temporaries_of(uses, changed, self.root, self.flow, self.declared)
        distinct = {shape: distinct_uses(group) for shape, group in by_shape.items()}
        for shape in (it for it in written if pair_count(distinct[it]) > _MOST_EXACT_PAIRS):
            models = merged(distinct[shape])
            distinct[shape] = list(models)
            scopes |= {use: scopes[model] for use, model in models.items() if model in scopes}
        rivals = list(islice(self._rivals(by_shape, written), _MOST_PAIRS))
        if len(rivals) + sum(pair_count(distinct[it]) for it in written) >= _MOST_PAIRS:
            raise RefusalError(f"its {len(uses)} accesses to memory are too many to compare: {_SPLIT_IT}")
        for a, b in rivals:
            if a[0] == b[0] and nested(a, b):
                for first, second in candidate_pairs(distinct[a], distinct[b]):
                    self._compare(first, second, scopes)
            elif cause := self._aliased.get(frozenset((a[0], b[0]))):
                self._coincide(by_shape[a], by_shape[b], cause)
            elif self._alias(by_shape[a], by_shape[b]):
                self._overlap(by_shape[a], by_shape[b])

    def _rivals(self, by_shape: dict[Shape, list[Use]], written: set[Shape]) -> Iterator[tuple[Shape, Shape]]:
        """The pairs that may be the same memory, of which one is written. Most scalars have no rival."""
        shared = {key for keys in self._aliased for key in keys}
        families: dict[str, list[Shape]] = defaultdict(list)
        for shape, group in by_shape.items():
            is_reachable = "*" in shape or group[0].place.variable.escapes or shape[0] in shared
            families["" if is_reachable else shape[0]].append(shape)
        for family in families.values():
            for a, b in combinations_with_replacement(family, 2):
                is_open = a[0] == b[0] or "*" in a or "*" in b or a[0] in shared
                if (
                    is_open
                    and (a in written or b in written)
                    and (a[0] == b[0] or self._may_meet(by_shape[a], by_shape[b]))
                ):
                    yield a, b

    def _may_meet(self, ours: list[Use], theirs: list[Use]) -> bool:
        keys = frozenset(it[0].place.variable.key for it in (ours, theirs))
        return keys in self._aliased or self._alias(ours, theirs)

    @cached_property
    def _aliased(self) -> dict[frozenset[str], str]:
        return {it.keys: it.cause for it in self.flow.routine.aliased}

    def _coincide(self, ours: list[Use], theirs: list[Use], cause: str) -> None:
        a, b = (
            {(use.run, use.writes): use for use in group if not use.implied}.values()
            for group in (ours, theirs)
        )
        for first, second in product(a, b):
            if first.writes or second.writes:
                every = all_vectors(shared_depth(first.run, second.run))
                self.found[first, second] = Dependence(first, second, every, cause=cause)

    def _compare(self, first: Use, second: Use, scopes: dict[Use, tuple[Loop, ...]]) -> None:
        depth = min(shared_depth(first.run, second.run), len(first.counters), len(second.counters))
        ours, theirs = scopes.get(first, ()), scopes.get(second, ())
        if ours and theirs and ours[-1] is not theirs[-1] and not (first.place.legs or second.place.legs):
            return
        fresh = min(len(ours), len(theirs))
        if fresh >= depth and first.run is second.run:
            return
        meets, found = self._tested(first, second, depth)
        # A header is evaluated outside the inner loops, so nothing is known of their direction.
        inner = shared_depth(first.run, second.run) - depth
        exact, settled, repeats = _sorted_out(
            found, fresh, inner, frozenset(n for n in meets.vague if n < depth)
        )
        self._add(first, second, settled, certain=meets.exact)
        if repeats:
            self._add(first, second, repeats, False, NoRepeats(first.place.shape, first.place.name))
        if meets.rows:
            rest = all_vectors(shared_depth(first.run, second.run)) - exact
            spills = tuple(it for it in meets.flat_rows if it.spills)
            rows = SeparateRows(first.place.shape, first.place.name, meets.row_pointers, spills)
            self._add(first, second, rest, False, rows if first.place.shape == second.place.shape else None)

    def _tested(self, first: Use, second: Use, depth: int) -> tuple[Meeting, frozenset[Vector]]:
        """Equal constant subscripts say nothing, so pairs that differ only in those share one test."""
        pairs = zip(first.place.legs, second.place.legs, strict=False)
        legs = tuple(
            pair
            for pair in pairs
            if not (isinstance(pair[0], Polynomial) and pair[0].constant is not None and pair[0] == pair[1])
        )
        key = legs, *((use.counters[-1], use.guards, use.place.wanders) for use in (first, second)), depth
        if key not in self._tests:
            meets = meeting(first, second)
            never = any((a - b).constant and not a.varies for a, b in meets.equations)
            self._tests[key] = meets, frozenset() if never else vectors(first, second, meets.equations, depth)
        return self._tests[key]

    def _alias(self, ours: list[Use], theirs: list[Use]) -> bool:
        a, b = (min(group, key=lambda use: (use.implied, not use.place.wanders)) for group in (ours, theirs))
        for one, other in ((a, b), (b, a)):
            if (
                one.place.last_follow is None
                and not other.place.wanders
                and self._newer(one.place, other.place)
            ):
                return False
            if one.implied and other.type.kind is not Kind.POINTER:
                return False
            named_scalar = not one.place.legs and one.type.kind not in (Kind.RECORD, Kind.ARRAY, Kind.UNKNOWN)
            if self.typed_aliasing and named_scalar and other.type.kind is Kind.RECORD:
                return False
        # Two arrays of numbers may have one type in another instantiation.
        may_match = self.flow.routine.instantiated and _is_array_element(a) and _is_array_element(b)
        if self.typed_aliasing and not (may_match or types_may_alias(a.type, b.type)):
            return False
        return may_overlap(a.place, b.place, self.flow.changed)

    def _newer(self, own: Place, pointed: Place) -> bool:
        """The variable came into being after the pointer got its value."""
        if own.variable.key in self.declared:
            return True
        argument = pointed.variable.storage is Storage.ARGUMENT and pointed.shape.count("*") == 1
        unchanged = pointed.variable.key not in self.flow.changed
        is_copy = not self.flow.fortran and {own.variable, pointed.variable} <= set(
            self.flow.routine.arguments
        )
        return (
            (own.variable.storage is Storage.LOCAL or is_copy)
            and argument
            and unchanged
            and not pointed.variable.escapes
        )

    def _overlap(self, ours: list[Use], theirs: list[Use]) -> None:
        # Fortran pointers that start at one address may still differ in their bounds and strides.
        twins = not self.flow.fortran and are_twins([*ours, *theirs])
        places = [
            it[0].place for it in sorted((ours, theirs), key=lambda own: not any(use.writes for use in own))
        ]
        apart = Apart((places[0].shape, places[1].shape), (places[0].name, places[1].name))
        weaker = replace(apart, unless_same=True) if twins else None
        a, b = ({(use.run, use.writes): use for use in group}.values() for group in (ours, theirs))
        for first in a:
            for second in b:
                if first.writes or second.writes:
                    depth = shared_depth(first.run, second.run)
                    every = all_vectors(depth)
                    alike = self._tested(first, second, depth)[1] if weaker else every
                    self._add(first, second, alike, False, apart)
                    self._add(first, second, every - alike, False, weaker)

    def _add(
        self,
        first: Use,
        second: Use,
        found: frozenset[Vector],
        certain: bool,
        separation: Separation | None = None,
    ) -> None:
        if found:
            dependence = Dependence(first, second, found, certain, separation)
            ends = tuple((use.run, use.place.variable.key, use.writes) for use in (first, second))
            statement = id(first.node) if first.node is second.node else 0
            key = ends, found, certain, separation, dependence.update, dependence.keeps_bits, bool(statement)
            self.found.setdefault(key, dependence)


def _is_array_element(use: Use) -> bool:
    """A number in an array or behind a pointer, but no member of one fixed object, such as a matrix's size."""
    place = use.place
    if use.type.kind is Kind.POINTER or not place.subscripts:
        return False
    return not isinstance(place.legs[-1], Field) or any(it.constant is None for it in place.subscripts)
