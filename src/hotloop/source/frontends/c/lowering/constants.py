"""Tells which constants have a name, and so may have another value in another configuration."""

from __future__ import annotations

import ctypes
import re
from bisect import bisect_right
from dataclasses import replace
from functools import cache, cached_property

from hotloop.source.frontends.c.lexical.macros import Macros
from hotloop.source.frontends.c.lexical.text import Token, TokenText, closing
from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import RawCursor, RawRange, RawToken, clang, string
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.ir.expressions import Literal

_IDENTIFIER = re.compile(r"(?!true$|false$)[A-Za-z_]\w*")
_NAMES = (kinds.NAME, kinds.MEMBER, kinds.SIZE_OF, kinds.CALL)


def _tokens(unit: int, extent: RawRange) -> list[Token]:
    """As they are spelled, which for a macro's use is in its definition. Each starts at its location's code."""
    found, count = ctypes.POINTER(RawToken)(), ctypes.c_uint()
    clang.tokenize(unit, extent, ctypes.byref(found), ctypes.byref(count))
    tokens = [
        Token(it.code, it.code + it.length, string(clang.getTokenSpelling(unit, it)).encode(errors="replace"))
        for it in found[: count.value]
    ]
    clang.disposeTokens(unit, found, count)
    return tokens


def _spelled(cursor: Cursor) -> Token | None:
    where = clang.getCursorLocation(cursor.raw)
    tokens = _tokens(cursor.raw.unit, RawRange(where.manager, where.options, where.code, where.code))
    return next(iter(tokens), None)


class Constants:
    def __init__(self, macros: Macros) -> None:
        self._macros = macros
        self._holders = cache(macros.holders)

    @cached_property
    def _in_order(self) -> list[tuple[int, RawCursor]]:
        return sorted(
            ((clang.getCursorLocation(it).code, it) for it in self._macros.defined), key=lambda it: it[0]
        )

    def named(self, value: Literal, cursor: Cursor, text: TokenText) -> Literal:
        name = "" if isinstance(value.value, str) or cursor.is_implicit else self._name(value, cursor, text)
        is_hidden = False
        if name and cursor.extent.start in text.macro_uses and cursor.extent.file == text.file:
            name, is_hidden = self._as_written(name, cursor, text)
        return replace(value, name=name, form=None, hidden=is_hidden) if name else value

    def _as_written(self, name: str, cursor: Cursor, text: TokenText) -> tuple[str, bool]:
        """Clang tells only the innermost macro: N, where the source says LAST and that stands for N.

        Returns the name in the source, or else one that no other value has, and whether it is the latter.
        """
        start = cursor.extent.start
        if not _IDENTIFIER.fullmatch(name):
            holder = self._holder_of_numeral(cursor) if cursor.kind in kinds.NUMBERS else ""
            return (f"{name} in {holder}", True) if holder else (name, False)
        use = text.data[start : text.macro_uses[start]]
        holders = [] if use == name.encode() else self._holders(name.encode(), use, (text.file, start))
        if len(set(holders)) > 1:
            alike = self._named_alike(name, cursor, text)
            if len(alike) != len(holders) or cursor not in alike:
                return f"{name} ({clang.getCursorLocation(cursor.raw).code})", True
            holders = [holders[alike.index(cursor)]]
        if not holders:
            return name, False
        holder, is_whole = holders[0][0].decode(errors="replace"), holders[0][1]
        return (holder, False) if is_whole else (f"{name} in {holder}", True)

    def _named_alike(self, name: str, cursor: Cursor, text: TokenText) -> list[Cursor]:
        """Those from the same use of a macro, in the order of its expansion."""
        top, start = cursor, cursor.extent.start
        while top.parent and top.extent.start == start:
            top = top.parent
        inner = (it for child in top.children if child.extent.start == start for it in child.descendants())
        own = (it for it in inner if it.extent.start == start and not it.is_implicit)
        return [it for it in own if self._name(Literal(0), it, text) == name]

    def _holder_of_numeral(self, cursor: Cursor) -> str:
        """The constant that it is a part of, as in `#define LAST 25 - 1`."""
        spelled = _spelled(cursor)
        name = Cursor(self._definition_at(spelled)).name if spelled and self._in_order else ""
        return name if self._macros.is_constant(name.encode(errors="replace")) else ""

    def _definition_at(self, token: Token) -> RawCursor:
        """The last that starts before it."""
        number = bisect_right(self._in_order, token.start, key=lambda it: it[0]) - 1
        return self._in_order[max(number, 0)][1]

    def _name(self, value: Literal, cursor: Cursor, text: TokenText) -> str:
        if cursor.kind in kinds.NUMBERS and cursor.extent.start not in text.macro_uses:
            return ""
        span = text.span(cursor)
        written = text.quote(cursor) if span.editable else ""
        is_macro = text.macro_uses.get(span.start) == span.end
        if written and (cursor.kind in _NAMES or (is_macro and _IDENTIFIER.fullmatch(written))):
            return written
        if cursor.kind in _NAMES and (cursor.name or cursor.kind != kinds.NAME):
            return cursor.name or str(value.value)
        if cursor.kind not in (*kinds.NUMBERS, kinds.NAME, kinds.PARENTHESES, kinds.UNARY):
            return ""
        spelled = _spelled(cursor)
        if spelled and _IDENTIFIER.fullmatch(word := spelled.text.decode()):
            return word  # a template's argument
        is_expanded = spelled and spelled.start != clang.getCursorLocation(cursor.raw).code
        return self._macro(spelled, cursor) if spelled and is_expanded else ""

    def _macro(self, token: Token, cursor: Cursor) -> str:
        """The macro without parameters whose body the token is in, where another macro's body uses that one."""
        definition = self._definition_at(token)
        extent = clang.getCursorExtent(definition)
        if not extent.start <= token.start < extent.end or clang.Cursor_isMacroFunctionLike(definition):
            return ""
        name, *body = _tokens(definition.unit, extent)
        length = closing(body, 0) + 1 if body[0].text == b"(" else 1 + (cursor.kind == kinds.UNARY)
        if token == body[0] and length == len(body):
            return name.text.decode()
        # A numeral among the parts of a body stands for itself, but no proof may rely on it.
        return token.text.decode() if cursor.kind in kinds.NUMBERS else ""
