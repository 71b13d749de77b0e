"""A new `parallel for`, with the clauses that it needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.analysis.nests import levels
from hotloop.source.ir.expressions import Call, Storage, Variable
from hotloop.source.ir.loops import Clause, Directive
from hotloop.source.legality.openmp.concurrency import concurrency
from hotloop.source.legality.openmp.sharing import parallel_region
from hotloop.source.legality.openmp.threads import side_by_side
from hotloop.source.legality.preconditions import canonical, indices_die
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class Parallelize(Transform):
    verb = "parallel"
    stored_as = "parallelize"

    def apply(self, site: Site) -> Rewritten:
        directive, verdict = new_parallel_for(site)
        new = replace(site.loop, directives=(directive, *site.loop.directives))
        return replaced(site, (new,), verdict, f" {directive.words[1]}")


def new_parallel_for(site: Site, own: tuple[Variable, ...] = ()) -> tuple[Directive, Verdict]:
    """`own` are variables that are known to be private."""
    if not is_serial(site):
        raise RefusalError("it has a directive, or threads may be running it already")
    verdict = required(_verdicts(site))
    found = concurrency(site, own=own)
    verdict = required([verdict, found.verdict])
    triangular = any(0 in site.analysis.counter(level.loop).varies for level in levels((site.nest,)))
    clauses = found.clauses(site) + (Clause("schedule", "static, 1"),) * (triangular and site.can_take_turns)
    words = "parallel", "do" if site.flow.fortran else "for"
    return Directive("omp", words, clauses, site.loop.span.anchor), verdict


def is_serial(site: Site) -> bool:
    """Nothing shows that threads run it: no directive on it or around it, and none that binds to a caller's region."""
    inner = [
        it for it in openmp.inside(site.view.routine.body) if it.family == "omp" and "simd" not in it.words
    ]
    orphaned = inner and not any("parallel" in it.words for it in inner)
    return not (
        openmp.directives_of(site.loop)
        or parallel_region(site)
        or any(openmp.around(site.placed))
        or orphaned
    )


def _verdicts(site: Site) -> Iterator[Verdict]:
    yield from side_by_side(site, threads=True)
    yield from canonical(site, site.loop)
    yield from indices_die(site, [site.loop])
    if site.flow.fortran and site.view.routine.pure:
        yield refused("a pure procedure may not start threads")
    for use in site.analysis.uses:
        if use.place.variable.storage is Storage.THREAD:
            yield refused(f"{use.place.variable.name} is threadprivate")
    for call in calls(site.loop.body):
        if isinstance(call, Call) and call.name.lower().startswith("omp_"):
            yield refused(f"it calls {call.name}")
