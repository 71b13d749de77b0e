"""Distribution, interchange, tiles, unroll-and-jam and scalars together, ranked by the cost model.

The nest is first cut into as many perfect nests as can be. Each gets its best order, and then each style in
turn. The best of those plans become scripts, which make only the cuts that they need.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, permutations, product

from hotloop.source.analysis.nests import Forest, Level, Run, band_of, levels, placed_runs
from hotloop.source.legality.bands import is_reshapable
from hotloop.source.legality.preconditions import counts_up, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import weakest
from hotloop.source.scripts import Draft, title_of
from hotloop.source.strategies.candidates import Candidate
from hotloop.source.strategies.costs import (
    WORTH_TRYING,
    Blocking,
    cycles,
    gain_of,
    is_short,
    is_small,
    trips_of,
)
from hotloop.source.strategies.plans import carried_out, first_legal
from hotloop.source.strategies.reasons import reason_for
from hotloop.source.transforms.loops.accumulate import AccumulateInPlace
from hotloop.source.transforms.loops.distribute import separation

_BEST_COMPOSITIONS = 8
_MOST_USES = 250
"""A nest with more accesses than this is only distributed and put in its best order."""
_KINDS = "interchange", "tile", "unroll-and-jam", "scalar-replacement", "distribute", "simd"
"""A script's kind is the first of these that it holds."""


@dataclass(frozen=True)
class Style:
    """What to do to each perfect nest, once it is in its best order."""

    tiles: tuple[int, int] | None = None
    """The size for the outer loops, and that for the innermost."""
    jams: tuple[int, int] = (1, 1)
    """The factor for the second loop from the inside, and that for the third."""
    vector: bool = False
    """Hold elements in scalars, and tell the compiler that the innermost loop is safe to vectorise."""


STYLES = [
    Style(tiles, jams, vector)
    for tiles, (jams, vector) in product(
        (None, (32, 32), (32, 256), (64, 512), (128, 128)),
        (((1, 1), False), ((1, 1), True), ((4, 1), True), ((8, 1), True), ((1, 4), True), ((4, 2), True)),
    )
]


def compositions(start: Draft) -> Iterator[Candidate]:
    """Only those in which the cost model sees a gain."""
    site = start.root
    if not is_reshapable(site) or not preconditions(site).sound or is_short(site, site.loop):
        return
    yield from composed(start)
    for temporary in (it for it in site.analysis.temporaries if len(it.runs) > 2):
        if summed := start.tried(AccumulateInPlace(temporary.variable.name), temporary.loops[-1]):
            head = summed.view.inside(site.view.path_to(site.loop)[:-1])[site.view.path_to(site.loop)[-1]]
            yield from (it for it in composed(replace(summed, made=(head,))) if it.kind == "interchange")
            return


def composed(start: Draft) -> Iterator[Candidate]:
    site = start.site(start.made[0])
    pieces = _distributed(site, site.nest)
    bases = [base for base in (pieces, (site.nest,)) if len(base) > 1 or _is_shallow(base[0])]
    plans: dict[tuple[Blocking, ...], float] = {}
    for base, style in product(bases, STYLES if len(site.analysis.uses) <= _MOST_USES else STYLES[:1]):
        plan = tuple(it for piece in base for it in _styled(start, piece, style, base is pieces))
        if plan not in plans and (gain := gain_of(site, plan)) > WORTH_TRYING:
            plans[plan] = gain
    ranked = sorted(plans, key=lambda plan: -plans[plan])
    # The model is rough, and a smaller patch is better, so the best of each combination of steps is tried too.
    leaders: dict[object, tuple[Blocking, ...]] = {}
    for plan in (it for it in ranked if plans[it] >= 0.75 * plans[ranked[0]]):
        steps = [(it.reorders, any(it.tiles), max(it.jams) > 1, it.vector, it.is_cut(site)) for it in plan]
        leaders.setdefault(tuple(map(any, zip(*steps, strict=True))), plan)
    titles = set()
    for plan in dict.fromkeys([*ranked[:_BEST_COMPOSITIONS], *leaders.values()]):
        draft = carried_out(start, plan)
        if draft and _is_new(start, draft, plan) and (title := title_of(draft.script)) not in titles:
            titles.add(title)
            verbs = {it.transform.verb for it in draft.script}
            yield Candidate(
                next(it for it in _KINDS if it in verbs),
                draft,
                reason_for(site, plan, draft.script),
                plans[plan],
            )


