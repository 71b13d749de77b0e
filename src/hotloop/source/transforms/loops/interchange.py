"""Interchange: another order for perfectly nested loops."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.ir.loops import Loop
from hotloop.source.legality.bands import (
    band_at,
    governed_anew,
    reordering,
    rewrapped,
    scanned,
    with_private_indices,
)
from hotloop.source.legality.openmp.concurrency import shared_out
from hotloop.source.legality.openmp.sharing import PRIVATE
from hotloop.source.legality.ordering import in_order
from hotloop.source.legality.preconditions import canonical, hoisted
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class Interchange(Transform):
    """Braces, comments and directives stay where they are, and the headers move. Makes the outermost loop."""

    verb = "interchange"
    order: tuple[int, ...]
    """Depths, from the outermost loop of the result."""

    def apply(self, site: Site) -> Rewritten:
        band = band_at(site, len(self.order))
        moved = [band[depth] for depth in self.order]
        bounds = [it.bounds for it in scanned(site, moved)]
        verdict = required(self._verdicts(site, band))
        headers = zip(band, moved, bounds, strict=True)
        new = rewrapped(
            [replace(slot, bounds=own, header=loop.header, macro=loop.macro) for slot, loop, own in headers],
            band[-1].body,
        )
        names = ", ".join(it.index.name for it in bounds)
        return replaced(site, (with_private_indices(site, new),), verdict, f" to {names}")

    def _verdicts(self, site: Site, band: list[Loop]) -> Iterator[Verdict]:
        order = in_order(*self.order)
        yield from reordering(site, band, order)
        for place, depth in enumerate(self.order):
            yield from hoisted(band[depth], [band[it] for it in sorted(self.order[place:]) if it < depth])
        count = openmp.collapsed(site.worksharing) if site.worksharing else 0
        if self.order[:count] != tuple(range(count)):
            yield from governed_anew(site, band, order)
        for directive in openmp.directives_of(band[-1]) if self.order[-1] != len(band) - 1 else ():
            # A hint that stays innermost now speaks of another loop.
            if site.names(directive, *PRIVATE) & {it.bounds.index.name for it in band if it.bounds}:
                yield refused(f"the directive at line {directive.span.line} has a clause for an index")
            yield from canonical(site, band[self.order[-1]])
            yield shared_out(site, directive, order)
