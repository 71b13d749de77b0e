"""Rebuilds statements with some of their expressions replaced."""

from collections.abc import Callable
from dataclasses import replace

from hotloop.source.analysis.dependence.mentions import parts_of
from hotloop.source.analysis.effects.references import with_subscripts
from hotloop.source.ir.expressions import Call, Expression, Operation, Reference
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
