"""Recognises counted loops from the three parts of a `for` header."""

from __future__ import annotations

from dataclasses import replace

from hotloop.source.analysis.effects.accesses import accesses, evaluated
from hotloop.source.analysis.effects.references import is_numeral
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.lowering.expressions import ExpressionLowering
from hotloop.source.ir.expressions import Expression, Kind, Literal, Operation, Reference, Variable
from hotloop.source.ir.loops import Assign, Bounds, Declare, Node, walk

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


def counted(
    values: ExpressionLowering,
    start: tuple[Node, ...],
    test: Cursor,
    advance: tuple[Node, ...],
    body: tuple[Node, ...],
) -> Bounds | None:
    match start:
        case (Declare(variable=index, value=first),) if first is not None:
            declares = True
        case (Assign(target=Reference(variable=index, path=()), value=first, operator=""),):
            declares = False
        case _:
            return None
    if index.type.kind is not Kind.INTEGER or index.type.volatile or _assigns(body, index):
        return None
    step = _step(advance, index)
    test = test.bare
    if step is None or test.operator not in _MIRRORED:
        return None
    tested, limit = map(values.of, test.operands)
    comparison = test.operator
    if not _is_index(_uncast(tested), index):
        tested, limit, comparison = limit, tested, _MIRRORED[comparison]
    if not _is_index(_uncast(tested), index) or tested.type.kind is not Kind.INTEGER:
        return None
    # Compared as unsigned, a negative index is huge. That ends a rising loop early, but not a falling one.
    if not _is_index(tested, index) and not (
        comparison in ("<", "<=") and (tested.type.size or 0) >= (index.type.size or 0)
    ):
        return None
    if not _is_index(tested, index) and _may_be_negative(first):
        return None
    for part in (limit, step):
        read = accesses([part]) or ()
        if any(access.writes or access.reference.variable.key == index.key for access in read):
            return None
    return Bounds(index, first, comparison, limit, step, declares)


def _is_index(value: Expression, index: Variable) -> bool:
    return isinstance(value, Reference) and value.variable.key == index.key and not value.path


def _may_be_negative(value: Expression) -> bool:
    """By its form. A plain variable that starts a loop up to an unsigned limit is taken not to be."""
    if isinstance(value, Operation):
        return value.operator in ("-", "neg", "~") or any(map(_may_be_negative, value.operands))
    return isinstance(value, Literal) and isinstance(value.value, int) and value.value < 0


def _uncast(value: Expression) -> Expression:
    return value.operands[0] if isinstance(value, Operation) and value.operator == "cast" else value


def _assigns(body: tuple[Node, ...], index: Variable) -> bool:
    for node in walk(body):
        for expression in evaluated(node):
            found = accesses([expression]) or ()
            if any(access.writes and access.reference.variable.key == index.key for access in found):
                return True
    return False


def _step(advance: tuple[Node, ...], index: Variable) -> Expression | None:
    if len(advance) != 1 or not isinstance(node := advance[0], Assign) or not _is_index(node.target, index):
        return None
    operator, amount = node.operator, node.value
    if not operator and isinstance(amount, Operation) and len(amount.operands) == 2:
        operator, (left, right) = amount.operator, amount.operands
        if operator == "+" and _is_index(right, index):
            left, right = right, left
        if not _is_index(left, index):
            return None
        amount = right
    if operator not in ("+", "-") or amount.type.kind is not Kind.INTEGER:
        return None
    if operator == "+":
        return amount
    signed = replace(amount.type, signed=True)
    negated = Operation("neg", (amount,), signed)
    if isinstance(amount, Literal):
        return Literal(-int(amount.value), signed, form=None if is_numeral(amount) else negated)
    return negated
