"""Reads `#pragma` lines and `_Pragma` operators as directives."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from hotloop.source.frontends.c.lexical.macros import Macros, joined
from hotloop.source.frontends.c.lexical.text import Token, TokenText, closing, tokenise
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import Clause, Directive

_LOOP_WORDS = frozenset({"for", "simd", "loop", "taskloop", "distribute", "tile", "unroll", "interchange"})
_COMBINING = frozenset({"parallel", "target", "teams", "master", "masked", "kernels", "serial"})
_FOLLOWERS = {
    **dict.fromkeys(_COMBINING, _COMBINING | _LOOP_WORDS | {"sections", "data", "enter", "exit", "update"}),
    **dict.fromkeys(("for", "taskloop"), frozenset({"simd"})),
    **dict.fromkeys(("enter", "exit"), frozenset({"data"})),
    **dict.fromkeys(("begin", "end"), frozenset({"declare"})),
    "distribute": frozenset({"parallel", "simd"}),
    "declare": frozenset({"simd", "target", "reduction", "variant", "mapper"}),
    "cancellation": frozenset({"point"}),
}
_ALONE = frozenset(
    {"barrier", "taskwait", "taskyield", "flush", "cancel", "cancellation", "threadprivate", "declare"}
    | {"scan", "depobj", "update", "enter", "exit", "wait", "requires", "nothing", "error", "end", "cache"}
)
_LOOP_HINTS = frozenset(
    {"ivdep", "unroll", "nounroll", "unroll_and_jam", "nounroll_and_jam", "vector", "novector", "simd"}
    | {"loop", "loop_count", "prefetch", "noprefetch", "nofusion", "block_loop", "parallel", "ocl", "_cri"}
)


def governs_loop(directive: Directive) -> bool:
    if directive.family in ("omp", "acc"):
        return not stands_alone(directive) and not _LOOP_WORDS.isdisjoint(directive.words)
    return not _LOOP_HINTS.isdisjoint((directive.family, *directive.words))


def stands_alone(directive: Directive) -> bool:
    if directive.family not in ("omp", "acc"):
        return not governs_loop(directive)
    if directive.words == ("ordered",):
        return any(clause.name in ("depend", "doacross") for clause in directive.clauses)
    return not _ALONE.isdisjoint(directive.words)


def read_directives(text: TokenText, macros: Macros, has_operators: bool) -> list[Directive]:
    """All of a file's directives that the compiler saw, in order."""
    found = [*_lines(text, macros), *(_operators(text, macros) if has_operators else ())]
    return sorted(found, key=lambda directive: directive.span.start)


def _lines(text: TokenText, macros: Macros) -> Iterator[Directive]:
    for line in text.preprocessor_lines():
        tokens = tokenise(text.data, line.start, line.end) if b"pragma" in line.text else []
        if len(tokens) > 2 and tokens[1].text == b"pragma":
            # A comment after the last token is left out, so that a clause added at the end is not lost in it.
            yield _directive(tokens[2:], text.between(line.start, tokens[-1].end), text, macros)


def _operators(text: TokenText, macros: Macros) -> Iterator[Directive]:
    starts = {*text.macro_uses, *(token.start for token in text.tokens if token.text == b"_Pragma")}
    reached = 0
    for start in sorted(starts):
        first = text.token_at(start)
        if start < reached or first >= len(text.tokens) or text.tokens[first].start != start:
            continue
        if text.word(first) == b"_Pragma" and text.word(first + 1) == b"(":
            reached = text.tokens[closing(text.tokens, first + 1)].end
        else:
            reached = text.macro_uses.get(start, start)
        use = text.tokens[first : text.token_at(reached)]
        if not any(macros.makes_pragma(token.text) for token in use):
            continue
        tokens = macros.expand(use, (text.file, start))
        for operator, operand in zip(tokens, tokens[2:], strict=False):
            if operator.text == b"_Pragma" and (
                words := tokenise(re.sub(rb"\\(.)", rb"\1", operand.text[1:-1]))
            ):
                yield _directive(words, text.between(start, reached, editable=False), text, macros)


def _directive(tokens: Sequence[Token], span: Span, text: TokenText, macros: Macros) -> Directive:
    family = _decoded(tokens[:1]).lower()
    rest = list(tokens[1:])
    expanded = macros.expand(rest, (text.file, span.start)) if family in ("omp", "acc") else rest
    written = {token.start for token in rest if token in expanded} if span.editable else set()
    words: list[str] = []
    clauses: list[Clause] = []
    number = 0
    while number < len(expanded):
        token, last = expanded[number], number
        name = _decoded([token])
        if number + 1 < len(expanded) and expanded[number + 1].text == b"(":
            last = closing(expanded, number + 1)
        is_word = not words or (not clauses and name in _FOLLOWERS.get(words[-1], ()))
        if is_word:
            words.append(name)
        # The argument of a construct, as in `critical(name)`, is kept as a clause of the same name.
        if name != "," and (last > number or not is_word):
            own = token.start in written and expanded[last].start in written
            where = text.between(token.start, expanded[last].end) if own else None
            clauses.append(Clause(name, _decoded(expanded[number + 2 : last]), where))
        number = last + 1
    return Directive(family, tuple(words), tuple(clauses), span)


def _decoded(tokens: Sequence[Token]) -> str:
    return joined(tokens).decode(errors="replace")
