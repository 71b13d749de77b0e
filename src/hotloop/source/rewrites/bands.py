"""Interchange and tiling: a new order, and new bounds, for perfectly nested loops."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from hotloop.source.ir.expressions import Kind
from hotloop.source.linear import Linear, Range
from hotloop.source.nests import Level, stacked
from hotloop.source.printing.edits import UnfitError
from hotloop.source.rewrites.sites import Site

_NEAR_OVERFLOW = (1 << 31) - (1 << 12)
_MOST_TERMS = 2
"""A bound that is the least or greatest of more values is no longer readable."""


def rearranged(site: Site, band: Sequence[Level], order: Sequence[int], sizes: Sequence[int] = ()) -> Level:
    """`order` lists positions in the band, outermost first. `sizes` go with it; 0 leaves a loop untiled."""
    moved = [band[position] for position in order]
    sizes = [
        size * can_count(site, level) for level, size in zip(moved, sizes or [0] * len(band), strict=True)
    ]
    counters = [site.analysis.counter(level.loop) for level in moved]
    depths = {counter.depth for counter in counters}
    for level, counter in zip(moved, counters, strict=True):
        if not counter.sign or counter.depth in counter.varies:
            raise UnfitError(f"the bounds or step of the {level.name} loop may change while it runs")
    tied = [bool(counter.varies & depths) for counter in counters]
    in_place = all(
        counter.varies & depths <= {it.depth for it in counters[:n]} for n, counter in enumerate(counters)
    )
    ranges: list[Range | None] = [None] * len(band)
    hulls: list[Range | None] = [None] * len(band)
    if any(tied) and (not in_place or any(sizes)):
        ranges, hulls = _polyhedron(site, moved, tied)
    tiles, points = [], []
    for slot, level, size, bounds, hull in zip(band, moved, sizes, ranges, hulls, strict=True):
        if size:
            bounds = bounds or site.dialect.range_of(level.loop)
            name = site.dialect.fresh(*_tile_names(bounds.index, site.flow.fortran))
            tiles.append(Level(level.loop, None, (), replace(hull or bounds, index=name), tile=size))
            bounds = _within_tile(bounds, hull or bounds, name, size)
        if bounds and max(len(bounds.lower), len(bounds.upper)) > _MOST_TERMS:
            raise UnfitError(f"the new bounds of the {level.name} loop would be too involved")
        same = bounds is None or bounds == site.dialect.range_of(level.loop)
        empty = not size or bool(any(tied))
        points.append(Level(level.loop, slot.shell, (), None if same else bounds, may_be_empty=empty))
    return stacked((*tiles, *points), band[-1].body)


def can_count(site: Site, level: Level) -> bool:
    """It counts up by one between integers, and may safely count a little further."""
    bounds = level.loop.bounds
    assert bounds
    integers = all(it.type.kind is Kind.INTEGER for it in (bounds.first, bounds.limit))
    counter = site.analysis.counter(level.loop)
    offset = dict(counter.limit.terms).get((), 0) if counter.limit else 0
    # An unsigned constant close to the end of its range counts as negative.
    wraps = not bounds.index.type.signed and counter.limit is not None and (counter.limit.constant or 0) < -1
    return integers and counter.step == 1 and offset < _NEAR_OVERFLOW and not wraps


def _tile_names(index: str, fortran: bool) -> tuple[str, ...]:
    """In Fortran a module or an included file may well have a name like `ii`, and it would be the same variable."""
    suffix = "_TILE" if index.isupper() else "_tile"
    return (index * 2, index + suffix) if len(index) == 1 and not fortran else (index + suffix,)


def _within_tile(bounds: Range, hull: Range, name: str, size: int) -> Range:
    start = Linear(((name, 1),))
    whole = hull.trips is not None and hull.trips % size == 0
    lower = [it for it in bounds.lower if it not in hull.lower]
    upper = [it for it in bounds.upper if not (whole and it in hull.upper)]
    return Range(bounds.index, (start, *lower), (start + (size - 1), *upper))


def _polyhedron(
    site: Site, moved: list[Level], tied: list[bool]
) -> tuple[list[Range | None], list[Range | None]]:
    """The bounds of each loop in its new place, and its bounds over all iterations of the others."""
    counters = [site.analysis.counter(level.loop) for level in moved]
    used = {depth for counter in counters for depth in counter.varies}
    involved = [n for n, counter in enumerate(counters) if tied[n] or counter.depth in used]
    originals = {n: _checked_range(site, moved, n) for n in involved}
    names = [bounds.index for bounds in originals.values()]
    system = []
    for bounds in originals.values():
        index = Linear(((bounds.index, 1),))
        system += [index - bounds.lower[0], bounds.upper[0] - index]
    ranges: list[Range | None] = [None] * len(moved)
    hulls: list[Range | None] = [None] * len(moved)
    enforced: list[Linear] = []
    for place, (n, name) in enumerate(zip(involved, names, strict=True)):
        own = _needed(_projected(system, names[place + 1 :]), name, enforced)
        enforced += own
        ranges[n] = _range(name, own)
        hulls[n] = _range(name, _needed(_projected(system, [it for it in names if it != name]), name, []))
    return ranges, hulls


def _checked_range(site: Site, band: list[Level], position: int) -> Range:
    """The loop's bounds as text, which must show the other indices just as the model has them."""
    level = band[position]
    counter, bounds = site.analysis.counter(level.loop), level.loop.bounds
    assert bounds and counter.first and counter.limit
    if not can_count(site, level) or not (bounds.index.type.signed and bounds.limit.type.signed):
        raise UnfitError(f"the nest is not rectangular, and the {level.name} loop is no signed count by one")
    found = site.dialect.range_of(level.loop)
    for value, text in ((counter.first, found.lower[0]), (counter.limit, found.upper[0])):
        for other in band:
            index = site.analysis.counter(other.loop).index
            factor = (
                text.factor_of(site.dialect.range_of(other.loop).index) if index.varies & value.varies else 0
            )
            hidden = any(symbol.erratic and index.varies & symbol.varies for symbol in value.symbols())
            if hidden or abs(factor) > 1 or value.factor_of(index).constant != factor:
                raise UnfitError(
                    f"the bounds of the {level.name} loop depend on {other.name} in no simple way"
                )
    return found


