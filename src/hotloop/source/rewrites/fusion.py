"""Fusion: a loop and the next one, with the same header, become one, so that their data is loaded once."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.dependence.updates import same_value
from hotloop.source.facts import Separation
from hotloop.source.ir.expressions import Reference, Span
from hotloop.source.ir.loops import Declare, Loop, walk
from hotloop.source.nests import body_of, loose_jumps
from hotloop.source.printing.joining import fused_edit
from hotloop.source.rewrites.legality import judged
from hotloop.source.rewrites.obstacles import indices_die, obstacles
from hotloop.source.rewrites.proposals import LONG_SHOT, Proposal, assumption_comment, refusal
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.substitution import substituted, with_loop
from hotloop.source.rewrites.verdicts import Legality, Verdict, refused, unproven, weakest


def fuse(site: Site) -> Iterator[Proposal]:
    """As deep as the headers match and that is legal. Only loops that share an array are worth it."""
    second = next(iter(site.flow.following(site.loop)), None)
    if not isinstance(second, Loop) or not _alike_directives(site, second):
        return
    pairs = list(takewhile(lambda pair: _same_names(site, *pair), _matching(site.loop, second)))
    ours, theirs = (
        {it.reference.variable.key for it in mentions(loop.body) if it.reference.path}
        for loop in (site.loop, second)
    )
    if not pairs or not ours & theirs:
        return
    for depth in range(len(pairs), 0, -1):
        verdict = weakest(_verdicts(site, second, pairs[:depth]))
        if verdict.sound:
            break
    if verdict.refused:
        yield refusal("fuse", verdict)
        return
    inner = pairs[depth - 1][0], _written(second, depth)
    edits = *assumption_comment(site, verdict), fused_edit(site.dialect, (site.loop, second), inner)
    both = Span(site.loop.span.start, second.span.end, site.loop.span.line, second.span.end_line)
    reason = "what the first loop loads or computes is still at hand for the second"
    gain = LONG_SHOT + 0.3 * len(ours & theirs) / len(ours | theirs)
    yield Proposal("fuse", f"fuse with line {second.span.line}", verdict, reason, edits, gain, (both,))


def _alike_directives(site: Site, second: Loop) -> bool:
    first, other = openmp.directives_of(site.loop), openmp.directives_of(second)
    if not first and not other:
        return True
    if first != (site.worksharing,) or len(other) != 1 or "parallel" not in first[0].words:
        return False
    plain = not openmp.has_clause(first[0], "reduction", "lastprivate", "firstprivate", "ordered", "collapse")
    return plain and site.dialect.wording(first[0]) == site.dialect.wording(other[0])


def _same_names(site: Site, first: Loop, second: Loop) -> bool:
    """Two named constants may be equal in this build alone."""
    headers = (site.dialect.text_of(loop.header) for loop in (first, second))
    ours, theirs = (
        set(re.findall(r"[A-Za-z_]\w*", text.lower() if site.flow.fortran else text)) for text in headers
    )
    return ours == theirs


def _written(loop: Loop, depth: int) -> Loop:
    inner = body_of(loop)[0]
    return _written(inner, depth - 1) if depth > 1 and isinstance(inner, Loop) else loop


def _matching(first: Loop, second: Loop) -> Iterator[tuple[Loop, Loop]]:
    """Pairs of loops with equal headers, the second with the first's index in place of its own."""
    a, b = first.bounds, second.bounds
    if not (a and b and body_of(second)) or first.implicit or second.implicit:
        return
    if (a.index.name, a.index.type, a.comparison, a.declares) != (
        b.index.name,
        b.index.type,
        b.comparison,
        b.declares,
    ):
        return
    if not all(map(same_value, (a.first, a.limit, a.step), (b.first, b.limit, b.step))):
        return
    own, index = b.index.key, a.index

    def renamed(part: object) -> object:
        return (
            replace(part, variable=index)
            if isinstance(part, Reference) and part.variable.key == own
            else None
        )

    second = substituted(second, renamed)
    yield first, second
    match body_of(first), body_of(second):
        case (Loop(directives=()) as ours,), (Loop(directives=()) as theirs,):
            yield from _matching(ours, theirs)


def _verdicts(site: Site, second: Loop, pairs: list[tuple[Loop, Loop]]) -> Iterator[Verdict]:
    ours, theirs = pairs[-1]
    words = set(re.findall(r"\w+", site.dialect.text_of(theirs.span)))
    for node in body_of(ours):
        if isinstance(node, Declare) and node.variable.name in words:
            yield refused(f"both loops have a {node.variable.name}")
    if any(loose_jumps(ours.body)):
        yield refused("the first loop has a jump")
    if any(jump.kind != "continue" for jump in loose_jumps(theirs.body)):
        yield refused("a jump in the second loop would cut the first short")
    whole = replace(ours, body=body_of(ours) + body_of(theirs))
    fused = replace(
        with_loop(site, substituted(site.loop, lambda it: whole if it is ours else None)),
        apart=body_of(theirs),
    )
    yield obstacles(fused)
    yield from indices_die(fused, [])
    if any(
        depth >= counter.depth
        for counter in fused.analysis.counters.values()
        if counter.depth < len(pairs)
        for depth in counter.varies
    ):
        yield refused("the first loop changes the bounds of the second")
    late = {id(node) for node in walk(body_of(theirs))}
    for dependence in fused.analysis.dependences:
        order = (id(dependence.second.run.nodes[0]) in late) - (id(dependence.first.run.nodes[0]) in late)
        for vector in dependence.vectors if order else ():
            forward = next((sign for sign in vector[: len(pairs)] if sign), order)
            if forward != order or (site.worksharing and vector[0]):
                yield _across_both(site, theirs, judged(fused, dependence, commutes=site.worksharing is None))
                break


def _across_both(site: Site, second: Loop, verdict: Verdict) -> Verdict:
    """A run tests a fact over one loop, so one that spans two needs a loop around them.

    Fortran's are about whole arrays, which the test before the first loop covers.
    """
    if verdict.legality is not Legality.ASSUMED:
        return verdict
    (fact,) = (replace(it, fused=second.span.start) for it in verdict.facts)
    if site.flow.fortran:
        return replace(verdict, facts=(fact,))
    outer = next((it for it in reversed(site.placed.ancestors) if isinstance(it, Loop)), None)
    if outer is None or fact.separation is not Separation.ARRAYS:
        return unproven(f"it needs that {fact.sentence}, which no run can test across two loops")
    return replace(verdict, facts=(replace(fact, scope=outer.span),))
