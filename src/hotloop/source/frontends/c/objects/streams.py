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
_MODES_FROM_START = frozenset({"out", "trunc", "binary", "operator|"})


def output_of(call: Cursor, text: TokenText) -> Output | None:
    callee = call.referenced
    if callee is None:
        return None
    if opened := _opening(call, callee, text):
        return opened
    if not is_statement(call):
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


def _opening(call: Cursor, callee: Cursor, text: TokenText) -> Output | None:
    """A declaration, an assignment, which an `if` may test, or a call of `open`."""
    holder, modes = call.holder, call.arguments[1:2]
    if library.library_name(callee) == "fopen" and modes:
        appends = not (modes[0].bare.kind == kinds.STRING and modes[0].bare.name.startswith('"w'))
    elif modes and types.standard_name(callee.owner) in _STREAMS - {"basic_ostream"}:
        appends = any(
            it.kind == kinds.NAME and it.name not in _MODES_FROM_START for it in modes[0].descendants()
        )
    else:
        return None
    if callee.name == "open" and is_statement(call) and call.operands[0].operands:
        stream, statement = text.quote(call.operands[0].operands[0].bare), call
    elif holder.kind == kinds.VARIABLE and holder.parent and callee.kind != kinds.METHOD:
        stream, statement = holder.name, holder.parent
    elif holder.kind == kinds.BINARY and holder.operator == "=" and callee.kind == kinds.FUNCTION:
        stream, statement = text.quote(holder.operands[0]), holder
        while not is_statement(statement):
            statement = statement.holder
            if statement.kind != kinds.IF and statement.operator not in ("!", "==", "!="):
                return None
    else:
        return None
    return Output(text.statement_span(statement), stream, "open", appends=appends)


def _is_insertion(call: Cursor) -> bool:
    return call.kind == kinds.CALL and call.name == "operator<<" and len(call.arguments) == 2


def _uses_width(call: Cursor) -> bool:
    """The library writes a number or a string, after which no width is set."""
    if not (_is_insertion(call) and call.referenced and call.referenced.in_system_header):
        return False
    item = call.arguments[1].bare
    numbers = *kinds.SIGNED_TYPES, *kinds.UNSIGNED_TYPES, *kinds.REAL_TYPES
    is_text = item.kind == kinds.STRING or types.standard_name(types.class_of(item.type)) == "basic_string"
    return item.canonical_type.kind in numbers or is_text


def leaves_width(call: Cursor) -> bool:
    """It is a `width(n)`, or a `setw` that no value follows."""
    if call.name not in ("width", "setw") or not (call.referenced and call.referenced.in_system_header):
        return False
    later = call.holder
    while later.kind == kinds.CALL and later.name == "_Setw":  # Older C++ copies the manipulator.
        later = later.holder
    while _is_insertion(later) and not _uses_width(later):
        later = later.holder
    return bool(call.arguments) and not (call.name == "setw" and _uses_width(later))


def _insertions(call: Cursor, text: TokenText) -> Output | None:
    line_ends, unpadded, flushes, stream, only_flushes = [], [], [], call, True
    while _is_insertion(stream):
        left, right = stream.arguments
        item = right.bare
        name = types.standard_name(item.referenced) if item.kind == kinds.NAME else ""
        if name == "endl":
            line_ends.append(text.span(right))
            unpadded += [line_ends[-1]] * _uses_width(left.bare)
        elif name == "flush":
            flushes.append(text.between(text.cover(left)[1], text.cover(right)[1], text.span(right).editable))
        stream, only_flushes = left.bare, only_flushes and name == "flush"
    if not _is_stream(stream):
        return None
    if only_flushes:
        return Output(text.statement_span(call), text.quote(stream), "flush", is_object=True)
    return Output(
        text.statement_span(call),
        text.quote(stream),
        "write",
        tuple(line_ends),
        tuple(flushes),
        True,
        tuple(unpadded),
    )
