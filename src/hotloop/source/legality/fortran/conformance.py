"""Which of Fortran's arrays are known to have one shape: by their declarations, or as parts of one statement."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from hotloop.source.analysis.effects.references import without_spans
from hotloop.source.emit.fortran_declarations import declaration_of
from hotloop.source.frontends.fortran.lowering.sections import ONE, SWEEPS
from hotloop.source.frontends.fortran.semantics.datatypes import INTEGER, WHOLE_ARRAY, numeric
from hotloop.source.ir.editing import descendants, numeral, substituted
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Follow,
    Index,
    Literal,
    Opaque,
    Operation,
    Reference,
    Storage,
    Type,
    Variable,
)
from hotloop.source.ir.ranges import Linear, identity
from hotloop.source.legality.fortran.array_statements import Sweep
from hotloop.source.legality.sites import RoutineView

WIDE = numeric("integer", 8)


@dataclass(frozen=True)
class ArrayDimension:
    """The elements of an array in one direction."""

    first: Expression
    last: Expression
    count: Expression
    keys: frozenset[Hashable]
    """Two that share a key have as many elements."""
    array: Variable | None = None
    """Set if it is all of this variable's."""
    is_short: bool = False
    """Default integers give its bounds, so one can count through it."""

    def widened(self) -> ArrayDimension:
        """With inquiries whose results hold any extent."""

        def wide(part: object) -> Call | None:
            if isinstance(part, Call) and part.name in ("size", "ubound") and not part.span:
                return with_wide_result(part)
            return None

        return replace(self, last=substituted(self.last, wide))


def with_wide_result(call: Call) -> Call:
    arguments = *call.arguments, Literal(8, INTEGER)
    return replace(call, arguments=arguments, keywords=(*call.keywords, "kind"), type=WIDE)


def _are_short(*bounds: Expression | None) -> bool:
    values = [it for it in descendants(bounds) if isinstance(it, Expression)]
    return all(bounds) and all(it.type.size == 4 and not isinstance(it, Call | Opaque) for it in values)


def inquiry(name: str, holder: Reference, *arguments: Expression, result: Type = INTEGER) -> Call:
    whole = Operation("address", (without_spans(replace(holder, type=WHOLE_ARRAY)),), WHOLE_ARRAY)
    return Call(name, (whole, *arguments), result, None, (), True)


def kind_of(array: Reference) -> Literal:
    """`kind(a)`, which the front end folds."""
    return Literal(array.type.size or 0, INTEGER, form=inquiry("kind", replace(array, path=())))


def whole_dimension(place: Reference, at: int) -> ArrayDimension:
    """That of the subscript at this place in the path."""
    others = [n for n, it in enumerate(place.path) if not isinstance(it, Index)]
    start = max((n + 1 for n in others if n < at), default=0)
    end = min((n for n in others if n > at), default=len(place.path))
    holder, number = replace(place, path=place.path[:start]), Literal(end - at, INTEGER)
    count = inquiry("size", holder, *[number] * (end - start > 1))
    keys: set[Hashable] = {(identity(holder), end - at)}
    variable = place.variable
    is_own = not any(isinstance(it, Field) for it in holder.path)
    lower, upper = variable.shape[end - at - 1] if variable.shape and is_own else (None, None)
    if lower and upper:
        keys.add(_declared(variable, Linear.of(upper) - Linear.of(lower) + 1))
    if not isinstance(lower, Literal):
        first, last = (inquiry(it, holder, number) for it in ("lbound", "ubound"))
        return ArrayDimension(first, last, count, frozenset(keys), variable)
    end_of_it = (Linear.of(count) + Linear.of(lower) - 1).expression()
    return ArrayDimension(lower, end_of_it, count, frozenset(keys), variable, _are_short(lower, upper))


def _declared(array: Variable, count: Linear) -> Hashable:
    """Bounds that are written alike in one scope were equal when it began."""
    match count:
        case Linear(((term, 1),), 0) if isinstance(term.value, Call) and term.value.name == "size":
            held, *rest = (it.operands[0] if isinstance(it, Operation) else it for it in term.value.arguments)
            is_fixed = isinstance(held, Reference) and not any(
                isinstance(it, Field | Index) or (isinstance(it, Follow) and it.inquiry) for it in held.path
            )
            if is_fixed and isinstance(held, Reference) and not term.value.keywords:
                if rest and numeral(rest[0]):
                    return identity(held), numeral(rest[0])
                if not rest and len(held.variable.shape) == 1:
                    return identity(held), 1
    if any(isinstance(term.value, Opaque) for term, _ in count.terms):
        return array.key
    return _key(array.key.rpartition("::")[0], count)


def _key(scope: str, count: Linear) -> Hashable:
    return scope * bool(count.terms), frozenset(count.terms), count.constant


def written_range(view: RoutineView, first: Expression, last: Expression) -> ArrayDimension:
    count = Linear.of(last) - Linear.of(first) + 1

    def is_settled(part: object) -> bool:
        if not isinstance(part, Reference):
            return True
        found = part.variable.storage is Storage.ARGUMENT and declaration_of(view.origins, part.variable)
        return bool(found and found.has("intent(in)") and not part.path and not part.variable.target)

    as_on_entry = all(map(is_settled, descendants((first, last))))
    key = _key(view.routine.symbols[0] if as_on_entry else "here", count)
    return ArrayDimension(first, last, count.expression(), frozenset({key}), None, _are_short(first, last))


def dimensions(view: RoutineView, sweep: Sweep, number: int) -> list[ArrayDimension]:
    """Those that a statement goes through side by side, beginning with its first array's."""

    def whole(place: Reference) -> Iterator[ArrayDimension]:
        for at, step in enumerate(place.path):
            indices = (it for it in descendants(step) if isinstance(it, Reference))
            if isinstance(step, Index) and step.whole and SWEEPS[number] in (it.variable for it in indices):
                yield whole_dimension(place, at)

    own = list(whole(sweep.first)) or [written_range(view, *sweep.ranges[number].operands[:2])]
    return own + [it for use in sweep.uses if use.reference is not sweep.first for it in whole(use.reference)]


def classes(groups: Sequence[Sequence[ArrayDimension]]) -> list[list[ArrayDimension]]:
    """Joins the groups that share a key, keeping their order."""
    found: list[list[ArrayDimension]] = []
    for group in groups:
        keys = {key for it in group for key in it.keys}
        met = [own for own in found if any(it.keys & keys for it in own)]
        at = found.index(met[0]) if met else len(found)
        found = [own for own in found if not any(own is it for it in met)]
        found.insert(at, [*(it for own in met for it in own), *group])
    return found


def starts_at_one(dimension: ArrayDimension) -> bool:
    return numeral(dimension.first) == ONE.value
