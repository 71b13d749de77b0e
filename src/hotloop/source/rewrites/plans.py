"""Which reshapings of a nest to offer: every interchange, the standard tiles, and promising compositions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import permutations, product

from hotloop.source import openmp
from hotloop.source.expressions import Kind
from hotloop.source.loops import Loop
from hotloop.source.nests import Forest, Level, Run, band_of, levels, stacked
from hotloop.source.printing.edits import UnfitError
from hotloop.source.rewrites.accumulation import in_place
from hotloop.source.rewrites.bands import rearranged
from hotloop.source.rewrites.clauses import canonical, simd_directive
from hotloop.source.rewrites.concurrency import concurrency
from hotloop.source.rewrites.costs import TYPICAL_TRIPS, UNROLLED, contiguous, cycles
from hotloop.source.rewrites.distribution import distributed, rejoined, untouched
from hotloop.source.rewrites.jamming import holding, jammed
from hotloop.source.rewrites.legality import Schedule
from hotloop.source.rewrites.obstacles import obstacles
from hotloop.source.rewrites.proposals import IMPERFECT, LONG_SHOT, Proposal, refusal
from hotloop.source.rewrites.reshaping import proposal, verdict_on
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import Verdict, refused, weakest

TILE_SIZES = 8, 16, 32
_DEEPEST = 5
"""Orders are tried among at most this many loops."""
_BEST_COMPOSITIONS = 8
_MOST_USES = 250
"""A nest with more accesses than this is only distributed and put in its best order."""
_WORTH_TRYING = 0.04


@dataclass(frozen=True)
class Style:
    """What to do to each band of a nest, once it is in its best order."""

    tiles: tuple[int, int] | None = None
    """The size for the outer loops, and that for the innermost."""
    jams: tuple[int, int] = (1, 1)
    """The factor for the second loop from the inside, and that for the third."""
    vector: bool = False
    """Hold elements in scalars, and tell the compiler that the innermost loop is safe to vectorise."""


_STYLES = [
    Style(tiles, jams, vector)
    for tiles, (jams, vector) in product(
        (None, (32, 32), (32, 256), (64, 512), (128, 128)),
        (((1, 1), False), ((1, 1), True), ((4, 1), True), ((8, 1), True), ((1, 4), True), ((4, 2), True)),
    )
]


def _reshapable(site: Site) -> bool:
    plain = openmp.directives_of(site.loop) in ((), (site.worksharing,))
    return plain and not any("simd" in it.words for it in openmp.around(site.placed))


def _short(site: Site, level: Level) -> bool:
    return (site.analysis.counter(level.loop).trips or TYPICAL_TRIPS) <= UNROLLED


def _gain(site: Site, forest: Forest) -> float:
    return 1 - cycles(site, forest) / cycles(site, (site.nest,))


def _offer(site: Site, kind: str, title: str, order: tuple[int, ...], sizes: list[int]) -> Proposal:
    try:
        forest = (rearranged(site, band_of(site.nest)[: len(order)], order, sizes),)
        if sizes and not any(level.tile for level in levels(forest)):
            raise UnfitError("only a loop that counts up by one is tiled")
        verdict = verdict_on(site, forest)
        if verdict.refused:
            return refusal(kind, verdict)
        gain = _gain(site, forest) if len(order) > 1 else 0.0
        return proposal(site, kind, title, forest, verdict, gain if gain else LONG_SHOT * (len(order) > 1))
    except UnfitError as unfit:
        return refusal(kind, refused(str(unfit)))


def interchange(site: Site) -> Iterator[Proposal]:
    """The orders that move this loop. Those that leave it in place belong to the loop inside it."""
    band = band_of(site.nest)[:_DEEPEST] if _reshapable(site) else ()
    if len(band) == 1 and not site.nest.innermost and obstacles(site).sound:
        yield refusal("interchange", IMPERFECT)
    for order in permutations(range(len(band))):
        if order and order[0]:
            moved = max(n for n, position in enumerate(order) if n != position) + 1
            title = f"interchange to {', '.join(band[position].name for position in order)}"
            yield _offer(site, "interchange", title, order[:moved], [])


def tile(site: Site) -> Iterator[Proposal]:
    if not _reshapable(site):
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


def compositions(site: Site) -> Iterator[Proposal]:
    """Distribution, interchange, tiles, unroll-and-jam and scalars together, where the cost model sees a gain."""
    if not _reshapable(site) or not obstacles(site).sound or _short(site, site.nest):
        return
    yield from _composed(site, lambda verdict: verdict)
    if summed := in_place(site):

        def in_all(verdict: Verdict) -> Verdict:
            return weakest(
                [replace(verdict, facts=tuple(map(summed.as_written, verdict.facts))), summed.verdict]
            )

        yield from (it for it in _composed(summed.site, in_all) if it.kind == "interchange")


def _composed(site: Site, in_all: Callable[[Verdict], Verdict]) -> Iterator[Proposal]:
    pieces = tuple(_best_order(site, piece) for piece in distributed(site, site.nest))
    bases = [pieces] if site.nest.innermost else [pieces, (site.nest,)]
    bases = [base for base in bases if len(base) > 1 or (isinstance(base[0], Level) and _shallow(base[0]))]
    styles = _STYLES if len(site.analysis.uses) <= _MOST_USES else _STYLES[:1]
    found: dict[str, tuple[float, Forest]] = {}
    for base, style in product(bases, styles):
        forest = rejoined(tuple(_styled(site, it, style, ()) for it in base))
        title = _title(site, forest)
        if title not in found and _changes_root(site, forest) and not _offered_alone(site, forest):
            found[title] = _gain(site, forest), forest
    ranked = sorted(found.items(), key=lambda item: -item[1][0])
    # The model is rough, and a smaller patch is better, so the best of each kind of recipe is tried too.
    leaders: dict[tuple[str, ...], tuple[str, tuple[float, Forest]]] = {}
    for item in ranked:
        if item[1][0] >= 0.75 * ranked[0][1][0]:
            leaders.setdefault(tuple(step.split()[0] for step in item[0].split(" + ")), item)
    for title, (gain, forest) in dict([*ranked[:_BEST_COMPOSITIONS], *leaders.values()]).items():
        verdict = in_all(verdict_on(site, forest)) if gain > _WORTH_TRYING else None
        if verdict and verdict.sound:
            try:
                yield proposal(site, _kind(title), title, forest, verdict, gain)
            except UnfitError:
                continue


def _shallow(head: Level) -> bool:
    """A style can change its own loops, and not only those deep inside it."""
    return all(isinstance(it, Run) or it.innermost for it in band_of(head)[-1].body)


def _changes_root(site: Site, forest: Forest) -> bool:
    head = forest[0]
    return len(forest) > 1 or (isinstance(head, Level) and not untouched(head))


def _offered_alone(site: Site, forest: Forest) -> bool:
    steps = _steps(site, forest)
    tiles = {level.tile for level in levels(forest) if level.tile}
    only_standard_tiles = tiles == {32} and len(band_of(site.nest)) > 1
    name = steps[0].split()[0] if len(steps) == 1 else ""
    return name in ("interchange", "simd") or (name == "tile" and only_standard_tiles)


def _best_order(site: Site, item: Level | Run) -> Level | Run:
    """Each band that holds statements of its own, in its cheapest legal order."""
    if isinstance(item, Run) or (item.loop.directives and item.loop is not site.loop):
        return item
    band = band_of(item)
    if not band[-1].innermost:
        return stacked(band, tuple(_best_order(site, inner) for inner in band[-1].body))
    if item.loop is not site.loop and item.shell is not None:
        return _cheapest(site, band, _outer_levels(site, item))
    return _cheapest(site, band, ())


def _outer_levels(site: Site, level: Level) -> tuple[Level, ...]:
    """The original loops around it, for judging it alone."""
    run = next(it for inner in levels((level,)) for it in inner.body if isinstance(it, Run))
    depth = site.analysis.counter(level.loop).depth
    return tuple(Level(loop, loop, ()) for loop in run.loops[:depth])


@lru_cache(maxsize=256)
def _sound(site: Site, outer: tuple[Level, ...], level: Level) -> bool:
    return verdict_on(site, _within(outer, level)).sound


@lru_cache(maxsize=256)
def _within(outer: tuple[Level, ...], level: Level) -> Forest:
    return (stacked(outer, (level,)) if outer else level,)


def _cheapest(site: Site, band: tuple[Level, ...], outer: tuple[Level, ...]) -> Level:
    best, least = band[0], cycles(site, _within(outer, band[0])) * (1 - _WORTH_TRYING)
    fixed = tuple(range(max(0, len(band) - 4)))
    for order in permutations(range(len(fixed), len(band))):
        try:
            candidate = rearranged(site, band, fixed + order)
        except UnfitError:
            continue
        cost = cycles(site, _within(outer, candidate))
        if cost < least and verdict_on(site, _within(outer, candidate)).sound:
            best, least = candidate, cost * (1 - _WORTH_TRYING)
    return best


def _styled(site: Site, item: Level | Run, style: Style, outer: tuple[Level, ...]) -> Level | Run:
    """Applies as much of the style as is legal. Pieces that take little of the time are left alone."""
    if isinstance(item, Run) or (item.loop.directives and item.loop is not site.loop):
        return item
    if cycles(site, _within(outer, item)) < _WORTH_TRYING * cycles(site, (site.nest,)) / 4:
        return item
    if all(_short(site, level) for level in levels((item,)) if level.innermost) and not style.tiles:
        return item

    def tried(change: Level) -> Level:
        return change if change is not current and _sound(site, outer, change) else current

    current, band = item, band_of(item)
    if not band[-1].innermost:
        inner = band[-1].body
        if all(isinstance(it, Run) or it.innermost for it in inner) and style.jams[0] > 1:
            current = tried(_with_jam(site, current, len(band) - 1, style.jams[0]))
        elif not any(it.jam > 1 for it in levels(inner)):
            return stacked(band, tuple(_styled(site, it, style, outer + band) for it in inner))
    else:
        if style.tiles and len(band) > 1:
            current = tried(_with_tiles(site, band, style.tiles))
        for distance, factor in enumerate(style.jams, start=2):
            position = len(band_of(current)) - distance
            if factor > 1 and distance <= len(band):
                current = tried(_with_jam(site, current, position, factor))
    if style.vector:
        current = _for_vectors(site, current, outer)
    return current


@lru_cache(maxsize=256)
def _for_vectors(site: Site, level: Level, outer: tuple[Level, ...]) -> Level:
    held = _with_scalars(site, level, outer)
    level = held if _sound(site, outer, held) else level
    hinted = _with_hints(site, level, Schedule.of(_within(outer, level)))
    return hinted if _sound(site, outer, hinted) else level


@lru_cache(maxsize=256)
def _with_tiles(site: Site, band: tuple[Level, ...], sizes: tuple[int, int]) -> Level:
    """The band may be in a new order already, so it is rearranged afresh from the original's."""
    original = sorted(band, key=lambda level: site.analysis.counter(level.loop).depth)
    slots = [Level(it.loop, slot.shell, band[-1].body) for it, slot in zip(original, band, strict=True)]
    wanted = [0] * (len(band) - 3) + [sizes[0]] * min(2, len(band) - 1) + [sizes[1]]
    trips = [site.analysis.counter(level.loop).trips or TYPICAL_TRIPS for level in band]
    chosen = [size * (count > size) for size, count in zip(wanted, trips, strict=True)]
    if not any(chosen[1:]) or (any(wanted) != bool(wanted[0]) and len(band) > 3):
        return band[0]
    try:
        return rearranged(site, slots, [original.index(level) for level in band], chosen)
    except UnfitError:
        return band[0]


