"""The bounds of the array in which one thread keeps its part of a sum."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from hotloop.source import openmp
from hotloop.source.analysis.dependence.assumptions import Apart
from hotloop.source.analysis.dependence.mentions import calls, expressions_of, mentions
from hotloop.source.analysis.dependence.places import shape_of
from hotloop.source.analysis.dependence.polynomials import ONE, Polynomial
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.analysis.effects.accesses import is_pure
from hotloop.source.analysis.effects.references import extended, place_without_spans
from hotloop.source.ir.editing import descendants, numeral, plus, read_of, substituted
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Operation,
    Pointee,
    Reference,
    Step,
    Type,
)
from hotloop.source.ir.loops import Assign, Declare, Loop, Node, walk
from hotloop.source.ir.ranges import INT, LONG, TRUTH, combined, identity
from hotloop.source.legality.fortran.conformance import inquiry
from hotloop.source.legality.openmp.totals import LockedSum
from hotloop.source.legality.preconditions import may_trap
from hotloop.source.legality.runtime_tests.addresses import corners, ends_before
from hotloop.source.legality.runtime_tests.extents import expression_of, extents_of, extreme
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Assumption, Holds, sentences
from hotloop.source.refusal import RefusalError

ARRAY = Type(Kind.ARRAY)


@dataclass(frozen=True)
class PartAxis:
    at: int
    """The place of its subscript in the path of the sum."""
    first: Expression
    limit: Expression
    """The last subscript in Fortran, and one more in C."""
    is_certain: bool = True
    """If not, the limit is a guess, and elements beyond it are still added to under the lock."""


def fortran_axes(total: LockedSum) -> list[PartAxis]:
    """The array's own bounds, the slowest first."""
    variable, path = total.target.variable, place_without_spans(total.target).path
    shape = variable.shape
    if variable.assumed_size:
        raise RefusalError(f"{variable.name} has an assumed size")
    axes: list[PartAxis] = []
    steps: list[Step] = []
    while len(steps) < len(path):
        if not isinstance(step := path[len(steps)], Index):
            if axes and isinstance(step, Follow):
                raise RefusalError(f"each element of {variable.name} has an array of its own")
            steps.append(step)
            continue
        rank = next(
            (n for n, it in enumerate(path[len(steps) :]) if not isinstance(it, Index)),
            len(path) - len(steps),
        )
        array = Reference(variable, tuple(steps), ARRAY)
        declared = () if any(isinstance(it, Field) for it in steps) else shape
        for dimension in range(rank, 0, -1):
            first, last = (inquiry(it, array, Literal(dimension, INT)) for it in ("lbound", "ubound"))
            lower = declared[dimension - 1][0] if declared else None
            axes.append(
                PartAxis(len(steps), Literal(1, INT) if lower and numeral(lower) == 1 else first, last)
            )
            steps.append(Index(axes[-1].first))
    return axes


def presence(site: Site, total: LockedSum) -> list[Expression]:
    """What must hold, in this order, before a Fortran array can be asked for its bounds."""
    target = place_without_spans(total.target)
    for node in reversed(_earlier(site)):
        if any(calls((node,))) or not (isinstance(node, Assign) or getattr(node, "kind", "") == "elemental"):
            break
        if any(shape_of(it.reference) == shape_of(target) for it in mentions((node,))):
            return []
    tests = [inquiry("present", replace(target, path=()), result=TRUTH)] * target.variable.optional
    return [
        *tests,
        *(
            inquiry(step.inquiry, replace(target, path=target.path[: at + 1]), result=TRUTH)
            for at, step in enumerate(target.path)
            if isinstance(step, Follow) and step.inquiry
        ),
    ]


def c_axes(site: Site, total: LockedSum) -> list[PartAxis]:
    """One for each subscript but a constant that is the same in all updates."""
    axes: list[PartAxis] = []
    path = total.target.path
    for at in (n for n, it in enumerate(path) if isinstance(it, Index)):
        if (
            len({numeral(subscript(it.target, at)) for it in total.updates}) == 1
            and numeral(subscript(total.target, at)) is not None
        ):
            continue
        limit = None if axes else _size(site, total, at)
        limit = limit or _swept(site, total, at)
        guess = limit or next((it for it in _guesses(site, total, at) if _is_usable(site, it)), None)
        if guess is None:
            raise RefusalError(f"nothing before the loop tells how long {total.name} is")
        axes.append(PartAxis(at, Literal(0, INT), guess, limit is not None))
    return axes


