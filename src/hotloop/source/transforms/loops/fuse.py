"""Fusion: a loop and the next one, with the same header, become one, so that their data is loaded once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import expressions_of
from hotloop.source.analysis.nests import loose_jumps
from hotloop.source.emit.directives import wording
from hotloop.source.ir.editing import copied, renamed, substituted
from hotloop.source.ir.loops import Declare, Loop, walk
from hotloop.source.ir.ranges import identity
from hotloop.source.legality.ordering import judged
from hotloop.source.legality.preconditions import indices_die, one_configuration, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform


@dataclass(frozen=True)
class Fuse(Transform):
    """Makes the outermost loop."""

    verb = "fuse"
    depth: int = 1

    def apply(self, site: Site) -> Rewritten:
        pairs = matching_loops(site)[: self.depth]
        if len(pairs) < self.depth:
            raise RefusalError("no loop with the same header and directive follows it")
        second, (ours, theirs) = site.flow.following(site.loop)[0], pairs[-1]
        bounds = ours.bounds and (
            replace(ours.bounds, independent=False) if ours.bounds.independent else ours.bounds
        )
        whole = replace(ours, bounds=bounds, body=ours.body + theirs.body)
        loop = substituted(site.loop, lambda it: whole if it is ours else None)
        # The second loop stays after it here, so that what it reads of the first's results counts as live.
        fused = Site(site.view.spliced((site.loop, second), (loop, copied(second))), loop, theirs.body)
        verdict = required(
            [*one_configuration(site, site.loop.span, second.span), *self._verdicts(fused, ours, theirs)]
        )
        return Rewritten(
            site.view.spliced((site.loop, second), (loop,)),
            verdict,
            f" with line {second.span.line}",
            (loop,),
        )

    def _verdicts(self, fused: Site, ours: Loop, theirs: Loop) -> Iterator[Verdict]:
        words = {it.text for it in fused.style.between(theirs.span.start, theirs.span.end)}
        for node in ours.body:
            if isinstance(node, Declare) and node.variable.name in words:
                yield refused(f"both loops have a {node.variable.name}")
        if any(loose_jumps(ours.body)):
            yield refused("the first loop has a jump")
        if any(jump.kind != "continue" for jump in loose_jumps(theirs.body)):
            yield refused("a jump in the second loop would cut the first short")
        yield preconditions(fused)
        yield from indices_die(fused, [])
        counters = [it for it in fused.analysis.counters.values() if it.depth < self.depth]
        if any(depth >= it.depth for it in counters for depth in it.varies):
            yield refused("the first loop changes the bounds of the second")
        late = {id(node) for node in walk(theirs.body)}
        for dependence in fused.analysis.dependences:
            order = (id(dependence.second.run.nodes[0]) in late) - (id(dependence.first.run.nodes[0]) in late)
            for vector in dependence.vectors if order else ():
                forward = next((sign for sign in vector[: self.depth] if sign), order)
                if forward != order or (fused.worksharing and vector[0]):
                    yield judged(fused, dependence, commutes=fused.worksharing is None)
                    break


def matching_loops(site: Site) -> list[tuple[Loop, Loop]]:
    """Pairs of loops with equal headers, from the site's and the next inwards. The second has the first's index."""
    second = next(iter(site.flow.following(site.loop)), None)
    return (
        list(_matching(site.loop, second))
        if isinstance(second, Loop) and _alike_directives(site, second)
        else []
    )


def _alike_directives(site: Site, second: Loop) -> bool:
    first, other = openmp.directives_of(site.loop), openmp.directives_of(second)
    if not first and not other:
        return True
    if first != (site.worksharing,) or len(other) != 1 or "parallel" not in first[0].words:
        return False
    plain = not openmp.has_clause(first[0], "reduction", "lastprivate", "firstprivate", "ordered", "collapse")
    return plain and wording(first[0]) == wording(other[0])


def _matching(first: Loop, second: Loop) -> Iterator[tuple[Loop, Loop]]:
    a, b = first.bounds, second.bounds
    if (
        not (a and b and second.body and second.header.editable)
        or first.implicit
        or second.implicit
        or first.kind
        or second.kind
    ):
        return
    headers = [(it.index.name, it.index.type, it.comparison, it.declares) for it in (a, b)]
    if headers[0] != headers[1] or list(map(identity, expressions_of(first))) != list(
        map(identity, expressions_of(second))
    ):
        return
    second = renamed(second, {b.index.key: a.index}) if a.index.key != b.index.key else second
    yield first, second
    match first.body, second.body:
        case (Loop(directives=()) as ours,), (Loop(directives=()) as theirs,):
            yield from _matching(ours, theirs)
