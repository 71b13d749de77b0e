"""Source text as tokens, comments and directive lines. The emitter edits at their borders only."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple


class Lexical(Enum):
    CODE = "code"
    COMMENT = "comment"
    DIRECTIVE = "directive"
    """A line of a pragma or a Fortran directive."""
    CONDITIONAL = "conditional"
    """Another line of the preprocessor's, or the `!$` before a statement that only OpenMP builds have."""


class Lexeme(NamedTuple):
    start: int
    end: int
    text: str
    kind: Lexical


_WORD = r"[A-Za-z_$][\w$]*"
_C_COMMENT = r"/\*[\s\S]*?\*/|//(?:\\\r?\n|[^\r\n])*"
_C_LINE = rf"(?:\\\r?\n|{_C_COMMENT}|[^\r\n])*"
_C = re.compile(
    rf"(?P<comment>{_C_COMMENT})|(?P<directive>\#[ \t]*pragma{_C_LINE})|(?P<conditional>\#{_C_LINE})"
    r"""|(?P<code>R"(?P<fence>[^\s()\\]*)\([\s\S]*?\)(?P=fence)"|"(?:\\[\s\S]|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    rf"|{_WORD}|\.?\d(?:[eEpP][+-]|'\w|[\w.])*|::|->|&&|\|\||\+\+|--|[-+*/%&|^<>=!]=|[^\s\\])"
)
_SENTINELS = r"(?:\$(?:omp|acc)|(?:dir|dec|gcc)\$|ocl )"
_FORTRAN_CODE = (
    rf"""|(?P<comment>![^\r\n]*)|(?P<code>"[^"\n]*"?|'[^'\n]*'?|\.[a-z]+\.|{_WORD}"""
    r"|(?:\d+(?:\.(?![a-z]+\.)\d*)?|\.\d+)(?:[edq][-+]?\d+)?(?:_\w+)?|\*\*|[<>=/]=|[^\s&])"
)
_FREE = re.compile(
    rf"(?P<directive>!{_SENTINELS}[^\r\n]*)|(?P<conditional>!\$(?=[\s&])|\#(?:\\\r?\n|[^\r\n])*){_FORTRAN_CODE}",
    re.IGNORECASE,
)
_FIXED = re.compile(
    rf"(?P<directive>^[!c*]{_SENTINELS}[^\r\n]*)|(?P<conditional>^[!c*]\$(?=[\s\d])|^\#[^\r\n]*)"
    rf"|(?P<card>^[!c*d][^\r\n]*)|^ {{5}}[^\s0]|^\t[1-9]{_FORTRAN_CODE}",
    re.IGNORECASE | re.MULTILINE,
)
_KINDS = {it.value: it for it in Lexical} | {"card": Lexical.COMMENT}
_IN_DIRECTIVE = re.compile(
    rf"{_C_COMMENT}|^[ \t]*[!c*]\$omp(?:[&+]|\d)?|![^=\r\n][^\r\n]*|(?P<code>\w+|[(),])",
    re.IGNORECASE | re.MULTILINE,
)


def lexemes(text: str, start: int, end: int, *, fortran: bool, fixed: bool) -> Iterator[Lexeme]:
    for found in (_FIXED if fixed else _FREE if fortran else _C).finditer(text, start, end):
        if found.lastgroup:
            yield Lexeme(*found.span(), found[0], _KINDS[found.lastgroup])


def directive_lexemes(text: str, start: int, end: int) -> list[Lexeme]:
    """The words, parentheses and commas of a directive, without Fortran's sentinels."""
    found = _IN_DIRECTIVE.finditer(text, text.rfind("\n", 0, start) + 1, end)
    return [Lexeme(*it.span(), it[0], Lexical.CODE) for it in found if it["code"] and it.start() >= start]
