"""Lets the threads of a `dynamic` or `guided` schedule take chunks in any order."""

from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.ir.loops import Clause
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.threads.schedule import reschedulable


@dataclass(frozen=True)
class Nonmonotonic(Transform):
    verb = "nonmonotonic"

    def apply(self, site: Site) -> Rewritten:
        directive, old = site.worksharing, schedule_on_demand(site)
        if not directive or not old:
            raise RefusalError("it has no `dynamic` or `guided` schedule")
        verdict = required(reschedulable(site, directive))
        new = Clause("schedule", f"nonmonotonic: {old.argument}")
        changed = replace(directive, clauses=tuple(new if it is old else it for it in directive.clauses))
        return replaced(site, (openmp.with_directive(site.loop, directive, changed),), verdict)


def schedule_on_demand(site: Site) -> Clause | None:
    clauses = site.worksharing.clauses if site.worksharing else ()
    return next(
        (it for it in clauses if it.name == "schedule" and it.argument.startswith(("dynamic", "guided"))),
        None,
    )
