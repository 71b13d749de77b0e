"""Puts two neighbouring `parallel for` loops in one parallel region."""

from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.ir.loops import Block, Directive, Loop, walk
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform
from hotloop.source.transforms.threads.nowait import next_shared_loop

_OF_THE_LOOP = {"private", "firstprivate", "lastprivate", "reduction", "schedule", "collapse"}
"""The clauses that mean the same on `for` as on `parallel for`."""


@dataclass(frozen=True)
class Merge(Transform):
    """Makes the two loops."""

    verb = "one parallel region"
    stored_as = "merge"

    def apply(self, site: Site) -> Rewritten:
        found, directive = next_shared_loop(site), site.worksharing
        if not found or not directive or "parallel" not in directive.words:
            raise RefusalError("no other `parallel for` follows it")
        loops = site.loop, found[0]
        for clause in (*directive.clauses, *found[1].clauses):
            if clause.name not in _OF_THE_LOOP:
                raise RefusalError(f"its {clause.name} clause is for one region")
        if any(call.effects is None for loop in loops for call in calls((replace(loop, body=()),))):
            raise RefusalError("every thread would repeat the calls in the loops' bounds")
        if site.flow.fortran:
            _require_own_indices(site, loops)
        verdict = required(one_configuration(site, *(it.span for it in loops)))
        shared, anchor = (
            tuple(openmp.with_words(it, directive.words[1:]) for it in loops),
            site.loop.span.anchor,
        )
        region = Block(shared, anchor, (Directive("omp", ("parallel",), (), anchor),))
        return Rewritten(
            site.view.spliced(loops, (region,)), verdict, f" with line {loops[1].span.line}", shared
        )


def _require_own_indices(site: Site, loops: tuple[Loop, Loop]) -> None:
    """In Fortran, the index of an inner loop is private throughout the region."""
    indices = {
        it.bounds.index for loop in loops for it in walk(loop.body) if isinstance(it, Loop) and it.bounds
    }
    for loop in loops:
        directive = openmp.worksharing(loop)
        assert directive
        shared = site.names(directive, "firstprivate", "lastprivate", "reduction")
        exposed = site.flow.summary(loop).exposed
        for index in sorted(indices, key=lambda it: it.name):
            if index.name in shared or index.key in exposed:
                raise RefusalError(
                    f"{index.name} is an inner loop's index, and would be private in both loops"
                )
