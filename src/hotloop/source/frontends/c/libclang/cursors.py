"""Clang's syntax tree, fetched node by node when first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import (
    ChildVisitor,
    RawCursor,
    RawType,
    clang,
    ends,
    position,
    string,
)

_IN_MACRO = 1 << 31
_CONTINUE = 1
_EVALUATED_INTEGER, _EVALUATED_REAL = 1, 2


_Value = TypeVar("_Value")


class _once(Generic[_Value]):
    """`functools.cached_property` without the lock, which in Python 3.11 costs more than the calls."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute
        self._name = compute.__name__

    def __get__(self, cursor: Cursor, _: object = None) -> _Value:
        value = cursor.__dict__[self._name] = self._compute(cursor)
        return value


class CursorExtent(NamedTuple):
    file: int
    start: int
    end: int
    start_code: int
    """Tells apart tokens that one macro produced."""
    ends_in_argument: bool
    """The last token is a macro's argument, and `end` is then where that macro starts."""


def _collect(child: RawCursor, _parent: RawCursor, found: list[RawCursor]) -> int:
    found.append(child)
    return _CONTINUE


_COLLECT = ChildVisitor(_collect)


def raw_children(raw: RawCursor) -> list[RawCursor]:
    found: list[RawCursor] = []
    clang.visitChildren(raw, _COLLECT, found)
    return found


def _valid(raw: RawCursor) -> Cursor | None:
    return None if raw.kind in kinds.INVALID else Cursor(raw)


class Cursor:
    def __init__(self, raw: RawCursor, parent: Cursor | None = None) -> None:
        self.raw = raw
        self.kind: int = raw.kind
        self.parent = parent

    @_once
    def children(self) -> list[Cursor]:
        if self.kind in kinds.LEAVES:
            return []
        return [Cursor(raw, self) for raw in raw_children(self.raw)]

    @_once
    def operands(self) -> list[Cursor]:
        """The children that are expressions."""
        return [child for child in self.children if child.kind in kinds.EXPRESSIONS]

    def descendants(self) -> Iterator[Cursor]:
        pending = [self]
        while pending:
            cursor = pending.pop()
            yield cursor
            pending.extend(reversed(cursor.children))

    @_once
    def name(self) -> str:
        return string(clang.getCursorSpelling(self.raw))

    @_once
    def type(self) -> RawType:
        """As written. A parameter declared as an array keeps that type, in expressions too."""
        result: RawType = clang.getCursorType(self.raw)
        return result

    @_once
    def canonical_type(self) -> RawType:
        result: RawType = clang.getCanonicalType(self.type)
        return result

    @_once
    def extent(self) -> CursorExtent:
        start, end = ends(clang.getCursorExtent(self.raw))
        file, offset = position(start)
        end_file, end_offset = position(end)
        if end_file != file:
            return CursorExtent(file, offset, offset, start.code, False)
        return CursorExtent(file, offset, end_offset, start.code, bool(end.code & _IN_MACRO))

    @_once
    def place(self) -> tuple[int, int]:
        """The file and offset of a declaration's name."""
        return position(clang.getCursorLocation(self.raw))

    @_once
    def in_system_header(self) -> bool:
        return bool(clang.Location_isInSystemHeader(clang.getCursorLocation(self.raw)))

    @_once
    def identity(self) -> int:
        """The same for all declarations of one thing."""
        return int(clang.getCanonicalCursor(self.raw).first or 0)

    @_once
    def referenced(self) -> Cursor | None:
        return _valid(clang.getCursorReferenced(self.raw))

    @_once
    def definition(self) -> Cursor | None:
        return _valid(clang.getCursorDefinition(self.raw))

    @_once
    def owner(self) -> Cursor | None:
        """The class, namespace or function that a declaration belongs to."""
        return _valid(clang.getCursorSemanticParent(self.raw))

    @_once
    def template(self) -> Cursor | None:
        """What an instantiation was made from."""
        return _valid(clang.getSpecializedCursorTemplate(self.raw))

    @_once
    def body(self) -> Cursor | None:
        last = self.children[-1] if self.children else None
        return last if last and last.kind in (kinds.COMPOUND, kinds.TRY) else None

    @_once
    def initialiser(self) -> Cursor | None:
        raw = clang.Cursor_getVarDeclInitializer(self.raw)
        return None if raw.kind in kinds.INVALID else self._own(raw)

    @_once
    def arguments(self) -> list[Cursor]:
        """Of a call, or a function's parameters. An operator's object is its first argument."""
        count = clang.Cursor_getNumArguments(self.raw)
        return [self._own(clang.Cursor_getArgument(self.raw, number)) for number in range(count)]

    def _own(self, raw: RawCursor) -> Cursor:
        same = (child for child in self.operands if child.raw.second == raw.second)
        return next(same, None) or Cursor(raw, self)

    @_once
    def operator(self) -> str:
        if self.kind == kinds.UNARY:
            return kinds.UNARY_OPERATORS[clang.getCursorUnaryOperatorKind(self.raw)]
        if self.kind in (kinds.BINARY, kinds.COMPOUND_ASSIGN):
            return kinds.BINARY_OPERATORS[clang.getCursorBinaryOperatorKind(self.raw)]
        return ""

    @_once
    def is_implicit(self) -> bool:
        """A conversion or a temporary that the compiler put around its one operand."""
        return (
            self.kind == kinds.UNEXPOSED_EXPRESSION
            and len(self.children) == len(self.operands) == 1
            and self.extent.start_code == self.operands[0].extent.start_code
        )

    @property
    def bare(self) -> Cursor:
        """The expression inside any parentheses and implicit conversions."""
        cursor = self
        while cursor.is_implicit or (cursor.kind == kinds.PARENTHESES and cursor.operands):
            cursor = cursor.operands[0]
        return cursor

    @property
    def holder(self) -> Cursor:
        """What it is a part of, outside any parentheses and implicit conversions."""
        cursor = self
        while cursor.parent and (cursor.parent.is_implicit or cursor.parent.kind == kinds.PARENTHESES):
            cursor = cursor.parent
        return cursor.parent or cursor

    def constant(self) -> int | float | None:
        """The value, if the compiler can work it out. Side effects are not looked for."""
        result = clang.Cursor_Evaluate(self.raw)
        if not result:
            return None
        kind = clang.EvalResult_getKind(result)
        value: int | float | None = None
        if kind == _EVALUATED_REAL:
            value = clang.EvalResult_getAsDouble(result)
        elif kind == _EVALUATED_INTEGER and clang.EvalResult_isUnsignedInt(result):
            value = clang.EvalResult_getAsUnsigned(result)
        elif kind == _EVALUATED_INTEGER:
            value = clang.EvalResult_getAsLongLong(result)
        clang.EvalResult_dispose(result)
        return value
