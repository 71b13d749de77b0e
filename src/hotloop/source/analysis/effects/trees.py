"""Rebuilds statements with some of their expressions replaced."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hotloop.source.analysis.dependence.mentions import mentions, parts_of
from hotloop.source.analysis.effects.references import substituted as with_values
from hotloop.source.analysis.effects.references import with_subscripts
from hotloop.source.ir.editing import numeral, plus, substituted
from hotloop.source.ir.expressions import Call, Expression, Index, Operation, Reference
from hotloop.source.ir.loops import Arm, Assign, Block, Branch, Loop, Node


def with_expressions(
    nodes: tuple[Node, ...], change: Callable[[Expression], Expression], wanted: Callable[[Node], bool] = bool
) -> tuple[Node, ...]:
    """`change` gets each outermost expression of the `wanted` statements, at any depth. A target stays a reference."""

    def rebuilt(node: Node) -> Node:
        own = change if wanted(node) else lambda it: it
        match node:
            case Block():
                return replace(node, body=tuple(map(rebuilt, node.body)))
            case Branch():
                arms = (
                    Arm(it.condition and own(it.condition), tuple(map(rebuilt, it.body))) for it in node.arms
                )
                return replace(node, arms=tuple(arms))
            case Loop(bounds=bounds):
                bounds = bounds and replace(
                    bounds, first=own(bounds.first), limit=own(bounds.limit), step=own(bounds.step)
                )
                control, body = (tuple(map(rebuilt, it)) for it in (node.control, node.body))
                return replace(node, bounds=bounds, control=control, body=body)
            case Assign() if own is change:
                target = change(node.target)
                assert isinstance(target, Reference)
                return replace(node, target=target, value=change(node.value))
        return replace(node, value=change(node.value)) if own is change and node.value else node

    return tuple(map(rebuilt, nodes))


def with_calls(nodes: tuple[Node, ...], change: Callable[[Call], Call]) -> tuple[Node, ...]:
    """The calls in a call's arguments are changed before it is."""

    def rebuilt(value: Expression) -> Expression:
        if isinstance(value, Reference):
            return with_subscripts(value, rebuilt)
        if isinstance(value, Operation):
            return replace(value, operands=tuple(map(rebuilt, value.operands)))
        if isinstance(value, Call):
            return change(replace(value, arguments=tuple(map(rebuilt, value.arguments))))
        return value

    return with_expressions(
        nodes, rebuilt, lambda node: any(isinstance(it, Call) and not it.intrinsic for it in parts_of(node))
    )


def with_ranges(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    """Subscripts get the range of a loop in the place of its index, which means nothing to a caller."""

    def change(part: Any) -> Any:
        if not (isinstance(part, Loop) and (bounds := part.bounds) and bounds.comparison in ("<", "<=")):
            return None
        index, body = bounds.index, with_ranges(part.body)
        is_set = any(it.writes and it.reference.variable.key == index.key for it in mentions(body))
        if is_set or index.escapes or numeral(bounds.step) != 1:
            return replace(part, body=body)
        last = plus(bounds.limit, -(bounds.comparison == "<"))
        whole = {index.key: Operation(":", (bounds.first, last, bounds.step), index.type)}

        def widened(step: Any) -> Index | None:
            return replace(step, value=with_values(step.value, whole)) if isinstance(step, Index) else None

        return replace(part, body=substituted(body, widened))

    return substituted(nodes, change)
