"""Unroll-and-jam of a sweep in which each row needs the one before, as Gauss-Seidel's does.

Each jammed row runs a few elements behind the one before it, so their chains of arithmetic overlap.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.directions import vectors
from hotloop.source.analysis.dependence.places import nested
from hotloop.source.analysis.dependence.polynomials import ONE, Polynomial
from hotloop.source.analysis.dependence.subscripts import meeting
from hotloop.source.analysis.nests import Level
from hotloop.source.ir.editing import plus, read_of, shifted
from hotloop.source.ir.loops import Arm, Branch
from hotloop.source.ir.ranges import combined
from hotloop.source.legality.ordering import judged
from hotloop.source.legality.sites import Site
from hotloop.source.legality.unrolling import inner_loop, unrolling
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class Skew(Transform):
    """Makes the loop that takes whole groups of rows."""

    verb = "skew"
    rows: int
    lag: int

    def apply(self, site: Site) -> Rewritten:
        copies = unrolling(site, self.rows)
        before, inner, after = inner_loop(site)
        loop, bounds = inner.loop, inner.loop.bounds
        assert bounds
        wide = all(it.signed and (it.size or 4) >= 4 for it in (bounds.index.type, bounds.limit.type))
        if before or after or not wide or site.analysis.counter(loop).varies or bounds.comparison == "!=":
            raise RefusalError("the loops are no rectangular nest over signed indices")
        verdict = required([*copies.verdicts(), *self._verdicts(site, inner)])
        index, body = read_of(bounds.index), []
        for offset in range(self.rows):
            behind = offset * self.lag
            tests = [combined(">=", index, plus(bounds.first, behind))] * bool(offset)
            tests += [combined(bounds.comparison, index, plus(bounds.limit, behind))] * (
                offset < self.rows - 1
            )
            row = shifted(copies.copy(loop.body, offset), bounds.index, -behind)
            body.append(Branch((Arm(combined("&&", *tests), row),), loop.body[0].span.anchor))
        longer = replace(bounds, limit=plus(bounds.limit, self.lag * (self.rows - 1)))
        new, main = copies.around((replace(loop, bounds=longer, body=tuple(body)),))
        words = f" by {self.lag} + unroll-and-jam {site.nest.name} by {self.rows}"
        return replace(replaced(site, new, verdict, words), made=(main,))

    def _verdicts(self, site: Site, inner: Level) -> Iterator[Verdict]:
        for dependence in site.analysis.dependences:
            if not dependence.certain and any(vector[0] for vector in dependence.vectors):
                yield judged(site, dependence, commutes=False)
        row, column = (Polynomial.of(site.analysis.counter(it.loop).index) for it in (site.nest, inner))
        time = column + Polynomial.of(self.lag) * row
        own = {it.variable.key for it in site.analysis.temporaries if len(it.loops) == 2}
        uses = [use for use in site.analysis.uses if use.place.variable.key not in own]
        for earlier in uses:
            for later in uses:
                if (earlier.writes or later.writes) and nested(earlier.place.shape, later.place.shape):
                    equations = meeting(earlier, later).equations
                    outside = min(len(earlier.counters), len(later.counters)) < 2
                    if outside or (1,) in vectors(earlier, later, equations, 1, [(time - ONE, time)]):
                        yield refused(f"a later row would reach an element of {later.place.name} too early")
