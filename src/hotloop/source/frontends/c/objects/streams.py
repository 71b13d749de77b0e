"""Finds the statements that write to a stream, flush it, open it or close it."""

from __future__ import annotations

from hotloop.source.frontends.c.lexical.text import TokenText
from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.lowering import library, types
from hotloop.source.frontends.c.objects.heap import is_statement
from hotloop.source.ir.objects import Output

_FUNCTIONS = {
    "fprintf": ("write", 0),
    **dict.fromkeys(("fputs", "fputc", "putc", "fwrite"), ("write", -1)),
    **dict.fromkeys(("printf", "puts", "putchar"), ("write", None)),
    "fflush": ("flush", 0),
    "fclose": ("close", 0),
}
"""With the number of the argument that is the stream."""
_METHODS = {"flush": "flush", "close": "close", "write": "write", "put": "write"}
_STREAMS = frozenset({"basic_ostream", "basic_ofstream", "basic_fstream"})


def output_of(call: Cursor, text: TokenText) -> Output | None:
    callee = call.referenced
    if callee is None or not is_statement(call):
        return None
    if callee.name == "operator<<":
        return _insertions(call, text)
    statement = text.statement_span(call)
    if (name := library.library_name(callee)) in _FUNCTIONS:
        action, number = _FUNCTIONS[name]
        return Output(statement, "stdout" if number is None else text.quote(call.arguments[number]), action)
    if callee.name in _METHODS and call.operands and call.operands[0].operands:
        stream = call.operands[0].operands[0].bare
        if _is_stream(stream):
            return Output(statement, text.quote(stream), _METHODS[callee.name], is_object=True)
    return None


def _is_stream(value: Cursor) -> bool:
    """One of narrow characters, with a name."""
    record = types.class_of(value.type)
    is_narrow = "wchar_t" not in record.name and value.kind in (kinds.NAME, kinds.MEMBER)
    return is_narrow and types.standard_name(record) in _STREAMS


def _uses_width(call: Cursor) -> bool:
    """The library writes a number or a string literal, after which no width is set."""
    callee = call.referenced if call.kind == kinds.CALL and call.name == "operator<<" else None
    if not (callee and callee.in_system_header and len(call.arguments) == 2):
        return False
    item = call.arguments[1].bare
    numbers = *kinds.SIGNED_TYPES, *kinds.UNSIGNED_TYPES, *kinds.REAL_TYPES
    return item.canonical_type.kind in numbers or item.kind == kinds.STRING


def _insertions(call: Cursor, text: TokenText) -> Output | None:
    line_ends, unpadded, flushes, stream = [], [], [], call
    while stream.kind == kinds.CALL and stream.name == "operator<<" and len(stream.arguments) == 2:
        left, right = stream.arguments
        item = right.bare
        name = types.standard_name(item.referenced) if item.kind == kinds.NAME else ""
        if name == "endl":
            line_ends.append(text.span(right))
            unpadded += [line_ends[-1]] * _uses_width(left.bare)
        elif name == "flush":
            flushes.append(text.between(text.cover(left)[1], text.cover(right)[1], text.span(right).editable))
        stream = left.bare
    if not _is_stream(stream):
        return None
    return Output(
        text.statement_span(call),
        text.quote(stream),
        "write",
        tuple(line_ends),
        tuple(flushes),
        True,
        tuple(unpadded),
    )
