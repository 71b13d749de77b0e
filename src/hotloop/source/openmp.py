"""What the OpenMP directives on and around a loop say, and changed copies of them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import TypeVar

from hotloop.source.ir.loops import Block, Clause, Directive, Loop, Node, PlacedLoop, walk

UNKNOWN_DEPTH = 99
_NAME = re.compile(r"[A-Za-z_]\w*")
_SIMD_WORDS = {"simd", "private", "reduction", "simdlen", "aligned"}
_HINT_WORDS = {"ivdep", "vector", "always", "simd", "unroll", "loop", "vectorize", "interleave"}
_BRACKETS = {"scop", "endscop", "region", "endregion"}
"""Marks that say nothing about the statement after them."""


def directives_of(node: Node) -> tuple[Directive, ...]:
    """Those that open a construct or give a hint."""
    if not isinstance(node, Loop | Block):
        return ()
    return tuple(it for it in node.directives if it.words[:1] != ("end",) and it.family not in _BRACKETS)


def worksharing(loop: Loop) -> Directive | None:
    """Its plain `for` or `parallel for`."""
    plain = (("for",), ("do",), ("parallel", "for"), ("parallel", "do"))
    return next((it for it in directives_of(loop) if it.family == "omp" and it.words in plain), None)


def only_hints(loop: Loop) -> bool:
    """Its directives say that iterations are independent, or how to compile them, which may fit another loop too."""
    for it in directives_of(loop):
        words = {*it.words, *(clause.name for clause in it.clauses)}
        if it.family == "acc" or not words <= (_SIMD_WORDS if it.family == "omp" else _HINT_WORDS):
            return False
        if it.family != "omp" and not words and it.family not in _HINT_WORDS:
            return False
    return True


def closing(loop: Loop, directive: Directive) -> Directive | None:
    """Fortran's `end do` for this directive."""
    return next((it for it in loop.directives if it.words == ("end", *directive.words)), None)


def has_clause(directive: Directive, *names: str) -> bool:
    return any(clause.name in names for clause in directive.clauses)


def named(directive: Directive, *clauses: str) -> set[str]:
    """The variables that these clauses list, as written."""
    lists = (it.argument.partition(":")[2] or it.argument for it in directive.clauses if it.name in clauses)
    return {name for text in lists for name in _NAME.findall(text)}


def collapsed(directive: Directive) -> int:
    """How many loops it governs. A count that is not a numeral is taken to be large."""
    count = 1
    for clause in directive.clauses:
        text = clause.argument.strip("() ")
        if clause.name in ("collapse", "ordered") and text:
            count = max(count, int(text) if text.isdigit() else UNKNOWN_DEPTH)
        elif clause.name in ("sizes", "tile"):
            count = max(count, text.count(",") + 1)
    return count


def has_nowait(loop: Loop) -> bool:
    return any(has_clause(it, "nowait") or "nowait" in it.words for it in loop.directives)


def around(placed: PlacedLoop) -> Iterator[Directive]:
    return (directive for node in placed.ancestors for directive in directives_of(node))


def inside(nodes: tuple[Node, ...]) -> Iterator[Directive]:
    return (directive for node in walk(nodes) for directive in directives_of(node))


def offloads(directive: Directive) -> bool:
    return directive.family == "acc" or (directive.family == "omp" and "target" in directive.words)


def offloaded(placed: PlacedLoop) -> bool:
    """It runs on a device, or some loop in it does."""
    return any(map(offloads, (*around(placed), *inside((placed.loop,)))))


def governed_from_outside(placed: PlacedLoop) -> bool:
    """A `collapse` on an outer loop counts this one in."""
    outer = [node for node in reversed(placed.ancestors) if isinstance(node, Loop)]
    return any(collapsed(it) > depth + 1 for depth, loop in enumerate(outer) for it in directives_of(loop))


Directed = TypeVar("Directed", bound=Loop | Block)


def with_directive(node: Directed, old: Directive, new: Directive) -> Directed:
    return replace(node, directives=tuple(new if it is old else it for it in node.directives))


def with_clauses(node: Directed, directive: Directive, *clauses: Clause) -> Directed:
    new = replace(directive, clauses=directive.clauses + clauses)
    return with_directive(node, directive, new) if clauses else node


def with_words(node: Directed, words: tuple[str, ...]) -> Directed:
    """As another construct, in Fortran's END directive too."""
    new = (
        replace(it, words=("end",) * (it.words[:1] == ("end",)) + words) if it.family == "omp" else it
        for it in node.directives
    )
    return replace(node, directives=tuple(new))


def without_shared(directive: Directive, names: Collection[str]) -> Directive:
    """A variable may be in one clause only."""
    clauses = []
    for clause in directive.clauses:
        listed = _NAME.findall(clause.argument) if clause.name == "shared" else []
        kept = [it for it in listed if it not in names]
        if kept == listed:
            clauses.append(clause)
        elif kept:
            clauses.append(Clause("shared", (", " if ", " in clause.argument else ",").join(kept)))
    return replace(directive, clauses=tuple(clauses))
