"""Cuts out of big headers the prototypes that a file does not use, so that a survey need not parse them.

A library's header may declare thousands of functions for each of hundreds of small files. Types, macros,
variables and inline functions all stay, and so does every line's number.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hotloop.source.frontends.c.lexical.text import COMMENT, DIRECTIVE, QUOTED

_SMALLEST_CUT = 16_000
"""Bytes. A smaller header is parsed sooner than it is cut."""
_MARK = re.compile(rb"(?=[/#\"'{};])(?:" + b"|".join((COMMENT, DIRECTIVE, QUOTED)) + rb"|[{};])")
_WORD = re.compile(rb"[A-Za-z_]\w*")
_DEFINITION = re.compile(rb"#\s*define\s+(\w+)(\()?(.*)", re.DOTALL)
_CONDITIONAL = re.compile(rb"#\s*(?:if|el|endif)")
_OPEN_SCOPE = re.compile(rb'(?:\bextern\s*"C(?:\+\+)?"|\bnamespace\b[\w\s:]*)\s*\Z')
_GROUP = rb"\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)"
# The type stands on one line, so that a macro on the lines before, such as BEGIN_DECLS, is never cut.
_PROTOTYPE = re.compile(
    rb"\s*+(?!.*\b(?:typedef|using|template|operator|return|else|throw)\b)\w[\w \t*&:<>]*?[ \t*&\r\n]\s*+"
    rb"(?P<name>[A-Za-z]\w*+)\s*+(?:\((?P<wrapped>[\w\s,]*+)\)\s*+)?" + _GROUP + rb"[\w\s]*+"
)


@dataclass(frozen=True, slots=True)
class _Prototype:
    names: frozenset[bytes]
    """Several where a macro makes the name, as in `SUFFIX(solve)(int n)`."""
    text: bytes
    rest: bytes
    """What is left when it is cut: its line ends and its directives."""


class Header:
    """A header's text in parts, some of which can be cut."""

    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        self.parts: list[bytes | _Prototype] = []
        self.words: set[bytes] = set()
        """Those of the code that always stays."""
        self.macros: dict[bytes, list[bytes]] = {}
        """The words in each one's body."""
        self._with_arguments: set[bytes] = set()
        if len(content) < _SMALLEST_CUT:
            self.words.update(_WORD.findall(content))
            return
        for text, code, directives, is_outermost in _pieces(content):
            for found in filter(None, map(_DEFINITION.match, directives)):
                self.macros.setdefault(found[1], []).extend(_WORD.findall(found[3]))
                if found[2]:
                    self._with_arguments.add(found[1])
            if is_outermost and (names := self._declared(code)):
                self.parts.append(_Prototype(names, text, _without_code(text)))
            else:
                self.parts.append(text)
                self.words.update(_WORD.findall(code))

    def _declared(self, code: bytes) -> frozenset[bytes]:
        """None but for a plain prototype."""
        found = _PROTOTYPE.fullmatch(code)
        if found and found["wrapped"] is not None:
            return frozenset(_WORD.findall(found["wrapped"]))
        # In `double x ALIGNED(8)` and `extern VECTOR(x)`, what looks like a function is a macro.
        if not found or found["name"] in self._with_arguments or found["name"].isupper():
            return frozenset()
        made_from = (word for word in self.macros.get(found["name"], ()) if word not in self.macros)
        return frozenset((found["name"], *made_from))


def _pieces(content: bytes) -> Iterator[tuple[bytes, bytes, list[bytes], bool]]:
    """The text up to each `;` or brace, its code, its directives, and whether it is a whole outer declaration."""
    scopes: list[bool] = []
    """For each open brace, whether it is only a namespace's."""
    code: list[bytes] = []
    directives: list[bytes] = []
    start = at = 0
    is_whole = True
    for mark in _MARK.finditer(content):
        code.append(content[at : mark.start()])
        token, at = mark[0], mark.end()
        if token.startswith(b"#"):
            directives.append(token)
            is_whole &= bool(_CONDITIONAL.match(token)) or not any(map(bytes.strip, code))
        elif token not in (b";", b"{", b"}"):
            code.append(b" " if token.startswith(b"/") else token)
        else:
            joined = b"".join(code)
            yield content[start:at], joined, directives, token == b";" and is_whole and all(scopes)
            if token == b"{":
                scopes.append(bool(_OPEN_SCOPE.search(joined)))
            # What follows a structure's brace belongs to its declaration.
            is_whole = scopes.pop() if token == b"}" and scopes else True
            code, directives, start = [], [], at
    yield content[start:], b"".join(code) + content[at:], directives, False


def _without_code(text: bytes) -> bytes:
    kept: list[bytes] = []
    at = 0
    for mark in _MARK.finditer(text):
        if mark[0].startswith(b"#"):
            kept += (b"\n" * text.count(b"\n", at, mark.start()), mark[0])
            at = mark.end()
    return b"".join(kept) + b"\n" * text.count(b"\n", at)


class Abridgement:
    """The headers that one file reaches, with the prototypes that its words and macros can name."""

    def __init__(self, content: bytes, headers: Sequence[Header]) -> None:
        self._headers = [header for header in headers if header.parts]
        self._wanted = set(_WORD.findall(content)).union(*(header.words for header in headers))
        waiting = list(self._wanted)
        for word in waiting:
            for header in self._headers:
                fresh = set(header.macros.get(word, ())) - self._wanted
                self._wanted |= fresh
                waiting += fresh

    def texts(self) -> dict[Path, bytes]:
        return {header.path: b"".join(map(self._text, header.parts)) for header in self._headers}

    def _text(self, part: bytes | _Prototype) -> bytes:
        if isinstance(part, bytes):
            return part
        return part.rest if self._wanted.isdisjoint(part.names) else part.text

    def restore(self, undeclared: Iterable[str]) -> bool:
        """Put back what may declare these names, which macros may have pasted together. False if nothing may."""
        missed = " ".join(undeclared).encode(errors="replace").lower()
        found = {
            name
            for header in (self._headers if missed else ())
            for part in header.parts
            if isinstance(part, _Prototype) and self._wanted.isdisjoint(part.names)
            for name in part.names
            if name.lower() in missed
        }
        self._wanted |= found
        return bool(found)
