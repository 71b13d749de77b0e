"""cpp macros and their expansion within one line."""

import re
from typing import NamedTuple

_DEFINITION = re.compile(r"(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_WORD = re.compile(r"""'[^']*'|"[^"]*"|!(?![=(]|\s*defined).*|\b[A-Za-z_]\w*""")
_NAME = re.compile(r"\w+")
_ARGUMENT_PART = re.compile(r"""'[^']*'|"[^"]*"|[(),]""")
_BODY_PART = re.compile(r"\s*##\s*|#?\w+")
_LONGEST = 100_000
"""Macros that name each other twice over grow without bound."""


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None
    body: str


Macros = dict[str, Macro]


class MacroEdit(NamedTuple):
    """Columns [start, end) of the expanded line stand for [original_start, original_end) of the written one."""

    start: int
    end: int
    original_start: int
    original_end: int


def define(macros: Macros, definition: str) -> None:
    if found := _DEFINITION.match(definition):
        parameters = None if found[2] is None else tuple(name.strip() for name in found[2].split(","))
        macros[found[1]] = Macro(parameters, found[3].strip())


def expand(line: str, macros: Macros, active: frozenset[str] = frozenset()) -> tuple[str, list[MacroEdit]]:
    if macros.keys().isdisjoint(_NAME.findall(line)):
        return line, []
    output, edits, copied = "", [], 0
    for word in _WORD.finditer(line):
        name, end = word[0], word.end()
        if name not in macros or name in active or word.start() < copied or len(output) > _LONGEST:
            continue
        parameters, body = macros[name]
        if parameters is not None:
            arguments, end = _arguments(line, end)
            if not arguments:
                continue
            body = _substitute(body, parameters, [expand(text, macros, active)[0] for text in arguments])
        output += line[copied : word.start()]
        body = expand(body, macros, active | {name})[0]
        edits.append(MacroEdit(len(output), len(output) + len(body), word.start(), end))
        output += body
        copied = end
    return output + line[copied:], edits


def _arguments(line: str, start: int) -> tuple[list[str], int]:
    """The arguments that follow a macro's name and where they end; none unless they close on this line."""
    if not line[start:].lstrip().startswith("("):
        return [], start
    arguments, depth, begin = [], 0, line.index("(", start) + 1
    for part in _ARGUMENT_PART.finditer(line, start):
        depth += (part[0] == "(") - (part[0] == ")")
        if depth == 0 or (depth == 1 and part[0] == ","):
            arguments.append(line[begin : part.start()].strip())
            begin = part.end()
        if depth == 0:
            return arguments, begin
    return [], start


def _substitute(body: str, parameters: tuple[str, ...], arguments: list[str]) -> str:
    values = dict(zip(parameters, arguments, strict=False))
    if parameters[-1] == "...":
        values["__VA_ARGS__"] = ", ".join(arguments[len(parameters) - 1 :])

    def replacement(part: re.Match[str]) -> str:
        word = part[0]
        if "##" in word:
            return ""
        return f'"{values[word[1:]]}"' if word[0] == "#" and word[1:] in values else values.get(word, word)

    return _BODY_PART.sub(replacement, body)
