"""Finds the functions and calls of a C or C++ file that has no loop, from its tokens alone.

Parsing such a file with all its headers takes a thousand times longer, and a large project has thousands.
"""

import re
from collections.abc import Iterator, Set

from hotloop.source.ir.expressions import Call, Opaque, Span
from hotloop.source.ir.loops import Evaluate, Language, Node, Routine, SourceFile

_NOT_CODE = re.compile(rb"""//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'""", re.DOTALL)
_DIRECTIVE = re.compile(rb"#[ \t]*(?:define[ \t]+(\w+))?(?:[^\n\\]|\\\r?.)*", re.DOTALL)
_LOOP = re.compile(rb"(?:for|while)\s*\((?!\s*(?:0|false)\s*\))")
_WORD = re.compile(rb"\w+")
# `WRAP(name)(...)` is how C libraries put a prefix or a suffix on a name.
_TOKEN = re.compile(rb"(?<![\w:~])(?:[A-Z_]+\((\w+)\)|([\w:~]++))\s*+\(|[{};\n]")
_KEYWORDS = frozenset(b"if while switch return sizeof decltype noexcept catch __attribute__ alignas".split())


def _code(content: bytes) -> bytes:
    return _NOT_CODE.sub(lambda found: b" " + b"\n" * found[0].count(b"\n"), content)


def looping_macros(content: bytes) -> frozenset[bytes]:
    if not _LOOP.search(content):
        return frozenset()
    return frozenset(
        found[1] for found in _DIRECTIVE.finditer(_code(content)) if found[1] and _LOOP.search(found[0])
    )


def skim(file: str, language: Language, content: bytes, macros: Set[bytes]) -> SourceFile | None:
    """None if it has a loop, or uses one of the `macros` that hold one."""
    code = _code(content)
    if _LOOP.search(code) or (macros and not macros.isdisjoint(_WORD.findall(code))):
        return None
    code = _DIRECTIVE.sub(lambda found: b"\n" * found[0].count(b"\n"), code)
    return SourceFile(file, language, content, tuple(_routines(code)))


def _routines(code: bytes) -> Iterator[Routine]:
    line, depth = 1, 0
    name, start = "", Span(0, 0, 1, 1)
    body: list[Node] = []
    call: Call | None = None
    for token in _TOKEN.finditer(code):
        text = token[0]
        if text == b"\n":
            line += 1
        elif text == b"{":
            depth += bool(name)  # A namespace or a class has no name here, and is looked into.
        elif text == b"}" and depth:
            depth -= 1
            if not depth:
                yield Routine(
                    name, Span(start.start, token.end(), start.line, line, editable=False), tuple(body)
                )
                name, body, call = "", [], None
        elif text in (b";", b"}"):
            if depth and call is None:
                body.append(Evaluate(Opaque(""), Span(token.start(), token.end(), line, line)))
            name, call = name if depth else "", None
        else:
            word, here = token[1] or token[2], Span(token.start(), token.end(), line, line)
            if word not in _KEYWORDS and depth:
                call = Call(word.decode(), ())
                body.append(Evaluate(call, here))
            elif word not in _KEYWORDS and not name:
                name, start = word.decode(), here
            line += text.count(b"\n")
