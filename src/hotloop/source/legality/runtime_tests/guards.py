"""The tests that a patch makes, each time it reaches the changed code, of what the change assumes."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

from hotloop.source import openmp
from hotloop.source.analysis.dependence.assumptions import Apart, SeparateRows
from hotloop.source.analysis.dependence.counters import running_counters
from hotloop.source.analysis.dependence.mentions import expressions_of
from hotloop.source.analysis.dependence.places import Place, Shape
from hotloop.source.analysis.dependence.polynomials import ONE, ZERO, Polynomial
from hotloop.source.analysis.dependence.subscripts import meeting
from hotloop.source.analysis.dependence.uses import Counter, Use
from hotloop.source.analysis.nests import loose_jumps
from hotloop.source.ir.editing import descendants
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Follow,
    Kind,
    Literal,
    Operation,
    Pointee,
    Reference,
    Type,
)
from hotloop.source.ir.loops import Bounds, Branch, Loop, walk
from hotloop.source.ir.ranges import INT, LONG, TRUTH, combined
from hotloop.source.legality.openmp.sharing import thread_private
from hotloop.source.legality.preconditions import may_trap
from hotloop.source.legality.runtime_tests import accessors
from hotloop.source.legality.runtime_tests.addresses import (
    ADDRESS,
    address_of,
    corners,
    ends_before,
    fixed_subscripts,
    is_scalar_pointer,
    reference_to,
    row_subscripts,
)
from hotloop.source.legality.runtime_tests.extents import expression_of, extents_of, extreme, not_negative
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Assumption, Entered, Holds
from hotloop.source.refusal import RefusalError

_MOST_PAIRS = 6
"""Of the boxes of two arrays. More would make a test that nobody can read."""


@dataclass(frozen=True)
class Test:
    condition: Expression
    stage: int = 0
    """A test is made only if those of earlier stages have passed."""
    loops: tuple[Bounds, ...] = ()
    """It must hold in every iteration of these."""


_ADDRESSES = 100


class Guards:
    """Tests that are made just before a nest. Raises `RefusalError` for what cannot be tested there."""

    def __init__(self, site: Site) -> None:
        self._site, self._uses = site, site.analysis.uses
        self._changed = site.flow.summary(site.loop).changed | site.analysis.declared
        self._found: dict[Assumption, list[Test]] = {}

    def tests(self, assumption: Assumption) -> list[Test]:
        if assumption not in self._found:
            found = list(self._tests(assumption))
            if found:
                self._site.view.origins.require_repeatable(walk((self._site.loop,)))
            on_entry = isinstance(assumption, Holds) and assumption.before == self._site.loop.header
            self._require_usable((it.condition for it in found), frozenset() if on_entry else self._changed)
            self._found[assumption] = found
        return self._found[assumption]

    def _tests(self, assumption: Assumption) -> Iterator[Test]:
        if isinstance(assumption, Holds) and assumption.stage is not None:
            yield Test(assumption.condition, assumption.stage)
        elif isinstance(assumption, Holds):
            yield from self._after(assumption.condition, self._uses[:0])
        elif isinstance(assumption, Entered):
            own = (it for it in self._site.analysis.counters.values() if it.loop.header == assumption.header)
            if (counter := next(own, None)) is None:
                raise RefusalError(f"the {assumption.index} loop is in another routine")
            yield from self._entered(counter)
        elif isinstance(assumption, Apart):
            yield from self._apart(
                self._of_shape(assumption.shapes[0]),
                self._of_shape(assumption.shapes[1]),
                assumption.unless_same,
            )
        elif isinstance(assumption, SeparateRows):
            yield from self._rows(assumption, self._of_shape(assumption.shape))
        else:
            uses = self._of_shape(assumption.shape)
            writes, reads = ([it for it in uses if it.writes is side] for side in (True, False))
            places = {it.place for it in writes}
            if (
                len(places) > 1
                or len(meets := meeting(writes[0], writes[0]).equations) != len(writes[0].place.subscripts)
                or not meets
            ):
                raise RefusalError(f"which elements of {assumption.name} it uses is known only as it runs")
            others = [it for it in reads if it.place not in places]
            if not others or len(writes[0].counters) > 1 or meeting(writes[0], writes[0]).vague:
                raise RefusalError("its iterations cannot be told apart before it runs")
            yield from self._apart(writes, others, False)

    def _of_shape(self, shape: Shape) -> list[Use]:
        uses = [it for it in self._uses if it.place.shape == shape]
        name = uses[0].place.name if uses else "one of them"
        if not uses or any(it.place.wanders for it in uses) or ("*" in shape and shape[0] in self._changed):
            raise RefusalError(f"the pointer into {name} is set inside the loops")
        if any(it.implied for it in uses) or "." in shape or shape[0] in self._site.analysis.declared:
            raise RefusalError(f"{name} cannot be located before the loops")
        if any(it.reference is None and it.place.variable.declared is None for it in uses):
            raise RefusalError(f"{name} is used through a call or as a section")
        return uses

    def _entered(self, counter: Counter) -> Iterator[Test]:
        bounds = counter.loop.bounds
        if bounds is None or counter.first is None or counter.limit is None or counter.varies:
            raise RefusalError("the bounds of a loop in it change as it runs")
        width = (counter.limit - counter.first) * Polynomial.of(counter.sign)
        if width.constant is None or width.constant < 0:
            comparison = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}.get(
                bounds.comparison, bounds.comparison
            )
            test = combined(comparison, bounds.limit, bounds.first)
            if may_trap(test):
                for outer in self._around(counter):
                    yield from self._entered(outer)
            yield Test(test, counter.depth * may_trap(test))

    def _around(self, counter: Counter) -> Iterator[Counter]:
        node = counter.loop
        while node is not self._site.loop:
            parent = self._site.flow.parent(node)
            if not isinstance(parent, Loop) or any(loose_jumps(parent.body)):
                raise RefusalError("a loop in it runs only under a condition")
            yield self._site.analysis.counter(node := parent)

    def _reached(self, uses: Sequence[Use]) -> Iterator[Test]:
        """Under these tests the nest comes to each of the uses, so what they read on the way is there."""
        for use in uses:
            if self._may_be_skipped(use) or any(loose_jumps(self._site.loop.body)):
                raise RefusalError(f"it uses {use.place.name} only under a condition")
            for counter in use.counters:
                yield from self._entered(counter)

    def _may_be_skipped(self, use: Use) -> bool:
        """Also within its statement, as `g->x` is in `g ? g->x : 0`."""
        node = use.node
        skipped = list(expressions_of(node)[1:] if isinstance(node, Branch) else ())
        for part in descendants((expressions_of(node), getattr(node, "target", ()))):
            if (
                isinstance(part, Operation)
                and part.operator in ("&&", "||", "?:")
                and not self._site.flow.fortran
            ):
                skipped += part.operands[1:]
        is_inside = use.reference and any(it is use.reference for it in descendants(tuple(skipped)))
        return use.conditional or bool(is_inside)

    def _readable(self, values: Iterable[Expression], uses: Sequence[Use]) -> Iterator[Test]:
        """Of uses under a condition, a member such as `g->n` is there if the nest is sure to read any of `g`."""
        by_callee = [it for it in uses if it.reference is None and not self._site.flow.fortran]
        if not (by_callee or any(map(self._may_be_skipped, uses))):
            return self._reached(uses)
        members = (it for it in self._uses if it.reference and _is_in_a_record(it.place))
        witnesses = {it.place.variable.key: it for it in members if not self._may_be_skipped(it)}
        found = [witnesses.get(key) for value in values for key in _records_read(value)]
        if None in found and len(by_callee) == len(uses):
            raise RefusalError(f"the call that uses {uses[0].place.name} may do so only under a condition")
        return self._reached(uses if None in found else list(filter(None, found)))

    def _after(self, condition: Expression, uses: Sequence[Use]) -> Iterator[Test]:
        if may_trap(condition):
            yield from self._readable(
                [condition],
                uses or [max(self._uses, key=lambda it: (not self._may_be_skipped(it), len(it.counters)))],
            )
        yield Test(condition, _ADDRESSES * may_trap(condition))

    def _not_negative(self, values: Iterable[Polynomial], uses: Sequence[Use]) -> Iterator[Test]:
        for value in dict.fromkeys(values):
            if value.constant is None:
                yield from self._after(not_negative(value), uses)
            elif value.constant < 0:
                raise RefusalError("that is never so")

    def _rows(self, assumption: SeparateRows, uses: list[Use]) -> Iterator[Test]:
        if any(accessors.has_accessor(self._site, it) for it in uses):
            yield from self._reached(uses)
            yield from (Test(it, _ADDRESSES) for it in accessors.separate_rows(self._site, uses))
            return
        if assumption.pointers:
            yield from self._apart([it for it in uses if it.writes], uses, False, one_array=True)
        distinct = list(
            {(it.place, it.counters): it for it in sorted(uses, key=lambda it: it.writes)}.values()
        )
        pairs = [(a, b) for a, b in combinations_with_replacement(distinct, 2) if a.writes or b.writes]
        rows = [(a, b, row) for a, b in pairs for row in meeting(a, b).flat_rows]
        indices = {
            it.bounds.index.key for it in walk((self._site.loop,)) if isinstance(it, Loop) and it.bounds
        }
        for spill in assumption.spills:
            # A later step may have split the subscripts in another way than the nest as it was written.
            alike = [row for _, _, row in rows if row.length == spill.length]
            offsets = {abs(row.offset) for row in alike} if spill.length.constant else {abs(spill.offset)}
            inputs = {symbol.key for side in spill.columns for symbol in side.symbols()}
            if not alike or abs(spill.offset) not in offsets or inputs & self._changed - indices:
                raise RefusalError("its subscripts are worked out inside the loops")
        signs: list[Polynomial] = []
        room: dict[Polynomial, Polynomial] = {}
        for a, b, row in (it for it in rows if it[2].spills):
            for (x, ours), (y, theirs) in zip(
                ends := list(zip(row.columns, (a, b), strict=True)), ends[::-1], strict=True
            ):
                left = row.length - ONE - extreme(x, ours, 1, signs) + extreme(y, theirs, -1, signs)
                key = Polynomial(tuple(term for term in left.terms if term[0]))
                room[key] = min(room.get(key, left), left, key=lambda it: (it - key).constant or 0)
        yield from self._not_negative([*signs, *room.values()], uses)

    def _apart(
        self, ours: list[Use], theirs: list[Use], unless_same: bool, one_array: bool = False
    ) -> Iterator[Test]:
        if any(accessors.has_accessor(self._site, it) for it in ours + theirs):
            yield from self._reached(ours + theirs)
            yield from (Test(it, _ADDRESSES) for it in accessors.apart(self._site, ours, theirs))
            return
        signs: list[Polynomial] = []
        pairs = list(product(extents_of(ours, signs), extents_of(theirs, signs)))
        if len(pairs) > _MOST_PAIRS:
            raise RefusalError("the test would be too long")
        yield from self._not_negative(signs, ours + theirs)
        for uses in (ours, theirs):
            yield from self._locatable(uses)
        for a, b in pairs:
            (rows, low, high), (others, least, most) = (
                corners(self._site, a, ours[0]),
                corners(self._site, b, theirs[0], "other"),
            )
            before = [ends_before(self._site, x, y) for x, y in ((high, least), (most, low))]
            same = [combined("==", address_of(self._site, low), address_of(self._site, least))] * unless_same
            if one_array:
                picks = zip(row_subscripts(low), row_subscripts(least), strict=True)
                same = [combined("&&", *(combined("==", x, y) for x, y in picks))]
            test = combined("||", *same, *before)
            limits = [expression_of(it) for box in (a, b) for it in (*box.lower, *box.upper)]
            if any(map(may_trap, limits)):
                yield from self._readable(limits, ours + theirs)
            yield Test(test, _ADDRESSES + 1, (*rows, *others))

    def _locatable(self, uses: list[Use]) -> Iterator[Test]:
        place = uses[0].place
        follows = [(at, it) for at, it in enumerate(place.legs) if isinstance(it, Follow)]
        if self._site.flow.fortran:
            if any(option.startswith("-std=f") for option in self._site.style.options):
                raise RefusalError("standard Fortran, which the build asks for, cannot compare addresses")
            yield from self._reached(uses) if place.legs or place.variable.optional else ()
            strided = follows and follows[-1][1].pointee is Pointee.ANY and not is_scalar_pointer(uses[0])
            for pointer in {it.place.prefix(follows[-1][0] + 1): None for it in uses} if strided else ():
                holder = reference_to(pointer, fixed_subscripts(pointer), Type(Kind.ARRAY))
                yield Test(
                    Call(
                        "is_contiguous",
                        (Operation("address", (holder,), LONG),),
                        TRUTH,
                        effects=(),
                        intrinsic=True,
                    ),
                    _ADDRESSES,
                )
            return
        bound = place.variable.name == "this" or place.variable.type.reference
        last = place.last_follow or 0
        # `&p[i]` reads only `p`, but `&rows[i][j]` reads a pointer, and a container may check its subscript.
        holder = reference_to(
            place.prefix(last), [Literal(int(it != ZERO), INT) for it in place.subscripts], ADDRESS
        )
        plain = (
            not follows
            or follows[-1][1].pointee is not Pointee.OWNED
            or (not last and not bound and place.variable.type.kind is Kind.POINTER)
        )
        if not plain:
            yield from self._reached(uses)
        elif may_trap(holder):
            yield from self._readable([holder], uses)
        for symbol in {
            it for use in uses for subscript in use.place.subscripts for it in subscript.symbols()
        }:
            value = symbol.expression
            if value and not symbol.varies and not value.type.signed and value.type.size == 4:
                # A greater one is a negative offset that wraps around.
                yield from self._after(combined("<=", value, Literal((1 << 31) - 1, INT)), uses)

    def _require_usable(self, conditions: Iterable[Expression], changed: Set[str]) -> None:
        site = self._site
        directives = (*openmp.around(site.placed), *openmp.directives_of(site.loop))
        shares = site.worksharing is not None and "parallel" not in site.worksharing.words
        own = {
            name for it in openmp.directives_of(site.loop) for name in site.names(it, "private", "reduction")
        }
        # Subscripts have a running counter in terms of its value before the loops.
        running = {it.variable.key for it in running_counters(site.loop, site.flow)}
        for condition in conditions:
            addressed = {
                id(it.operands[0])
                for it in descendants(condition)
                if isinstance(it, Operation) and it.operator == "address"
            }
            for part in (it for it in descendants(condition) if isinstance(it, Reference)):
                variable = part.variable
                if (variable.key in changed - running and id(part) not in addressed) or variable.name in own:
                    raise RefusalError(f"{variable.name} is set inside the loops")
                if (
                    directives
                    and shares
                    and not variable.key.endswith("#guard")
                    and thread_private(site, variable)
                ):
                    raise RefusalError(f"the threads must agree on it, and each has its own {variable.name}")


def _is_in_a_record(place: Place) -> bool:
    """It starts as `g->x` does."""
    match place.legs[:3]:
        case (Follow(inquiry=""), first, Field()):
            return first == ZERO and not place.wanders
    return False


def _records_read(value: Expression) -> Iterator[str]:
    """The key of each `g` in a `g->n` of the value, and an empty one for anything else that may trap."""
    if not may_trap(value):
        return
    if isinstance(value, Operation) and value.operator not in ("/", "%"):
        yield from (key for it in value.operands for key in _records_read(it))
    elif isinstance(value, Reference) and value.path[1:] and isinstance(value.path[0], Follow):
        yield value.variable.key * all(isinstance(it, Field) for it in value.path[1:])
    else:
        yield ""
