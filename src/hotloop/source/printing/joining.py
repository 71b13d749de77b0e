"""Prints two neighbouring loops as one loop, or as one parallel region."""

import re

from hotloop.source.ir.loops import Loop
from hotloop.source.nests import body_of
from hotloop.source.printing.dialect import Dialect
from hotloop.source.printing.edits import Edit, UnfitError, edit


def _extent(dialect: Dialect, loop: Loop) -> tuple[int, int]:
    """With its directives."""
    spans = [loop.span, *(it.span for it in loop.directives)]
    return min(it.start for it in spans), max(dialect.end_of(loop), *(it.end for it in spans))


def _require_plain(dialect: Dialect, first: Loop, second: Loop) -> None:
    text = dialect.text[_extent(dialect, first)[0] : _extent(dialect, second)[1]]
    if re.search(r"^[ \t]*#(?![ \t]*pragma)", text, re.MULTILINE) or not second.header.editable:
        raise UnfitError("the preprocessor has a hand in these loops")


def fused_edit(dialect: Dialect, outer: tuple[Loop, Loop], inner: tuple[Loop, Loop]) -> Edit:
    """The statements of the second inner loop go after those of the first. Comments between them come along."""
    _require_plain(dialect, *outer)
    ours, theirs = inner
    ends = [dialect.end_of(body_of(loop)[-1]) for loop in inner]
    shell, other = dialect.shell(ours, ends[0]), dialect.shell(theirs, ends[1])
    if dialect.folds_case and any(re.search(r"[\d:]", it.prefix) for it in (shell, other)):
        raise UnfitError("the loops have labels or names")
    closed = dialect.enclosing(shell, ours, several=True)
    first, second = _extent(dialect, outer[0]), _extent(dialect, outer[1])
    start = body_of(ours)[0].span.start
    own_line = dialect.starts_line(start)
    fresh_line = dialect.newline + (
        dialect.indent_at(start) if own_line else dialect.indent_at(ours.span.start) + "  "
    )
    remarks = [line for line in dialect.text[first[1] : second[0]].splitlines() if line.strip()]
    between = "".join(
        dialect.newline + line if line[0] not in " \t" else fresh_line + line.strip() for line in remarks
    )
    bodies = [dialect.text[it.body_start : end] for it, end in zip((shell, other), ends, strict=True)]
    bodies = [body if body.lstrip(" \t")[:1] in "\r\n" else fresh_line + body.lstrip() for body in bodies]
    closer = (
        closed.closer
        if "\n" in closed.closer
        else dialect.newline + dialect.indent_at(ours.span.start) + closed.closer.lstrip()
    )
    text = closed.prefix + closed.control + closed.opener + bodies[0] + between + bodies[1] + closer
    return edit(ours.span.start, second[1], text + dialect.text[shell.end : first[1]])


def merged_edit(dialect: Dialect, first: Loop, second: Loop) -> Edit:
    """Two `parallel for` loops as two `for` loops in one region."""
    _require_plain(dialect, first, second)
    start, end = dialect.line_start(_extent(dialect, first)[0]), _extent(dialect, second)[1]
    text = dialect.text[start:end]
    spans = sorted(
        (it.span for loop in (first, second) for it in loop.directives), key=lambda span: -span.start
    )
    for span in spans:
        if not span.editable or not dialect.starts_line(span.start):
            raise UnfitError("a macro writes the directive")
        shorter = re.sub(r"parallel\s*", "", dialect.text_of(span), count=1, flags=re.IGNORECASE)
        text = text[: span.start - start] + shorter + text[span.end - start :]
    indent, newline = dialect.indent_at(first.span.start), dialect.newline
    lines = [indent + dialect.directive("omp parallel")]
    if dialect.folds_case:
        lines += [text, indent + dialect.directive("omp end parallel")]
    else:
        inner = dialect.indent_at(body_of(first)[0].span.start)
        unit = inner.removeprefix(indent) or "  "
        lines += [indent + "{" + dialect.shifted(newline + text, unit), indent + "}"]
    return edit(start, end, dialect.settled(newline.join(lines)))
