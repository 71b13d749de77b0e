"""Tiling: perfectly nested loops go through their iterations a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.ir.editing import read_of
from hotloop.source.ir.expressions import Literal, Storage, Variable
from hotloop.source.ir.loops import Bounds, Loop
from hotloop.source.ir.ranges import INT, LONG, Linear, Range
from hotloop.source.legality.bands import (
    Scan,
    band_at,
    governed_anew,
    reordering,
    require_readable,
    rewrapped,
    scanned,
    with_private_indices,
)
from hotloop.source.legality.ordering import in_order
from hotloop.source.legality.preconditions import counts_up, hoisted
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class Tile(Transform):
    """Makes the outermost loop within a tile, then the outermost loop over tiles."""

    verb = "tile"
    sizes: tuple[int, ...]
    """For each loop, from the outermost. 0 leaves one whole, as is any that does not count up by one."""

    @property
    def figures(self) -> str:
        return "×".join(str(it or "all") for it in self.sizes)

    def apply(self, site: Site) -> Rewritten:
        band = band_at(site, len(self.sizes))
        sizes = [size * counts_up(site, loop) for size, loop in zip(self.sizes, band, strict=True)]
        if not any(sizes[1:] or sizes):
            raise RefusalError("only a loop that counts up by one is tiled")
        tiles: list[Loop] = []
        points: list[Loop] = []
        for loop, scan, size in zip(band, scanned(site, band, hulls=True), sizes, strict=True):
            bounds = scan.bounds
            if size:
                steps = _over_tiles(site, scan, size, [it.bounds.index.name for it in tiles if it.bounds])
                tiles.append(Loop(steps, (), site.loop.span.anchor, loop.header, macro=loop.macro))
                bounds = _within_tile(scan, steps.index, size)
            points.append(replace(loop, bounds=bounds))
        verdict = required(_verdicts(site, band, sizes))
        tiles[0], points[0] = (
            replace(tiles[0], directives=site.loop.directives),
            replace(points[0], directives=()),
        )
        inner = rewrapped(points, band[-1].body)
        new = with_private_indices(site, rewrapped(tiles, (inner,)))
        words = " " + "×".join(str(size or "all") for size in sizes)
        return replace(replaced(site, (new,), verdict, words), made=(inner, new))


def _verdicts(site: Site, band: list[Loop], sizes: list[int]) -> Iterator[Verdict]:
    coarse = tuple((depth, True) for depth, size in enumerate(sizes) if size)
    order = coarse + in_order(*range(len(band)))
    yield from reordering(site, band, order)
    for depth, _ in coarse:
        yield from hoisted(
            band[depth], [loop for loop, size in zip(band[:depth], sizes, strict=False) if not size]
        )
    if site.worksharing:
        if openmp.collapsed(site.worksharing) > len(coarse):
            raise RefusalError("the directive would no longer govern one plain nest")
        yield from governed_anew(site, band, order)


def _over_tiles(site: Site, scan: Scan, size: int, taken: list[str]) -> Bounds:
    like, hull = scan.bounds, scan.hull or Range.of(scan.bounds)
    own = like.index.name
    suffixed = own + ("_TILE" if own.isupper() else "_tile")
    name = site.fresh(*[own * 2] * (len(own) == 1 and not site.flow.fortran), suffixed, taken=taken)
    index = Variable(
        name, f"{name}#tile", like.index.type, Storage.LOCAL, escapes=False, like=read_of(like.index)
    )
    # The step past the last tile must not overflow. Fortran counts its iterations beforehand.
    small = all(not it.terms for it in hull.upper) and (like.index.type.size or 4) >= 4
    if not (site.flow.fortran or small or like.index.type.size == 8):
        wide = like.limit.type if like.limit.type.size == 8 and not like.limit.type.signed else LONG
        wide = replace(wide, spelling="long" if wide.signed else "unsigned long")
        index = replace(
            index, type=wide, like=read_of(Variable(own, like.index.key, wide, specifier=wide.spelling))
        )
    return replace(hull.bounds(like), index=index, step=Literal(size, INT), declares=True)


def _within_tile(scan: Scan, tile: Variable, size: int) -> Bounds:
    own = Range.of(scan.bounds)
    hull, start = scan.hull or own, Linear.of(tile)
    whole = hull.trips is not None and hull.trips % size == 0
    lower = [it for it in own.lower if it not in hull.lower]
    upper = [it for it in own.upper if not (whole and it in hull.upper)]
    inner = Range((start, *lower), (start + (size - 1), *upper))
    require_readable(inner, scan.bounds.index)
    return inner.bounds(scan.bounds)
