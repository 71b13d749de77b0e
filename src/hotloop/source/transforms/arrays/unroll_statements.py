"""A loop whose body is Fortran's array statements does several iterations at once, so that they can be fused."""

from dataclasses import dataclass, replace

from hotloop.source.legality.bands import require_reshapable
from hotloop.source.legality.preconditions import counts_up, indices_die
from hotloop.source.legality.sites import Site
from hotloop.source.legality.unrolling import Unrolling
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class UnrollStatements(Transform):
    """Keeps the order of all statements. Makes the copies."""

    verb = "unroll statements"
    factor: int

    def apply(self, site: Site) -> Rewritten:
        require_reshapable(site)
        if site.loop.directives or not counts_up(site, site.loop) or site.bounds.index.type.size != 4:
            raise RefusalError(f"the {site.nest.name} loop is no plain loop that counts up by one")
        unrolling = Unrolling(site, self.factor, ({},) * self.factor)
        copies = unrolling.copies(site.loop.body)
        new, _ = unrolling.around(copies)
        verdict = required(indices_die(site, []))
        return replace(replaced(site, new, verdict, f" of {site.nest.name} by {self.factor}"), made=copies)
