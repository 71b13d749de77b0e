"""The real values from which a routine makes whole numbers. There an error in the last bit can become one of 1."""

import re
from collections.abc import Iterator

from hotloop.source.analysis.dependence.mentions import expressions_of, subscripts_of
from hotloop.source.analysis.operations import operands_of
from hotloop.source.ir.editing import descendants, read_of
from hotloop.source.ir.expressions import Call, Expression, Field, Kind, Operation, Reference
from hotloop.source.ir.loops import Assign, Declare, Node, walk

_CUTS = re.compile(
    r"[ad]?(floor|ceil|trunc|round|rint|nearbyint|n?int|f?mod|modulo|modf|remainder|remquo|fraction)[fl]?"
)


def cut_to_whole_numbers(body: tuple[Node, ...]) -> set[int]:
    """The identities of those values and of their parts, and of the assignments that lead to them."""
    stores = [(node, target) for node in walk(body) if (target := _target(node))]
    values = [it for node in walk(body) for it in expressions_of(node)]
    values += (it for _, target in stores for it in subscripts_of(target))
    cuts = (it for it in descendants(tuple(values)) if isinstance(it, Call | Operation) and _cuts(it))
    pending = [own for it in cuts for own in operands_of(it)]
    pending += (
        it for node, target in stores if target.type.kind is Kind.INTEGER for it in expressions_of(node)
    )
    found: set[int] = set()
    while pending:
        for part in _real_parts(pending.pop()):
            found.add(id(part))
            for node, target in stores if isinstance(part, Reference) else ():
                if id(node) not in found and _holder(target) == _holder(part):
                    found.add(id(node))
                    pending += expressions_of(node)
    return found


def _target(node: Node) -> Reference | None:
    if isinstance(node, Declare):
        return read_of(node.variable)
    return node.target if isinstance(node, Assign) else None


def _holder(value: Expression) -> tuple[str, ...]:
    assert isinstance(value, Reference)
    return value.variable.key, *(it.name for it in value.path if isinstance(it, Field))


def _cuts(value: Call | Operation) -> bool:
    if isinstance(value, Call):
        # Not such as printf, which only counts what it has done.
        is_whole = value.type.kind is Kind.INTEGER and value.effects is not None
        return is_whole or bool(_CUTS.fullmatch(value.name.rpartition(":")[2]))
    return value.operator == "cast" and value.type.kind is Kind.INTEGER


def _real_parts(value: Expression) -> Iterator[Expression]:
    if value.type.kind not in (Kind.INTEGER, Kind.LOGICAL):
        yield value
        for operand in operands_of(value):
            yield from _real_parts(operand)