@lru_cache(maxsize=256)
def _with_jam(site: Site, head: Level, position: int, factor: int) -> Level:
    band = band_of(head)
    try:
        inner = jammed(site, band[position], factor)
    except UnfitError:
        return head
    return stacked(band[:position], (inner,)) if position else inner


def _with_scalars(site: Site, level: Level, around: tuple[Level, ...]) -> Level:
    if not level.innermost:
        inner = (
            _with_scalars(site, it, (*around, level)) if isinstance(it, Level) else it for it in level.body
        )
        return replace(level, body=tuple(inner))
    try:
        return level if level.shell and level.shell.directives else holding(site, level, around)
    except UnfitError:
        return level


def _with_hints(site: Site, level: Level, schedule: Schedule) -> Level:
    if not level.innermost:
        inner = (_with_hints(site, it, schedule) if isinstance(it, Level) else it for it in level.body)
        return replace(level, body=tuple(inner))
    if (level.shell and level.shell.directives) or not contiguous(site, level):
        return level
    found = concurrency(site, schedule, level, lockstep=False)
    if not found.verdict.sound or found.reductions or any(it.type.kind is Kind.ARRAY for it in found.private):
        return level
    if weakest(canonical(site, level)).refused:
        return level
    if site.honours_simd:
        return replace(level, hint=simd_directive(site, level, found))
    doubts = any(not it.certain for it in site.analysis.dependences)
    return replace(level, hint="GCC ivdep") if site.gnu and doubts and not site.flow.fortran else level


