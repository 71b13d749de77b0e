"""Guesses the declarations that missing headers would have made.

clang drops statements that use an unknown name, and with them the operations that a survey counts. Code
that is read with guesses is good for counting, and is never trusted for a proof.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from hotloop.source.frontends.c.libclang.parser import ParseError, TranslationUnit

_UNKNOWN_NAME = re.compile(r"(unknown type name|use of undeclared identifier) '(\w+)'")
_SOUNDS_REAL = re.compile(r"real|float|double|scalar|^fp|^dp|^sp$|^data_type|^value_t", re.IGNORECASE)
_DECLARATOR = re.compile(rb"\s+[A-Za-z_]|[\s*&]+(?:[A-Za-z_]\w*\s*[=;,\[]|\))")
_SUBSCRIPTS = re.compile(rb"(?:\s*\[[^][]*\])+")
_NO_PLAIN_NAME = re.compile(rb"\s*(?:::|\.|->|\()")


def unknown_names(errors: Iterable[ParseError]) -> set[str]:
    return {match[2] for error in errors if (match := _UNKNOWN_NAME.match(error.message))}


def guessed_declarations(unit: TranslationUnit, errors: Iterable[ParseError]) -> bytes:
    guesses: dict[str, str] = {}
    for error in errors:
        if not (match := _UNKNOWN_NAME.match(error.message)):
            continue
        name, text = match[2], unit.contents(error.file)
        end = error.offset + len(name)
        starts_statement = text[: error.offset][-80:].rstrip()[-1:] in (b";", b"{", b"}", b"(", b"/")
        if match[1] == "unknown type name" or (starts_statement and _DECLARATOR.match(text, end)):
            guesses[name] = f"typedef {'double' if _SOUNDS_REAL.search(name) else 'int'} {name};"
        elif subscripts := _SUBSCRIPTS.match(text, end):
            guesses.setdefault(name, f"extern double {'*' * subscripts[0].count(b'[')}{name};")
        elif not _NO_PLAIN_NAME.match(text, end):
            guesses.setdefault(name, f"enum {{ {name} = 8 }};" if name.isupper() else f"extern int {name};")
    return "\n".join(guesses.values()).encode()
