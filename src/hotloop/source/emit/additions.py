"""Edits that add or take away whole lines, for what the IR has no nodes for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from hotloop.source.emit.edits import Edit, edit
from hotloop.source.emit.lexing import Lexical
from hotloop.source.emit.style import FileStyle
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import Node, Routine, children
from hotloop.source.refusal import RefusalError

_INCLUDE_GUARD = re.compile(r"#\s*ifndef\s+(\w+)\s*\n#\s*define\s+\1\b")


def lines_before(style: FileStyle, offset: int, lines: Sequence[str], comment: str = "") -> Edit:
    """Before the statement that starts here, and as far indented."""
    indent = style.indent_at(offset)
    text = "".join(
        it + style.newline for it in [*style.comment(comment, indent), *(indent + it for it in lines)]
    )
    if style.starts_line(offset):
        return edit(style.line_start(offset), style.line_start(offset), text)
    return edit(offset, offset, style.newline + text + indent)


def lines_after(style: FileStyle, statement: Span, lines: Sequence[str], comment: str = "") -> Edit:
    indent, end = style.indent_at(statement.start), style.past_comments(statement.end)
    written = [*style.comment(comment, indent), *(indent + it for it in lines)]
    return edit(end, end, "".join(style.newline + it for it in written))


def lines_atop(style: FileStyle, routine: Span, first: Span, lines: Sequence[str], comment: str) -> Edit:
    """Straight after the brace that opens a C routine, whose first statement is `first`."""
    brace = next(it for it in reversed(style.between(routine.start, first.start)) if it.text == "{")
    indent = style.indent_at(first.start) if style.starts_line(first.start) else "  "
    end = style.past_comments(brace.end)
    written = [*style.comment(comment, indent), *(indent + it for it in lines)]
    return edit(end, end, "".join(style.newline + it for it in written))


def removal(style: FileStyle, statement: Span) -> Edit:
    """With its line, if it has that to itself."""
    rest = re.compile(r"[ \t]*\r?\n").match(style.text, statement.end)
    if rest and style.starts_line(statement.start):
        return edit(style.line_start(statement.start), rest.end(), "")
    return edit(statement.start, statement.end, "")


def after_includes(style: FileStyle, lines: Sequence[str]) -> Edit:
    """At file scope in C or C++, before all code and outside any `#if` but an include guard."""
    code = style.between(0, len(style.text))[0].start
    directives = style.between(0, code, Lexical.CONDITIONAL)
    guard = _INCLUDE_GUARD.match("\n".join(it.text for it in directives[:2]))
    is_guarded = bool(guard) and style.before(len(style.text)).kind is Lexical.CONDITIONAL
    depth, has_included, place = -is_guarded, False, directives[1].end if is_guarded else 0
    for directive in directives:
        word = directive.text[1:].lstrip()
        depth += word.startswith("if") - word.startswith("endif")
        has_included |= word.startswith("include")
        if has_included and not depth:
            place, has_included = directive.end, False
    if has_included:
        raise RefusalError("the file includes its headers inside an `#if` that also holds code")
    if place:
        return edit(place, place, "".join(style.newline + it for it in lines))
    start = 3 * style.text.startswith("\xef\xbb\xbf")
    return edit(start, start, "".join(it + style.newline for it in lines))


def inclusion(style: FileStyle, *headers: str) -> list[Edit]:
    """Of the first of these names for one system header, unless the file starts by including one of them."""
    place = after_includes(style, [f"#include <{headers[0]}>"])
    depth = 0
    for directive in style.between(0, place.start, Lexical.CONDITIONAL):
        word = directive.text[1:].lstrip()
        depth += word.startswith("if") - word.startswith("endif")
        if not depth and any(f"<{it}>" in word for it in headers):
            return []
    return [place]


def difference_beside(edits: Iterable[Edit], old: Routine, before: bytes, new: Routine, after: bytes) -> str:
    """Empty if the statements that the edits do not touch read back as they were, and as deeply nested."""
    was, now, shift = [], [], 0
    for it in sorted(dict.fromkeys(edits), key=lambda it: (it.start, it.end)):
        was.append((it.start, it.end))
        now.append((it.start + shift, it.start + shift + len(it.text)))
        shift += len(it.text) - (it.end - it.start)
    for a, b in zip_longest(_untouched(old.body, before, was, 0), _untouched(new.body, after, now, 0)):
        if a != b:
            return f"`{(a or b)[1].decode(errors='replace')}` does not read back in its place"
    return ""


def _untouched(
    nodes: Sequence[Node], text: bytes, edited: Sequence[tuple[int, int]], depth: int
) -> Iterator[tuple[int, bytes]]:
    for node in nodes:
        span = node.span
        if inner := children(node):
            yield from _untouched(inner, text, edited, depth + 1)
        elif not any(span.start < end and start < span.end for start, end in edited):
            yield depth, text[span.start : span.end]