def _projected(system: list[Linear], names: list[str]) -> list[Linear]:
    """Fourier-Motzkin elimination. Each value of the system is not negative."""
    for name in names:
        if any(abs(it.factor_of(name)) > 1 for it in system):
            raise UnfitError("the new bounds would need division")
        lower, upper, rest = ([it for it in system if it.factor_of(name) == sign] for sign in (1, -1, 0))
        system = rest + [a + b for a in lower for b in upper]
    return system


def _needed(system: list[Linear], name: str, given: list[Linear]) -> list[Linear]:
    """The bounds on one index, without those that follow from the rest."""
    kept = list(dict.fromkeys(it for it in system if it.factor_of(name)))
    for candidate in reversed(kept.copy()):
        others = [it for it in kept if it is not candidate]
        same_side = any(it.factor_of(name) == candidate.factor_of(name) for it in others)
        if same_side and _impossible((*given, *others, -candidate - 1)):
            kept = others
    return kept


@lru_cache(maxsize=1 << 12)
def _impossible(system: tuple[Linear, ...]) -> bool:
    import islpy as isl

    names = {word: f"x{n}" for n, word in enumerate({word for it in system for word, _ in it.terms})}
    sums = [" ".join([str(it.constant), *(f"{f:+}{names[word]}" for word, f in it.terms)]) for it in system]
    return bool(isl.Set(f"{{ [{', '.join(names.values())}] : {' >= 0 and '.join(sums)} >= 0 }}").is_empty())


def _range(name: str, system: list[Linear]) -> Range:
    if any(abs(it.factor_of(name)) > 1 for it in system):
        raise UnfitError("the new bounds would need division")
    index = Linear(((name, 1),))
    lower = tuple(index - it for it in system if it.factor_of(name) > 0)
    return Range(name, lower, tuple(it + index for it in system if it.factor_of(name) < 0))
