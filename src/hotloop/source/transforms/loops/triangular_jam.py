"""Unroll-and-jam of a triangular nest, such as the dot products of a factorisation or a triangular solve.

The copies share the part of the inner loop that all of them have. Then each in turn does its own rest, and
the statements after the inner loop.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.directions import vectors
from hotloop.source.analysis.dependence.places import nested
from hotloop.source.analysis.dependence.polynomials import Polynomial
from hotloop.source.analysis.dependence.subscripts import meeting
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.analysis.nests import Level
from hotloop.source.ir.ranges import Linear, Range
from hotloop.source.legality.ordering import judged
from hotloop.source.legality.sites import Site
from hotloop.source.legality.unrolling import inner_loop, unrolling
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class TriangularJam(Transform):
    """Makes the loop that takes whole groups of iterations."""

    verb = "unroll-and-jam"
    factor: int

    @property
    def figures(self) -> str:
        return str(self.factor)

    def apply(self, site: Site) -> Rewritten:
        copies = unrolling(site, self.factor)
        before, inner, after = inner_loop(site)
        loop, bounds = inner.loop, inner.loop.bounds
        assert bounds
        last = _last(site, inner)
        verdict = required([*copies.verdicts(), *_verdicts(site, inner)])
        body = (*copies.copies(before), replace(loop, body=copies.copies(loop.body)))
        for offset in range(self.factor):
            rest = replace(
                loop,
                bounds=Range((last + 1,), (last + offset,)).bounds(bounds),
                body=copies.copy(loop.body, offset),
            )
            body += (rest,) * bool(offset) + copies.copy(after, offset)
        new, main = copies.around(body)
        return replace(replaced(site, new, verdict, f" {site.nest.name} by {self.factor}"), made=(main,))


def _last(site: Site, inner: Level) -> Linear:
    """Of an inner loop that starts at a fixed place and goes one step further in each outer iteration."""
    assert inner.loop.bounds
    index, counter = site.bounds.index, site.analysis.counter(inner.loop)
    outer, own = Range.of(site.bounds), Range.of(inner.loop.bounds)
    if (
        len(counter.conditions) == 2 == len(own.lower + own.upper)
        and counter.first
        and not counter.first.varies
    ):
        (last,) = own.upper
        # Each rest starts where the shared part ends, which must not be before the inner loop starts.
        fewest = last - Linear.of(index) + outer.lower[0] - own.lower[0] + 1
        if last.factor_of(index) == 1 and not last.hides(index) and not fewest.terms and fewest.constant >= 0:
            return last
    raise RefusalError(
        f"the {inner.name} loop does not grow by one in each iteration of the {index.name} loop"
    )


def _verdicts(site: Site, inner: Level) -> Iterator[Verdict]:
    before = site.nest.body[: site.nest.body.index(inner)]
    for dependence in site.analysis.dependences:
        if not dependence.certain and any(vector[0] for vector in dependence.vectors):
            yield judged(site, dependence, commutes=False)
    own = {it.variable.key for it in site.analysis.temporaries}
    uses = [use for use in site.analysis.uses if use.place.variable.key not in own]
    for earlier in (use for use in uses if use.run not in before):
        for later in (use for use in uses if use.run in before or use.run in inner.body):
            if _overtakes(site, inner, earlier, later):
                yield refused(f"an iteration of the {site.nest.name} loop needs the end of the one before it")


def _overtakes(site: Site, inner: Level, earlier: Use, later: Use) -> bool:
    """`later` is in a part that now comes early, and may touch what an earlier iteration does not touch first."""
    if not (earlier.writes or later.writes) or not nested(earlier.place.shape, later.place.shape):
        return False
    shared = later.run in inner.body and len(later.counters) > 1
    both = shared and earlier.run is later.run and len(earlier.counters) > 1
    counter = site.analysis.counter(inner.loop)
    assert counter.limit
    # The earlier iteration's limit is at least that of the shared part.
    bound = [(counter.limit, Polynomial.of(counter.index))] * shared
    found = vectors(earlier, later, meeting(earlier, later).equations, 1 + both, bound)
    return any(it[0] > 0 and (not both or it[-1] < 0) for it in found)
