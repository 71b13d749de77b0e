"""Turns calls into the model's: accessors into what they return, all others with their effects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from hotloop.source.analysis.effects.libraries import library_call
from hotloop.source.analysis.effects.references import ZERO, address, anywhere, element, extended
from hotloop.source.analysis.effects.summaries import Summary, applied
from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import clang
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.lowering import library, types
from hotloop.source.frontends.c.lowering.expressions import ExpressionLowering
from hotloop.source.ir.expressions import (
    Call,
    Doubt,
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Operation,
    Pointee,
    Reference,
)

_ARITHMETIC = frozenset({"+", "-", "*", "/", "==", "!="})


@dataclass(frozen=True)
class Callees:
    summary: Callable[[Cursor], Summary | None]
    symbols: Callable[[Cursor], tuple[str, ...]]


def callee_of(call: Cursor) -> Cursor | None:
    """None for a call through a pointer."""
    callee = call.referenced
    return callee if callee and callee.kind in kinds.FUNCTIONS else None


def assignment_operator(values: ExpressionLowering, call: Cursor) -> str | None:
    """For an overloaded assignment that acts as the built-in one: `+` for `+=`, empty for `=`."""
    callee = callee_of(call) if call.kind == kinds.CALL else None
    if callee is None or callee.kind != kinds.METHOD or len(call.arguments) != 2:
        return None
    operator, type_ = callee.name.removeprefix("operator"), values.type(call.arguments[0])
    if type_.kind is Kind.COMPLEX and operator in ("=", "+=", "-=", "*=", "/="):
        return operator[:-1]
    return "" if operator == "=" and type_.copyable and types.is_special(callee) else None


def convert_call(callees: Callees, values: ExpressionLowering, cursor: Cursor) -> Expression:
    callee = callee_of(cursor)
    if callee is None:
        if not cursor.operands and values.type(cursor).kind in (Kind.INTEGER, Kind.REAL):
            return Literal(0, values.type(cursor))
        name = cursor.name or values.text.quote(cursor.operands[0] if cursor.operands else cursor)
        doubt = Doubt("it is called through a pointer", "call the function by its name")
        return Call(name, tuple(map(values.of, cursor.arguments)), values.type(cursor), doubt=doubt)
    if callee.kind == kinds.CONSTRUCTOR:
        return _constructed(callees, values, cursor, callee)
    if assignment_operator(values, cursor) is not None:
        place = values.place(cursor.arguments[0])
        return values.made_from(cursor, [place, values.of(cursor.arguments[1])], [place])
    holder, given = _receiver(values, cursor, callee)
    known = _library_call(values, cursor, callee, holder, given)
    if known is not None:
        return known
    arguments = ([address(holder)] if holder else []) + _passed(values, callee, given)
    call = Call(qualified_name(callee), tuple(arguments), values.type(cursor))
    if (
        library.library_name(callee)
        and callees.symbols(callee)
        and not types.is_reference(clang.getCursorResultType(callee.raw))
    ):
        return library_call(call)
    is_dynamic = clang.CXXMethod_isVirtual(callee.raw)
    ends_quietly = call.type.copyable or cursor.canonical_type.kind == kinds.VOID_TYPE
    returns_reference = types.is_reference(clang.getCursorResultType(callee.raw))
    summary = None
    if is_dynamic:
        call = replace(call, doubt=Doubt("it is virtual", "call it outside the loop"))
    elif ends_quietly or returns_reference:
        call, summary = replace(call, symbols=callees.symbols(callee)), callees.summary(callee)
    else:
        call = replace(call, doubt=Doubt("it returns an object with a destructor", "return a plain value"))
    result = applied(summary, call, arguments) if summary else call
    if not returns_reference or _is_discarded(cursor):
        return result
    place_or_value = element(result, ZERO, call.type)
    if place_or_value is not None:
        return place_or_value
    # Which place comes back is unknown; the call is kept inside for the call tree.
    lost = anywhere(call.name, call.type)
    doubt = Doubt("the place that it returns cannot be worked out", "make it one `return` in a header")
    return replace(lost, path=(Follow(), Index(replace(call, effects=None, symbols=(), doubt=doubt))))


def _is_discarded(call: Cursor) -> bool:
    while call.parent and call.parent.is_implicit:
        call = call.parent
    parent = call.parent
    is_body = parent is not None and parent.kind == kinds.FOR and parent.children[-1] is call
    return is_body or (parent is not None and parent.kind == kinds.COMPOUND)


def qualified_name(function: Cursor) -> str:
    names = [function.name.partition("<")[0] if function.kind == kinds.CONSTRUCTOR else function.name]
    owner = function.owner
    while owner and owner.kind in kinds.CLASSES | kinds.NAMESPACES:
        if owner.name.isidentifier() and not owner.name.startswith("__"):
            names.append(owner.name)
        owner = owner.owner
    return "::".join(reversed(names))


def _receiver(
    values: ExpressionLowering, call: Cursor, callee: Cursor
) -> tuple[Expression | None, list[Cursor]]:
    """The object of a method, and the other arguments."""
    if callee.kind == kinds.FUNCTION or clang.CXXMethod_isStatic(callee.raw):
        return None, call.arguments
    first = call.operands[0] if call.operands else None
    if first is not None and first not in call.arguments and first.bare.kind == kinds.MEMBER:
        return values.object(first.bare), call.arguments
    if call.arguments:
        return values.of(call.arguments[0]), call.arguments[1:]
    return values.unknown(call), []


def _passed(values: ExpressionLowering, callee: Cursor, given: list[Cursor]) -> list[Expression]:
    by_reference = (types.is_reference(clang.getArgType(callee.type, n)) for n in range(len(given)))
    return [
        values.bound(one) if bound else values.of(one) for one, bound in zip(given, by_reference, strict=True)
    ]


def _library_call(
    values: ExpressionLowering, cursor: Cursor, callee: Cursor, holder: Expression | None, given: list[Cursor]
) -> Expression | None:
    type_, name = values.type(cursor), callee.name
    if library.has_no_effect(callee):
        return Call(name, (), type_, effects=())
    if not callee.in_system_header and not library.library_name(callee):
        return None
    numbers = (Kind.INTEGER, Kind.REAL, Kind.COMPLEX, Kind.LOGICAL)
    if all(values.type(argument).kind in numbers for argument in given):
        operator = name.removeprefix("operator")
        if holder is None and library.is_mathematical(callee):
            return Call(name, tuple(map(values.of, given)), type_, effects=(), intrinsic=True)
        if holder is None and operator in _ARITHMETIC:
            operator = "neg" if (operator, len(given)) == ("-", 1) else operator
            return Operation(operator, tuple(map(values.of, given)), type_)
        if holder is not None and holder.type.kind is Kind.COMPLEX and name in ("real", "imag") and not given:
            return Call(name, (holder,), type_, effects=(), intrinsic=True)
        if isinstance(holder, Reference) and (container := library.container(callee)):
            return _container_call(values, cursor, container, name, holder, given)
    return None


def _container_call(
    values: ExpressionLowering,
    cursor: Cursor,
    container: str,
    method: str,
    holder: Reference,
    given: list[Cursor],
) -> Expression | None:
    type_ = values.type(cursor)
    if method == "size":
        return extended(holder, (Field("size()"),), type_)
    if method not in library.ELEMENT_METHODS | library.POINTER_METHODS:
        return None
    index = Index(values.subscript(given[0]) if given else ZERO, checked=method == "at")
    follow = Follow(Pointee.OWNED, "get" if container == "unique_ptr" else "")
    steps = (index,) if container == "array" else (follow, index)
    if method in library.ELEMENT_METHODS:
        return extended(holder, steps, type_)
    return address(extended(holder, steps, values.types.of(types.target(cursor.canonical_type))))


def _constructed(
    callees: Callees, values: ExpressionLowering, cursor: Cursor, constructor: Cursor
) -> Expression:
    type_, given = values.type(cursor), cursor.arguments
    if type_.copyable and len(given) == 1 and types.is_special(constructor):
        return values.of(given[0])
    if type_.kind is Kind.COMPLEX:
        return Call("complex", tuple(map(values.of, given)), type_, effects=(), intrinsic=True)
    arguments = _passed(values, constructor, given)
    call = Call(qualified_name(constructor), tuple(arguments), type_)
    if type_.copyable and not given and clang.isPODType(cursor.canonical_type):
        return replace(call, effects=())
    summary = callees.summary(constructor) if type_.copyable else None
    if summary is None or summary.effects is None:
        return call
    # The new object is nobody else's yet, so what the constructor does inside it is no effect.
    this = summary.parameters[0]
    outside = [one for one in summary.effects if one.reference.variable.key != this.key]
    inside = [one.reference for one in summary.effects if one.reference.variable.key == this.key]
    if any(isinstance(step, Follow) for place in inside for step in place.path[1:]):
        return call
    return applied(
        Summary(summary.parameters, tuple(outside)), call, [values.made_from(cursor, []), *arguments]
    )
