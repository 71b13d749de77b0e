"""A new `parallel for`, with the clauses that it needs."""

import re
from collections.abc import Iterator

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.ir.expressions import Call, Storage
from hotloop.source.ir.loops import Directive, Loop
from hotloop.source.nests import levels
from hotloop.source.rewrites.clauses import canonical, new_directive
from hotloop.source.rewrites.concurrency import concurrency
from hotloop.source.rewrites.costs import TYPICAL_TRIPS, iterations
from hotloop.source.rewrites.legality import Schedule
from hotloop.source.rewrites.obstacles import indices_die, obstacles
from hotloop.source.rewrites.proposals import LONG_SHOT, Proposal, assumption_comment, refusal
from hotloop.source.rewrites.sharing import (
    parallel_region,
)
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import Verdict, refused, unproven, weakest

_PURE = re.compile(
    r"(?:(?!\b(?:impure|subroutine|function|procedure|program)\b)[^\n&]|&\s*)*\b(?:pure|elemental)\b(?!\s+impure)",
    re.IGNORECASE,
)
_WORTH_THREADS = 20_000
"""With fewer iterations than this in a nest, starting threads costs more than they save."""


def parallelize(site: Site) -> Iterator[Proposal]:
    if not (site.has_openmp or site.allowances.parallel) or openmp.directives_of(site.loop):
        return
    orphaned = any(it.family == "omp" and "parallel" not in it.words for it in _outside_regions(site))
    if parallel_region(site) or any(openmp.around(site.placed)) or orphaned:
        return
    verdict = weakest(_parallelisable(site))
    if not verdict.refused:
        found = concurrency(site, Schedule.of((site.nest,)), site.nest, lockstep=False)
        verdict = weakest([verdict, found.verdict])
    if verdict.refused:
        yield refusal("parallelize", verdict)
        return
    construct = "omp parallel do" if site.flow.fortran else "omp parallel for"
    work = iterations(site)
    triangular = any(0 in site.analysis.counter(level.loop).varies for level in levels((site.nest,)))
    clauses = [*found.clauses(site), *["schedule(static, 1)"] * (triangular and site.can_take_turns)]
    inner = any(isinstance(it, Loop) for it in site.placed.ancestors) and site.nest.innermost
    yield Proposal(
        "parallelize",
        construct[4:],
        verdict,
        "its iterations are independent, and threads now share them",
        (*assumption_comment(site, verdict), new_directive(site, " ".join([construct, *clauses]))),
        0.4 if work >= _WORTH_THREADS else LONG_SHOT / 5 if inner or work < TYPICAL_TRIPS else 0.15,
        (site.loop.header,),
        () if site.has_openmp else ("-fopenmp",),
    )


def _outside_regions(site: Site) -> Iterator[Directive]:
    """Directives that bind to a caller's parallel region."""
    inner = list(openmp.inside(site.placed.routine.body))
    return (it for it in inner if "simd" not in it.words and not any("parallel" in d.words for d in inner))


def _parallelisable(site: Site) -> Iterator[Verdict]:
    yield obstacles(site)
    yield from canonical(site, site.nest)
    yield from indices_die(site, [site.loop])
    if site.flow.fortran and _PURE.match(site.dialect.text, site.placed.routine.span.start):
        yield refused("a pure procedure may not start threads")
    for use in site.analysis.uses:
        if use.place.variable.storage is Storage.THREAD:
            yield refused(f"{use.place.variable.name} is threadprivate")
    for call in calls(site.loop.body):
        if isinstance(call, Call) and call.name.lower().startswith("omp_"):
            yield refused(f"it calls {call.name}")
        elif isinstance(call, Call) and (call.stack is None or call.stack > 32 << 10):
            yield unproven(f"the local arrays of {call.name} may be too large for a thread's stack")
