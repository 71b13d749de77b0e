"""Drops the barrier between two shared loops that are independent of each other."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import Mention, calls, mentions
from hotloop.source.ir.loops import Clause, Directive, Loop, walk
from hotloop.source.legality.openmp.sharing import (
    follows_nowait,
    parallel_region,
    since_barrier,
    thread_private,
)
from hotloop.source.legality.ordering import judged
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import (
    Legality,
    Verdict,
    refused,
    required,
    sentences,
    unproven,
)
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, once, replaced


def next_shared_loop(site: Site) -> tuple[Loop, Directive] | None:
    second = next(iter(site.flow.following(site.loop)), None)
    directive = openmp.worksharing(second) if isinstance(second, Loop) else None
    alike = site.has_openmp and site.worksharing and directive and directive.words == site.worksharing.words
    return (second, directive) if alike and isinstance(second, Loop) and directive else None


@dataclass(frozen=True)
class Nowait(Transform):
    verb = "nowait"

    def apply(self, site: Site) -> Rewritten:
        found, directive = next_shared_loop(site), site.worksharing
        if not found or not directive or "parallel" in directive.words or openmp.has_nowait(site.loop):
            raise RefusalError("no barrier stands between it and another shared loop")
        verdict = required(_independent(site, directive, found[0]))
        holder = openmp.closing(site.loop, directive) if site.flow.fortran else directive
        if holder is None:
            raise RefusalError("the loop has no `end do` directive to take the clause")
        return replaced(site, (openmp.with_clauses(site.loop, holder, Clause("nowait")),), verdict)


def _independent(site: Site, directive: Directive, second: Loop) -> Iterator[Verdict]:
    region = parallel_region(site)
    yield from one_configuration(site, region.span if region else site.view.routine.span)
    if openmp.has_clause(directive, "reduction", "lastprivate", "ordered", "linear"):
        yield refused("a clause hands on a value at the barrier")
    if openmp.has_nowait(second) or follows_nowait(site):
        yield refused("a neighbouring loop has nowait already, and may rely on this barrier")
    if any(openmp.inside(site.loop.body + second.body)):
        yield refused("the loops hold other directives")
    if any(call.effects is None for call in calls((site.loop, second))):
        yield unproven("the loops make calls of unknown effects")
    yield from _earlier_work(site, second)
    pair = site.with_loop(once((site.loop, second)), (second,), instead=(site.loop, second))
    late = {id(node) for node in walk((second,))}
    copied = site.names(directive, "firstprivate")
    for dependence in pair.analysis.dependences:
        ends = dependence.first, dependence.second
        variables = (it.place.variable for it in ends if it.place.last_follow is None)
        own = any(thread_private(site, it) and it.name not in copied for it in variables)
        if (id(ends[0].node) in late) != (id(ends[1].node) in late) and not own:
            verdict = judged(pair, dependence, commutes=False)
            if verdict.legality is Legality.ASSUMED:
                needed = sentences(verdict.assumptions)[0]
                yield unproven(
                    f"it needs that {needed}, and all threads would have to agree on a test of that"
                )
            elif verdict.refused:
                yield refused(
                    f"the next loop uses {dependence.first.place.name} too, and one of them writes it"
                )
            else:
                yield verdict
    if any(
        len({id(node) in late for node in (run.nodes[0] for run in it.runs)}) > 1
        and not thread_private(site, it.variable)
        for it in pair.analysis.temporaries
    ):
        yield refused("both loops use a variable that the threads share")


def _earlier_work(site: Site, second: Loop) -> Iterator[Verdict]:
    """The barrier also stands between the second loop and whatever came before the first."""
    earlier = since_barrier(site)
    if earlier is None or any(call.effects is None for call in calls(earlier)):
        yield unproven("the next loop may rely on this barrier to wait for work that comes before both")
        return
    # A clause on the first loop says nothing of the variable elsewhere.
    outside = site.with_loop(replace(site.loop, directives=()))
    later = list(mentions((second,)))
    for ours in mentions(earlier):
        variable = ours.reference.variable
        if not (ours.direct and thread_private(outside, variable)) and any(_race(ours, it) for it in later):
            yield unproven(f"the next loop may rely on this barrier to wait for a use of {variable.name}")
            return


def _race(a: Mention, b: Mention) -> bool:
    named = [it.reference.variable for it in (a, b) if it.direct]
    same = a.reference.variable.key == b.reference.variable.key
    return (a.writes or b.writes) and (same or (len(named) < 2 and all(it.escapes for it in named)))
