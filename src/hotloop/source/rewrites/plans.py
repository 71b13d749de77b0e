"""Every legal interchange of a nest, and its tiles at the standard sizes."""

from collections.abc import Iterator
from itertools import permutations

from hotloop.source import openmp
from hotloop.source.ir.loops import Loop
from hotloop.source.nests import Forest, band_of, levels
from hotloop.source.printing.edits import UnfitError
from hotloop.source.rewrites.bands import rearranged
from hotloop.source.rewrites.costs import cycles
from hotloop.source.rewrites.obstacles import obstacles
from hotloop.source.rewrites.proposals import IMPERFECT, LONG_SHOT, Proposal, refusal
from hotloop.source.rewrites.reshaping import proposal, verdict_on
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import refused

TILE_SIZES = 8, 16, 32
_DEEPEST = 5
"""Orders are tried among at most this many loops."""


def reshapable(site: Site) -> bool:
    plain = openmp.directives_of(site.loop) in ((), (site.worksharing,))
    return plain and not any("simd" in it.words for it in openmp.around(site.placed))


def gain_of(site: Site, forest: Forest) -> float:
    return 1 - cycles(site, forest) / cycles(site, (site.nest,))


def _offer(site: Site, kind: str, title: str, order: tuple[int, ...], sizes: list[int]) -> Proposal:
    try:
        forest = (rearranged(site, band_of(site.nest)[: len(order)], order, sizes),)
        if sizes and not any(level.tile for level in levels(forest)):
            raise UnfitError("only a loop that counts up by one is tiled")
        verdict = verdict_on(site, forest)
        if verdict.refused:
            return refusal(kind, verdict)
        gain = gain_of(site, forest) if len(order) > 1 else 0.0
        return proposal(site, kind, title, forest, verdict, gain if gain else LONG_SHOT * (len(order) > 1))
    except UnfitError as unfit:
        return refusal(kind, refused(str(unfit)))


def interchange(site: Site) -> Iterator[Proposal]:
    """The orders that move this loop. Those that leave it in place belong to the loop inside it."""
    band = band_of(site.nest)[:_DEEPEST] if reshapable(site) else ()
    if len(band) == 1 and not site.nest.innermost and obstacles(site).sound:
        yield refusal("interchange", IMPERFECT)
    for order in permutations(range(len(band))):
        if order and order[0]:
            moved = max(n for n, position in enumerate(order) if n != position) + 1
            title = f"interchange to {', '.join(band[position].name for position in order)}"
            yield _offer(site, "interchange", title, order[:moved], [])


def tile(site: Site) -> Iterator[Proposal]:
    if not reshapable(site):
        return
    band = band_of(site.nest)[:_DEEPEST]
    if len(band) == 1:
        yield from _strips(site)
        return
    for size in TILE_SIZES:
        # Where the whole band cannot be tiled, its outer loops may be.
        offers = (
            _offer(site, "tile", f"tile {'×'.join([str(size)] * depth)}", tuple(range(depth)), [size] * depth)
            for depth in range(len(band), 1, -1)
        )
        first = next(offers)
        yield next((it for it in offers if not it.verdict.refused), first) if first.verdict.refused else first


def _strips(site: Site) -> Iterator[Proposal]:
    """Tiles of one loop, which keep the order of all iterations."""
    parent = site.flow.parent(site.loop)
    if not (isinstance(parent, Loop) and len(parent.body) == 1):
        offers = (_offer(site, "tile", f"tile {size}", (0,), [size]) for size in TILE_SIZES)
        yield from (it for it in offers if not it.verdict.refused)
