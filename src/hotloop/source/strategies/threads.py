"""Changes to how threads share a loop, and newer spellings of OpenMP."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.analysis.nests import band_of
from hotloop.source.analysis.teams import teams_in, threaded_calls
from hotloop.source.ir.expressions import Call, Literal
from hotloop.source.ir.loops import Loop, walk
from hotloop.source.legality.openmp.exclusion import exclusions
from hotloop.source.legality.openmp.totals import locks_in
from hotloop.source.legality.sites import Site
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import IMPERFECT, LONG_SHOT, Candidate, Declined, attempt
from hotloop.source.strategies.costs import TYPICAL_TRIPS, UNROLLED, is_short, iterations, trips_of
from hotloop.source.transforms.threads.atomic import CriticalToAtomic, fits_atomic
from hotloop.source.transforms.threads.collapse import Collapse
from hotloop.source.transforms.threads.firstprivate import Firstprivate, copyable_variables
from hotloop.source.transforms.threads.hoist_region import HoistRegion
from hotloop.source.transforms.threads.masked import MasterToMasked, is_master
from hotloop.source.transforms.threads.merge import Merge
from hotloop.source.transforms.threads.move_outward import MoveOutward
from hotloop.source.transforms.threads.nonmonotonic import Nonmonotonic, schedule_on_demand
from hotloop.source.transforms.threads.nowait import Nowait, next_shared_loop
from hotloop.source.transforms.threads.parallelize import Parallelize, is_serial
from hotloop.source.transforms.threads.partial_sums import PartialSums
from hotloop.source.transforms.threads.reduction import LocksToReduction, has_shared_totals
from hotloop.source.transforms.threads.schedule import Schedule, has_plain_schedule
from hotloop.source.transforms.threads.unroll import Unroll, vendors_factor

Found = Iterator[Candidate | Declined]
_WORTH_THREADS = 20_000
"""With fewer iterations than this in a nest, starting threads costs more than they save."""
_SCHEDULES = {
    "static, 1": "threads take turns, which evens out iterations of unequal cost",
    "dynamic, 16": "a thread that finishes early takes more iterations",
    "guided": "a thread that finishes early takes more iterations, in shrinking chunks",
}
_UNROLL_FACTOR = 4


def collapse(start: Draft) -> Found:
    site = start.root
    if not site.has_openmp or not site.worksharing or openmp.has_clause(site.worksharing, "collapse"):
        return
    band = band_of(site.nest)
    band = band[:-1] if band[1:] and band[-1].loop.directives else band
    if len(band) == 1 and not site.nest.innermost:
        yield Declined("collapse", IMPERFECT)
    for depth in range(2, len(band) + 1):
        draft = start.then(Collapse(depth))
        gain = (
            0.1 if trips_of(site, site.loop) < 16 else LONG_SHOT * (0.2 if band[depth - 1].innermost else 1)
        )
        reason = "threads share the iterations of more loops, which evens out their work"
        yield Candidate("collapse", draft, reason, gain, tuple(it.loop.header for it in band[:depth]))


def schedule(start: Draft) -> Found:
    site = start.root
    if not site.has_openmp or not site.worksharing or not has_plain_schedule(site.worksharing):
        return
    if _calls_routines(site):
        for kind, gain in (("dynamic", 0.2), ("dynamic, 16", 0.1), ("guided", 0.05)):
            reason = "calls may differ in cost, and a thread that finishes early takes more iterations"
            yield Candidate("schedule", start.then(Schedule(kind)), reason, gain, (site.loop.header,))
        return
    uneven = [it for it in site.analysis.counters.values() if 0 in it.varies]
    triangular = any(len(it.conditions) == 2 for it in uneven)
    for kind, reason in _SCHEDULES.items():
        if kind != "static, 1" or site.can_take_turns:
            gain = 0.25 if triangular else 3 * LONG_SHOT if uneven else LONG_SHOT
            gain /= 10 if kind == "static, 1" and not triangular else 1
            yield Candidate("schedule", start.then(Schedule(kind)), reason, gain, (site.loop.header,))


def _calls_routines(site: Site) -> bool:
    """A callee may have loops of its own, unless it is an accessor or a formula."""
    looping = {
        it.name
        for reading in site.view.program.readings
        for it in reading.source.routines
        if any(isinstance(node, Loop) for node in walk(it.body))
    }
    found = (it for it in calls(site.loop.body) if isinstance(it, Call) and not it.intrinsic)
    return any(it.name in looping or (it.effects is None and it.symbols) for it in found)


def parallelize(start: Draft) -> Found:
    site = start.root
    if (
        site.has_openmp
        and is_serial(site)
        and (any(teams_in(site.loop.body)) or threaded_calls(site.loop.body))
    ):
        reason = "the threads start once for the whole loop, and not in each of its iterations"
        yield Candidate("parallelize", start.then(MoveOutward()), reason, 0.05 if _is_brief(site) else 0.5)
    elif (site.has_openmp or site.allowances.parallel) and is_serial(site):
        draft, work = start.then(Parallelize()), iterations(site)
        inner = any(isinstance(it, Loop) for it in site.ancestors) and site.nest.innermost
        gain = 0.4 if work >= _WORTH_THREADS else LONG_SHOT / 5 if inner or work < TYPICAL_TRIPS else 0.15
        reason = "its iterations are independent, and threads now share them"
        yield Candidate(
            "parallelize", draft, reason, gain, (site.loop.header,), ("-fopenmp",) * (not site.has_openmp)
        )


def _is_brief(site: Site) -> bool:
    """The loop has too few iterations to share out."""
    limit = site.bounds.limit
    return isinstance(limit, Literal) and isinstance(limit.value, int) and abs(limit.value) <= UNROLLED


def one_region(start: Draft) -> Found:
    site = start.root
    if site.has_openmp and is_serial(site) and any(teams_in(site.loop.body)):
        reason = "the threads start once, and only wait for each other in each iteration"
        yield Candidate("merge", start.then(HoistRegion()), reason, 0.1)


def barriers(start: Draft) -> Found:
    site = start.root
    if not (found := next_shared_loop(site)):
        return
    both = (replace(site.loop.span, end=found[0].span.end, end_line=found[0].span.end_line),)
    if "parallel" in found[1].words:
        yield attempt(start, "merge", Merge(), "threads are started once for both loops", LONG_SHOT, both)
    elif not openmp.has_nowait(site.loop):
        reason = "a thread that finishes early goes on to the next loop"
        yield attempt(start, "nowait", Nowait(), reason, 2 * LONG_SHOT, both)


def locks(start: Draft) -> Found:
    site = start.root
    if not (site.has_openmp and site.worksharing and locks_in(site)):
        return
    found, clause = exclusions(site), None
    if found and all(fits_atomic(site, it) for it in found):
        reason = "the processor does the update, with no lock for threads to wait at"
        yield attempt(start, "atomic", CriticalToAtomic(), reason, 0.4, tuple(it.block.span for it in found))
    reason = "each thread keeps its own total, and they are combined once"
    if found and has_shared_totals(site, found):
        clause = attempt(start, "reduction", LocksToReduction(), reason, 0.7)
    if not (isinstance(clause, Candidate) and clause.draft.verdict.sound):
        yield attempt(start, "reduction", PartialSums(), reason, 0.7)
    yield from [clause] if clause else ()


def unroll(start: Draft) -> Found:
    site = start.root
    factor = vendors_factor(site)
    if (
        site.has_openmp
        and (factor or (site.nest.innermost and not site.loop.directives))
        and site.honours("unroll")
    ):
        reason = (
            "any compiler with OpenMP 5.1 understands it"
            if factor
            else "several iterations share one test and branch"
        )
        draft = (
            start.tried(Unroll(factor or _UNROLL_FACTOR, bool(factor)))
            if factor or not is_short(site, site.loop)
            else None
        )
        if draft:
            yield Candidate("unroll", draft, reason, LONG_SHOT / 2)


def nonmonotonic(start: Draft) -> Found:
    site = start.root
    if site.has_openmp and schedule_on_demand(site) and site.honours("nonmonotonic"):
        reason = "a thread may take chunks in any order, so threads need not queue for the next"
        yield Candidate("nonmonotonic", start.then(Nonmonotonic()), reason, LONG_SHOT, (site.loop.header,))


def firstprivate(start: Draft) -> Found:
    """One change for all variables that are safe, or else for those that only tests can vouch for."""
    verdicts = copyable_variables(start.root)
    yield from (
        Declined("firstprivate", it.reason, always_shown=True) for it in verdicts.values() if it.refused
    )
    safe = tuple(name for name, it in verdicts.items() if it.sound)
    if names := safe or tuple(name for name, it in verdicts.items() if not it.refused):
        reason = "each thread reads its own copy, which the compiler can keep in a register"
        yield Candidate("firstprivate", start.then(Firstprivate(names)), reason, LONG_SHOT, ())


def masked(start: Draft) -> Found:
    if is_master(start.root.node) and start.root.honours("masked"):
        yield Candidate("masked", start.then(MasterToMasked()), "OpenMP 5.1 deprecates `master`", 0.0, ())
