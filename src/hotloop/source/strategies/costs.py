"""A rough count of the cycles that a nest takes, from strides, reuse and chains of dependent arithmetic.

It only ranks candidates, so that the likely winner is timed first.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod

from hotloop.source.analysis.dependence.mentions import expressions_of
from hotloop.source.analysis.dependence.places import Leg, Place
from hotloop.source.analysis.dependence.polynomials import ZERO, Polynomial
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.analysis.nests import Level, Run, placed_runs
from hotloop.source.ir.expressions import Expression, Kind, Operation
from hotloop.source.ir.loops import Loop, walk
from hotloop.source.legality.ordering import carried
from hotloop.source.legality.sites import Site

WORTH_TRYING = 0.04
TYPICAL_TRIPS = 1000
_MOST_STATEMENTS = 6
"""Copies of a longer body would not fit in registers, nor in a patch that somebody has to review."""
UNROLLED = 8
"""Compilers unroll a loop of so few iterations, which makes the next one the innermost."""
_LINE = 64
_LINE_CYCLES = ((24 << 10, 0.0), (384 << 10, 1.5), (4 << 20, 4.0))
"""What fetching a line costs if this many bytes were touched since it was last used."""
_MEMORY_CYCLES = 8.0
_LATENCY = 4.0
_PAGING = 0.3
"""The cost of going from plane to plane between rows, which defeats prefetching and the TLB."""


@dataclass(frozen=True)
class Stream:
    """The elements of one array that a run goes through."""

    name: str
    size: int
    strides: dict[int, float]
    """By the depth of each loop that moves it: the part of a cache line that one step passes."""
    writes: bool
    order: tuple[int, ...]
    """The depths of the loops that move its subscripts, from the slowest."""

    def along(self, depth: int) -> bool:
        return 0 < self.strides.get(depth, 0) < 1

    def across(self, depth: int) -> bool:
        return self.strides.get(depth, 0) >= 1


@dataclass(frozen=True)
class Blocking:
    """A way to go through some runs of a nest, whose cost can be asked before any script is made."""

    runs: tuple[Run, ...]
    order: tuple[int, ...]
    """The depths of neighbouring loops around all the runs, from the one that is to be outermost."""
    tiles: tuple[int, ...]
    jams: tuple[int, ...]
    """These two go with `order`."""
    vector: bool = False
    """Elements are held in scalars, and the innermost loops have hints."""
    sinks: bool = False
    """The tiles are outside all other loops."""

    @staticmethod
    def of(
        nest: Level, order: tuple[int, ...], tiles: tuple[int, ...] = (), jams: tuple[int, ...] = ()
    ) -> "Blocking":
        runs = tuple(run for run, _ in placed_runs((nest,)))
        return Blocking(runs, order, tiles or (0,) * len(order), jams or (1,) * len(order))

    @property
    def reorders(self) -> bool:
        return list(self.order) != sorted(self.order)

    @property
    def jam_by_depth(self) -> dict[int, int]:
        return {depth: factor for depth, factor in zip(self.order, self.jams, strict=True) if factor > 1}

    def depths_around(self, run: Run) -> list[int]:
        return [*range(min(self.order)), *self.order, *range(max(self.order) + 1, len(run.loops))]

    def is_cut(self, site: Site) -> bool:
        """Its outermost loop holds other runs too."""
        depth, loop = min(self.order), self.runs[0].loops[min(self.order)]
        return sum(any(it is loop for it in run.loops[depth:]) for run, _ in placed_runs((site.nest,))) > len(
            self.runs
        )


@lru_cache(maxsize=256)
def streams(site: Site, run: Run) -> tuple[Stream, ...]:
    found: dict[object, Stream] = {}
    for use in site.analysis.uses:
        if use.run is run and use.place.subscripts and not use.implied:
            use = use if use.reference else _without_callees_loops(use)
            size = min(use.type.size or 8, _LINE)
            small = {counter.depth for counter in use.counters if is_short(site, counter.loop)}
            strides = {
                counter.depth: _stride(use.place, Polynomial.of(counter.index), size, small)
                for counter in use.counters
                if any(counter.depth in it.varies for it in use.place.subscripts)
            }
            key = (
                use.place.shape,
                tuple(strides.items()),
                tuple(it for it in use.place.subscripts[:-1] if it.varies),
            )
            writes = use.writes or (key in found and found[key].writes)
            order = tuple(max(it.varies) for it in use.place.subscripts if it.varies)
            found[key] = Stream(use.place.name, size, strides, writes, order)
    return tuple(found.values())


def _without_callees_loops(use: Use) -> Use:
    """A callee that goes through `v[m][j][i]` for each `m` still walks along `i` in several planes."""

    def is_swept(leg: Leg) -> bool:
        return isinstance(leg, Polynomial) and leg.erratic

    *outer, last = use.place.legs
    legs = (*(ZERO if is_swept(it) else it for it in outer), last)
    return use if is_swept(last) else replace(use, place=replace(use.place, legs=legs))


def _stride(place: Place, index: Polynomial, size: int, small: set[int]) -> float:
    (symbol,) = index.symbols()
    elements = 1
    for subscript in reversed(place.subscripts):
        if symbol.varies & subscript.varies:
            factor = subscript.factor_of(symbol).constant
            unknown = not factor or any(
                it.erratic and it.varies & symbol.varies for it in subscript.symbols()
            )
            elsewhere = sum(bool(symbol.varies & it.varies) for it in place.subscripts) > 1
            return 1.0 if unknown or elsewhere else min(1.0, abs(factor or 1) * elements * size / _LINE)
        if not subscript.varies <= small or (not subscript.varies and subscript.constant is None):
            return 1.0
        elements *= 1 if subscript.constant == 0 and place.last_follow else 4
    return 1.0


def contiguous(site: Site) -> bool:
    """Every array that the site's loop moves through, it walks along."""
    return not any(it.across(0) for run, _ in placed_runs((site.nest,)) for it in streams(site, run))


