"""Finds from the tokens alone the loops that clang dropped after an error, so that a survey lists them all."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source.frontends.c.lexical.text import TokenText, closing
from hotloop.source.ir.expressions import Opaque, Span
from hotloop.source.ir.loops import Block, Branch, Evaluate, Loop, Node, Routine, walk

_REASON = "code that could not be read"


def with_lost_loops(routines: tuple[Routine, ...], text: TokenText) -> tuple[Routine, ...]:
    known = {node.span.start for routine in routines for node in walk(routine.body) if isinstance(node, Loop)}
    known |= {node.span.start for one in routines for node in walk(one.body) if isinstance(node, Block)}
    result = list(routines)
    for loop in _loops(text):
        if loop.span.start in known or text.in_macro_use(loop.span.start):
            continue
        holders = [number for number, routine in enumerate(result) if _holds(routine.span, loop.span)]
        if not holders:
            holders = [len(result)]
            result.append(_routine_around(text, loop.span))
        number = max(holders, key=lambda one: result[one].span.start)
        result[number] = replace(result[number], body=_inserted(result[number].body, loop))
    return tuple(sorted(result, key=lambda routine: routine.span.start))


def _holds(outer: Span, inner: Span) -> bool:
    return outer.start <= inner.start < outer.end and outer.end >= inner.end


def _loops(text: TokenText) -> Iterator[Loop]:
    """Outer loops come before their inner ones."""
    tails = set()
    for number, token in enumerate(text.tokens):
        is_headed = token.text in (b"for", b"while") and text.word(number + 1) == b"(" and number not in tails
        if not (is_headed or token.text == b"do"):
            continue
        if token.text == b"do":
            tails.add(_last_token(text, number + 1) + 1)
        span = text.between(token.start, text.tokens[_last_token(text, number)].end, editable=False)
        header_end = text.tokens[closing(text.tokens, number + 1)].end if is_headed else token.end
        end = replace(span, start=span.end, line=span.end_line)
        body = (Evaluate(Opaque(_REASON, span=end), end),)
        yield Loop(None, body, span, text.between(token.start, header_end, editable=False))


def _last_token(text: TokenText, number: int) -> int:
    """Of the statement that starts at a token."""
    tokens = text.tokens
    while text.word(number) in (b"for", b"while", b"switch", b"if") and text.word(number + 1) == b"(":
        is_if, number = text.word(number) == b"if", closing(tokens, number + 1) + 1
        if is_if:
            last = _last_token(text, number)
            if text.word(last + 1) != b"else":
                return last
            number = last + 2
    if text.word(number) == b"do":
        number = _last_token(text, number + 1) + 1
    elif text.word(number) == b"{":
        return closing(tokens, number)
    while text.word(number) not in (b";", b"}", b""):
        number = (closing(tokens, number) if text.word(number) in (b"(", b"{") else number) + 1
    return min(number, len(tokens) - 1)


def _routine_around(text: TokenText, span: Span) -> Routine:
    """The outermost `name(...) {...}` around a span."""
    tokens, inside = text.tokens, text.token_at(span.start)
    number = name = 0
    while number < inside:
        word = text.word(number)
        if word in (b";", b"}"):
            name = 0
        elif word == b"(":
            name, number = name or number, closing(tokens, number)
        elif word == b"{" and name:
            if (last := closing(tokens, number)) >= inside:
                first = name - 1
                while first > 1 and text.word(first - 1) == b"::":
                    first -= 2
                title = b"".join(token.text for token in tokens[first:name]).decode(errors="replace")
                return Routine(title, text.between(tokens[first].start, tokens[last].end), ())
            name, number = 0, last
        number += 1
    return Routine("(unknown)", span, (), kind="fragment")


def _inserted(nodes: tuple[Node, ...], loop: Loop) -> tuple[Node, ...]:
    for number, node in enumerate(nodes):
        if isinstance(node, Loop | Block) and node.body and _holds(node.span, loop.span):
            changed: Node = replace(node, body=_inserted(node.body, loop))
        elif isinstance(node, Branch) and _holds(node.span, loop.span):
            begun = [
                n for n, arm in enumerate(node.arms) if arm.body and arm.body[0].span.start <= loop.span.start
            ]
            at = max(begun, default=0)
            arm = replace(node.arms[at], body=_inserted(node.arms[at].body, loop))
            changed = replace(node, arms=(*node.arms[:at], arm, *node.arms[at + 1 :]))
        else:
            continue
        return (*nodes[:number], changed, *nodes[number + 1 :])
    inner = tuple(node for node in nodes if _holds(loop.span, node.span))
    others = [node for node in nodes if not _holds(loop.span, node.span)]
    return tuple(sorted([*others, replace(loop, body=inner + loop.body)], key=lambda node: node.span.start))
