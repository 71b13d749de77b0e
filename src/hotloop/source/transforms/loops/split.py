"""Splits a loop before and after one iteration.

In `for (j) a[i][j] -= a[i][k] * a[k][j]`, only `j == k` keeps the loop from being vectorised.
"""

from dataclasses import dataclass, field, replace

from hotloop.source.ir.editing import copied, read_of
from hotloop.source.ir.expressions import Kind, Variable
from hotloop.source.ir.ranges import Linear, Range
from hotloop.source.legality.bands import require_readable, require_reshapable
from hotloop.source.legality.preconditions import counts_up, indices_die, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.typedefs import stay_signed
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class Split(Transform):
    """The iterations keep their order. Makes the three loops."""

    verb = "split"
    name: str
    pivot: Variable = field(compare=False)
    """Its value is the iteration that stands alone."""

    def apply(self, site: Site) -> Rewritten:
        require_reshapable(site)
        bounds, kind = site.bounds, self.pivot.type
        signed = (
            bounds.index.type.signed
            and bounds.limit.type.signed
            and kind.signed
            and kind.kind is Kind.INTEGER
        )
        if site.loop.directives or not (
            signed and counts_up(site, site.loop) and kind.size == bounds.index.type.size
        ):
            raise RefusalError("it is no plain signed count by one")
        fixed = any(it.place.variable.key == self.pivot.key for it in site.analysis.uses)
        if (
            not fixed
            or any(
                self.pivot.key in (it.first.place.variable.key, it.second.place.variable.key)
                for it in site.analysis.dependences
            )
            or self.pivot.key in site.flow.summary(site.loop).changed
        ):
            raise RefusalError(f"{self.name} may change while the loop runs")
        verdict = required(
            [
                preconditions(site),
                *indices_die(site, [site.loop]),
                *stay_signed(site, [site.loop], self.pivot),
            ]
        )
        whole, at = Range.of(bounds), Linear.of(read_of(self.pivot))
        ranges = (
            Range(whole.lower, (at - 1, *whole.upper)),
            Range((at, *whole.lower), (*whole.upper, at)),
            Range((at + 1, *whole.lower), whole.upper),
        )
        require_readable(ranges[1], bounds.index)
        pieces = tuple(replace(copied(site.loop), bounds=it.bounds(bounds)) for it in ranges)
        return replaced(site, pieces, verdict, f" at {bounds.index.name} = {self.name}")
