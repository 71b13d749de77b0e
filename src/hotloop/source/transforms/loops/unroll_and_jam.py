"""Unroll-and-jam: the loops inside a loop do several of its iterations at once."""

from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.analysis import Dependence
from hotloop.source.analysis.nests import Level, levels
from hotloop.source.ir.loops import Node
from hotloop.source.legality.ordering import OUTERMOST, Order, in_order, reordered
from hotloop.source.legality.sites import Site
from hotloop.source.legality.unrolling import Unrolling, unrolling
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class UnrollAndJam(Transform):
    """Makes the loop that takes whole groups of iterations."""

    verb = "unroll-and-jam"
    factor: int

    @property
    def figures(self) -> str:
        return str(self.factor)

    def apply(self, site: Site) -> Rewritten:
        copies = unrolling(site, self.factor)
        for inner in levels(site.nest.body):
            if 0 in site.analysis.counter(inner.loop).varies:
                raise RefusalError(
                    f"the {inner.name} loop differs between iterations of the {site.nest.name} loop"
                )
        verdict = required([*copies.verdicts(), *reordered(site, _order)])
        new, main = copies.around(_jammed(site.nest, copies))
        return replace(replaced(site, new, verdict, f" {site.nest.name} by {self.factor}"), made=(main,))


def _order(dependence: Dependence, shared: int) -> Order:
    together = dependence.first.run is dependence.second.run
    return ((0, True), *in_order(*range(1, shared)), *OUTERMOST * together)


def _jammed(level: Level, copies: Unrolling) -> tuple[Node, ...]:
    body: list[Node] = []
    for item in level.body:
        body += (
            [replace(item.loop, body=_jammed(item, copies))]
            if isinstance(item, Level)
            else copies.copies(item.nodes)
        )
    return tuple(body)
