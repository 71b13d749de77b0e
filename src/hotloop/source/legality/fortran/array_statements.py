"""Fortran's array assignments, WHERE and sums, as the work that they do for one element."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import Mention, calls, mentions
from hotloop.source.frontends.fortran.lowering.sections import SWEEPS, element, is_range, is_scalar, ranges
from hotloop.source.frontends.fortran.semantics import intrinsics
from hotloop.source.ir.editing import descendants, numeral, read_of, substituted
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
    Storage,
)
from hotloop.source.ir.loops import Arm, Assign, Block, Branch, Evaluate, Loop, Node, walk
from hotloop.source.ir.ranges import Linear
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError

NUMBERS = Kind.INTEGER, Kind.REAL, Kind.COMPLEX, Kind.LOGICAL
_SWEPT = frozenset(it.key for it in SWEEPS)
_DOUBLE = "doubleprecision", "*8", "(8)", "(real64)", "(kind(1d0))", "(kind(1.0d0))", "(kind(1.d0))"
Work = TypeVar("Work", bound=Assign | Branch | Evaluate)


@dataclass(frozen=True, eq=False)
class Sweep:
    """One pass over the elements of some arrays. Its subscripts are in terms of `SWEEPS`."""

    ranges: tuple[Operation, ...]
    """Of its first array, the contiguous dimension first."""
    first: Reference
    """The element of that array."""
    work: Assign | Branch | Evaluate
    """A sum evaluates its term, under its mask if it has one."""
    total: Call | None = None
    """The sum that it stands for."""
    reallocates: bool = False
    """It gives its target the shape of its value."""

    @property
    def uses(self) -> list[Mention]:
        return [it for it in mentions((self.work,)) if not it.addressed]

    @property
    def bounds(self) -> list[Mention]:
        found = mentions(tuple(Evaluate(it, self.work.span) for it in self.ranges))
        return [it for it in found if not it.addressed]


def sweeps_of(node: Node) -> list[Sweep]:
    """An array assignment or a WHERE has one, and a scalar assignment one for each sum. All else has none."""
    if not isinstance(node, Assign | Loop | Branch) or not node.span.editable:
        return []
    if isinstance(node, Assign):
        totals = (it for it in descendants(node.value) if isinstance(it, Call) and it.intrinsic)
        found = [it for it in map(_of_sum, totals) if it]
        is_plain = found and all(isinstance(it, Call) and it.intrinsic for it in calls((node,)))
        return found if is_plain and not any(it.reference.type.volatile for it in mentions((node,))) else []
    sweep = _of_assignment(node) if isinstance(node, Loop) else _of_where(node)
    return [sweep] if sweep and _is_elemental(sweep) else []


def without_sums(node: Assign) -> Assign:
    """What a scalar assignment still does once its sums are known."""
    totals = {id(it.total) for it in sweeps_of(node)}
    return substituted(node, lambda it: Literal(0, it.type) if id(it) in totals else None)


def _of_assignment(node: Node) -> Sweep | None:
    if not (isinstance(node, Loop) and node.kind in ("elemental", "array")):
        return None
    *loops, assign = (it for it in walk((replace(node, control=()),)))
    bounds = [it.bounds for it in reversed(loops) if isinstance(it, Loop) and it.bounds]
    assert isinstance(assign, Assign)
    own = tuple(Operation(":", (it.first, it.limit, it.step)) for it in bounds)
    return Sweep(own, assign.target, replace(assign, span=node.span.anchor), None, bool(node.control))


def _of_where(node: Branch) -> Sweep | None:
    if node.kind != "where":
        return None
    inner = [
        [_of_where(it) if isinstance(it, Branch) else _of_assignment(it) for it in arm.body]
        for arm in node.arms
    ]
    found = [it for arm in inner for it in arm if it]
    if not found or len(found) < sum(map(len, inner)) or not all(map(_is_elemental, found)):
        return None
    model = found[0]
    if any(len(it.ranges) != len(model.ranges) for it in found):
        return None
    arms = tuple(
        Arm(
            arm.condition and in_sweep(arm.condition, model.ranges),
            tuple(
                moved(it.work, it.ranges, [shift(model, n) for n in range(len(it.ranges))])
                for it in own
                if it
            ),
        )
        for arm, own in zip(node.arms, inner, strict=True)
    )
    return replace(model, work=Branch(arms, node.span.anchor))


def _of_sum(call: Call) -> Sweep | None:
    arguments, mask = list(call.arguments), None
    if call.name == "sum" and len(arguments) == 2 and arguments[1].type.kind is Kind.LOGICAL:
        arguments, mask = arguments[:1], arguments[1]
    # An absent mask is no mask.
    if isinstance(mask, Reference) and mask.variable.optional:
        return None
    if call.name == "sum" and len(arguments) == 1 and call.type.kind in (Kind.REAL, Kind.COMPLEX):
        term = arguments[0]
    elif call.name == "dot_product" and [it.type.kind for it in arguments] == [Kind.REAL] * 2:
        term = Operation("*", call.arguments, call.type)
    else:
        return None
    arrays = [it for it in descendants(term) if isinstance(it, Reference) and ranges(it)]
    first = next((it for it in arrays if all(numeral(own.operands[2]) == 1 for own in ranges(it))), None)
    if not first or not call.span or call.keywords not in ((), ("mask",)) or not type_models(term):
        return None
    own = tuple(ranges(first))
    picked = in_sweep(first, own)
    assert isinstance(picked, Reference)
    work: Evaluate | Branch = Evaluate(in_sweep(term, own), call.span.anchor)
    if mask:
        work = Branch((Arm(in_sweep(mask, own), (work,)),), call.span.anchor)
    sweep = Sweep(own, picked, work, call)
    return sweep if _is_elemental(sweep) else None


def in_sweep(value: Expression, own: Sequence[Operation]) -> Expression:
    """The element of an array value that goes with those of these ranges."""
    return element(value, [(read_of(index), it) for index, it in zip(SWEEPS, own, strict=False)])


def _is_elemental(sweep: Sweep) -> bool:
    work = (sweep.work,)
    values = [it for it in descendants(work) if isinstance(it, Expression)]
    for first, last, step in (it.operands for it in sweep.ranges):
        # UBOUND is 0 for an empty array, whatever its bounds are.
        open_ended = isinstance(last, Call) and last.name == "ubound" and (numeral(first) or 0) < 1
        is_whole = any(isinstance(it, Index) and it.whole for it in sweep.first.path)
        if numeral(step) != 1 or (open_ended and not is_whole):
            return False
    bounds = tuple(Evaluate(it, sweep.work.span) for it in sweep.ranges)
    return (
        all(isinstance(it, Call) and it.intrinsic for it in calls(work + bounds))
        and all(is_scalar(it) and not is_range(it) for it in values if not _is_holder(it))
        and all(it.reference.type.kind in NUMBERS and not it.reference.type.volatile for it in sweep.uses)
        and not any(it.reference.variable.optional for it in sweep.uses if _has_maximum(values))
    )


def _is_holder(value: Expression) -> bool:
    return isinstance(value, Reference) and value.type.kind is Kind.ARRAY


def _has_maximum(values: Sequence[Expression]) -> bool:
    """MAX and MIN pass over an absent array, but not over an element of it."""
    return any(isinstance(it, Call) and it.name in ("max", "min") for it in values)


def shift(sweep: Sweep, dimension: int) -> Linear:
    """How many elements of this dimension the sweep has passed."""
    return Linear.of(SWEEPS[dimension]) - Linear.of(sweep.ranges[dimension].operands[0])


def moved(work: Work, own: Sequence[Operation], passed: Sequence[Linear]) -> Work:
    """For a sweep over these ranges, once it has passed so many elements of each."""
    values = {
        index.key: count + Linear.of(it.operands[0])
        for index, it, count in zip(SWEEPS, own, passed, strict=False)
    }

    def subscript(value: Expression) -> Expression:
        whole = Linear.of(value)
        total = Linear((), whole.constant)
        for term, factor in whole.terms:
            part = values.get(term.key) or Linear.of(factors(term.value))
            total += Linear(tuple((it, own * factor) for it, own in part.terms), part.constant * factor)
        return total.expression()

    def factors(term: Expression) -> Expression:
        """Those that the front end has made for a stride cancel as subscripts do."""
        if isinstance(term, Operation) and not term.span and term.operator in ("*", "/"):
            return replace(term, operands=tuple(map(subscript, term.operands)))
        return substituted(term, change)

    def change(part: object) -> Expression | None:
        if not isinstance(part, Reference):
            return None
        if part.variable.key in values:
            return values[part.variable.key].expression()
        if not is_swept(part):
            return part
        path = (
            replace(it, value=subscript(it.value)) if isinstance(it, Index) and is_swept(it.value) else it
            for it in part.path
        )
        return replace(part, path=tuple(path))

    return substituted(work, change)


def is_swept(part: object) -> bool:
    return any(isinstance(it, Reference) and it.variable.key in _SWEPT for it in descendants(part))


def specifier_of(place: Reference) -> str:
    holder = next((it for it in reversed(place.path) if isinstance(it, Field)), place.variable)
    return holder.specifier.removeprefix("implicit ").replace("kind=", "")


def type_models(value: Expression) -> tuple[Expression, ...]:
    """Places and numerals, the widest of which has the kind of this floating-point value in every configuration.

    One place, if that is enough. Empty if they cannot be named."""
    floats = [it for it in _operands(value) if it.type.kind in (Kind.REAL, Kind.COMPLEX)]
    places = [it for it in floats if isinstance(it, Reference)]
    numerals = [it for it in floats if isinstance(it, Literal)]
    if not places or len(places) + len(numerals) < len(floats) or not all(map(specifier_of, places)):
        return ()
    places.sort(key=lambda it: it.type != value.type)
    found: dict[str, Expression] = {}
    for place in places:
        found.setdefault(re.sub(r"^(real|complex)", "", specifier_of(place)), place)
    for it in numerals:
        digits, _, named = str(it.value).partition("_")
        if named:
            found.setdefault(f"({named})", it)
        elif "q" in digits or ("d" in digits and found.keys().isdisjoint(_DOUBLE)):
            found.setdefault("q" if "q" in digits else _DOUBLE[0], it)
    if len(found) == 1 and places[0].type == value.type:
        return (places[0],)
    # gfortran 12 takes an implicitly typed name in a BLOCK's declarations for a new variable.
    is_implicit = any(it.variable.specifier.startswith("implicit ") for it in places)
    return () if is_implicit or len(found) == 1 else tuple(found.values())


def _operands(value: Expression) -> Iterator[Expression]:
    """Those on whose kinds its own depends."""
    if isinstance(value, Operation) and value.operator not in ("list", "cast"):
        inner = value.operands
    elif isinstance(value, Call) and intrinsics.RESULT.get(value.name) in ("first", "widest", "magnitude"):
        inner = value.arguments
    else:
        yield value
        return
    for it in inner:
        yield from _operands(it)


def may_share(site: Site, a: Reference, b: Reference) -> bool:
    """Whether some of their elements may be the same memory, whatever the subscripts."""
    pointers = [
        any(isinstance(it, Follow) and it.pointee is Pointee.ANY for it in own.path) for own in (a, b)
    ]
    keys = frozenset((a.variable.key, b.variable.key))
    if len(keys) == 1 and not any(pointers):
        fields = ([it for it in own.path if isinstance(it, Field)] for own in (a, b))
        return all(x == y or x.overlaid for x, y in zip(*fields, strict=False))
    reachable = (
        through or it.variable.target or (it.path and it.variable.storage is Storage.STATIC)
        for it, through in zip((a, b), pointers, strict=True)
    )
    return (any(pointers) and all(reachable)) or any(it.keys == keys for it in site.view.routine.aliased)


def require_sequential(site: Site) -> None:
    """Raises `RefusalError` where a construct gives array statements a meaning that loops would not have."""
    for node in site.ancestors:
        if (isinstance(node, Loop) and node.kind) or (isinstance(node, Branch) and node.kind == "where"):
            raise RefusalError(f"it stands in a `{node.kind}`")
    siblings = site.view.siblings(site.node)
    before = siblings[: next(n for n, it in enumerate(siblings) if it is site.node)][-1:]
    for node in (*site.ancestors, *(it for it in before if isinstance(it, Block) and not it.body)):
        for directive in openmp.directives_of(node):
            if openmp.offloads(directive) or {"workshare", "atomic", "simd"} & set(directive.words):
                raise RefusalError(f"`{' '.join((directive.family, *directive.words))}` governs it")
