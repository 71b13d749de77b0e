"""Scalar expansion: a loop moves innermost a tile at a time, and each scalar that tied it down becomes an array.

`for (j) { s = 0; for (k) s += b[k][j]; c[j] = f(s); }` walks b along its rows once there is an `s` for each `j`.
"""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source.analysis.dependence.claims import listed
from hotloop.source.ir.expressions import Kind, Variable
from hotloop.source.ir.loops import Loop
from hotloop.source.nests import Expanded, Level, Run, levels
from hotloop.source.printing.edits import UnfitError
from hotloop.source.rewrites.bands import can_count, rearranged
from hotloop.source.rewrites.hints import with_hints
from hotloop.source.rewrites.jamming import jammed
from hotloop.source.rewrites.legality import Schedule
from hotloop.source.rewrites.obstacles import obstacles
from hotloop.source.rewrites.plans import gain_of, reshapable
from hotloop.source.rewrites.proposals import Proposal
from hotloop.source.rewrites.reshaping import proposal, verdict_on
from hotloop.source.rewrites.scalars import spellings
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.styles import WORTH_TRYING, is_short

_RECIPES = (512, 1), (512, 4), (64, 4)
"""The size of a tile, and how many iterations of the loop around each innermost one are done at once."""
_MOST_SCALARS = 8


def expansion(site: Site) -> Iterator[Proposal]:
    nest = site.nest
    if nest.innermost or not reshapable(site) or not obstacles(site).sound or is_short(site, nest):
        return
    scalars = _scalars(site)
    if not 0 < len(scalars) <= _MOST_SCALARS or not _can_sink(site, scalars):
        return
    for size, factor in _RECIPES:
        try:
            tile = _sunk(site, scalars, size)
            if gain_of(site, (tile,)) <= WORTH_TRYING:
                return
            yield from _offer(site, tile, factor)
        except UnfitError:
            continue


def _offer(site: Site, tile: Level, factor: int) -> Iterator[Proposal]:
    tile = _with_jams(site, tile, factor)
    hinted = with_hints(site, tile, Schedule.of((tile,)))
    tile = hinted if verdict_on(site, (hinted,)).sound else tile
    jams = dict.fromkeys(f"{it.name} by {it.jam}" for it in levels((tile,)) if it.jam > 1)
    steps = [
        f"expand {listed([it.variable.name for it in tile.expanded])}",
        f"tile {tile.tile}",
        f"interchange {tile.name} inwards",
        *[f"unroll-and-jam {', '.join(jams)}"] * bool(jams),
        *["simd"] * any(it.hint for it in levels((tile,))),
    ]
    if (verdict := verdict_on(site, (tile,))).sound and (jams or factor == 1):
        yield proposal(site, "interchange", " + ".join(steps), (tile,), verdict, gain_of(site, (tile,)))


def _scalars(site: Site) -> list[Variable]:
    """The temporaries whose value, or whose declaration, passes from one run to another."""
    found: dict[str, Variable] = {}
    for temporary in site.analysis.temporaries:
        key = temporary.variable.key
        runs = {use.run for use in site.analysis.uses if use.place.variable.key == key}
        if len(runs if temporary.declared else temporary.runs) > 1:
            found[key] = temporary.variable
    return list(found.values())


def _can_sink(site: Site, scalars: list[Variable]) -> bool:
    for level in levels(site.nest.body):
        counter = site.analysis.counter(level.loop)
        if level.loop.directives or not counter.sign or counter.varies & {0, counter.depth}:
            return False
        if any(it.key in site.flow.header(level.loop).exposed for it in scalars):
            return False
    return can_count(site, site.nest)


def _sunk(site: Site, scalars: list[Variable], size: int) -> Level:
    """For one value of the index, everything keeps its order, so each element sees what the scalar saw."""
    tile = rearranged(site, (site.nest,), (0,), (size,))
    (points,) = tile.body
    assert isinstance(points, Level) and tile.range

    def pieces(level: Level, shell: Loop | None) -> tuple[Level, ...]:
        return tuple(
            replace(points, shell=shell, body=(it,))
            if isinstance(it, Run)
            else Level(it.loop, shell, pieces(it, it.shell))
            for it in level.body
        )

    expanded: list[Expanded] = []
    for variable in scalars:
        spans = spellings(site, variable, site.loop.body)
        own = variable.key in site.analysis.declared or (
            site.flow.set_before_use(variable, site.loop) and not site.flow.read_after(variable, site.loop)
        )
        if not (spans and own and variable.type.kind in (Kind.REAL, Kind.INTEGER)):
            raise UnfitError(f"{variable.name} cannot become an array")
        name = site.dialect.fresh(f"{variable.name}_{tile.name}", taken=[it.name for it in expanded])
        expanded.append(Expanded(variable, name, spans))
    return replace(tile, body=pieces(site.nest, site.nest.shell), expanded=tuple(expanded))


def _with_jams(site: Site, level: Level, factor: int) -> Level:
    if factor == 1 or level.innermost:
        return level
    if len(level.body) == 1 and isinstance(inner := level.body[0], Level) and inner.innermost:
        return level if level.tile else jammed(site, level, factor)
    return replace(
        level, body=tuple(_with_jams(site, it, factor) if isinstance(it, Level) else it for it in level.body)
    )
