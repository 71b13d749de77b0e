"""Finds the local pointers that hold one allocation, and the small wrappers of `malloc` and `new`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from hotloop.source.frontends.c.lexical.text import TokenText
from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import clang
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.libclang.parser import TranslationUnit
from hotloop.source.frontends.c.lowering import library, types
from hotloop.source.ir.expressions import Variable
from hotloop.source.ir.objects import Allocator, HeapCall, LocalPointer

_LIBRARY = {
    "malloc": Allocator("malloc", factors=(0,)),
    "calloc": Allocator("malloc", factors=(0, 1), zeroes=True),
    "free": Allocator("malloc", frees=True),
}
_MOST_WRAPPER_BYTES = 600
_USUAL_ALIGNMENT = 16


def _uncast(value: Cursor) -> Cursor:
    value = value.bare
    while value.kind in kinds.CASTS and value.operands:
        value = value.operands[-1].bare
    return value


def _is_null(value: Cursor) -> bool:
    value = _uncast(value)
    is_zero = value.kind == kinds.INTEGER and value.constant() == 0
    return is_zero or value.kind in (kinds.NULL_POINTER, kinds.GNU_NULL)


def _names(value: Cursor, declaration: Cursor) -> bool:
    value = _uncast(value)
    return value.kind == kinds.NAME and bool(value.referenced) and _identity(value) == declaration.identity


def _identity(name: Cursor) -> int:
    return name.referenced.identity if name.referenced else 0


def is_statement(cursor: Cursor) -> bool:
    parent = cursor.parent
    while parent and parent.is_implicit:
        cursor, parent = parent, parent.parent
    if parent is None or parent.kind == kinds.COMPOUND:
        return parent is not None
    if parent.kind == kinds.IF:
        return cursor is not next(iter(parent.operands), None)
    return (
        parent.kind in (kinds.FOR, kinds.WHILE, kinds.RANGE_FOR, kinds.LABEL)
        and parent.children[-1] is cursor
    )


def _statement_of(value: Cursor | None) -> Cursor | None:
    """As the `if` is of the assignment in `if (!(p = malloc(n)))`."""
    while value and not is_statement(value):
        value = value.parent
    return value


class Heap:
    def __init__(self, unit: TranslationUnit) -> None:
        self._unit = unit
        self._wrappers: dict[int, Allocator | None] = {}

    def pointer(
        self, declaration: Cursor, variable: Variable, uses: Sequence[Cursor], text: TokenText
    ) -> LocalPointer | None:
        stores = [(declaration.parent, it) for it in [declaration.initialiser] if it]
        releases, addressed, others = [], [], []
        for use in uses:
            parent = use.parent
            if parent and parent.operator == "=" and parent.operands[0] is use:
                stores.append((_statement_of(parent), parent.operands[1]))
            elif release := self._release(use, text):
                releases.append(release)
                addressed += [release.statement] * (not (parent and parent.is_implicit))
            elif parent and parent.is_implicit:
                others.append(parent.parent)
            elif parent and parent.operator == "*":
                others.append(parent)
            else:
                return None
        given = [(statement, _uncast(value)) for statement, value in stores if not _is_null(value)]
        if len(given) != 1 or not releases or not given[0][0]:
            return None
        allocation = self._call(given[0][1], given[0][0], text)
        if allocation is None:
            return None
        held = types.target(declaration.canonical_type)
        holders = {it.kind if it else 0 for it in others}
        gives_address = any(it and it.holder.operator == "&" for it in others)
        is_set_once = len(stores) == 1 and declaration.initialiser is not None
        return LocalPointer(
            variable,
            max(clang.Type_getSizeOf(held), 0) if held.kind != kinds.VOID_TYPE else 0,
            allocation,
            tuple(releases),
            tuple(addressed),
            max(it.extent.start for it in uses),
            only_indexed=is_set_once and holders <= {kinds.SUBSCRIPT} and not gives_address,
            only_lent=is_set_once and holders <= {kinds.SUBSCRIPT, kinds.CALL},
        )

    def _release(self, use: Cursor, text: TokenText) -> HeapCall | None:
        call = use.parent
        while call and (call.is_implicit or call.kind in kinds.CASTS or call.operator == "&"):
            call = call.parent
        if not (call and call.kind in (kinds.CALL, kinds.DELETE) and is_statement(call)):
            return None
        found = self._call(call, call, text)
        return found if found and len(found.arguments) == 1 else None

    def _call(self, call: Cursor, statement: Cursor, text: TokenText) -> HeapCall | None:
        allocator, callee = self._allocator(call), call.referenced if call.kind == kinds.CALL else None
        is_elsewhere = callee and callee.kind == kinds.FUNCTION and not callee.in_system_header
        if not (allocator or (callee and is_elsewhere and not callee.definition)):
            return None
        arguments = call.arguments if callee else call.operands[:1]
        symbol = self._unit.symbol(callee) if callee else ""
        spans = tuple(map(text.span, arguments))
        return HeapCall(text.span(call), text.statement_span(statement), spans, allocator, symbol)

    def _allocator(self, call: Cursor) -> Allocator | None:
        if call.kind in (kinds.NEW, kinds.DELETE):
            return self._operator(call)
        callee = call.referenced if call.kind == kinds.CALL else None
        if callee is None or callee.kind != kinds.FUNCTION:
            return None
        if name := library.library_name(callee):
            return _LIBRARY.get(name)
        return self.wrapper(callee.definition) if callee.definition else None

    def _operator(self, call: Cursor) -> Allocator | None:
        """Of arrays of numbers, which have no constructors, no header before them and no own `operator new`."""
        file, start, end, *_ = call.extent
        written = b"".join(self._unit.contents(file)[start:end].split())
        held = types.target((call.operands[0] if call.kind == kinds.DELETE else call).canonical_type)
        is_number = held.kind in (*kinds.SIGNED_TYPES, *kinds.UNSIGNED_TYPES, *kinds.REAL_TYPES)
        if not is_number or clang.Type_getSizeOf(held) > _USUAL_ALIGNMENT:
            return None
        if call.kind == kinds.DELETE:
            return Allocator("new", frees=True) if written.startswith(b"delete[]") else None
        if written.startswith(b"new(") or not written.endswith((b"]", b"]()", b"]{}")):
            return None
        return Allocator("new", factors=(0,), unit=clang.Type_getSizeOf(held), zeroes=written[-1:] != b"]")

    def wrapper(self, function: Cursor) -> Allocator | None:
        if function.identity not in self._wrappers:
            self._wrappers[function.identity] = None
            file, start, end, *_ = function.extent
            is_small = end - start < _MOST_WRAPPER_BYTES and b"#" not in self._unit.contents(file)[start:end]
            if is_small and function.kind == kinds.FUNCTION and function.body and function.arguments:
                returns = clang.getCanonicalType(clang.getCursorResultType(function.raw)).kind
                find = self._allocating if returns == kinds.POINTER_TYPE else self._freeing
                self._wrappers[function.identity] = find(function, function.body)
        return self._wrappers[function.identity]

    def _allocating(self, function: Cursor, body: Cursor) -> Allocator | None:
        """`return malloc(n * sizeof(T))`, or that with a variable and a test of it for null."""
        if not body.children or body.children[-1].kind != kinds.RETURN or not body.children[-1].operands:
            return None
        *before, last = body.children
        call, tests = _uncast(last.operands[0]), []
        if before:
            first = before[0].children if before[0].kind == kinds.DECLARATIONS else []
            if len(first) != 1 or not _names(call, first[0]):
                return None
            value, tests = first[0].initialiser, before[1:]
            if not value and tests and tests[0].operator == "=" and _names(tests[0].operands[0], first[0]):
                value, tests = tests[0].operands[1], tests[1:]
            if not value or not all(
                _tests_for_null(it, first[0]) or self._asserts(it, first[0]) for it in tests
            ):
                return None
            call = _uncast(value)
        inner = self._allocator(call)
        if inner is None or inner.frees:
            return None
        given = call.arguments if call.kind == kinds.CALL else call.operands
        unit, factors = inner.unit, []
        for factor in (it for n in inner.factors for it in _factors(given[n])):
            numbers = [n for n, it in enumerate(function.arguments) if _names(factor, it)]
            if not numbers and factor.kind != kinds.SIZE_OF:
                return None
            factors += numbers
            unit *= 1 if numbers else int(factor.constant() or 0)
        if sorted(factors) != list(range(len(function.arguments))):
            return None
        return replace(inner, factors=tuple(factors), unit=unit, checks=inner.checks or bool(tests))

    def _asserts(self, statement: Cursor, pointer: Cursor) -> bool:
        test = rb"assert\s*\(\s*%b\s*(!=\s*(NULL|nullptr|0)\s*)?\)" % re.escape(pointer.name.encode())
        return bool(
            re.compile(test).match(self._unit.contents(statement.extent.file), statement.extent.start)
        )

    def _freeing(self, function: Cursor, body: Cursor) -> Allocator | None:
        """It frees its one argument, perhaps unless that is null, and perhaps sets it to null."""
        statements = body.children
        if len(statements) == 1 and statements[0].kind == kinds.IF and len(statements[0].children) == 2:
            test, then = statements[0].children
            test = test.bare
            if test.operator == "!=" and _is_null(test.operands[1]):
                test = test.operands[0]
            if not _is_pointer(test, function):
                return None
            statements = then.children if then.kind == kinds.COMPOUND else [then]
        inner = self._allocator(statements[0]) if statements and len(function.arguments) == 1 else None
        if inner is None or not inner.frees or inner.nulls:
            return None
        freed = statements[0].operands[-1]
        nulls = all(
            it.operator == "=" and _is_pointer(it.operands[0], function) and _is_null(it.operands[1])
            for it in statements[1:]
        )
        is_callers = _uncast(freed).operator == "*" or types.is_reference(function.arguments[0].type)
        if not (nulls and _is_pointer(freed, function)) or (is_callers and not statements[1:]):
            return None
        return replace(inner, nulls=is_callers)


def _is_pointer(value: Cursor, function: Cursor) -> bool:
    value = _uncast(value)
    return _names(value.operands[0] if value.operator == "*" else value, function.arguments[0])


def _tests_for_null(statement: Cursor, pointer: Cursor) -> bool:
    if statement.kind != kinds.IF or len(statement.children) != 2:
        return False
    test = statement.children[0].bare
    test = test.operands[0].bare if test.operator == "&&" else test
    is_comparison = test.operator == "!" or (test.operator == "==" and _is_null(test.operands[1]))
    returns = any(it.kind == kinds.RETURN for it in statement.descendants())
    return is_comparison and _names(test.operands[0], pointer) and not returns


def _factors(value: Cursor) -> list[Cursor]:
    value = _uncast(value)
    if value.kind == kinds.BINARY and value.operator == "*":
        return [it for operand in value.operands for it in _factors(operand)]
    return [value]
