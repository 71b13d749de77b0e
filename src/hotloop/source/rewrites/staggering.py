"""Unroll-and-jam of a triangular nest, such as the dot products of a factorisation or a triangular solve.

The copies share the part of the inner loop that all of them have. Then each in turn does its own rest, and
the statements after the inner loop.
"""

from collections.abc import Iterator

from hotloop.source.analysis.dependence.directions import Equation, vectors
from hotloop.source.analysis.dependence.places import nested
from hotloop.source.analysis.dependence.polynomials import Polynomial
from hotloop.source.analysis.dependence.subscripts import meeting
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.nests import Level, Run, placed_runs
from hotloop.source.rewrites.bands import can_count
from hotloop.source.rewrites.legality import judged
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import Verdict, refused


def can_stagger(site: Site, level: Level) -> bool:
    """It holds one loop, which starts at a fixed place and goes one step further in each of its iterations."""
    inner, *others = [item for item in level.body if isinstance(item, Level)]
    if others or level.range or inner.range or not inner.innermost or not can_count(site, inner):
        return False
    ours, theirs = site.analysis.counter(level.loop), site.analysis.counter(inner.loop)
    if len(theirs.conditions) < 2 or inner.loop is not inner.shell or inner.loop.directives:
        return False
    assert theirs.first and theirs.limit
    outer, bounds = site.dialect.range_of(level.loop), site.dialect.range_of(inner.loop)
    grows = theirs.limit.factor_of(ours.index).constant == bounds.upper[0].factor_of(outer.index) == 1
    # Each rest starts where the shared part ends, which must not be before the inner loop starts.
    fewest = bounds.upper[0].with_value(outer.index, outer.lower[0]) - bounds.lower[0] + 1
    return grows and ours.depth not in theirs.first.varies and not fewest.terms and fewest.constant >= 0


def in_shared_part(site: Site, inner: Level) -> Equation:
    """Bounds the second use's inner index by the first use's limit, which is at least the shared part's."""
    counter = site.analysis.counter(inner.loop)
    assert counter.limit
    return counter.limit, Polynomial.of(counter.index)


def staggering_verdicts(site: Site, level: Level) -> Iterator[Verdict]:
    position, inner = next((n, item) for n, item in enumerate(level.body) if isinstance(item, Level))
    before = [item for item in level.body[:position] if isinstance(item, Run)]
    runs = [run for run, _ in placed_runs((level,))]
    depth = site.analysis.counter(level.loop).depth
    for dependence in site.analysis.dependences:
        across = any(vector[depth:][:1] != (0,) and not any(vector[:depth]) for vector in dependence.vectors)
        if (
            not dependence.certain
            and across
            and dependence.first.run in runs
            and dependence.second.run in runs
        ):
            yield judged(site, dependence, commutes=False)
    own = {
        it.variable.key for it in site.analysis.temporaries if any(loop is level.loop for loop in it.loops)
    }
    uses = [use for use in site.analysis.uses if use.run in runs and use.place.variable.key not in own]
    for earlier in (use for use in uses if use.run not in before):
        for later in (use for use in uses if use.run in before or use.run in inner.body):
            if _overtakes(site, inner, earlier, later, depth):
                yield refused(f"an iteration of the {level.name} loop needs the end of the one before it")


def _overtakes(site: Site, inner: Level, earlier: Use, later: Use, depth: int) -> bool:
    """`later` is in a part that now comes early, and may touch what an earlier iteration does not touch first."""
    if not (earlier.writes or later.writes) or not nested(earlier.place.shape, later.place.shape):
        return False
    shared = later.run in inner.body and len(later.counters) > depth + 1
    both = shared and earlier.run is later.run and len(earlier.counters) > depth + 1
    bound = [in_shared_part(site, inner)] * shared
    found = vectors(earlier, later, meeting(earlier, later).equations, depth + 1 + both, bound)
    return any(not any(it[:depth]) and it[depth] > 0 and (not both or it[-1] < 0) for it in found)