def trips_of(site: Site, loop: Loop) -> int:
    """With named constants at today's values."""
    return site.analysis.counter(loop).trips_today or TYPICAL_TRIPS


def is_short(site: Site, loop: Loop) -> bool:
    return trips_of(site, loop) <= UNROLLED


def is_small(nest: Level) -> bool:
    """Enough to be unrolled."""
    runs = [run for run, _ in placed_runs((nest,))]
    return len(runs) <= _MOST_STATEMENTS and sum(
        len(list(walk(it.nodes))) for it in runs
    ) <= _MOST_STATEMENTS * len(runs)


def iterations(site: Site) -> int:
    """How often the statements of the nest run in all."""
    return sum(prod(_trips(site, it) for it in run.loops) for run, _ in placed_runs((site.nest,)))


def _trips(site: Site, loop: Loop) -> int:
    counter = site.analysis.counter(loop)
    return trips_of(site, loop) // (2 if counter.varies and not counter.trips_today else 1)


def gain_of(site: Site, plan: Sequence[Blocking]) -> float:
    """The share of the nest's time that is saved. Runs that the plan leaves out stay as they are."""
    whole = Blocking.of(site.nest, (0,))
    planned = {run for it in plan for run in it.runs}
    rest = sum(_run_cycles(site, whole, run) for run in whole.runs if run not in planned)
    return 1 - (rest + sum(cycles(site, it) for it in plan)) / cycles(site, whole)


def cycles(site: Site, blocking: Blocking) -> float:
    return sum(_run_cycles(site, blocking, run) for run in blocking.runs)


