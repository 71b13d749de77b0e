"""Tells which constants have a name, and so may have another value in another configuration."""

from __future__ import annotations

import ctypes
import re
from bisect import bisect_right
from dataclasses import replace
from functools import cached_property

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


class Constants:
    def __init__(self, definitions: list[RawCursor]) -> None:
        self._definitions = definitions

    @cached_property
    def _in_order(self) -> list[tuple[int, RawCursor]]:
        return sorted(
            ((clang.getCursorLocation(it).code, it) for it in self._definitions), key=lambda it: it[0]
        )

    def named(self, value: Literal, cursor: Cursor, text: TokenText) -> Literal:
        name = "" if isinstance(value.value, str) or cursor.is_implicit else self._name(value, cursor, text)
        return replace(value, name=name, form=None) if name else value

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
        where = clang.getCursorLocation(cursor.raw)
        spelled = _tokens(cursor.raw.unit, RawRange(where.manager, where.options, where.code, where.code))
        if spelled and _IDENTIFIER.fullmatch(word := spelled[0].text.decode()):
            return word  # a template's argument
        return self._macro(spelled[0], cursor) if spelled and spelled[0].start != where.code else ""

    def _macro(self, token: Token, cursor: Cursor) -> str:
        """The macro without parameters whose body the token is in, where another macro's body uses that one."""
        number = bisect_right(self._in_order, token.start, key=lambda it: it[0]) - 1
        definition = self._in_order[max(number, 0)][1]
        extent = clang.getCursorExtent(definition)
        if not extent.start <= token.start < extent.end or clang.Cursor_isMacroFunctionLike(definition):
            return ""
        name, *body = _tokens(definition.unit, extent)
        length = closing(body, 0) + 1 if body[0].text == b"(" else 1 + (cursor.kind == kinds.UNARY)
        if token == body[0] and length == len(body):
            return name.text.decode()
        # A numeral among the parts of a body stands for itself, but no proof may rely on it.
        return token.text.decode() if cursor.kind in kinds.NUMBERS else ""
