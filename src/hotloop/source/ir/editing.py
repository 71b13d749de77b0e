"""Changed copies of parts of the IR. A copy keeps its `span`, which tells the emitter where it came from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from hotloop.source.ir.expressions import (
    Access,
    Call,
    Expression,
    Literal,
    Opaque,
    Operation,
    Reference,
    Span,
    Type,
    Variable,
)
from hotloop.source.ir.loops import Block, Declare, Directive, Node
from hotloop.source.refusal import RefusalError

Part = TypeVar("Part")
_LEAVES = Span, Type, Variable, Directive, Literal
_FIELDS: dict[type, tuple[str, ...]] = {}


def _inner(kind: type) -> tuple[str, ...]:
    if kind not in _FIELDS:
        own = () if not is_dataclass(kind) or kind in _LEAVES else fields(kind)
        _FIELDS[kind] = tuple(
            it.name for it in own if it.name not in ("span", "type", "extent", "implied_do")
        )
    return _FIELDS[kind]


def descendants(part: object) -> Iterator[object]:
    """The part and all that it holds, outer ones first."""
    waiting = [part]
    while waiting:
        part = waiting.pop()
        if isinstance(part, tuple):
            waiting += reversed(part)
        else:
            yield part
            waiting += (getattr(part, name) for name in reversed(_inner(type(part))))


def substituted(part: Part, change: Callable[[Any], Any]) -> Part:
    """`change` sees each part, outer ones first, and answers with its replacement or with None.

    Whatever holds no replacement stays the very same object.
    """
    new: Any = change(part)
    if new is None and isinstance(part, tuple):
        items = tuple(substituted(item, change) for item in part)
        new = items if any(a is not b for a, b in zip(items, part, strict=True)) else None
    elif new is None:
        new = _rebuilt(part, change)
    return part if new is None else new


def _rebuilt(part: Any, change: Callable[[Any], Any]) -> Any:
    old = {name: getattr(part, name) for name in _inner(type(part))}
    new = {name: it for name, value in old.items() if (it := substituted(value, change)) is not value}
    return replace(part, **new) if new else part


def copied(part: Part) -> Part:
    """Analyses tell statements apart by identity, so one that is to stand twice must be copied."""

    def change(inner: Any) -> Any:
        if isinstance(inner, Expression):
            return inner
        return replace(_rebuilt(inner, change)) if isinstance(inner, Node) else None

    return substituted(part, change)


def renamed(part: Part, variables: Mapping[str, Variable]) -> Part:
    """With other variables in the place of those with these keys."""

    def change(inner: Any) -> Any:
        _require_modelled(inner, variables)
        if isinstance(inner, Reference | Declare) and inner.variable.key in variables:
            return replace(_rebuilt(inner, change), variable=variables[inner.variable.key])
        return None

    return substituted(part, change) if variables else part


def with_value(part: Part, variable: Variable, value: Callable[[Reference], Expression]) -> Part:
    """With `value` of each mention of a scalar in the place of that mention."""

    def is_it(inner: object) -> bool:
        return isinstance(inner, Reference) and inner.variable.key == variable.key and not inner.path

    def change(inner: Any) -> Any:
        _require_modelled(inner, {variable.key: variable})
        if isinstance(inner, Access) and is_it(inner.reference):
            new = value(inner.reference)
            return replace(inner, reference=new) if isinstance(new, Reference) else inner
        return value(inner) if is_it(inner) else None

    return substituted(part, change)


def shifted(part: Part, index: Variable, offset: int) -> Part:
    """As it is `offset` iterations later: `a[i - 1]` becomes `a[i]`."""
    if not offset:
        return part
    moved = with_value(part, index, lambda mention: plus(mention, offset))

    def tidied(inner: Any) -> Any:
        match inner:
            case Operation("+" | "-", (Operation(span=None, operands=(Reference() as own, _)), last)):
                number = numeral(last)
                written = inner.span and inner.span.editable and own.span and own.span.editable
                if written and own.variable.key == index.key and number is not None:
                    return plus(inner.operands[0], number if inner.operator == "+" else -number)
        return None

    return substituted(moved, tidied)


def _require_modelled(part: object, variables: Mapping[str, Variable]) -> None:
    """Only the text of an opaque value, or of a callee, shows how it uses a variable."""
    if isinstance(part, Opaque):
        used = [it for it in descendants(part.effects) if isinstance(it, Reference)]
    elif isinstance(part, Call) and not part.intrinsic:
        used = [it.reference for it in part.effects or () if not (it.passed or it.reference.path)]
    else:
        return
    for reference in used:
        if reference.variable.key in variables:
            user = f"`{part.text}`" if isinstance(part, Opaque) else part.name
            raise RefusalError(f"{user} uses {reference.variable.name} in a way that cannot be rewritten")


def numeral(value: Expression) -> int | None:
    """Its value, if that is an integer and the same in every configuration."""
    if isinstance(value, Literal) and type(value.value) is int and not (value.name or value.form):
        return value.value
    return None


def constants_in(literal: Literal) -> Iterator[Literal]:
    """The named constants that it is, or was folded from."""
    if literal.name:
        yield literal
    for part in descendants(literal.form):
        yield from constants_in(part) if isinstance(part, Literal) else ()


def plus(value: Expression, amount: int) -> Expression:
    """`n - 1` plus 1 is `n`."""
    if not amount:
        return value
    if (number := numeral(value)) is not None:
        return Literal(number + amount, value.type)
    whole = value.form if isinstance(value, Literal) and value.form else value
    if isinstance(whole, Operation) and whole.operator in ("+", "-") and len(whole.operands) == 2:
        left, last = whole.operands[0], numeral(whole.operands[1])
        spelled = all(it.span is None or it.span.editable for it in whole.operands)
        if last is not None and spelled and left.type.size == whole.type.size:
            return plus(left, amount + (last if whole.operator == "+" else -last))
    return Operation("+" if amount > 0 else "-", (value, Literal(abs(amount), value.type)), value.type)


def read_of(variable: Variable) -> Reference:
    return Reference(variable, (), variable.type)


def taken_arm(body: tuple[Node, ...]) -> tuple[Node, ...]:
    """The statements of an arm, to stand in the place of its branch. What they declare stays theirs."""
    return (Block(body, body[0].span.anchor),) if any(isinstance(it, Declare) for it in body) else body
