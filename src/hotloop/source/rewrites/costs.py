"""A rough count of the cycles that a nest takes, from strides, reuse and chains of dependent arithmetic.

It only ranks candidates, so that the likely winner is timed first.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import prod

from hotloop.source.analysis.dependence.mentions import expressions_of
from hotloop.source.analysis.dependence.places import Place
from hotloop.source.analysis.dependence.polynomials import Polynomial
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.expressions import Expression, Kind, Operation
from hotloop.source.nests import Forest, Level, Run, placed_runs
from hotloop.source.rewrites.legality import Schedule, carried_dependences, depth_of
from hotloop.source.rewrites.sites import Site

TYPICAL_TRIPS = 1000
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


@lru_cache(maxsize=256)
def streams(site: Site, run: Run) -> tuple[Stream, ...]:
    found: dict[object, Stream] = {}
    for use in site.analysis.uses:
        if use.run is run and use.place.subscripts and not use.implied:
            size = min(use.type.size or 8, _LINE)
            small = {
                counter.depth for counter in use.counters if (counter.trips or TYPICAL_TRIPS) <= UNROLLED
            }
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


def contiguous(site: Site, level: Level) -> bool:
    """Every array that the level moves through, it walks along."""
    return not any(
        stream.across(depth_of(level.loop, run))
        for run, _ in placed_runs((level,))
        for stream in streams(site, run)
    )


def iterations(site: Site) -> int:
    """How often the statements of the nest run in all."""
    return sum(prod(_trips(site, level) for level in around) for _, around in placed_runs((site.nest,)))


def _trips(site: Site, level: Level) -> int:
    counter = site.analysis.counter(level.loop)
    if counter.trips is not None:
        return max(counter.trips, 1)
    return TYPICAL_TRIPS // 2 if counter.varies else TYPICAL_TRIPS


@lru_cache(maxsize=256)
def cycles(site: Site, forest: Forest) -> float:
    schedule = Schedule.of(forest)
    return sum(_run_cycles(site, schedule, run, around) for run, around in schedule.around.items())


def _run_cycles(site: Site, schedule: Schedule, run: Run, around: tuple[Level, ...]) -> float:
    tiles = {id(level.loop): level.tile for level in around if level.tile}
    loops = []
    for level in around:
        whole = site.analysis.counter(level.loop).trips or TYPICAL_TRIPS
        size = min(whole, tiles.get(id(level.loop), whole))
        loops.append((depth_of(level.loop, run), whole / size if level.tile else float(size)))
    points = [(level, *loop) for level, loop in zip(around, loops, strict=True) if not level.tile]
    inner, depth, trips = next((it for it in reversed(points) if it[2] > UNROLLED), points[-1])
    jams = {depth_of(level.loop, run): level.jam for level in around if level.jam > 1}
    carried = list(carried_dependences(site, schedule, inner, doubtful=False))
    found = streams(site, run)
    scattered = any(stream.across(depth) for stream in found)
    vector = not carried and not scattered and inner.innermost
    lanes = (4.0 if inner.hint or _vectorises(site) else 1.0) if vector else 1.0
    work = 0.5 * len(run.nodes) / lanes
    memory = 0.0
    # To the cache, the copies of a jammed loop are a short loop inside all others.
    loops = [(at, count / level.jam) for level, (at, count) in zip(around, loops, strict=True)] + list(
        jams.items()
    )
    between = [sum(_footprint(it, loops[n + 1 :]) for it in found) for n in range(len(loops))]
    for stream in found:
        shared = prod(factor for at, factor in jams.items() if at not in stream.strides)
        moves = depth in stream.strides
        held = bool(inner.held or around[0].expanded) or site.flow.fortran
        work += (
            (0.5 + stream.writes) * (moves or (not held and stream.writes)) / lanes / (shared if held else 1)
        )
        memory += (
            _fetches(stream, between, loops) * (1.5 if stream.writes else 1) * (1 + stream.across(depth))
        )
    if any(it.first.type.kind is not Kind.INTEGER for it in carried):
        chains = prod(
            factor for at, factor in jams.items() if all(_moves(it.first.place, at) for it in carried)
        )
        # Through scalars, the chain may pass any statement of the run.
        links = [use for it in carried for use in (it.first, it.second)]
        links += [
            use for use in site.analysis.uses if use.run is run and not all(it.update for it in carried)
        ]
        work = max(work, max(map(_latency, links)) / chains)
    overhead = 6.0 * lanes / trips / prod(jams.values()) + 0.02 * len(tiles) + 0.01 * len(jams)
    places = {at: place for place, (_, at, _) in enumerate(points)}
    rows = ([places[at] for at in it.order[:-1] if at in places] for it in found)
    paging = 1 + _PAGING * sum(it != sorted(it) for it in rows) / max(len(found), 1)
    return prod(_trips(site, level) for level, _, _ in points) * (work + memory + overhead) * paging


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


def _vectorises(site: Site) -> bool:
    return not site.gnu or any(it in ("-O3", "-Ofast", "-ftree-vectorize") for it in site.dialect.options)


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
