"""Another `schedule` for a shared loop, and what relies on the one that it has."""

from collections.abc import Iterator

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.facts import Separation
from hotloop.source.ir.expressions import Call, Kind
from hotloop.source.ir.loops import Directive
from hotloop.source.rewrites.clauses import falls_unsigned
from hotloop.source.rewrites.legality import Schedule, carried_dependences
from hotloop.source.rewrites.proposals import LONG_SHOT, Proposal, refusal
from hotloop.source.rewrites.sharing import (
    knows_its_thread,
    redistribution,
    thread_private,
)
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import Verdict, refused, unproven, weakest

_SCHEDULES = {
    "static, 1": "threads take turns, which evens out iterations of unequal cost",
    "dynamic, 16": "a thread that finishes early takes more iterations",
    "guided": "a thread that finishes early takes more iterations, in shrinking chunks",
}
_ENDS_THE_RUN = {"exit", "abort", "_Exit", "__assert_fail", "MPI_Abort", "std::exit", "std::abort"}
_REORDERS = "it would reorder the floating-point reduction of {}, and the check states no tolerance"


def schedule(site: Site) -> Iterator[Proposal]:
    directive = site.worksharing
    if directive is None or openmp.has_clause(directive, "schedule"):
        return
    verdict = weakest(reschedulable(site, directive))
    if verdict.refused:
        yield refusal("schedule", verdict)
        return
    uneven = any(0 in counter.varies for counter in site.analysis.counters.values())
    triangular = any(0 in it.varies and len(it.conditions) == 2 for it in site.analysis.counters.values())
    for name, reason in _SCHEDULES.items():
        if name == "static, 1" and not site.can_take_turns:
            continue
        edits = (site.dialect.with_clauses(directive, [f"schedule({name})"]),)
        gain = 0.25 if triangular else 3 * LONG_SHOT if uneven else LONG_SHOT
        gain /= 10 if name == "static, 1" and not triangular else 1
        yield Proposal("schedule", f"schedule({name})", verdict, reason, edits, gain, (site.loop.header,))


def reschedulable(site: Site, directive: Directive) -> Iterator[Verdict]:
    """Shared memory is the directive's own promise. What is left is what a thread keeps between iterations."""
    yield from falls_unsigned(site, site.nest)
    yield from redistribution(site)
    for call in calls(site.loop.body):
        if call.effects is None and not (isinstance(call, Call) and call.name in _ENDS_THE_RUN):
            yield unproven(
                f"{call.name if isinstance(call, Call) else 'its code'} may keep state in each thread"
            )
    if knows_its_thread(site):
        yield unproven("the loop may depend on the number of its thread")
    if any(
        it.words[0] in ("critical", "atomic") for it in openmp.inside(site.loop.body) if it.family == "omp"
    ):
        yield unproven("the order in which threads enter its critical or atomic part would change")
    reduced = site.names(directive, "reduction")
    for use in site.analysis.uses:
        variable = use.place.variable
        if variable.name in reduced:
            if use.type.kind is not Kind.INTEGER and use.update not in ("max", "min"):
                allowed = site.allowances.reorder
                yield Verdict(reorders=True) if allowed else refused(_REORDERS.format(variable.name))
        elif use.writes and use.place.last_follow is None and variable.key not in site.analysis.declared:
            temporary = any(it.variable.key == variable.key for it in site.analysis.temporaries)
            fresh = site.flow.set_before_use(variable, site.loop) and variable.name in site.names(
                directive, "private"
            )
            if not (temporary or fresh) and thread_private(site, variable):
                yield unproven(f"each thread keeps {variable.name} from one iteration to the next")
    # Iterations that meet in memory would race, unless each thread has that memory to itself.
    for dependence in carried_dependences(site, Schedule.of((site.nest,)), site.nest):
        place = dependence.first.place
        rows = dependence.claim is not None and dependence.claim[0] is Separation.ROWS
        judged_above = place.variable.name in reduced or (
            place.last_follow is None and thread_private(site, place.variable)
        )
        if place.shape == dependence.second.place.shape and not (rows or judged_above):
            yield unproven(f"each thread may keep its own {place.name} from one iteration to the next")
            break
