"""A file's bytes as tokens, and the spans that syntax nodes have in it."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.ir.expressions import Span

COMMENT = rb"/\*[\s\S]*?(?:\*/|\Z)|//(?:\\\r?\n|[^\r\n])*"
QUOTED = rb""""(?:\\\r\n|\\[\s\S]|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_CODE = (
    rb"""(?:u8|[uUL])?R"(?P<fence>[^\s()\\]*)\([\s\S]*?\)(?P=fence)"|"""
    + QUOTED
    + rb"|[A-Za-z_$\x80-\xff][\w$\x80-\xff]*|\.?\d(?:[eEpP][+-]|'\w|[\w.])*|\#\#|::|->|\.\.\.|\S"
)
_BLANK = rb"(?P<blank>" + COMMENT + rb"|\\\r?\n|\A\xef\xbb\xbf)"
DIRECTIVE = rb"\#(?:\\[ \t]*\r?\n|" + COMMENT + rb"|" + QUOTED + rb"|[^\r\n])*"
_FILE_TOKEN = re.compile(_BLANK + rb"|" + DIRECTIVE + rb"|" + _CODE)
_LINE_TOKEN = re.compile(_BLANK + rb"|" + _CODE)
_CLOSERS = {b"(": b")", b"[": b"]", b"{": b"}"}


class Token(NamedTuple):
    start: int
    end: int
    text: bytes


def tokenise(data: bytes, start: int = 0, end: int | None = None) -> list[Token]:
    """The tokens of one directive or macro, without comments and line continuations."""
    matches = _LINE_TOKEN.finditer(data, start, len(data) if end is None else end)
    return [Token(*match.span(), match[0]) for match in matches if not match["blank"]]


def closing(tokens: Sequence[Token], opening: int) -> int:
    """The number of the token that closes a bracket, or of the last one if none does."""
    opener, depth = tokens[opening].text, 0
    for number in range(opening, len(tokens)):
        depth += (tokens[number].text == opener) - (tokens[number].text == _CLOSERS[opener])
        if not depth:
            return number
    return len(tokens) - 1


class TokenText:
    def __init__(
        self, file: int, data: bytes, macro_uses: list[tuple[int, int]], skipped: list[tuple[int, int]]
    ) -> None:
        self.file = file
        self.data = data
        self._skipped = skipped
        self.macro_uses: dict[int, int] = {}
        """Where each outermost use of a macro ends, by where it starts."""
        reached = 0
        for start, end in sorted(macro_uses):
            if start >= reached:
                self.macro_uses[start] = reached = end
        self._macro_ends = frozenset(self.macro_uses.values())

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(rb"\r\n|\n|\r", self.data))]

    @cached_property
    def _active(self) -> list[Token]:
        tokens = [
            Token(*match.span(), match[0]) for match in _FILE_TOKEN.finditer(self.data) if not match["blank"]
        ]
        for start, end in self._skipped:
            del tokens[bisect_left(tokens, (start,)) : bisect_left(tokens, (end,))]
        return tokens

    @cached_property
    def tokens(self) -> list[Token]:
        """The code that the compiler saw, before macros are expanded."""
        return [token for token in self._active if not token.text.startswith(b"#")]

    def preprocessor_lines(self) -> Iterator[Token]:
        return (token for token in self._active if token.text.startswith(b"#"))

    def token_at(self, offset: int) -> int:
        """The number of the first token from an offset on."""
        return bisect_left(self.tokens, (offset,))

    def word(self, number: int) -> bytes:
        return self.tokens[number].text if number < len(self.tokens) else b""

    def in_macro_use(self, offset: int) -> bool:
        return any(start <= offset < end for start, end in self.macro_uses.items())

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def between(self, start: int, end: int, editable: bool = True) -> Span:
        return Span(start, end, self.line(start), self.line(max(start, end - 1)), editable)

    def quote(self, cursor: Cursor) -> str:
        start, end = self.cover(cursor)
        return " ".join(self.data[start : min(end, start + 200)].decode(errors="replace").split())

    def cover(self, cursor: Cursor) -> tuple[int, int]:
        """The least text that holds a node and cuts no use of a macro."""
        _, start, end, _, ends_in_argument = cursor.extent
        if ends_in_argument:
            end = self.macro_uses.get(end, end)
        return start, max(end, self.macro_uses.get(start, start))

    def span(self, cursor: Cursor) -> Span:
        if cursor.extent.file != self.file:
            return self._span_of_included(cursor)
        return self.between(*self.cover(cursor), self._is_exact(cursor))

    def _span_of_included(self, cursor: Cursor) -> Span:
        """Code that an `#include` inside a routine brought in is put at the start of what holds it."""
        while cursor.parent and cursor.extent.file != self.file:
            cursor = cursor.parent
        return self.between(cursor.extent.start, cursor.extent.start, editable=False)

    def statement_span(self, cursor: Cursor) -> Span:
        """With the semicolon, which clang leaves out of most statements."""
        span = self.span(cursor)
        following = self.token_at(span.end)
        closed = self.data[span.end - 1 : span.end] in (b";", b"}") and not _ends_in_expression(cursor)
        if self.word(following) == b";" and not closed:
            return self.between(span.start, self.tokens[following].end, span.editable)
        return span

    def _is_exact(self, cursor: Cursor) -> bool:
        """Whether the text that covers a node is that node and no more, though it may use macros."""
        start, end = self.cover(cursor)
        opens, closes = start in self.macro_uses, end in self._macro_ends
        parent = cursor.parent
        if start == end or parent is None or not (opens or closes):
            return start < end
        if parent.is_implicit:
            return self._is_exact(parent)
        outer_start, outer_end = self.cover(parent)
        if (outer_start, outer_end) == (start, end):
            return False
        if opens and outer_start == start and parent.extent.start_code != cursor.extent.start_code:
            return False
        if closes and outer_end == end and parent.kind in _BRACKETED:
            return False
        # An operator is no node, so only the gap that it needs shows that no macro has swallowed it.
        gap = 1 if parent.kind in _INFIX else 0
        for sibling in parent.children:
            other_start, other_end = self.cover(sibling)
            if sibling is cursor or sibling.kind == kinds.EMPTY or other_start == other_end:
                continue
            first, second = (end, other_start) if other_start >= start else (other_end, start)
            if first > second or self.token_at(second) - self.token_at(first) < gap:
                return False
        shares_macro = (opens and outer_start == start) or (closes and outer_end == end)
        return not shares_macro or self._is_exact(parent)


_INFIX = frozenset({kinds.BINARY, kinds.COMPOUND_ASSIGN, kinds.CONDITIONAL})
_BRACKETED = frozenset({kinds.PARENTHESES, kinds.SUBSCRIPT, kinds.COMPOUND, kinds.MEMBER, kinds.LIST})


def _ends_in_expression(cursor: Cursor) -> bool:
    while cursor.kind in (kinds.FOR, kinds.WHILE, kinds.RANGE_FOR, kinds.IF, kinds.LABEL) and cursor.children:
        cursor = cursor.children[-1]
    return cursor.kind in kinds.EXPRESSIONS