@lru_cache(maxsize=1 << 10)
def _run_cycles(site: Site, blocking: Blocking, run: Run) -> float:
    tiles = {depth: size for depth, size in zip(blocking.order, blocking.tiles, strict=True) if size}
    jams, wholes = blocking.jam_by_depth, [trips_of(site, it) for it in run.loops]
    points = [(at, float(min(wholes[at], tiles.get(at, wholes[at])))) for at in blocking.depths_around(run)]
    place = next((n for n in reversed(range(len(points))) if points[n][1] > UNROLLED), len(points) - 1)
    depth, trips = points[place]
    beside = [it for it in blocking.runs if it.loops[depth:][:1] and it.loops[depth] is run.loops[depth]]
    innermost = place == len(points) - 1 and all(len(it.loops) == len(run.loops) for it in beside)
    outside = [at for at, _ in points[: place + 1] if at != depth]
    order = (*((at, at in jams) for at in outside), (depth, False))
    chain = [
        it for it in carried(site, order) if it.certain and it.first.run in beside and it.second.run in beside
    ]
    found = streams(site, run)
    scattered = any(stream.across(depth) for stream in found)
    vector = not chain and not scattered and innermost
    hinted = blocking.vector and (site.honours_simd or vectorises(site))
    lanes = (4.0 if hinted or vectorises(site) else 1.0) if vector else 1.0
    work = 0.5 * len(run.nodes) / lanes
    memory = 0.0
    # To the cache, the copies of a jammed loop are a short loop inside all others.
    outer = 0 if blocking.sinks else min(blocking.order)
    steps = [(at, max(wholes[at] / size, 1.0)) for at, size in tiles.items()]
    inside = [(at, count / jams.get(at, 1)) for at, count in points]
    loops = [*inside[:outer], *steps, *inside[outer:], *jams.items()]
    between = [sum(_footprint(it, loops[n + 1 :]) for it in found) for n in range(len(loops))]
    for stream in found:
        shared = prod(factor for at, factor in jams.items() if at not in stream.strides)
        moves = depth in stream.strides
        held = blocking.vector or site.flow.fortran
        work += (
            (0.5 + stream.writes) * (moves or (not held and stream.writes)) / lanes / (shared if held else 1)
        )
        memory += (
            _fetches(stream, between, loops) * (1.5 if stream.writes else 1) * (1 + stream.across(depth))
        )
    if any(it.first.type.kind is not Kind.INTEGER for it in chain):
        chains = prod(
            factor for at, factor in jams.items() if all(_moves(it.first.place, at) for it in chain)
        )
        # Through scalars, the chain may pass any statement of the run.
        links = [use for it in chain for use in (it.first, it.second)]
        links += [use for use in site.analysis.uses if use.run is run and not all(it.update for it in chain)]
        work = max(work, max(map(_latency, links)) / chains)
    overhead = 6.0 * lanes / trips / prod(jams.values()) + 0.02 * len(tiles) + 0.01 * len(jams)
    places = {at: place for place, (at, _) in enumerate(points)}
    rows = ([places[at] for at in it.order[:-1] if at in places] for it in found)
    paging = 1 + _PAGING * sum(it != sorted(it) for it in rows) / max(len(found), 1)
    return prod(_trips(site, it) for it in run.loops) * (work + memory + overhead) * paging


def _latency(use: Use) -> float:
    """Cycles from reading a value to writing the one that depends on it."""

    def cycles_for(value: Expression) -> float:
        if not isinstance(value, Operation) or value.type.kind is Kind.INTEGER:
            return 0.0
        return _LATENCY * (3 if value.operator == "/" else 1) + max(map(cycles_for, value.operands))

    if not use.writes:
        return 0.0
    return _LATENCY if use.update else max([_LATENCY, *map(cycles_for, expressions_of(use.node))])


def _moves(place: Place, depth: int) -> bool:
    return not place.subscripts or any(depth in it.varies for it in place.subscripts)


def vectorises(site: Site) -> bool:
    return not site.gnu or any(it in ("-O3", "-Ofast", "-ftree-vectorize") for it in site.style.options)


def _fetches(stream: Stream, between: list[float], loops: list[tuple[int, float]]) -> float:
    """Cycles an iteration, from the cheapest way in which its lines come back into use."""
    total, lines = 0.0, 1.0
    spatial: dict[int, float] = {}  # by depth, the part of its steps that still reach a new line
    for position in reversed(range(len(loops))):
        depth, trips = loops[position]
        stride = stream.strides.get(depth, 0.0)
        if stride >= 1 or (stride and spatial and depth not in spatial):
            continue
        kept = min(1.0, max(stride / spatial.get(depth, 1.0), 1 / trips))
        if stride:
            spatial[depth] = spatial.get(depth, 1.0) * kept
        cost = next((cost for size, cost in _LINE_CYCLES if between[position] <= size), _MEMORY_CYCLES)
        total += lines * (1 - kept) * cost
        lines *= kept
    return total + lines * _MEMORY_CYCLES


def _footprint(stream: Stream, loops: list[tuple[int, float]]) -> float:
    """Bytes of cache that it takes up during these loops. Lines far apart fall into few sets, and count more."""
    moving = [(stream.strides[depth], trips) for depth, trips in loops if depth in stream.strides]
    density = min((stride for stride, _ in moving), default=1.0)
    return prod(trips for _, trips in moving) * density * _LINE * (4 if moving and density >= 1 else 1)
