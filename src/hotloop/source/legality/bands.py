"""What interchange and tiling share: perfectly nested loops, their bounds in a new order, and its legality."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import Mention, parts_of
from hotloop.source.analysis.nests import band_of
from hotloop.source.ir.expressions import Variable
from hotloop.source.ir.loops import Bounds, Clause, Loop, Node
from hotloop.source.ir.ranges import Linear, Range, follows
from hotloop.source.legality.openmp.concurrency import shared_out
from hotloop.source.legality.openmp.sharing import PRIVATE, redistribution, thread_private
from hotloop.source.legality.ordering import Order, in_order, reordered
from hotloop.source.legality.preconditions import canonical, counts_up, indices_die, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.typedefs import stay_signed
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.refusal import RefusalError

_MOST_TERMS = 2
"""A bound that is the least or greatest of more values is no longer readable."""


@dataclass(frozen=True)
class Scan:
    bounds: Bounds
    """Of a loop in its new place."""
    hull: Range | None = None
    """Its range over all iterations of the others, where that is wider."""


def is_reshapable(site: Site) -> bool:
    plain = openmp.directives_of(site.loop) in ((), (site.worksharing,))
    return plain and not any("simd" in it.words for it in openmp.around(site.placed))


def require_reshapable(site: Site) -> None:
    required([preconditions(site)])
    if not is_reshapable(site) or openmp.governed_from_outside(site.placed):
        raise RefusalError("a directive ties the loop to its present form")


def band_at(site: Site, depth: int) -> list[Loop]:
    require_reshapable(site)
    band = [level.loop for level in band_of(site.nest)[:depth]]
    if len(band) < depth:
        raise RefusalError("other statements stand between the loops")
    for loop in band:
        counter = site.analysis.counter(loop)
        if counter.depth in counter.varies:
            raise RefusalError(
                f"the bounds or step of the {_bounds(loop).index.name} loop may change while it runs"
            )
    return band


def rewrapped(loops: Sequence[Loop], body: tuple[Node, ...]) -> Loop:
    """These loops, each inside the one before, around `body`."""
    inner = replace(loops[-1], body=body)
    return rewrapped(loops[:-1], (inner,)) if len(loops) > 1 else inner


def reordering(site: Site, band: list[Loop], order: Order) -> Iterator[Verdict]:
    yield preconditions(site)
    for temporary in site.analysis.temporaries:
        if len(temporary.loops) < len(band):
            index = _bounds(temporary.loops[-1]).index.name
            yield refused(
                f"{temporary.variable.name} holds a value throughout each iteration of the {index} loop"
            )
    declared = {(it.index.name, it.index.key) for it in map(_bounds, band) if it.declares}
    read = [it.reference.variable for loop in band for it in parts_of(loop) if isinstance(it, Mention)]
    for variable in (*(_bounds(it).index for it in band), *read):
        if any(name == variable.name and key != variable.key for name, key in declared):
            yield refused(f"two variables in the nest's headers are both named {variable.name}")
    yield from reordered(site, lambda _, shared: order + in_order(*range(len(band), shared)))
    yield from indices_die(site, band)
    if any(site.analysis.counter(it).varies for it in band) or any(coarse for _, coarse in order):
        yield from stay_signed(site, band)


def governed_anew(site: Site, band: list[Loop], order: Order) -> Iterator[Verdict]:
    """The directive on the nest comes to share out the first loops of this order."""
    directive = site.worksharing
    assert directive
    count = openmp.collapsed(directive)
    if count > len(order):
        yield refused("the directive would no longer govern one plain nest")
    if count > 1 and any(site.analysis.counter(it).varies for it in band):
        yield refused("the collapsed loops would not be rectangular")
    for loop in band:
        if _bounds(loop).index.name in site.names(directive, "shared", "firstprivate"):
            yield refused(f"the directive has a clause for {_bounds(loop).index.name}")
    yield from redistribution(site)
    for place, (depth, _) in enumerate(order[:count]):
        yield from canonical(site, band[depth])
        yield shared_out(site, directive, order[: place + 1])


def with_private_indices(site: Site, new: Loop) -> Loop:
    """In C, an index is private only while the directive governs its loop."""
    directive = site.worksharing
    if directive is None or site.flow.fortran:
        return new
    count = openmp.collapsed(directive)
    governed, loop = site.names(directive, *PRIVATE), new
    for _ in range(min(count, len(band_of(site.nest)))):
        governed.add(_bounds(loop).index.name)
        loop = loop.body[0] if isinstance(loop.body[0], Loop) else loop
    before = (_bounds(it.loop) for it in band_of(site.nest)[:count])
    names = [
        it.index.name
        for it in before
        if not (it.declares or it.index.name in governed or thread_private(site, it.index))
    ]
    return openmp.with_clauses(new, directive, Clause("private", ", ".join(names))) if names else new


def require_readable(bounds: Range, index: Variable) -> None:
    if max(len(bounds.lower), len(bounds.upper)) > _MOST_TERMS:
        raise RefusalError(f"the new bounds of the {index.name} loop would be too involved")


def scanned(site: Site, moved: Sequence[Loop], hulls: bool = False) -> list[Scan]:
    """The bounds that go through the same iterations with the loops in this order."""
    counters = [site.analysis.counter(loop) for loop in moved]
    scans = [Scan(_bounds(loop)) for loop in moved]
    used = {depth for counter in counters for depth in counter.varies}
    if not used or (
        not hulls and all(it.varies <= {c.depth for c in counters[:n]} for n, it in enumerate(counters))
    ):
        return scans
    involved = [n for n, counter in enumerate(counters) if counter.varies or counter.depth in used]
    indices = [scans[n].bounds.index for n in involved]
    system = [
        it for n in involved for it in _checked_range(site, moved, n).constraints(scans[n].bounds.index)
    ]
    enforced: list[Linear] = []
    for place, (n, index) in enumerate(zip(involved, indices, strict=True)):
        own = _needed(_projected(system, indices[place + 1 :]), index, enforced)
        enforced += own
        bounds, new = scans[n].bounds, _range(index, own)
        require_readable(new, index)
        hull = _range(
            index, _needed(_projected(system, [it for it in indices if it is not index]), index, [])
        )
        scans[n] = Scan(bounds if new == Range.of(bounds) else new.bounds(bounds), hull)
    return scans


def _bounds(loop: Loop) -> Bounds:
    assert loop.bounds
    return loop.bounds


def _checked_range(site: Site, band: Sequence[Loop], position: int) -> Range:
    """The loop's bounds, which must show the other indices just as the analysis has them."""
    loop = band[position]
    counter, bounds = site.analysis.counter(loop), _bounds(loop)
    name = bounds.index.name
    if not counts_up(site, loop) or not (bounds.index.type.signed and bounds.limit.type.signed):
        raise RefusalError(f"the nest is not rectangular, and the {name} loop is no signed count by one")
    assert counter.first and counter.limit
    found = Range.of(bounds)
    for value, sums in ((counter.first, found.lower), (counter.limit, found.upper)):
        for other in band:
            depth, index = site.analysis.counter(other).depth, _bounds(other).index
            factors = [it.factor_of(index) for it in sums]
            if (
                any(it.hides(index) for it in sums)
                or max(map(abs, factors)) > 1
                or any(factors) != (depth in value.varies)
            ):
                raise RefusalError(f"the bounds of the {name} loop depend on {index.name} in no simple way")
    return found


