"""Builds references from pointers, subscripts and fields, and puts values in the place of variables."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeGuard

from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Opaque,
    Operation,
    Reference,
    Step,
    Type,
    Variable,
)

ADDRESS = Type(Kind.POINTER, 8, "void *")
OFFSET = Type(Kind.INTEGER, 8, "long")
ZERO = Literal(0, OFFSET)
UNKNOWN_SUBSCRIPT = Opaque("?", OFFSET, effects=())
_ANYWHERE = Variable("?", "?", ADDRESS)


def anywhere(text: str, type_: Type) -> Reference:
    """A place that no path describes. Finding it has unknown effects, which blocks every proof."""
    return Reference(_ANYWHERE, (Follow(), Index(Opaque(text, OFFSET))), type_)


def address(place: Expression) -> Operation:
    return Operation("address", (place,), ADDRESS)


def addressed(pointer: Expression) -> Expression | None:
    return pointer.operands[0] if isinstance(pointer, Operation) and pointer.operator == "address" else None


def is_zero(value: Expression) -> bool:
    return is_numeral(value) and value.value == 0


def is_numeral(value: Expression) -> TypeGuard[Literal]:
    """It is the same in every configuration."""
    return isinstance(value, Literal) and not (value.name or value.form)


def extended(place: Reference, steps: tuple[Step, ...], type_: Type) -> Reference:
    path = place.path
    if steps and isinstance(steps[0], Field) and len(path) > 1 and isinstance(path[-2], Follow):
        last = path[-1]
        path = path[:-1] if isinstance(last, Index) and is_zero(last.value) else path
    return Reference(place.variable, path + steps, type_)


def element(pointer: Expression, offset: Expression, type_: Type) -> Expression | None:
    """`pointer[offset]`, or None where no path leads there. A temporary's address gives back its value."""
    if isinstance(pointer, Reference):
        follow = Follow(pointer.type.pointee, "&" if pointer.type.reference else "")
        return extended(pointer, (follow, Index(offset)), type_)
    place = addressed(pointer)
    if place is None or is_zero(offset):
        return replace(place, type=type_) if isinstance(place, Reference) else place
    if not isinstance(place, Reference) or not place.path or not isinstance(last := place.path[-1], Index):
        return None
    value = _sum(last.value, offset)
    in_row = len(place.path) > 1 and not isinstance(place.path[-2], Follow | Field)
    moved = Index(value, last.extent, loose=in_row and not _is_within(value, last.extent))
    return Reference(place.variable, (*place.path[:-1], moved), type_)


def _sum(left: Expression, right: Expression) -> Expression:
    if is_zero(left):
        return right
    if is_numeral(left) and is_numeral(right):
        return Literal(int(left.value) + int(right.value), OFFSET)
    return Operation("+", (left, right), OFFSET)


def _is_within(value: Expression, extent: Expression | None) -> bool:
    return is_numeral(value) and isinstance(extent, Literal) and 0 <= int(value.value) < int(extent.value)


def grafted(value: Expression, place: Reference) -> Expression | None:
    """What `place` means when its variable holds `value`."""
    steps = place.path
    if steps and isinstance(steps[0], Follow):
        offset, steps = (steps[1].value, steps[2:]) if isinstance(steps[1], Index) else (ZERO, steps[1:])
        reached = element(value, offset, place.type)
    else:
        reached = value
    if reached is None or not steps:
        return reached
    return extended(reached, steps, place.type) if isinstance(reached, Reference) else None


def mapped(expression: Expression, change: Callable[[Reference], Expression]) -> Expression:
    """The expression with `change` applied to each reference, inner ones first."""
    if isinstance(expression, Reference):
        return change(with_subscripts(expression, lambda value: mapped(value, change)))
    if isinstance(expression, Literal):
        return expression
    if isinstance(expression, Operation):
        return replace(expression, operands=tuple(mapped(operand, change) for operand in expression.operands))
    effects = expression.effects
    if effects:
        places = [mapped(effect.reference, change) for effect in effects]
        effects = tuple(
            replace(effect, reference=place if isinstance(place, Reference) else anywhere("?", place.type))
            for place, effect in zip(places, effects, strict=True)
        )
    if isinstance(expression, Call):
        arguments = tuple(mapped(argument, change) for argument in expression.arguments)
        value = expression.value and mapped(expression.value, change)
        return replace(expression, arguments=arguments, effects=effects, value=value)
    return replace(expression, effects=effects)


def with_subscripts(place: Reference, change: Callable[[Expression], Expression]) -> Reference:
    if not place.path:
        return place
    path = tuple(replace(it, value=change(it.value)) if isinstance(it, Index) else it for it in place.path)
    return Reference(place.variable, path, place.type, place.span, place.addressable)


def substituted(expression: Expression, values: Mapping[str, Expression]) -> Expression:
    """`values` holds what variables stand for, by their keys."""

    def change(place: Reference) -> Expression:
        if place.variable.key not in values:
            return place
        result = grafted(values[place.variable.key], place) or anywhere(place.variable.name, place.type)
        if place.span and isinstance(result, Reference):
            return replace(result, span=place.span, addressable=place.addressable)
        return result

    return mapped(expression, change)


def without_spans(expression: Expression) -> Expression:
    """For an expression that moves to where its spans would name other text."""
    if isinstance(expression, Reference):
        expression = with_subscripts(expression, without_spans)
    elif isinstance(expression, Operation):
        expression = replace(expression, operands=tuple(map(without_spans, expression.operands)))
    elif isinstance(expression, Call):
        expression = replace(expression, arguments=tuple(map(without_spans, expression.arguments)))
    elif isinstance(expression, Literal) and expression.form:
        expression = replace(expression, form=without_spans(expression.form))
    if isinstance(expression, Call | Opaque) and expression.effects:
        effects = tuple(
            replace(one, reference=place_without_spans(one.reference)) for one in expression.effects
        )
        expression = replace(expression, effects=effects)
    return replace(expression, span=None) if expression.span else expression


def place_without_spans(place: Reference) -> Reference:
    return replace(with_subscripts(place, without_spans), span=None)
