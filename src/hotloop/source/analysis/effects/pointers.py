"""Replaces local pointers and references by what they were set to, so that `row[j]` reads as `a[i][j]`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from hotloop.source.analysis.effects.accesses import (
    accesses,
    has_openmp,
    is_direct,
    is_stable,
    statement_accesses,
)
from hotloop.source.analysis.effects.references import addressed, anywhere, mapped, substituted, without_spans
from hotloop.source.ir.expressions import Expression, Kind, Pointee, Reference, Storage, Variable
from hotloop.source.ir.loops import Arm, Assign, Block, Branch, Declare, Evaluate, Jump, Loop, Node, walk

Values = Mapping[str, Expression]


def resolved(nodes: tuple[Node, ...], everywhere: bool) -> tuple[Node, ...]:
    """Unless `everywhere`, pointers that are set outside all loops stay: they are as good a base as any."""
    if any(isinstance(node, Jump) and node.kind == "label" for node in walk(nodes)):
        return nodes
    return _sequence(nodes, {}, everywhere)


def _sequence(nodes: tuple[Node, ...], values: Values, active: bool) -> tuple[Node, ...]:
    result = []
    for number, original in enumerate(nodes):
        node = _statement(original, values, active)
        result.append(node)
        if active and (setting := _setting(node)) and _holds(*setting, nodes[number + 1 :]):
            values = {**values, setting[0].key: without_spans(setting[1])}
    return tuple(result)


def _setting(node: Node) -> tuple[Variable, Expression] | None:
    if isinstance(node, Declare) and node.value:
        variable, value = node.variable, node.value
    elif isinstance(node, Assign) and not node.operator and not node.target.path:
        variable, value = node.target.variable, node.value
    else:
        return None
    is_candidate = (
        variable.type.kind is Kind.POINTER
        and variable.type.pointee is Pointee.ANY
        and variable.storage is Storage.LOCAL
        and not (variable.escapes or variable.type.volatile)
    )
    return (variable, value) if is_candidate and isinstance(addressed(value) or value, Reference) else None


def _holds(variable: Variable, value: Expression, rest: tuple[Node, ...]) -> bool:
    """Whether the variable equals the value throughout the rest of its block."""
    read = accesses([value])
    if read is None or any(access.reference.variable.key == variable.key for access in read):
        return False
    found = statement_accesses(rest)
    # Under a directive, a name may stand for a thread's own copy.
    if found is None or has_openmp(rest):
        return False
    written = [access.reference for access in found if access.writes]
    return is_stable(Reference(variable, (), variable.type), written) and is_stable(value, written)


def _statement(node: Node, values: Values, active: bool) -> Node:
    def put(expression: Expression) -> Expression:
        if not values:
            return expression
        # The pointer itself is still read as itself; only what lies behind it gets its other name.
        return mapped(expression, lambda place: place if is_direct(place) else _renamed(place, values))

    match node:
        case Assign() if values:
            target = put(node.target)
            place = target if isinstance(target, Reference) else anywhere("?", target.type)
            return replace(node, target=place, value=_copied(put(node.value), values))
        case Declare() | Evaluate() | Jump() if values and node.value:
            return replace(node, value=_copied(put(node.value), values))
        case Branch():
            arms = (
                Arm(arm.condition and put(arm.condition), _sequence(arm.body, values, active))
                for arm in node.arms
            )
            return replace(node, arms=tuple(arms))
        case Block():
            return replace(node, body=_sequence(node.body, values, active))
        case Loop():
            bounds = node.bounds
            if bounds:
                bounds = replace(
                    bounds, first=put(bounds.first), limit=put(bounds.limit), step=put(bounds.step)
                )
            control = tuple(_statement(part, values, False) for part in node.control)
            return replace(node, bounds=bounds, control=control, body=_sequence(node.body, values, True))
    return node


def _renamed(place: Reference, values: Values) -> Expression:
    return substituted(place, values) if place.variable.key in values else place


def _copied(value: Expression, values: Values) -> Expression:
    return _renamed(value, values) if isinstance(value, Reference) and not value.path else value
