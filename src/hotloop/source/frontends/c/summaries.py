"""What a function with a visible body does, and what that means at one call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hotloop.source.frontends.c import effects
from hotloop.source.frontends.c.aliases import resolved
from hotloop.source.frontends.c.places import (
    UNKNOWN_SUBSCRIPT,
    addressed,
    grafted,
    place_without_spans,
    substituted,
    with_subscripts,
    without_spans,
)
from hotloop.source.ir.expressions import Access, Call, Expression, Follow, Kind, Reference, Storage, Variable
from hotloop.source.ir.loops import Block, Declare, Evaluate, Jump, Loop, Node, walk

# Beyond this many accesses, subscripts are forgotten so that the dependence test stays quick.
_MOST_EFFECTS = 200


@dataclass(frozen=True)
class Summary:
    parameters: tuple[Variable, ...]
    """`this` comes first."""
    effects: tuple[Access, ...] | None
    result: Expression | None = None
    """What an accessor returns, in terms of its parameters."""


def summarise(parameters: tuple[Variable, ...], body: tuple[Node, ...]) -> Summary:
    own = _own_variables(parameters, body)
    body = resolved(body, everywhere=True)
    found = effects.statement_accesses(body)
    leaves = any(isinstance(node, Jump) and node.kind in ("throw", "stop") for node in walk(body))
    if found is None or leaves or effects.has_openmp(body):
        return Summary(parameters, None)
    changed = {one.reference.variable.key for one in found if one.writes and effects.is_direct(one.reference)}
    given = {parameter.key for parameter in parameters if not parameter.escapes} - changed
    hidden = own - given
    known = _temporaries(body, found, hidden)

    def visible(value: Expression) -> Expression:
        read = effects.accesses([value])
        is_hidden = read is None or any(one.reference.variable.key in hidden for one in read)
        return UNKNOWN_SUBSCRIPT if is_hidden else value

    outside = []
    for access in found:
        place = access.reference
        if place.variable.key in own and effects.is_direct(place):
            continue
        if place.variable.key in hidden:
            return Summary(parameters, None)
        place = with_subscripts(place, lambda value: visible(substituted(value, known)))
        outside.append(Access(place_without_spans(place), access.writes))
    touched = effects.in_any_order(outside)
    if touched and len(touched) > _MOST_EFFECTS:
        blurred = (
            Access(with_subscripts(one.reference, lambda _: UNKNOWN_SUBSCRIPT), one.writes) for one in touched
        )
        touched = tuple(dict.fromkeys(blurred))
    result = None if any(access.writes for access in outside) else _result(body, known)
    if result is not None and (visible(result) is not result or _root(result) in own - given):
        result = None
    return Summary(parameters, touched, result and without_spans(result))


def _root(value: Expression) -> str:
    place = addressed(value)
    return place.variable.key if isinstance(place, Reference) else ""


def _temporaries(
    body: tuple[Node, ...], found: list[Access], hidden: frozenset[str]
) -> dict[str, Expression]:
    """The integers that are set once, at the top level, to something that the function does not change."""
    written = [access.reference for access in found if access.writes]
    known: dict[str, Expression] = {}
    for node in body:
        if not isinstance(node, Declare) or node.value is None or node.variable.type.kind is not Kind.INTEGER:
            continue
        key = node.variable.key
        if (
            key in hidden
            and not node.variable.escapes
            and sum(place.variable.key == key for place in written) == 1
        ):
            value = substituted(node.value, known)
            if effects.is_stable(value, written):
                known[key] = value
    return known


def _result(body: tuple[Node, ...], known: dict[str, Expression]) -> Expression | None:
    """The one value that a function without writes returns, after any temporaries and assertions."""
    *before, last = body or (None,)
    if not isinstance(last, Jump) or last.value is None:
        return None
    if not all(isinstance(node, Declare | Evaluate | Block) for node in before):
        return None
    if any(isinstance(node, Jump) for node in walk(body[:-1])):
        return None
    value = substituted(last.value, known)
    is_accessor = isinstance(value, Reference) or value.type.kind in (Kind.INTEGER, Kind.POINTER)
    return value if is_accessor else None


def applied(summary: Summary, call: Call, arguments: Sequence[Expression]) -> Expression:
    """The call with its effects, or the value that it stands for. `arguments` match the parameters."""
    if summary.effects is None or len(arguments) != len(summary.parameters):
        return call
    values = {parameter.key: value for parameter, value in zip(summary.parameters, arguments, strict=True)}
    if summary.result is not None and all(map(effects.is_pure, arguments)):
        result = substituted(summary.result, values)
        if effects.accesses([result]) is not None:
            return result
    found = []
    for access in summary.effects:
        place = with_subscripts(access.reference, lambda value: _subscript(value, values))
        value = values.get(place.variable.key)
        reached = place if value is None else grafted(value, place)
        if isinstance(reached, Reference):
            found.append(Access(place_without_spans(reached), access.writes))
        elif access.writes or value is None or not _reads_temporary(value, place):
            return call
    own = effects.accesses(arguments)
    if own is None:
        return call
    stores = [access for access in own if access.writes]
    return replace(call, effects=effects.in_any_order(found + stores))


def _subscript(value: Expression, values: dict[str, Expression]) -> Expression:
    result = substituted(value, values)
    return result if effects.is_pure(result) else UNKNOWN_SUBSCRIPT


def _reads_temporary(value: Expression, place: Reference) -> bool:
    """Such a read adds nothing to what working out the argument reads."""
    held = addressed(value)
    return (
        held is not None
        and not isinstance(held, Reference)
        and sum(isinstance(s, Follow) for s in place.path) == 1
    )


def _own_variables(parameters: tuple[Variable, ...], body: tuple[Node, ...]) -> frozenset[str]:
    """The keys of the variables that live only during a call."""
    declared = [node.variable for node in walk(body) if isinstance(node, Declare)]
    bounds = [node.bounds for node in walk(body) if isinstance(node, Loop)]
    declared += [one.index for one in bounds if one and one.declares]
    return frozenset(
        v.key for v in (*parameters, *declared) if v.storage in (Storage.LOCAL, Storage.ARGUMENT)
    )