def _is_new(start: Draft, draft: Draft, plan: tuple[Blocking, ...]) -> bool:
    """It changes the outermost loop, and no other strategy offers it."""
    steps, depth = draft.script[len(start.script) :], len(start.view.path_to(start.made[0]))
    alone = len(draft.script) == len(steps) == 1 and (
        steps[0].transform.verb in ("interchange", "simd") or {*plan[0].tiles} == {32}
    )
    return any(len(it.path) <= depth for it in steps) and not alone


def _distributed(site: Site, level: Level) -> Forest:
    """The nest as it would be if it were cut wherever that is legal, inner loops first."""
    if level.loop.directives and level is not site.nest:
        return (level,)
    body = tuple(
        piece for it in level.body for piece in (_distributed(site, it) if isinstance(it, Level) else (it,))
    )
    counter = site.analysis.counter(level.loop)

    def is_legal(cut: int) -> bool:
        early, late = ({run for run, _ in placed_runs(side)} for side in (body[:cut], body[cut:]))
        return (
            counter.depth not in counter.varies
            and weakest(separation(site, counter.depth, early, late)).sound
        )

    cuts = list(filter(is_legal, range(1, len(body))))
    return tuple(replace(level, body=body[a:b]) for a, b in pairwise([0, *cuts, len(body)]))


def _is_shallow(head: Level | Run) -> bool:
    """A style can change its own loops, and not only those deep inside it."""
    return isinstance(head, Level) and all(
        isinstance(it, Run) or it.innermost for it in band_of(head)[-1].body
    )


def _styled(start: Draft, item: Level | Run, style: Style, reorder: bool) -> Iterator[Blocking]:
    """As much of the style as is legal. Pieces that take little of the time are left alone."""
    site = start.site(start.made[0])
    if isinstance(item, Run) or (item.loop.directives and item.loop is not site.loop):
        return
    band, depth = band_of(item), site.analysis.counter(item.loop).depth
    plain = current = Blocking.of(item, tuple(range(depth, depth + len(band))))
    if cycles(site, plain) < WORTH_TRYING * cycles(site, Blocking.of(site.nest, (0,))) / 4:
        return
    if not band[-1].innermost and not (_is_shallow(item) and style.jams[0] > 1):
        yield from (it for inner in band[-1].body for it in _styled(start, inner, style, reorder))
        return
    if band[-1].innermost and reorder:
        orders = (replace(plain, order=plain.order[:-4] + it) for it in permutations(plain.order[-4:]))
        cheaper = (it for it in orders if cycles(site, it) < cycles(site, plain) * (1 - WORTH_TRYING))
        current = first_legal(start, sorted(cheaper, key=lambda it: cycles(site, it))) or plain
    loops = [band[at - depth].loop for at in current.order]
    if all(is_short(site, it.loop) for it in levels((item,)) if it.innermost) and not (
        style.tiles or current.reorders
    ):
        return
    if style.tiles and band[-1].innermost and len(band) > 1:
        wanted = [0] * (len(band) - 3) + [style.tiles[0]] * min(2, len(band) - 1) + [style.tiles[1]]
        sizes = tuple(
            size * (trips_of(site, it) > size and counts_up(site, it))
            for size, it in zip(wanted, loops, strict=True)
        )
        if any(sizes[1:]) and len(band) <= 3:
            current = first_legal(start, [replace(current, tiles=sizes)]) or current
    places = (len(band) - 2, len(band) - 3) if band[-1].innermost else (len(band) - 1, -1)
    for place, factor in zip(places, style.jams, strict=True):
        if factor > 1 and place >= 0 and is_small(item) and trips_of(site, loops[place]) >= factor:
            jams = (*current.jams[:place], factor, *current.jams[place + 1 :])
            current = first_legal(start, [replace(current, jams=jams)]) or current
    if (current := replace(current, vector=style.vector)) != plain:
        yield current
