"""The memory that expressions and statements touch, and whether a write may change a value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from hotloop.source.analysis.effects.references import ADDRESS, UNKNOWN_SUBSCRIPT, addressed, with_subscripts
from hotloop.source.ir.expressions import (
    Access,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Opaque,
    Operation,
    Reference,
)
from hotloop.source.ir.loops import Assign, Block, Branch, Declare, Evaluate, Jump, Loop, Node, walk

_SCALARS = (Kind.INTEGER, Kind.REAL, Kind.POINTER, Kind.LOGICAL)


def accesses(expressions: Iterable[Expression]) -> list[Access] | None:
    """All that evaluating them may touch, or None if that is unknown."""
    found: list[Access] = []
    return found if all(_gather(expression, found) for expression in expressions) else None


def _gather(expression: Expression, found: list[Access]) -> bool:
    if isinstance(expression, Literal):
        return True
    if isinstance(expression, Reference):
        found.append(Access(expression, writes=False))
        return _gather_path(expression, found)
    if isinstance(expression, Operation):
        if isinstance(place := addressed(expression), Reference):
            found += [Access(pointer, writes=False) for pointer in pointers(place)][-1:]
            return _gather_path(place, found)
        return all(_gather(operand, found) for operand in expression.operands)
    if expression.effects is None:
        return False
    found += expression.effects
    if not all(_gather_path(effect.reference, found) for effect in expression.effects):
        return False
    return isinstance(expression, Opaque) or all(
        _gather(argument, found) for argument in expression.arguments
    )


def _gather_path(place: Reference, found: list[Access]) -> bool:
    return all(_gather(step.value, found) for step in place.path if isinstance(step, Index))


def is_pure(expression: Expression) -> bool:
    found = accesses([expression])
    return found is not None and not any(access.writes or access.reference.type.volatile for access in found)


def pointers(place: Reference) -> Iterator[Reference]:
    """The pointers that are read on the way to a place."""
    for number, step in enumerate(place.path):
        if isinstance(step, Follow):
            is_plain = not number and place.variable.type.kind is Kind.POINTER
            yield Reference(place.variable, place.path[:number], place.variable.type if is_plain else ADDRESS)


def is_direct(place: Reference) -> bool:
    """Whether it lies inside its variable."""
    return not any(isinstance(step, Follow) for step in place.path)


def evaluated(node: Node) -> list[Expression]:
    """The expressions of one statement, without those of the statements in it. A store is an `Opaque`."""
    match node:
        case Assign(target=target):
            return [node.value, _store(target), *([target] if node.operator else [])]
        case Declare(variable=variable, value=value):
            return [value, _store(Reference(variable, (), variable.type))] if value else []
        case Evaluate(value=value) | Jump(value=value):
            return [value] if value else []
        case Branch():
            return [arm.condition for arm in node.arms if arm.condition]
        case Loop(bounds=bounds) if bounds:
            return [
                bounds.first,
                bounds.limit,
                bounds.step,
                _store(Reference(bounds.index, (), bounds.index.type)),
            ]
    return []


def _store(target: Reference) -> Opaque:
    return Opaque("", effects=(Access(target, writes=True),))


def statement_accesses(nodes: tuple[Node, ...]) -> list[Access] | None:
    return accesses(expression for node in walk(nodes) for expression in evaluated(node))


def has_openmp(nodes: tuple[Node, ...]) -> bool:
    """Whether they do anything with threads. `simd` alone does not."""
    return any(
        directive.family in ("omp", "acc") and directive.words != ("simd",)
        for node in walk(nodes)
        if isinstance(node, Block | Loop)
        for directive in node.directives
    )


def may_change(written: Reference, read: Reference) -> bool:
    if is_direct(written) and is_direct(read):
        return written.variable.key == read.variable.key
    if any(is_direct(place) and not place.variable.escapes for place in (written, read)):
        return False
    if is_direct(read) and read.variable.constant:
        return False
    if any(isinstance(step, Field) and step.overlaid for step in written.path + read.path):
        return True
    # The language lets only characters stand for a value of another type.
    both_scalar = written.type.kind in _SCALARS and read.type.kind in _SCALARS
    return not both_scalar or written.type.kind is read.type.kind or 1 in (written.type.size, read.type.size)


def is_stable(value: Expression, written: Sequence[Reference]) -> bool:
    """Whether a value is the same before and after the writes."""
    found = accesses([value])
    if found is None or any(access.writes or access.reference.type.volatile for access in found):
        return False
    read = [place for access in found for place in (access.reference, *pointers(access.reference))]
    return not any(may_change(target, place) for place in read for target in written)


def in_any_order(found: Sequence[Access] | None) -> tuple[Access, ...] | None:
    """Accesses as a set, which holds at whatever moment its subscripts and pointers are read."""
    if found is None:
        return None
    written = list(dict.fromkeys(access.reference for access in found if access.writes))
    # Whether two places may overlap does not depend on their subscripts, so one of each shape is enough.
    written = list(dict.fromkeys(with_subscripts(place, lambda _: UNKNOWN_SUBSCRIPT) for place in written))
    result = []
    for access in dict.fromkeys(found):
        if any(may_change(target, pointer) for pointer in pointers(access.reference) for target in written):
            return None
        place = with_subscripts(
            access.reference, lambda value: value if is_stable(value, written) else UNKNOWN_SUBSCRIPT
        )
        result.append(Access(place, access.writes))
    return tuple(dict.fromkeys(result))
