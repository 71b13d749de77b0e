"""Distribution: one loop becomes several, each with some of its statements."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from hotloop.source import openmp
from hotloop.source.analysis.dependence.analysis import Dependence
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.nests import Run, loose_jumps, placed_runs
from hotloop.source.ir.loops import Declare, walk
from hotloop.source.legality.bands import require_reshapable
from hotloop.source.legality.ordering import judged
from hotloop.source.legality.preconditions import indices_die, preconditions
from hotloop.source.legality.sharing import redistribution
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class Distribute(Transform):
    """Makes the loops, in their order."""

    verb = "distribute"
    cuts: tuple[int, ...]
    """The numbers of the statements that start a new loop."""

    def apply(self, site: Site) -> Rewritten:
        require_reshapable(site)
        body = site.loop.body
        pieces = [body[a:b] for a, b in pairwise([0, *self.cuts, len(body)])]
        verdict = required(self._verdicts(site))
        return replaced(site, tuple(replace(site.loop, body=it) for it in pieces), verdict)

    def _verdicts(self, site: Site) -> Iterator[Verdict]:
        yield preconditions(site)
        body = site.loop.body
        if any(loose_jumps(body)):
            yield refused("a jump skips the rest of an iteration")
        if directive := site.worksharing:
            if "parallel" not in directive.words or openmp.has_clause(
                directive, "reduction", "firstprivate", "collapse"
            ):
                yield refused("its directive cannot be repeated on each of the new loops")
            yield from redistribution(site)
        yield from indices_die(site, [site.loop])
        for cut in self.cuts:
            declared = {it.variable.key: it.variable for it in body[:cut] if isinstance(it, Declare)}
            for mention in mentions(body[cut:]):
                if mention.reference.variable.key in declared:
                    yield refused(
                        f"{mention.reference.variable.name} is declared in one part and used in another"
                    )
            starts = {id(run.nodes[0]) for run, _ in placed_runs((site.nest,))}
            between_runs = any(id(it) in starts for it in walk(body[cut : cut + 1]))
            parted = site if between_runs else replace(site, apart=body[cut:])
            late = {id(it) for it in walk(body[cut:])}
            runs = [run for run, _ in placed_runs((parted.nest,))]
            early = {run for run in runs if id(run.nodes[0]) not in late}
            yield from separation(parted, 0, early, set(runs) - early)


def separation(site: Site, depth: int, early: Collection[Run], late: Collection[Run]) -> Iterator[Verdict]:
    """Whether the loop at this depth may do all iterations of the early runs before any of the late ones."""
    for temporary in site.analysis.temporaries:
        runs = set(temporary.runs)
        if len(temporary.loops) > depth and runs.intersection(early) and runs.intersection(late):
            yield refused(f"{temporary.variable.name} takes a value from one part of the loop to another")
    for dependence in site.analysis.dependences:
        if _goes_back(dependence, depth, early, late):
            yield judged(site, dependence, commutes=False)


def _goes_back(dependence: Dependence, depth: int, early: Collection[Run], late: Collection[Run]) -> bool:
    a, b = dependence.first.run, dependence.second.run
    backward = -1 if a in early and b in late else 1 if b in early and a in late else 0
    return bool(backward) and any(it[depth] == backward and not any(it[:depth]) for it in dependence.vectors)
