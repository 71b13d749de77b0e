"""Gives each thread its own part, on the heap, of the sums that a shared loop adds to under a lock."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.emit.additions import inclusion
from hotloop.source.ir.editing import copied, substituted
from hotloop.source.ir.loops import Arm, Assign, Block, Branch, Clause, Directive, Loop, Node, walk
from hotloop.source.ir.ranges import combined
from hotloop.source.legality.openmp.parts import testable
from hotloop.source.legality.openmp.teams import with_only
from hotloop.source.legality.openmp.totals import locked_sums, locks_in, postponable
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import listed, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.threads.thread_parts import CPart, FortranPart, ThreadPart

Nodes = tuple[Node, ...]
_HALF_OPEN = re.compile(r"[\w)]\s*:\s*[,):]|[(,]\s*:\s*[^,)\s]")
_OF_THE_LOOP = {"schedule", "collapse", "order"}


@dataclass(frozen=True)
class PartialSums(Transform):
    """At a shared loop, for all constructs in it. Makes the statement around the loop."""

    verb = ""
    stored_as = "reduction"

    def apply(self, site: Site) -> Rewritten:
        directive, anchor = site.worksharing, site.loop.span.anchor
        if not directive or not (sums := locked_sums(site)):
            raise RefusalError("it is no shared loop that adds to a sum under a lock")
        verdict = required(postponable(site, sums))
        parts: list[ThreadPart] = []
        for total in sums:
            _require_spelled(site, total.updates)
            earlier = [it for part in parts for it in part.declarations()]
            parts.append((FortranPart if site.flow.fortran else CPart)(site, total, earlier))
            if not site.flow.fortran:
                verdict = replace(
                    verdict, assumptions=tuple(testable(site, it, total) for it in verdict.assumptions)
                )
        loop = _unlocked(site, parts)
        declarations = tuple(dict.fromkeys(it for part in parts for it in part.declarations()))
        start = tuple(it for part in parts for it in part.start())
        end = (*_merged(parts), *(it for part in parts for it in part.finish()))
        names = listed(list(dict.fromkeys(it.name for it in sums)))
        comment = f"Each thread sums its own part of {names}."
        if "parallel" not in directive.words:
            barrier = Block((), anchor, (Directive("omp", ("barrier",), (), anchor),))
            body = (*declarations, *start, loop, *end, *[barrier] * (not openmp.has_nowait(loop)))
            new = Block(body, anchor, (), comment)
        elif site.flow.fortran:
            team, loop = _split(
                site, loop, Clause("private", site.style.cased(", ".join(it.variable.name for it in parts)))
            )
            new = Block((*declarations, Block((*start, loop, *end), anchor, (team,))), anchor, (), comment)
        else:
            team, loop = _split(site, loop)
            new = Block((*declarations, *start, loop, *end), anchor, (team,), comment)
        result = replaced(site, (new,), verdict, f"{sums[0].lock.words[0]} to reduction of {names}")
        for edit in inclusion(site.style, "stdlib.h", "cstdlib") if any(it.finish() for it in parts) else ():
            result = replace(result, view=result.view.with_edit(edit))
        return result


def _require_spelled(site: Site, updates: tuple[Assign, ...]) -> None:
    """The members behind an accessor may be private, and a name that ASSOCIATE gives has other subscripts."""
    for update in updates:
        target = update.target
        text = site.style.folded(site.style.text_of(target.span or update.span))
        written = set(re.findall(r"\w+", text))
        if site.flow.fortran and _HALF_OPEN.search(text):
            raise RefusalError(f"the section at line {update.span.line} leaves out one of its bounds")
        names = {target.variable.name, *(getattr(it, "name", "this") for it in target.path)} - {"this"}
        if "::" in text or not (names <= written and target.span and target.span.editable):
            raise RefusalError(f"line {update.span.line} reaches its sum through a macro or another name")


def _split(site: Site, loop: Loop, *added: Clause) -> tuple[Directive, Loop]:
    """`parallel for` as `parallel`, which keeps the variables' clauses, and `for`."""
    directive = site.worksharing
    assert directive
    if openmp.has_clause(directive, "lastprivate", "linear", "ordered"):
        raise RefusalError("a lastprivate, linear or ordered clause needs the loop and its region to be one")
    header = {it.reference.variable.name for it in mentions((replace(loop, body=()),))}
    if header & site.names(directive, "private", "reduction"):
        raise RefusalError("the loop's bounds read a variable that is private in it")
    team = with_only(site, directive, {it.name for it in directive.clauses} - _OF_THE_LOOP)
    own = replace(with_only(site, directive, _OF_THE_LOOP), span=directive.span.anchor)
    loop = openmp.with_words(openmp.with_directive(loop, directive, own), directive.words[1:])
    return replace(team, words=("parallel",), clauses=team.clauses + added), loop


def _unlocked(site: Site, parts: list[ThreadPart]) -> Loop:
    blocks = {id(it) for it in locks_in(site)}
    owners = {id(it): part for part in parts for it in part.total.updates}

    def owner(node: Node) -> ThreadPart | None:
        """Of an update, or of the loops that an array assignment stands for."""
        is_array = isinstance(node, Loop) and node.implicit
        return owners.get(id([*walk((node,))][-1] if is_array else node))

    def statements(nodes: Nodes) -> Iterator[Node]:
        flat = [
            new for it in nodes for new in (it.body if isinstance(it, Block) and id(it) in blocks else (it,))
        ]
        for is_update, group in groupby(flat, lambda it: bool(owner(it))):
            run = list(group)
            if not is_update:
                yield from (substituted(it, change) for it in run)
                continue
            pairs = [(it, part) for it in run if (part := owner(it))]
            own = tuple(part.redirected(it) for it, part in pairs)
            tests = [it for part in parts for it in part.covers([node for node, its in pairs if its is part])]
            if tests:
                old = (
                    it
                    for part, each in groupby(pairs, lambda it: it[1].lock)
                    for it in _locked(part, copied(tuple(node for node, _ in each)))
                )
                yield Branch((Arm(combined("&&", *tests), own), Arm(None, tuple(old))), run[0].span.anchor)
            else:
                yield from own

    def change(part: Any) -> Any:
        is_body = isinstance(part, tuple) and any(
            id(it) in blocks or (isinstance(it, Node) and owner(it)) for it in part
        )
        return tuple(statements(part)) if is_body else None

    return substituted(site.loop, change)


def _locked(lock: Directive, nodes: Nodes) -> Nodes:
    groups = [nodes] if lock.words[0] == "critical" else [(it,) for it in nodes]
    return tuple(Block(it, it[0].span.anchor, (lock,)) for it in groups)


def _merged(parts: list[ThreadPart]) -> Iterator[Node]:
    for lock, group in groupby(parts, lambda it: it.lock):
        if lock.words[0] == "critical":
            yield from _locked(lock, tuple(it.merge() for it in group))
        else:
            yield from (it.merge(lock) for it in group)
