"""Unroll-and-jam of a sweep in which each row needs the one before, as Gauss-Seidel's does.

Each jammed row runs a few elements behind the one before it, so their chains of arithmetic overlap.
"""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source.analysis.dependence.directions import vectors
from hotloop.source.analysis.dependence.places import nested
from hotloop.source.analysis.dependence.polynomials import ONE, Polynomial
from hotloop.source.analysis.dependence.subscripts import meeting
from hotloop.source.nests import Level, band_of
from hotloop.source.printing.edits import UnfitError
from hotloop.source.rewrites.bands import can_count
from hotloop.source.rewrites.jamming import jammed
from hotloop.source.rewrites.legality import judged
from hotloop.source.rewrites.obstacles import obstacles
from hotloop.source.rewrites.plans import gain_of, reshapable
from hotloop.source.rewrites.proposals import Proposal
from hotloop.source.rewrites.reshaping import proposal, verdict_on
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.styles import is_short
from hotloop.source.rewrites.verdicts import Verdict, weakest

_ROWS = 4, 8
_LAGS = 2, 3, 4
"""With a lag of 1, a stencil's row would wait for the element that the row before has only just begun."""
_WORTH_GUARDS = 0.25


def skew(site: Site) -> Iterator[Proposal]:
    band = band_of(site.nest)
    if len(band) != 2 or not band[1].innermost or site.worksharing or not reshapable(site):
        return
    if not obstacles(site).sound or not _can_lag(site, band[1]):
        return
    for rows in _ROWS:
        try:
            plain = jammed(site, site.nest, rows)
            # Where rows can be jammed as they are, that is the smaller change.
            if verdict_on(site, (plain,)).sound:
                return
            lag = next((it for it in _LAGS if not _overtakes(site, band[1], it)), 0)
            forest = (replace(plain, lag=lag),)
            if not lag or (gain := gain_of(site, forest)) < _WORTH_GUARDS:
                return
            if (verdict := weakest([verdict_on(site, forest), *_doubts(site)])).sound:
                title = f"skew by {lag} + unroll-and-jam {plain.name} by {rows}"
                yield proposal(site, "skew", title, forest, verdict, gain)
        except UnfitError:
            return


def _can_lag(site: Site, inner: Level) -> bool:
    bounds = inner.loop.bounds
    assert bounds
    wide = all(it.signed and (it.size or 4) >= 4 for it in (bounds.index.type, bounds.limit.type))
    fixed = not site.analysis.counter(inner.loop).varies
    return wide and fixed and can_count(site, inner) and not is_short(site, inner)


def _doubts(site: Site) -> Iterator[Verdict]:
    for dependence in site.analysis.dependences:
        if not dependence.certain and any(vector[0] for vector in dependence.vectors):
            yield judged(site, dependence, commutes=False)


def _overtakes(site: Site, inner: Level, lag: int) -> bool:
    """A later row would reach an element before an earlier row does, and one of them writes it."""
    row, column = (Polynomial.of(site.analysis.counter(it.loop).index) for it in (site.nest, inner))
    time = column + Polynomial.of(lag) * row
    own = {it.variable.key for it in site.analysis.temporaries if len(it.loops) == 2}
    uses = [use for use in site.analysis.uses if use.place.variable.key not in own]
    for earlier in uses:
        for later in uses:
            if (earlier.writes or later.writes) and nested(earlier.place.shape, later.place.shape):
                if min(len(earlier.counters), len(later.counters)) < 2:
                    return True
                found = vectors(earlier, later, meeting(earlier, later).equations, 1, [(time - ONE, time)])
                if (1,) in found:
                    return True
    return False