def testable(site: Site, assumption: Assumption, total: LockedSum) -> Assumption:
    """Only the elements that a part has need to be apart from other arrays, and those are known before the loop."""
    shape, axes = total.uses[0].place.shape, c_axes(site, total)
    if not (isinstance(assumption, Apart) and shape in assumption.shapes) or all(
        it.is_certain for it in axes
    ):
        return assumption
    uses = [
        it for it in site.analysis.uses if it.place.shape in assumption.shapes and it.place.shape != shape
    ]
    signs: list[Polynomial] = []
    try:
        boxes = extents_of(uses, signs) if all(map(_is_plain, (*uses, *total.uses))) else []
        if signs or len(boxes) != 1:
            return assumption
        _, low, high = corners(site, boxes[0], uses[0])
        target, ends = place_without_spans(total.target), (axes[0].first, plus(axes[0].limit, -1))
        first, last = (replace(target, path=(*target.path[:-1], Index(it))) for it in ends)
        apart = combined("||", ends_before(site, last, low), ends_before(site, high, first))
    except RefusalError:
        return assumption
    return Holds(sentences([replace(assumption, unless_same=False)])[0], apart)


def _is_plain(use: Use) -> bool:
    """It is written as `a[i]`, of a pointer or an array."""
    type_ = use.place.variable.type
    is_raw = type_.kind in (Kind.POINTER, Kind.ARRAY) and not (type_.reference or use.place.wanders)
    return is_raw and use.reference is not None and use.place.shape[1:] in (("*", "[]"), ("[]",))


def subscript(reference: Reference, at: int) -> Expression:
    step = reference.path[at]
    assert isinstance(step, Index)
    return step.value


def polynomials(total: LockedSum, at: int) -> list[Polynomial]:
    """That subscript in each update. The analysis has one more after each `->`."""
    path = total.target.path
    extra = sum(isinstance(a, Follow) and not isinstance(b, Index) for a, b in pairwise(path[: at + 1]))
    legs = [it.place.legs[at + extra] for it in total.uses]
    return [it for it in legs if isinstance(it, Polynomial)]


def _size(site: Site, total: LockedSum, at: int) -> Expression | None:
    target = place_without_spans(total.target)
    follow, holder = target.path[at - 1], target.path[: at - 1]
    if not (at and isinstance(follow, Follow) and follow.pointee is Pointee.OWNED and not follow.getter):
        return None
    count = Type(Kind.INTEGER, 8, "size_t", signed=False)
    length = extended(Reference(target.variable, holder), (Field("size()"),), count)
    is_vector = "vector<" in target.variable.type.spelling and not any(isinstance(it, Field) for it in holder)
    is_asked = any(identity(it.reference) == identity(length) for it in mentions(site.view.routine.body))
    return length if (is_vector or is_asked) and _is_usable(site, length) else None


def _swept(site: Site, total: LockedSum, at: int) -> Expression | None:
    """Where the bounds of the loops settle it."""
    signs: list[Polynomial] = []
    pairs = list(zip(polynomials(total, at), total.uses, strict=True))
    try:
        least, most = ([extreme(value, use, sign, signs) for value, use in pairs] for sign in (-1, 1))
        gaps = [(it - most[0]).constant for it in most]
        limit = expression_of(most[0] + Polynomial.of(max(it or 0 for it in gaps)) + ONE)
    except RefusalError:
        return None
    is_natural = all(it.constant is not None and it.constant >= 0 for it in least)
    wraps = any(not it.type.signed for it in descendants(limit) if isinstance(it, Reference)) and any(
        factor < 0 for _, factor in (most[0] + ONE).terms
    )
    return limit if is_natural and not (signs or None in gaps or wraps) and _is_usable(site, limit) else None


