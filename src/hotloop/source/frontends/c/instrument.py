"""Makes a scratch copy of a C or C++ file that tests facts whenever their loops run."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hotloop.source.chains import Chain, chains, tied_to
from hotloop.source.facts import Fact, Separation
from hotloop.source.findings import identifiers
from hotloop.source.frontends.c.probes import probes
from hotloop.source.frontends.c.spelling import Speller, UnspellableError
from hotloop.source.ir.expressions import Field
from hotloop.source.ir.loops import Block, Directive, Loop, Node, SourceFile, walk

COMPILER_FLAGS = ("-w", "-fno-access-control")
"""For a build of the copies. A probe names the private array behind an accessor; C compilers ignore that."""

_RECORDER = Path(__file__).with_name("recorder.h")
_MOST_HULLS = 32
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_CONDITIONAL_ABOVE = re.compile(rb"^[ \t]*#[ \t]*if[^\n]*\n\s*\Z", re.MULTILINE)
# Of insertions at one offset, those that end a statement come before those that start the next.
_AFTER_DECLARATION, _CLOSE_SCOPE, _OPEN_SCOPE, _BEFORE_STATEMENT, _REPLACE = range(5)


class _Edit(NamedTuple):
    start: int
    order: int
    end: int
    code: str


def instrument(source: SourceFile, facts: Sequence[Fact], quick: bool = False) -> bytes:
    """The text of a C or C++ file with tests of those facts that are about it. Line numbers stay.

    If `quick`, only the address ranges of arrays are compared, and a fact is `unsettled` where they meet.
    """
    edits: list[_Edit] = []
    tested: list[list[Fact]] = []
    own = {fact.id: fact for fact in facts if fact.file == source.file}
    for fact in sorted(own.values(), key=lambda one: (one.scope.start, -len(one.touches))):
        if group := next((group for group in tested if _implies(group[0], fact)), None):
            group.append(fact)
            continue
        with suppress(UnspellableError):
            edits += _edits(source, fact, _name(fact), quick)
            tested.append([fact])
    if not tested:
        return source.text
    pieces = [_RECORDER.read_bytes(), "".join(map(_declaration, tested)).encode(), b"#line 1\n"]
    reached = len(_BYTE_ORDER_MARK) if source.text.startswith(_BYTE_ORDER_MARK) else 0
    replacements = {edit for edit in edits if edit.order == _REPLACE}
    for edit in sorted([*(edit for edit in edits if edit.order != _REPLACE), *replacements]):
        pieces += [source.text[reached : edit.start], edit.code.encode("latin-1")]
        reached = edit.end
    return b"".join([*pieces, source.text[reached:]])


def _implies(outer: Fact, inner: Fact) -> bool:
    """Such an inner fact shares the outer one's finding: its own test would repeat in every outer round."""
    encloses = outer.scope.start <= inner.scope.start and inner.scope.end <= outer.scope.end
    alike = (outer.separation is Separation.TEAMS) == (inner.separation is Separation.TEAMS)
    return encloses and alike and all(touch in outer.touches for touch in inner.touches)


def _name(fact: Fact) -> str:
    return "hl_" + hashlib.sha256(fact.id.encode(errors="replace")).hexdigest()[:12]


def _declaration(group: Sequence[Fact]) -> str:
    name = _name(group[0])
    return (
        f"#ifndef {name}_given\n#define {name}_given\n"
        f'HL_SHARED hl_fact {name}_fact = {{"{identifiers(group)}", 0, 0, 0}};\n#endif\n'
    )


def _edits(source: SourceFile, fact: Fact, name: str, quick: bool) -> list[_Edit]:
    holders = [
        chain
        for routine in source.routines
        if routine.span.start <= fact.scope.start < routine.span.end
        for chain in chains(routine.body)
        if isinstance(chain[-1], Loop) and chain[-1].span == fact.scope
    ]
    # Each instantiation of a template has a model of its own, and the touches come from one of them.
    for chain in holders:
        try:
            speller = Speller(source.text, len(holders) > 1)
            return list(_tested(source.text, fact, name, chain, speller, _hulls(fact) if quick else ()))
        except UnspellableError:
            continue
    raise UnspellableError


