"""A routine as the statements in its loops, each with what surrounds it, and where each came from in an edit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import (
    Mention,
    expressions_of,
    parts,
    parts_of,
    subscripts_of,
)
from hotloop.source.ir.expressions import Expression, Field, Literal, Operation, Reference, Span
from hotloop.source.ir.loops import Assign, Declare, Directive, Evaluate, Loop, Node, Routine, children

Role = frozenset[tuple[str, int, bool]]
"""Where an index is used: the array, the subscript's position, and whether it is multiplied there."""

_LEAST_OVERLAP = 0.6


def squeezed(text: bytes, span: Span) -> bytes:
    return re.sub(rb"[\s&]", b"", text[span.start : span.end]).lower()


def scalars_in(expression: Expression) -> set[str]:
    found = (part.reference for part in parts(expression) if isinstance(part, Mention))
    return {each.variable.name for each in found if not each.path}


def array_of(reference: Reference) -> str | None:
    fields = (step.name for step in reference.path if isinstance(step, Field))
    return ".".join([reference.variable.name, *fields]) if subscripts_of(reference) else None


def _factors(expression: Expression) -> set[str]:
    if not isinstance(expression, Operation):
        return set()
    if expression.operator == "*":
        return scalars_in(expression)
    return {name for operand in expression.operands for name in _factors(operand)}


@dataclass(frozen=True)
class Stepping:
    index: str | None = None
    start: frozenset[str] = frozenset()
    """The scalars that its first value comes from."""
    stride: int | None = 1
    """None if it is not a number in the text."""


def stepping_of(loop: Loop) -> Stepping:
    """People write `i < last && i < n` and `for (; i < n; i++)`, which are no counted loops to the front end."""
    if loop.bounds:
        index, firsts, step = loop.bounds.index.name, [loop.bounds.first], loop.bounds.step
    elif loop.control and isinstance(advance := loop.control[-1], Assign) and advance.operator:
        index, step = advance.target.variable.name, advance.value
        starts = (node for node in loop.control[:-1] if isinstance(node, Assign | Declare))
        firsts = [value for node in starts for value in expressions_of(node)]
    else:
        return Stepping()
    stride = abs(step.value) if isinstance(step, Literal) and isinstance(step.value, int) else None
    return Stepping(index, frozenset(name for first in firsts for name in scalars_in(first)), stride)


@dataclass(frozen=True, eq=False)
class MinedStatement:
    node: Node
    around: tuple[Node, ...]
    """Outermost first."""
    text: bytes
    headers: tuple[bytes, ...]

    @cached_property
    def loops(self) -> tuple[Loop, ...]:
        return tuple(node for node in self.around if isinstance(node, Loop) and not node.implicit)

    @cached_property
    def directives(self) -> tuple[Directive, ...]:
        return tuple(each for node in self.around for each in openmp.directives_of(node))

    @cached_property
    def references(self) -> tuple[Reference, ...]:
        return tuple(part.reference for part in parts_of(self.node) if isinstance(part, Mention))

    @cached_property
    def arrays(self) -> frozenset[str]:
        return frozenset(filter(None, map(array_of, self.references)))

    @cached_property
    def scalars(self) -> frozenset[str]:
        return frozenset(each.variable.name for each in self.references if not each.path)

    @cached_property
    def target(self) -> str | None:
        if isinstance(self.node, Assign):
            return array_of(self.node.target) or self.node.target.variable.name
        return self.node.variable.name if isinstance(self.node, Declare) else None

    @cached_property
    def copied(self) -> frozenset[str]:
        """The two names, if all that it does is to copy an element to a scalar, or back."""
        value = next(iter(expressions_of(self.node)), None)
        updates = isinstance(self.node, Assign) and self.node.operator
        if not isinstance(value, Reference) or updates or not self.target:
            return frozenset()
        return frozenset({self.target, array_of(value) or value.variable.name})

    def role(self, loop: Loop, arrays: frozenset[str]) -> Role:
        """Tells a loop from the others whatever its index is called."""
        index = stepping_of(loop).index
        return frozenset(
            (array, position, index in _factors(subscript))
            for reference in self.references
            if (array := array_of(reference)) and array in arrays
            for position, subscript in enumerate(subscripts_of(reference))
            if index in scalars_in(subscript)
        )


def statements_of(routine: Routine, text: bytes) -> list[MinedStatement]:
    """Those outside loops too, since a value may be hoisted there."""

    def visit(
        nodes: Sequence[Node], around: tuple[Node, ...], heads: tuple[bytes, ...]
    ) -> Iterator[MinedStatement]:
        for node in nodes:
            if isinstance(node, Assign | Evaluate) or (isinstance(node, Declare) and node.value):
                yield MinedStatement(node, around, squeezed(text, node.span), heads)
            elif isinstance(node, Loop) and not node.implicit:
                yield from visit(node.body, (*around, node), (*heads, squeezed(text, node.header)))
            else:
                yield from visit(children(node), (*around, node), heads)

    return list(visit(routine.body, (), ()))


def descents(
    before: Sequence[MinedStatement], after: Sequence[MinedStatement]
) -> list[tuple[MinedStatement, MinedStatement]]:
    """Each later statement in a loop, after the earlier one that it came from. Unrolling gives one several."""
    old, new = ([each for each in side if each.loops] for side in (before, after))
    origins: dict[MinedStatement, MinedStatement] = {}
    # Whole nests that were left alone pair up first, so that a new nest is not taken for a rewrite of its like.
    for key in (lambda it: (it.headers, it.text), lambda it: it.text):
        taken = set(origins.values())
        free, later = [it for it in old if it not in taken], [it for it in new if it not in origins]
        matcher = SequenceMatcher(None, list(map(key, free)), list(map(key, later)), autojunk=False)
        for first, second, size in matcher.get_matching_blocks():
            origins |= zip(later[second : second + size], free[first : first + size], strict=True)
    settled = {origin for each, origin in origins.items() if each.headers == origin.headers}
    taken = set(origins.values())
    candidates = [each for each in old if each not in settled and each.arrays]
    for each in new:
        if each not in origins and each.arrays:
            best = max(candidates, key=lambda it: (_overlap(it, each), it not in taken), default=None)
            if best and _overlap(best, each) >= _LEAST_OVERLAP:
                origins[each] = best
                taken.add(best)
    return [(origins[each], each) for each in new if each in origins]


def _overlap(one: MinedStatement, other: MinedStatement) -> float:
    if one.text == other.text:
        return 2.0
    if bool(one.copied) != bool(other.copied) and one.target != other.target:
        return 0.0
    same_target = one.target is not None and one.target == other.target
    return (len(one.arrays & other.arrays) + same_target) / (len(one.arrays | other.arrays) + same_target)
