"""The numbers that a variable is given somewhere in the project's text. They are guesses, and a patch tests them."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from hotloop.source.analysis.operations import number_in
from hotloop.source.ir.expressions import Expression, Field, Literal, Reference
from hotloop.source.ir.loops import Routine
from hotloop.source.ir.program import Program

_NAME = re.compile(r"(?:\w+\s*(?:\.|->|%|::)\s*)*([a-z_]\w*)")
_DEEPEST = 3


def likely_values(program: Program, routine: Routine, value: Expression) -> list[float]:
    """From assignments, initialisers, defaults and what callers pass, the most frequent first."""
    if isinstance(value, Literal):
        return [] if (number := number_in(str(value.value))) is None else [number]
    if not isinstance(value, Reference):
        return []
    text = _code(program.texts)
    fields = [it.name for it in value.path if isinstance(it, Field)]
    written = list(_given(text, (fields or [value.variable.name])[-1].lower()))
    for place, argument in enumerate(routine.arguments):
        if argument.key == value.variable.key and not fields:
            written += _passed(text, routine.name.rpartition(":")[2].lower(), place)
    return [it for it, _ in Counter(_numbers(text, written, _DEEPEST)).most_common()]


@lru_cache(maxsize=2)
def _code(texts: frozenset[bytes]) -> str:
    return b"\n".join(sorted(texts)).decode("latin-1").lower()


def _numbers(text: str, written: list[str], depth: int) -> Iterator[float]:
    names = set()
    for each in map(str.strip, written):
        if (number := number_in(each)) is not None:
            yield number
        elif name := _NAME.fullmatch(each):
            names.add(name[1])
    if names and depth:
        yield from _numbers(text, [it for name in sorted(names) for it in _given(text, name)], depth - 1)


@lru_cache(maxsize=256)
def _given(text: str, name: str) -> tuple[str, ...]:
    """As in `n = 3`, `n(:) = 3`, `#define n 3`, `n{3}` and a constructor's `: n(3)`. The start of a loop is none."""
    found = []
    for match in re.finditer(
        rf"{re.escape(name)}(?:\([:, ]+\))?(?:\s*(=|\(|\{{)\s*|[ \t]+)([-+\w.%>:]+)[ \t]*(?=[;,)}}!/\r\n])",
        text,
    ):
        before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
        lead = {"=": r"(?<!\w)$", "{": r"(?<!\w)$", "(": r"[:,]\s*$"}.get(match[1], r"#\s*define\s+$")
        if re.search(lead, before) and not re.search(r"\b(do[\s\d]*|for\s*\([\w\s:]*)$", before):
            found.append(match[2])
    return tuple(found)


@lru_cache(maxsize=256)
def _passed(text: str, routine: str, place: int) -> tuple[str, ...]:
    argument = r"(?:[^(),;]|\([^()]*\))*+"
    return tuple(re.findall(rf"\b{re.escape(routine)}\s*\((?:{argument},){{{place}}}({argument})[,)]", text))
