"""Fewer barriers and fewer thread starts: `nowait`, and one region for two neighbouring parallel loops."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import Mention, calls, mentions
from hotloop.source.ir.expressions import Kind, Literal, Span, Type, Variable
from hotloop.source.ir.loops import Bounds, Directive, Loop, walk
from hotloop.source.printing.edits import UnfitError
from hotloop.source.printing.joining import merged_edit
from hotloop.source.rewrites.legality import judged
from hotloop.source.rewrites.proposals import LONG_SHOT, Proposal, refusal
from hotloop.source.rewrites.sharing import follows_nowait, since_barrier, thread_private
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.substitution import with_loop
from hotloop.source.rewrites.verdicts import PROVEN, Legality, Verdict, refused, unproven, weakest

_OF_THE_LOOP = {"private", "firstprivate", "lastprivate", "reduction", "schedule", "collapse"}
"""The clauses that mean the same on `for` as on `parallel for`."""


def _next_shared_loop(site: Site) -> tuple[Loop, Directive] | None:
    second = next(iter(site.flow.following(site.loop)), None)
    directive = openmp.worksharing(second) if isinstance(second, Loop) else None
    alike = site.has_openmp and site.worksharing and directive and directive.words == site.worksharing.words
    return (second, directive) if alike and isinstance(second, Loop) and directive else None


def _both(first: Loop, second: Loop) -> Span:
    return Span(first.span.start, second.span.end, first.span.line, second.span.end_line)


def merge(site: Site) -> Iterator[Proposal]:
    found = _next_shared_loop(site)
    if not found or not site.worksharing or "parallel" not in site.worksharing.words:
        return
    second, directive = found
    for clause in (*site.worksharing.clauses, *directive.clauses):
        if clause.name not in _OF_THE_LOOP:
            yield refusal("merge", refused(f"its {clause.name} clause is for one region"))
            return
    if any(call.effects is None for loop in (site.loop, second) for call in calls((replace(loop, body=()),))):
        raise UnfitError("every thread would repeat the calls in the loops' bounds")
    if site.flow.fortran:
        _require_own_indices(site, (site.loop, second))
    edits = (merged_edit(site.dialect, site.loop, second),)
    title, reason = (
        f"one parallel region with line {second.span.line}",
        "threads are started once for both loops",
    )
    yield Proposal("merge", title, PROVEN, reason, edits, LONG_SHOT, (_both(site.loop, second),))


def _require_own_indices(site: Site, loops: tuple[Loop, Loop]) -> None:
    """In Fortran, the index of an inner loop is private throughout the region."""
    indices = [
        {it.bounds.index for it in walk(loop.body) if isinstance(it, Loop) and it.bounds} for loop in loops
    ]
    for loop in loops:
        directive = openmp.worksharing(loop)
        assert directive
        shared = site.names(directive, "firstprivate", "lastprivate", "reduction")
        exposed = site.flow.summary(loop).exposed
        for index in sorted(indices[0] | indices[1], key=lambda it: it.name):
            if index.name in shared or index.key in exposed:
                raise UnfitError(f"{index.name} is an inner loop's index, and would be private in both loops")


def nowait(site: Site) -> Iterator[Proposal]:
    found, directive = _next_shared_loop(site), site.worksharing
    if not found or not directive or "parallel" in directive.words or openmp.has_nowait(site.loop):
        return
    second = found[0]
    verdict = weakest(_independent(site, directive, second))
    if verdict.refused:
        yield refusal("nowait", verdict)
        return
    if not site.flow.fortran:
        added = site.dialect.with_clauses(directive, ["nowait"])
    elif closing := openmp.closing(site.loop, directive):
        added = site.dialect.with_clauses(closing, ["nowait"])
    else:
        raise UnfitError("the loop has no `end do` directive to take the clause")
    reason = "a thread that finishes early goes on to the next loop"
    yield Proposal("nowait", "nowait", verdict, reason, (added,), 2 * LONG_SHOT, (_both(site.loop, second),))


def _independent(site: Site, directive: Directive, second: Loop) -> Iterator[Verdict]:
    if openmp.has_clause(directive, "reduction", "lastprivate", "ordered", "linear"):
        yield refused("a clause hands on a value at the barrier")
    if openmp.has_nowait(second) or follows_nowait(site):
        yield refused("a neighbouring loop has nowait already, and may rely on this barrier")
    if any(openmp.inside(site.loop.body + second.body)):
        yield refused("the loops hold other directives")
    if any(call.effects is None for call in calls((site.loop, second))):
        yield unproven("the loops make calls of unknown effects")
    yield from _earlier_work(site, second)
    # The test compares iterations of one nest, so both loops go into a loop that runs once.
    zero, one = (Literal(value, Type(Kind.INTEGER, 4)) for value in (0, 1))
    once = Bounds(Variable("", "once", one.type), zero, "<", one, one, declares=True)
    pair = with_loop(site, Loop(once, (site.loop, second), _both(site.loop, second), site.loop.header))
    pair = replace(pair, apart=(second,))
    late = {id(node) for node in walk((second,))}
    copied = site.names(directive, "firstprivate")
    for dependence in pair.analysis.dependences:
        ends = dependence.first, dependence.second
        variables = (it.place.variable for it in ends if it.place.last_follow is None)
        own = any(thread_private(site, it) and it.name not in copied for it in variables)
        if (id(ends[0].node) in late) != (id(ends[1].node) in late) and not own:
            verdict = judged(pair, dependence, commutes=False)
            if verdict.legality is Legality.ASSUMED:
                yield unproven(
                    f"it needs that {verdict.facts[0].sentence}, which no run can test across two loops"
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
    outside = replace(site, placed=replace(site.placed, loop=replace(site.loop, directives=())))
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
