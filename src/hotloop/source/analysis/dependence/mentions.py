"""The memory that a statement names by itself, without the statements inside it."""

from collections.abc import Iterator
from dataclasses import dataclass

from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Follow,
    Index,
    Literal,
    Opaque,
    Operation,
    Reference,
)
from hotloop.source.ir.loops import Assign, Branch, Declare, Evaluate, Jump, Loop, Node, walk


@dataclass(frozen=True, slots=True)
class Mention:
    reference: Reference
    writes: bool = False
    hidden: bool = False
    """A callee makes the access, or may."""
    addressed: bool = False
    """Only its address is taken."""

    @property
    def direct(self) -> bool:
        """It lies in the variable's own storage, not behind a pointer."""
        return not any(isinstance(step, Follow) for step in self.reference.path)


def expressions_of(node: Node) -> tuple[Expression, ...]:
    """What a node evaluates, the target of an assignment apart."""
    if isinstance(node, Assign | Declare | Evaluate | Jump):
        return () if node.value is None else (node.value,)
    if isinstance(node, Branch):
        return tuple(arm.condition for arm in node.arms if arm.condition is not None)
    if isinstance(node, Loop) and node.bounds:
        return node.bounds.first, node.bounds.limit, node.bounds.step
    return ()


def subscripts_of(reference: Reference) -> tuple[Expression, ...]:
    return tuple(step.value for step in reference.path if isinstance(step, Index))


def parts(expression: Expression) -> Iterator[Mention | Call | Opaque]:
    """Every reference in an expression, and every call or opaque value."""
    if isinstance(expression, Literal):
        return
    if isinstance(expression, Reference):
        yield from _with_subscripts(Mention(expression))
    elif isinstance(expression, Operation):
        for operand in expression.operands:
            if expression.operator == "address" and isinstance(operand, Reference):
                yield from _with_subscripts(Mention(operand, addressed=True))
            else:
                yield from parts(operand)
    else:
        yield expression
        for argument in expression.arguments if isinstance(expression, Call) else ():
            is_lent = (
                isinstance(expression, Call) and expression.by_reference and expression.effects is not None
            )
            if is_lent and isinstance(argument, Reference):
                yield from (part for subscript in subscripts_of(argument) for part in parts(subscript))
            else:
                yield from parts(argument)
        for effect in expression.effects or ():
            yield Mention(effect.reference, effect.writes, hidden=True)
            for subscript in subscripts_of(effect.reference):
                for part in parts(subscript):
                    if isinstance(part, Mention):
                        yield Mention(part.reference, part.writes, True, part.addressed)


def _with_subscripts(mention: Mention) -> Iterator[Mention | Call | Opaque]:
    for subscript in subscripts_of(mention.reference):
        yield from parts(subscript)
    yield mention


def parts_of(node: Node) -> Iterator[Mention | Call | Opaque]:
    """The same for a node, reads first. A loop's index is left out, and so is a declared variable."""
    for expression in expressions_of(node):
        yield from parts(expression)
    if isinstance(node, Assign):
        if node.operator:
            yield Mention(node.target)
        yield from _with_subscripts(Mention(node.target, writes=True))


def mentions(nodes: tuple[Node, ...]) -> Iterator[Mention]:
    """At any depth."""
    return (part for node in walk(nodes) for part in parts_of(node) if isinstance(part, Mention))


def read_by_name(nodes: tuple[Node, ...]) -> set[str]:
    """The keys of the scalars that callees use without being handed them, as a statement function may."""
    found = (it for it in calls(nodes) if isinstance(it, Call) and not it.intrinsic)
    return {
        it.reference.variable.key
        for call in found
        for it in call.effects or ()
        if not (it.reference.path or it.passed)
    }


def calls(nodes: tuple[Node, ...]) -> Iterator[Call | Opaque]:
    """At any depth."""
    return (part for node in walk(nodes) for part in parts_of(node) if not isinstance(part, Mention))