def _projected(system: list[Linear], indices: list[Variable]) -> list[Linear]:
    """Fourier-Motzkin elimination. Each value of the system is not negative."""
    for index in indices:
        if any(abs(it.factor_of(index)) > 1 for it in system):
            raise RefusalError("the new bounds would need division")
        lower, upper, rest = ([it for it in system if it.factor_of(index) == sign] for sign in (1, -1, 0))
        system = rest + [a + b for a in lower for b in upper]
    return system


def _needed(system: list[Linear], index: Variable, given: list[Linear]) -> list[Linear]:
    """The bounds on one index, without those that follow from the rest."""
    kept = list(dict.fromkeys(it for it in system if it.factor_of(index)))
    for candidate in reversed(kept.copy()):
        others = [it for it in kept if it is not candidate]
        same_side = any(it.factor_of(index) == candidate.factor_of(index) for it in others)
        if same_side and follows(candidate, (*given, *others)):
            kept = others
    return kept


def _range(index: Variable, system: list[Linear]) -> Range:
    if any(abs(it.factor_of(index)) > 1 for it in system):
        raise RefusalError("the new bounds would need division")
    own = Linear.of(index)
    lower = tuple(own - it for it in system if it.factor_of(index) > 0)
    return Range(lower, tuple(it + own for it in system if it.factor_of(index) < 0))
