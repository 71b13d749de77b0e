"""Every legal interchange of a nest, its tiles at the standard sizes, and fusion with the next loop."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.nests import band_of
from hotloop.source.ir.loops import Loop
from hotloop.source.legality.bands import is_reshapable
from hotloop.source.legality.preconditions import counts_up, preconditions
from hotloop.source.legality.verdicts import required
from hotloop.source.scripts import Draft, Transform
from hotloop.source.strategies.candidates import IMPERFECT, LONG_SHOT, Candidate, Declined, attempt
from hotloop.source.strategies.costs import WORTH_TRYING, Blocking, gain_of
from hotloop.source.strategies.reasons import reason_for
from hotloop.source.transforms.loops.fuse import Fuse, matching_loops
from hotloop.source.transforms.loops.interchange import Interchange
from hotloop.source.transforms.loops.strips import StripMine
from hotloop.source.transforms.loops.tile import Tile

Found = Iterator[Candidate | Declined]
TILE_SIZES = 8, 16, 32
_STRIP, _FEW_ASSUMPTIONS = 64, 3
_DEEPEST = 5
"""Orders are tried among at most this many loops."""


def _offer(start: Draft, transform: Transform, blocking: Blocking) -> Candidate | Declined:
    found = attempt(start, transform.verb, transform, "", 0.0)
    if isinstance(found, Declined):
        return found
    several = len(blocking.order) > 1
    gain = (gain_of(start.root, [blocking]) or LONG_SHOT) if several else 0.0
    return replace(found, reason=reason_for(start.root, [blocking], found.draft.script), gain=gain)


def interchange(start: Draft) -> Found:
    """The orders that move this loop. Those that leave it in place belong to the loop inside it."""
    site = start.root
    band = band_of(site.nest)[:_DEEPEST] if is_reshapable(site) else ()
    if len(band) == 1 and not site.nest.innermost and preconditions(site).sound:
        yield Declined("interchange", IMPERFECT)
    elif len(band) == 1 and any(isinstance(it, Loop) and not it.implicit for it in site.loop.body):
        required([preconditions(site)])
    for order in permutations(range(len(band))):
        if order and order[0]:
            yield (offer := _offer(start, Interchange(order), Blocking.of(site.nest, order)))
            if site.worksharing and order[-1] == 0 and order[:-1] == tuple(range(1, len(band))):
                yield from _in_strips(start, order, offer)


def _in_strips(start: Draft, order: tuple[int, ...], plain: Candidate | Declined) -> Found:
    """The shared loop may belong innermost where threads can share out no other, or only after many tests."""
    site, blocking = start.root, Blocking.of(start.root.nest, order)
    verdict = plain.draft.verdict if isinstance(plain, Candidate) else None
    is_needed = not (verdict and verdict.sound) or len(verdict.assumptions) > _FEW_ASSUMPTIONS
    if not (is_needed and (gain := gain_of(site, [blocking])) > WORTH_TRYING):
        return
    strips = start.tried(
        StripMine("Each thread takes a strip, and walks along memory within it.", length=_STRIP)
    )
    if strips and (draft := strips.tried(Interchange(order))):
        yield Candidate("interchange", draft, reason_for(site, [blocking], draft.script), gain)


def tile(start: Draft) -> Found:
    site = start.root
    band = band_of(site.nest)[:_DEEPEST] if is_reshapable(site) else ()
    parent = site.flow.parent(site.loop)
    for size in TILE_SIZES:
        if len(band) > 1:
            # Where the whole band cannot be tiled, its outer loops may be.
            offers = (
                _tiles(start, [size * counts_up(site, it.loop) for it in band[:depth]])
                for depth in range(len(band), 1, -1)
            )
            first = next(offers)
            yield (
                first
                if isinstance(first, Candidate)
                else next((it for it in offers if isinstance(it, Candidate)), first)
            )
        elif band and site.allowances.strips and not (isinstance(parent, Loop) and len(parent.body) == 1):
            yield from (it for it in [_tiles(start, [size])] if isinstance(it, Candidate))


def _tiles(start: Draft, sizes: list[int]) -> Candidate | Declined:
    return _offer(
        start, Tile(tuple(sizes)), Blocking.of(start.root.nest, tuple(range(len(sizes))), tuple(sizes))
    )


def fuse(start: Draft) -> Found:
    """As deep as the headers match and that is legal. Only loops that share an array are worth it."""
    site, pairs = start.root, matching_loops(start.root)
    if not pairs:
        return
    ours, theirs = (
        {it.reference.variable.key for it in mentions(loop.body) if it.reference.path} for loop in pairs[0]
    )
    if ours & theirs:
        draft = next(filter(None, (start.tried(Fuse(depth)) for depth in range(len(pairs), 1, -1))), None)
        both = replace(site.loop.span, end=pairs[0][1].span.end, end_line=pairs[0][1].span.end_line)
        reason = "what the first loop loads or computes is still at hand for the second"
        yield Candidate(
            "fuse",
            draft or start.then(Fuse()),
            reason,
            LONG_SHOT + 0.3 * len(ours & theirs) / len(ours | theirs),
            (both,),
        )
