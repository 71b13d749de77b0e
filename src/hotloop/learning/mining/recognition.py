"""Names the rewrites that turn one version of a routine into the next."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from hotloop.learning.mining.directives import directives_added, under
from hotloop.learning.mining.statements import MinedStatement, Role, descents, scalars_in, stepping_of
from hotloop.source.analysis.dependence.mentions import expressions_of
from hotloop.source.ir.expressions import Kind, Pointee
from hotloop.source.ir.loops import Loop

RESHAPINGS = (
    "accumulate in place",
    "expand",
    "distribute",
    "fuse",
    "split",
    "interchange",
    "tile",
    "unroll-and-jam",
    "unroll",
    "scalar-replacement",
)
"""In the order in which they are named together."""
_MOST_PAIRS = 300


def _stride(loop: Loop) -> int | None:
    return stepping_of(loop).stride


@dataclass(frozen=True)
class _Version:
    statements: Sequence[MinedStatement]

    @cached_property
    def loops(self) -> int:
        return len({id(loop) for each in self.statements for loop in each.loops})

    @cached_property
    def arrays(self) -> set[str]:
        return {array for each in self.statements for array in each.arrays}

    @cached_property
    def copies(self) -> set[frozenset[str]]:
        return {each.copied for each in self.statements}

    @cached_property
    def _inputs(self) -> dict[str | None, set[str]]:
        inputs: dict[str | None, set[str]] = defaultdict(set)
        for each in self.statements:
            inputs[each.target].update(*map(scalars_in, expressions_of(each.node)))
        return inputs

    def point_loops(self, statement: MinedStatement) -> list[Loop]:
        """Its loops, without those that step over tiles."""
        loops = statement.loops
        return [it for n, it in enumerate(loops) if not self._tiles(statement, it, loops[n + 1 :])]

    def _tiles(self, statement: MinedStatement, loop: Loop, inner: Sequence[Loop]) -> bool:
        role = statement.role(loop, statement.arrays)
        if role:  # as in `a[ii + i]`
            return _stride(loop) != 1 and any(statement.role(it, statement.arrays) == role for it in inner)
        starts = {name for it in inner for name in stepping_of(it).start}
        return stepping_of(loop).index in starts.union(*(self._inputs.get(name, ()) for name in starts))


@dataclass(frozen=True)
class _Descent:
    """One statement, before and after."""

    old: MinedStatement
    new: MinedStatement
    before: _Version
    after: _Version

    @cached_property
    def old_loops(self) -> list[Loop]:
        return self.before.point_loops(self.old)

    @cached_property
    def new_loops(self) -> list[Loop]:
        return self.after.point_loops(self.new)

    def _by_role(self, statement: MinedStatement, loops: Sequence[Loop]) -> dict[Role, Loop]:
        shared = self.old.arrays & self.new.arrays
        return {role: loop for loop in loops if (role := statement.role(loop, shared))}

    @cached_property
    def _roles(self) -> tuple[dict[Role, Loop], dict[Role, Loop]]:
        return self._by_role(self.old, self.old_loops), self._by_role(self.new, self.new_loops)

    @property
    def root(self) -> Loop:
        """Its outermost loop that does more than repeat it."""
        return next((it for it in self.old.loops if self.old.role(it, self.old.arrays)), self.old.loops[0])

    def _earlier(self, loop: Loop) -> Loop:
        old, new = self._roles
        return next((old[role] for role, it in new.items() if it is loop and role in old), self.root)

    def reshapings(self) -> Iterator[str]:
        old, new = self._roles
        if self.old.headers != self.new.headers:
            if old.keys() == new.keys() and list(old) != list(new):
                yield "interchange"
            if len(self.new_loops) == len(self.old_loops) and len(self.new.loops) > len(self.old.loops):
                yield "tile"
            copies = sum(it.arrays == self.new.arrays for it in self.after.statements)
            for role in old.keys() & new.keys() if copies > 1 else ():
                if _stride(old[role]) == 1 and (_stride(new[role]) or 1) > 1:
                    yield "unroll" if new[role] is self.new_loops[-1] else "unroll-and-jam"
        lost, gained = self.old.arrays - self.new.arrays, self.new.scalars - self.old.scalars
        if any(
            {array, scalar} in self.after.copies - self.before.copies for array in lost for scalar in gained
        ):
            yield "scalar-replacement"
        targets = {self.old.target, self.new.target}
        if self.new.target in self.new.arrays - self.old.arrays and targets in self.before.copies:
            yield "accumulate in place"
        elif self.old.target in self.old.scalars and self.new.target in self.new.arrays - self.before.arrays:
            yield "expand"

    def annotations(self) -> Iterator[tuple[str, Loop]]:
        """Each with the earlier loop that it was made to."""
        yield from ((change, self._earlier(loop)) for change, loop in directives_added(self.old, self.new))
        if _pointers(self.new, Pointee.RESTRICT) & _pointers(self.old, Pointee.ANY):
            yield "restrict", self.root


def _pointers(statement: MinedStatement, pointee: Pointee) -> set[str]:
    variables = (each.variable for each in statement.references)
    return {
        each.name for each in variables if each.type.kind is Kind.POINTER and each.type.pointee is pointee
    }


def _shared(one: Sequence[Loop], other: Sequence[Loop]) -> int:
    return sum(first is second for first, second in zip(one, other, strict=False))


def _regroupings(found: Sequence[_Descent], grew: int) -> Iterator[tuple[str, Loop]]:
    """What happened between two statements. `grew` is the change in the number of loops."""
    heirs: dict[MinedStatement, list[_Descent]] = defaultdict(list)
    for each in found:
        # One that was hoisted or sunk left its neighbours for another reason.
        if len(each.old_loops) == len(each.new_loops) and each.old.arrays:
            heirs[each.old].append(each)
    for ones in heirs.values():
        pieces = {id(it.new_loops[-1]): it for it in ones if it.new.text == it.old.text}
        if len(pieces) > 1 and all(_stride(loop) == 1 for it in ones for loop in it.new.loops):
            yield "split", ones[0].root
    for ones, others in combinations(list(heirs.values())[:_MOST_PAIRS], 2):
        one, other = ones[0], others[0]
        before = _shared(one.old_loops, other.old_loops)
        after = max(_shared(a.new_loops, b.new_loops) for a in ones for b in others)
        if after > before and grew < 0:
            yield "fuse", one.old_loops[before]
        elif after < before and grew > 0:
            yield "distribute", one.root
        elif after == before:
            regions = [under(it, "parallel") for it in (one.old, other.old, one.new, other.new)]
            if all(regions) and regions[0] is not regions[1] and regions[2] is regions[3]:
                yield "merge", one.root


def rewrites(
    before: Sequence[MinedStatement], after: Sequence[MinedStatement]
) -> dict[int, list[tuple[str, ...]]]:
    """By the line of the earlier loop. The reshapings of one nest are one change."""
    versions = _Version(before), _Version(after)
    found = [_Descent(old, new, *versions) for old, new in descents(before, after)]
    steps: dict[int, set[str]] = defaultdict(set)
    for step, loop in (
        *((step, each.root) for each in found for step in each.reshapings()),
        *(annotation for each in found for annotation in each.annotations()),
        *_regroupings(found, versions[1].loops - versions[0].loops),
    ):
        steps[loop.span.line].add(step)
    return {
        line: list(
            filter(None, [tuple(it for it in RESHAPINGS if it in its), *zip(sorted(its - {*RESHAPINGS}))])
        )
        for line, its in sorted(steps.items())
    }