def _steps(site: Site, forest: Forest) -> list[str]:
    every = list(levels(forest))
    shells = [id(level.shell) for level in every if level.shell]
    steps = ["accumulate in place"] * bool(site.replacements) + ["distribute"] * (
        len(set(shells)) < len(shells)
    )
    inner = {id(level) for head in every for level in band_of(head)[1:]}
    for band in (band_of(head) for head in every if id(head) not in inner):
        points = [level for level in band if not level.tile]
        if any(level.loop is not level.shell for level in points):
            steps.append(f"interchange to {', '.join(level.name for level in points)}")
        if sizes := {level.name: level.tile for level in band if level.tile}:
            steps.append(f"tile {'×'.join(str(sizes.get(level.name, 'all')) for level in points)}")
    if jams := dict.fromkeys(f"{level.name} by {level.jam}" for level in every if level.jam > 1):
        steps.append(f"unroll-and-jam {', '.join(jams)}")
    elif any(level.held for level in every):
        steps.append("scalar-replacement")
    steps += ["simd"] * any(level.hint for level in every)
    return list(dict.fromkeys(steps))


def _title(site: Site, forest: Forest) -> str:
    return " + ".join(_steps(site, forest))


def _kind(title: str) -> str:
    kinds = "interchange", "tile", "unroll-and-jam", "scalar-replacement", "distribute"
    return next((kind for kind in kinds if kind in title), "simd")