def _hulls(fact: Fact) -> Sequence[int]:
    """For each touch, the number of the address range that it widens. Empty if ranges cannot settle the fact."""
    keys = [
        (
            it.reference.variable.key,
            [step for step in it.reference.path if isinstance(step, Field)],
            it.writes,
            it.label,
        )
        for it in fact.touches
    ]
    firsts = [keys.index(key) for key in keys]
    distinct = sorted(set(firsts))
    fits = fact.separation is Separation.ARRAYS and len(distinct) <= _MOST_HULLS
    return [distinct.index(first) for first in firsts] if fits else ()


def _tested(
    text: bytes, fact: Fact, name: str, chain: Chain, speller: Speller, hulls: Sequence[int]
) -> Iterator[_Edit]:
    # Nothing may stand between collapsed loops. What holds for the outer one holds for the inner.
    scope = chain[tied_to(chain)]
    if not isinstance(scope, Loop) or not scope.span.editable:
        raise UnspellableError
    team = "HL_TEAM" if any(map(_shares_work, scope.directives)) else "1"
    handle = f"hl_scope *{name} __attribute__((__cleanup__(hl_leave))) = hl_enter(&{name}_fact, {team});"
    if fact.separation is Separation.TEAMS:
        handle += f" hl_require_one_team(&{name}_fact, {int(team != '1')});"
    yield _before(text, scope, _OPEN_SCOPE, f"{{ {handle} ")
    yield _Edit(scope.span.end, _CLOSE_SCOPE, scope.span.end, " }")
    calls = [f"hl_reach({name}, {number}," for number in hulls] or [f"hl_touch({name},"] * len(fact.touches)
    for probe in dict.fromkeys(
        replace(probe, code=probe.code.replace(f"hl_touch({name},", call))
        for touch, call in zip(fact.touches, calls, strict=True)
        for probe in probes(touch, scope, speller, name)
    ):
        if probe.after:
            yield _Edit(
                probe.statement.span.end, _AFTER_DECLARATION, probe.statement.span.end, f" {probe.code};"
            )
        else:
            # This keeps one statement one, where braces would need a safe place to close.
            yield _before(text, probe.statement, _BEFORE_STATEMENT, f"if ({probe.code}, 0) {{}} else ")
    for directive in (one for node in (*chain, *walk((scope,))) for one in _directives(node)):
        for clause in directive.clauses:
            if clause.name == "default" and clause.argument == "none":
                if clause.span is None:
                    raise UnspellableError
                yield _Edit(clause.span.start, _REPLACE, clause.span.end, "default(shared)")


def _directives(node: Node) -> tuple[Directive, ...]:
    return node.directives if isinstance(node, Block | Loop) else ()


def _shares_work(directive: Directive) -> bool:
    """Whether every thread of a team that already exists reaches the loop."""
    return directive.family == "omp" and directive.words[:1] in (("for",), ("loop",))


def _before(text: bytes, node: Node, order: int, code: str) -> _Edit:
    """An insertion ahead of a statement and its directives."""
    first = min([node.span, *(one.span for one in _directives(node))], key=lambda span: span.start)
    start, line = first.start, first.line
    if text[start : start + 1] != b"#":
        return _Edit(start, order, start, code)
    # A pragma is often alone under `#ifdef _OPENMP`, and the file may also be compiled without it.
    above = _CONDITIONAL_ABOVE.search(text, max(0, start - 400), start)
    if above and re.search(rb"#[ \t]*endif", text[start : node.span.start]):
        start, line = above.start(), line - above[0].count(b"\n")
    return _Edit(start, order, start, f"{code}\n#line {line}\n")