def _guesses(site: Site, total: LockedSum, at: int) -> Iterator[Expression]:
    """The likeliest first."""
    step = total.target.path[at]
    if isinstance(step, Index) and step.extent:
        yield step.extent
    shape = shape_of(total.target)
    for node in reversed(_earlier(site)):
        yield from _cleared(node, shape, at)
        is_set = isinstance(node, Declare) and (node.variable.key,) == shape[:at]
        if is_set or any(shape_of(it.reference) == shape[:at] for it in mentions((node,))):
            yield from _counts(site, node) if not isinstance(node, Loop) else ()
    yield from _factors(site, subscript(total.target, at), set())
    # An index list is likely to hold values of the loop's own index.
    value = polynomials(total, at)[0]
    width = max((factor for names, factor in value.terms if names), default=1)
    limit = plus(site.bounds.limit, site.bounds.comparison == "<=")
    yield limit if width < 2 else combined("*", Literal(width, INT), Operation("cast", (limit,), LONG))


def _cleared(node: Node, shape: tuple[str, ...], at: int) -> Iterator[Expression]:
    """The limit of a loop that goes through the array."""
    for loop in (it for it in walk((node,)) if isinstance(it, Loop) and it.bounds):
        assert loop.bounds
        for place in (
            it.reference for it in mentions(loop.body) if shape_of(it.reference)[: at + 2] == shape[: at + 2]
        ):
            if identity(subscript(place, at)) == loop.bounds.index.key:
                yield plus(loop.bounds.limit, loop.bounds.comparison == "<=")


def _counts(site: Site, node: Node) -> Iterator[Expression]:
    """The number of elements in a call of `calloc`, `malloc` or `memset`."""
    for call in (it for it in calls((node,)) if isinstance(it, Call) and it.arguments):
        name, size = call.name.rpartition(":")[2], call.arguments[-1]
        if name == "calloc":
            yield call.arguments[0]
        elif name in ("malloc", "memset") and isinstance(size, Operation) and size.operator == "*":
            yield from (it for it in size.operands if it.span and "sizeof" not in site.style.text_of(it.span))


def _factors(site: Site, value: Expression, seen: set[str]) -> Iterator[Expression]:
    """The integers that a subscript is worked out from, as the number of bins in `(int)(x * bins)`."""
    if isinstance(value, Literal) and value.type.kind is Kind.INTEGER and numeral(value) is None:
        yield value
    elif isinstance(value, Operation | Call):
        for part in value.operands if isinstance(value, Operation) else value.arguments:
            yield from _factors(site, part, seen)
    elif isinstance(value, Reference) and identity(value) not in seen:
        seen.add(identity(value))
        yield from [value] * (value.type.kind is Kind.INTEGER)
        for node in walk(site.loop.body) if not value.path else ():
            variable = node.target.variable if isinstance(node, Assign) else getattr(node, "variable", None)
            if isinstance(node, Assign | Declare) and variable == value.variable and node.value:
                yield from _factors(site, node.value, seen)


def _earlier(site: Site) -> tuple[Node, ...]:
    siblings = site.view.siblings(site.node)
    return siblings[: next(at for at, it in enumerate(siblings) if it is site.node)]


def _is_usable(site: Site, value: Expression) -> bool:
    """Each thread can work it out before the loop."""
    assert site.worksharing
    directives = (site.worksharing, *openmp.around(site.placed))
    header = [
        it for each in expressions_of(site.loop) for it in descendants(each) if isinstance(it, Reference)
    ]
    unset = (
        site.flow.summary(site.loop).changed
        | {
            it.variable.key
            for node in _earlier(site)
            if not isinstance(node, Declare)
            for it in walk((node,))
            if isinstance(it, Declare)
        }
        | {it.bounds.index.key for it in walk(_earlier(site)) if isinstance(it, Loop) and it.bounds}
    )
    listed = {it.reference.variable.key for it in mentions((site.loop,))}
    for place in (it for it in descendants(value) if isinstance(it, Reference)):
        variable = place.variable
        if variable.key in unset or variable.name in site.names(site.worksharing, "private", "reduction"):
            return False
        if variable.key not in listed and any(openmp.has_clause(it, "default") for it in directives):
            return False
        # What the loop's header reads is there, and so are the other members of that object.
        if may_trap(place) and not any(_object(it) == _object(place) for it in header):
            return False
    arithmetic = substituted(value, lambda it: read_of(it.variable) if isinstance(it, Reference) else None)
    return is_pure(value) and not may_trap(arithmetic)


def _object(place: Reference) -> str:
    is_member = isinstance(next(reversed(place.path), None), Field)
    last = max((n for n, it in enumerate(place.path) if not isinstance(it, Field)), default=-1)
    return identity(replace(place, path=place.path[: last + 1]) if is_member else place)
