"""ALLOCATE, DEALLOCATE and assignments that allocate, as what they read and set."""

from hotloop.source.analysis.dependence.updates import same_value
from hotloop.source.analysis.effects.references import ADDRESS, place_without_spans, without_spans
from hotloop.source.frontends.fortran.lowering.effects import reads
from hotloop.source.frontends.fortran.lowering.expressions import Parser
from hotloop.source.frontends.fortran.lowering.sections import is_scalar
from hotloop.source.frontends.fortran.semantics.datatypes import CHARACTER, UNKNOWN, is_derived
from hotloop.source.frontends.fortran.semantics.intrinsics import is_elemental
from hotloop.source.ir.expressions import (
    Access,
    Call,
    Doubt,
    Expression,
    Follow,
    Index,
    Literal,
    Opaque,
    Operation,
    Reference,
    Span,
)
from hotloop.source.ir.loops import Evaluate, Node


def _descriptor(array: Reference, *inquiries: str) -> Reference | None:
    """Where an allocatable or a pointer holds its address and its bounds."""
    path = array.path
    while path and isinstance(path[-1], Index):
        path = path[:-1]
    is_dynamic = path and isinstance(last := path[-1], Follow) and last.inquiry in inquiries
    return place_without_spans(Reference(array.variable, path[:-1], ADDRESS)) if is_dynamic else None


def reallocation(target: Reference, value: Expression, span: Span) -> tuple[Node, ...]:
    """A whole allocatable takes the shape of an array that is assigned to it."""
    place = _descriptor(target, "allocated")
    if not place or (target.type is not CHARACTER and (is_scalar(value) or _has_shape_of(value, target))):
        return ()
    effects = Access(place, writes=False), Access(place, writes=True)
    return (Evaluate(Opaque("allocate", UNKNOWN, None, effects), span),)


def _has_shape_of(value: Expression, array: Reference) -> bool:
    if isinstance(value, Operation) and value.operator not in ("list", "address"):
        return any(_has_shape_of(it, array) for it in value.operands)
    if isinstance(value, Call) and value.intrinsic and is_elemental(value.name):
        return any(_has_shape_of(it, array) for it in value.arguments)
    return same_value(value, array)


def allocation(keyword: str, parser: Parser, span: Span) -> Opaque:
    """The parser stands after the statement's opening bracket."""
    written: list[Reference] = []
    read: list[Expression] = []
    items: list[tuple[str, Expression]] = []
    while not parser.at or parser.take(","):
        option = parser.tokens[parser.at] if parser.tokens[parser.at + 1] == "=" else ""
        parser.at += 2 * bool(option)
        item = parser.expression()
        items.append((option, item))
        if option in ("source", "mold"):
            read.append(item)
        elif isinstance(item, Reference) and (
            not is_derived(item.type) or (parser.record and parser.record.is_plain())
        ):
            written.append(_descriptor(item, *(() if option else ("allocated", "associated"))) or item)
            read += [written[-1], *(step.value for step in item.path if isinstance(step, Index))]
        else:
            parser.doubt = parser.doubt or "a derived type may have a final procedure"
    found = None if parser.doubt else reads(map(without_spans, read))
    if found is None:
        return Opaque(keyword, UNKNOWN, span, None, Doubt(parser.doubt or "its bounds call a function"))
    effects = (*found, *(Access(place_without_spans(it), True) for it in written))
    arrays, status = (
        tuple(it for option, it in items if option == own and isinstance(it, Reference))
        for own in ("", "stat")
    )
    source = [it for option, it in items if option == "source" and _is_plain_scalar(it)]
    if len(arrays) + len(status) + len(source) < len(items):
        return Opaque(keyword, UNKNOWN, span, effects)
    return Opaque(
        *(keyword, UNKNOWN, span, effects),
        operands=arrays,
        status=next(iter(status), None),
        source=next(iter(source), None),
    )


def _is_plain_scalar(value: Expression) -> bool:
    """A numeral or a name, so that it may be evaluated once for each array."""
    value = value.operands[0] if isinstance(value, Operation) and value.operator == "neg" else value
    is_name = isinstance(value, Reference) and not value.path and is_scalar(value)
    return is_name or (isinstance(value, Literal) and is_scalar(value))
