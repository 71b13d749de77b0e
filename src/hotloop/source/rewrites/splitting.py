"""Splits an innermost loop at the one iteration that writes what all the others read.

In `for (j) a[i][j] -= a[i][k] * a[k][j]`, only `j == k` keeps the loop from being vectorised.
"""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source.analysis.dependence.mentions import subscripts_of
from hotloop.source.analysis.dependence.polynomials import Polynomial
from hotloop.source.facts import Separation
from hotloop.source.ir.expressions import Expression, Kind, Literal, Operation, Reference
from hotloop.source.linear import Linear
from hotloop.source.nests import loose_jumps
from hotloop.source.rewrites.bands import can_count
from hotloop.source.rewrites.concurrency import concurrency
from hotloop.source.rewrites.costs import contiguous
from hotloop.source.rewrites.hints import hint_for
from hotloop.source.rewrites.legality import Schedule
from hotloop.source.rewrites.obstacles import indices_die, obstacles
from hotloop.source.rewrites.proposals import Proposal
from hotloop.source.rewrites.reshaping import proposal
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.styles import is_short
from hotloop.source.rewrites.substitution import with_loop
from hotloop.source.rewrites.verdicts import Verdict, weakest

_GAIN = 0.6


def split(site: Site) -> Iterator[Proposal]:
    """The pieces keep the order of all iterations, so only the hints on them need a test."""
    nest, bounds = site.nest, site.loop.bounds
    assert bounds
    if site.loop.directives or not nest.innermost or not obstacles(site).sound or is_short(site, nest):
        return
    if not (can_count(site, nest) and bounds.index.type.signed and bounds.limit.type.signed):
        return
    pivot = _pivot(site)
    if not pivot or not pivot.span or not contiguous(site, nest) or any(loose_jumps(site.loop.body)):
        return
    if pivot.type.size != bounds.index.type.size or _independent(site).sound:
        return
    following = Operation("+", (pivot, Literal(1, pivot.type)), pivot.type)
    sides = [
        with_loop(site, replace(site.loop, bounds=it))
        for it in (replace(bounds, limit=pivot, comparison="<"), replace(bounds, first=following))
    ]
    verdict = weakest([*map(_independent, sides), *indices_die(site, [site.loop])])
    # A run tests facts on the whole loop, where the pivot makes an element repeat.
    if not verdict.sound or any(fact.separation is Separation.ITERATIONS for fact in verdict.facts):
        return
    name = site.dialect.text_of(pivot.span)
    whole, at = site.dialect.range_of(site.loop), Linear.parse(name)
    ranges = (
        replace(whole, upper=(at - 1, *whole.upper)),
        replace(whole, lower=(at, *whole.lower), upper=(at, *whole.upper)),
        replace(whole, lower=(at + 1, *whole.lower)),
    )
    before, after = (hint_for(it, it.nest, Schedule.of((it.nest,))) for it in sides)
    pieces = tuple(
        replace(nest, range=it, hint=hint) for it, hint in zip(ranges, (before, "", after), strict=True)
    )
    title = f"split at {nest.name} = {name}" + " + simd" * bool(before or after)
    reason = f"before and after {nest.name} = {name} the iterations are independent, and can be vectorised"
    yield replace(proposal(site, "split", title, pieces, verdict, _GAIN), reason=reason)


def _independent(site: Site) -> Verdict:
    return concurrency(site, Schedule.of((site.nest,)), site.nest, lockstep=False).verdict


def _pivot(site: Site) -> Expression | None:
    """A variable that picks an element to read, in the place where the index picks the one to write."""
    index = Polynomial.of(site.analysis.counter(site.loop).index)
    for write in (use for use in site.analysis.uses if use.writes and use.place.subscripts[-1:] == (index,)):
        for read in site.analysis.uses:
            if (
                read.reference
                and read.place.shape == write.place.shape
                and not read.place.subscripts[-1].varies
            ):
                value = subscripts_of(read.reference)[-1:]
                if value and _is_plain(site, value[0]):
                    return value[0]
    return None


def _is_plain(site: Site, value: Expression) -> bool:
    """Its text means the same in the loop's header as in its body."""
    if not isinstance(value, Reference) or value.path or not value.span or not value.span.editable:
        return False
    named = site.dialect.text_of(value.span).lower() == value.variable.name.lower()
    fixed = value.variable.key not in site.flow.summary(site.loop).changed
    inside = site.loop.header.end <= value.span.start < site.loop.span.end
    return named and fixed and inside and value.type.kind is Kind.INTEGER and value.type.signed
