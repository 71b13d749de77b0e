"""Expands the user's macros where clang does not: in pragmas, which it skips without OpenMP."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from hotloop.source.frontends.c.lexical.text import Token, closing, tokenise
from hotloop.source.frontends.c.libclang.bindings import RawCursor
from hotloop.source.frontends.c.libclang.cursors import Cursor

_DEEPEST_MACRO = 8
_OF_A_CONSTANT = re.compile(rb"[\d.].*|[^\w;,{}]+|int|long|unsigned|float|double|size_t|sizeof")


@dataclass(frozen=True)
class _Macro:
    parameters: tuple[bytes, ...] | None
    body: list[Token]


def joined(tokens: Sequence[Token]) -> bytes:
    """Tokens as text, with one blank wherever they did not touch."""
    gaps = (
        b" " if number and tokens[number - 1].end != token.start else b""
        for number, token in enumerate(tokens)
    )
    return b"".join(gap + token.text for gap, token in zip(gaps, tokens, strict=True))


class Macros:
    def __init__(self, contents: Callable[[int], bytes]) -> None:
        self._contents = contents
        self.defined: list[RawCursor] = []
        self.options = b""
        """The `-D` options, as lines of a header."""
        self._given: dict[bytes, _Macro] = {}
        self._makes_pragma: dict[bytes, bool] = {b"_Pragma": True}

    def define(self, definition: RawCursor) -> None:
        self.defined.append(definition)

    @cached_property
    def _definitions(self) -> dict[bytes, list[Cursor]]:
        found: dict[bytes, list[Cursor]] = {}
        for definition in map(Cursor, self.defined):
            if not definition.in_system_header and definition.place[0]:
                found.setdefault(definition.name.encode(errors="replace"), []).append(definition)
        return found

    def is_defined(self, name: str) -> bool:
        """At some point of this compilation."""
        return name in self._names

    @cached_property
    def _names(self) -> set[str]:
        return {Cursor(it).name for it in self.defined}

    def define_option(self, option: str) -> None:
        """From what follows `-D`."""
        head, equals, body = option.encode(errors="replace").partition(b"=")
        if head:
            self.options += b"#define %b %b\n" % (head, body if equals else b"1")
            tokens = tokenise(head + b" " + (body if equals else b"1"))
            self._given[tokens[0].text] = _parsed(tokens)

    @property
    def given_pragma(self) -> bool:
        return any(token.text == b"_Pragma" for macro in self._given.values() for token in macro.body)

    def makes_pragma(self, name: bytes) -> bool:
        if name not in self._makes_pragma:
            self._makes_pragma[name] = False
            macros = [self._read(definition) for definition in self._definitions.get(name, ())]
            macros += [self._given[name]] if name in self._given else []
            self._makes_pragma[name] = any(
                self.makes_pragma(token.text) for macro in macros for token in macro.body
            )
        return self._makes_pragma[name]

    def _read(self, definition: Cursor) -> _Macro:
        file, start, end, *_ = definition.extent
        return _parsed(tokenise(self._contents(file), start, end))

    def _find(self, name: bytes, place: tuple[int, int]) -> _Macro | None:
        for definition in reversed(self._definitions.get(name, ())):
            if definition.extent.file != place[0] or definition.extent.start < place[1]:
                return self._read(definition)
        return self._given.get(name)

    def expand(
        self, tokens: Sequence[Token], place: tuple[int, int], open_macros: frozenset[bytes] = frozenset()
    ) -> list[Token]:
        """`place` is the file and offset of the use, which decides between definitions of one name."""
        result: list[Token] = []
        number = 0
        while number < len(tokens):
            token = tokens[number]
            number += 1
            macro = None if token.text in open_macros else self._find(token.text, place)
            called = number < len(tokens) and tokens[number].text == b"("
            if macro is None or (macro.parameters is not None and not called):
                result.append(token)
                continue
            arguments: dict[bytes, list[Token]] = {}
            if macro.parameters is not None:
                last = closing(tokens, number)
                arguments = _bound(macro.parameters, tokens[number + 1 : last])
                number = last + 1
            body = self._filled(macro.body, arguments, place, open_macros)
            result += self.expand(body, place, open_macros | {token.text})
        return result

    def loop_headers(self, use: bytes, place: tuple[int, int], depth: int = 0) -> list[tuple[bytes, bytes]]:
        """Each `for (...)` in this text: as the last macro that writes it alone, and written out.

        Empty if the text comes to anything else too.
        """
        tokens, found = tokenise(use), []
        while tokens:
            name = tokens[0].text
            macro = None if name == b"for" or depth > _DEEPEST_MACRO else self._find(name, place)
            has_arguments = name == b"for" or (macro is not None and macro.parameters is not None)
            if has_arguments and [it.text for it in tokens[1:2]] != [b"("]:
                return []
            end = closing(tokens, 1) + 1 if has_arguments else 1
            own, text, tokens = tokens[:end], joined(tokens[:end]), tokens[end:]
            inner = [(text, text)] if name == b"for" else []
            if macro and not any(it.text[:1] == b"#" for it in macro.body):
                given = _bound(macro.parameters or (), own[2:-1])
                body = [it._replace(text=joined(given.get(it.text, [it]))) for it in macro.body]
                inner = self.loop_headers(joined(body), place, depth + 1)
            if not inner:
                return []
            found += inner if inner[1:] else [(text, inner[0][1])]
        return found

    def holders(self, name: bytes, use: bytes, place: tuple[int, int]) -> list[tuple[bytes, bool]]:
        """For each time that this text comes to the name: the outermost constant that it comes from.

        That may be the name itself. Each has whether it stands for nothing more than the name.
        """
        found = []
        for token in self.expand(tokenise(use), place, self._constants | {name}):
            if token.text == name or token.text in self._constants:
                words = [it.text for it in self.expand([token], place, frozenset({name}))]
                found += [(token.text, len(words) == 1)] * words.count(name)
        return found

    def is_constant(self, name: bytes) -> bool:
        return name in self._constants

    @cached_property
    def _constants(self) -> frozenset[bytes]:
        """The macros without parameters that come to one word or to arithmetic on numbers, or rename a bracket."""

        def is_one(name: bytes) -> bool:
            words = [it.text for it in self.expand([Token(0, 0, name)], (0, 0))]
            if len(words) == 1:
                return self._find(words[0], (0, 0)) is None
            macro = self._find(name, (0, 0))
            if macro and len(macro.body) == 1 and words[:1] + words[-1:] == [b"(", b")"]:
                return True
            return bool(words) and all(map(_OF_A_CONSTANT.fullmatch, words))

        return frozenset(filter(is_one, {*self._definitions, *self._given}))

    def used_in(self, text: bytes, place: tuple[int, int]) -> list[str]:
        return [it.text.decode("latin-1") for it in tokenise(text) if self._find(it.text, place)]

    def _filled(
        self,
        body: list[Token],
        arguments: dict[bytes, list[Token]],
        place: tuple[int, int],
        open_macros: frozenset[bytes],
    ) -> list[Token]:
        result: list[Token] = []
        for number, token in enumerate(body):
            before = body[number - 1].text if number else b""
            after = body[number + 1].text if number + 1 < len(body) else b""
            value = arguments.get(token.text, [token])
            if token.text in (b"#", b"##"):
                continue
            if before == b"#":
                quoted = joined(value).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
                result.append(token._replace(text=b'"' + quoted + b'"'))
            elif before == b"##" and result and value and result[-1].text != b",":
                result[-1:] = [result[-1]._replace(text=result[-1].text + value[0].text), *value[1:]]
            elif token.text in arguments and after != b"##":
                result += self.expand(value, place, open_macros)
            else:
                result += value
        return result


def _parsed(tokens: list[Token]) -> _Macro:
    if len(tokens) < 2 or tokens[1].text != b"(" or tokens[1].start != tokens[0].end:
        return _Macro(None, tokens[1:])
    last = closing(tokens, 1)
    names = (token.text for token in tokens[2:last] if token.text != b",")
    return _Macro(tuple(b"__VA_ARGS__" if name == b"..." else name for name in names), tokens[last + 1 :])


def _bound(parameters: tuple[bytes, ...], tokens: Sequence[Token]) -> dict[bytes, list[Token]]:
    values: list[list[Token]] = [[] for _ in parameters or (b"",)]
    number = depth = 0
    for token in tokens:
        depth += (token.text == b"(") - (token.text == b")")
        if token.text == b"," and not depth and number + 1 < len(values):
            number += 1
        else:
            values[number].append(token)
    return dict(zip(parameters, values, strict=False))
