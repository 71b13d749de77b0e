"""Simulated programs for comparing searches: a domain, the true speedup of each point, and noisy races.

Time is a sum over loop nests, so gains obey Amdahl's law and are not additive.
Rewrites of one nest overlap, flags act on each nest differently and on rewritten nests differently again,
prior gains are wrong by a large factor, and some choices fail, alone or in pairs.
"""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from hotloop.tuning.domain import Choice, Dimension, DimensionShape, Domain, Observation, Point
from hotloop.tuning.searches.protocol import Search


class Landscape(Protocol):
    domain: Domain

    def speedup(self, point: Point) -> float | None:
        """The truth. None if the point fails."""

    def binary(self, point: Point) -> object:
        """Equal for points that run the same code."""

    def race(self, points: Sequence[Point], draw: random.Random) -> list[Observation]: ...


@dataclass
class Program:
    noise: float
    shares: list[float]
    dimensions: list[Dimension] = field(default_factory=list)
    effects: dict[Choice, dict[int, float]] = field(default_factory=dict)
    """Log speedup by nest. A choice that is absent leaves the binary as it is."""
    rewrites: set[Choice] = field(default_factory=set)
    broken: list[set[Choice]] = field(default_factory=list)
    conflicts: list[set[Choice]] = field(default_factory=list)
    layout: float = 0.004
    """By how much any other binary is faster or slower, for where its code happens to lie."""

    @property
    def domain(self) -> Domain:
        return Domain(
            tuple(self.dimensions), lambda point: not any(map(set(point).issuperset, self.conflicts))
        )

    def binary(self, point: Point) -> object:
        return tuple(choice for choice in point if choice in self.effects) if self.speedup(point) else point

    def speedup(self, point: Point) -> float | None:
        if any(map(set(point).issuperset, self.broken)):
            return None
        active = [choice for choice in point if choice in self.effects]
        time = 1 - sum(self.shares)
        for nest, share in enumerate(self.shares):
            rewrites = [
                choice for choice in active if choice in self.rewrites and nest in self.effects[choice]
            ]
            gains = [self.effects[choice].get(nest, 0) for choice in active if choice not in self.rewrites]
            if rewrites:
                twist = random.Random(repr(rewrites))
                gains = [gain * twist.uniform(0.5, 1.3) for gain in gains]
            gain = _overlapping(gains, 0.8) + _overlapping(
                [self.effects[each][nest] for each in rewrites], 0.3
            )
            time += share * math.exp(-gain)
        layout = random.Random(repr(active)).gauss(0, self.layout) if active and self.layout else 0
        return math.exp(layout) / time

    def race(self, points: Sequence[Point], draw: random.Random) -> list[Observation]:
        def wobble() -> float:
            return draw.gauss(0, self.noise / math.sqrt(2)) * (3 if draw.random() < 0.04 else 1)

        original, observations = wobble(), []
        for point in points:
            truth = self.speedup(point)
            if truth is None or truth == 1:
                observations.append(Observation(truth))
            else:
                observations.append(Observation(truth * math.exp(original - wobble()), self.noise))
        return observations

    def add(self, dimension: Dimension, effects: Sequence[dict[int, float]]) -> list[Choice]:
        self.dimensions.append(dimension)
        choices = [Choice(dimension.name, option) for option in dimension.options]
        self.effects.update(
            {choice: effect for choice, effect in zip(choices, effects, strict=True) if effect}
        )
        return choices


def _overlapping(gains: Sequence[float], rest: float) -> float:
    """Losses add up. Each further gain counts for less."""
    helping = sorted((gain for gain in gains if gain > 0), reverse=True)
    return sum(gain * rest**rank for rank, gain in enumerate(helping)) + sum(
        gain for gain in gains if gain < 0
    )


def _worth(draw: random.Random, prior_gain: float, idle: float) -> float:
    """A true effect for something of this prior gain."""
    kind = draw.random()
    if kind < idle:
        return 0.0
    kind = draw.random()
    if kind < 0.2:
        return min(1.5 * prior_gain * draw.lognormvariate(0.3, 0.9), 1.7)
    if kind < 0.23:
        return draw.uniform(0.03, 0.2)
    if kind < 0.55:
        return -min((0.02 + prior_gain) * draw.lognormvariate(0, 1), 1.5)
    return draw.gauss(0, 0.004)


def _options(count: int) -> tuple[str, ...]:
    return tuple(str(index) for index in range(count))


def _add_settings(program: Program, draw: random.Random, kind: str, count: int, build_cost: float) -> None:
    for index in range(count):
        size = draw.choice((1, 1, 1, 2, 3))
        typical = min(draw.lognormvariate(math.log(0.008), 1.1), 0.08)
        prior_gains = tuple(typical * draw.uniform(0.5, 1.2) for _ in range(size))
        first = _worth(draw, typical, idle=0.25)
        worths = [
            first * draw.uniform(0.4, 1) if draw.random() < 0.5 else _worth(draw, each, 0.25)
            for each in prior_gains
        ]
        shape = DimensionShape.SWITCH if size == 1 else DimensionShape.CATEGORY
        choices = program.add(
            Dimension(f"{kind}{index}", shape, _options(size), prior_gains, build_cost),
            [
                {nest: worth * draw.uniform(0, 2) for nest in range(len(program.shares)) if worth}
                for worth in worths
            ],
        )
        program.broken += [{choice} for choice in choices if draw.random() < 0.03]


def _add_rewrites(program: Program, draw: random.Random, nest: int, interchange: float) -> None:
    made = []
    for kind, size, local in (("simd", 1, 0.03), ("collapse", 1, 0.02), ("tile", 3, 0.08), ("swap", 2, 0.1)):
        certain = kind == "swap" and interchange
        if draw.random() < 0.25 and not certain:
            continue
        worth = interchange if certain else _worth(draw, local, idle=0.3 if size == 1 else 0)
        worths = [worth * draw.uniform(0.5, 1) + draw.gauss(0, 0.02) if worth else 0 for _ in range(size)]
        if kind == "swap":
            worths = draw.sample([worth, -abs(_worth(draw, 0.3, idle=0))], 2)
        prior_gains = (program.shares[nest] * (0.5 if certain else local) * draw.uniform(0.6, 1.4),) * size
        shape = {1: DimensionShape.SWITCH, 2: DimensionShape.CATEGORY, 3: DimensionShape.ORDERED}[size]
        dimension = Dimension(f"nest{nest}:{kind}", shape, _options(size), prior_gains, 0.3, f"nest{nest}")
        made.append(program.add(dimension, [{nest: each} if each else {} for each in worths]))
        program.rewrites.update(made[-1])
        program.broken += [{choice} for choice in made[-1] if draw.random() < 0.03 and not certain]
    if len(made) > 2:
        program.conflicts += [{one, other} for one in made[1] for other in made[2]]


def _add_passes(program: Program, draw: random.Random) -> None:
    count = 15_000
    worths = [draw.gauss(-0.015, 0.035) if draw.random() < 0.06 else 0 for _ in range(count)]
    choices = program.add(
        Dimension("passes", DimensionShape.SEQUENCE, _options(count), (), 1.0),
        [dict.fromkeys(range(len(program.shares)), worth) if worth else {} for worth in worths],
    )
    program.broken += [{choice} for choice in draw.sample(choices, 100)]


def _add_knobs(program: Program, draw: random.Random) -> None:
    for index in range(4):
        size = draw.randint(5, 10)
        best, default, depth = draw.uniform(0, size - 1), draw.uniform(0, size - 1), draw.uniform(0.1, 0.8)
        worths = [
            depth * (abs(default - best) ** 1.5 - abs(at - best) ** 1.5) / size**1.5 for at in range(size)
        ]
        program.add(
            Dimension(f"knob{index}", DimensionShape.ORDERED, _options(size), (), float(index % 2)),
            [dict.fromkeys(range(len(program.shares)), worth) for worth in worths],
        )


def simulated(
    seed: int,
    flags: int = 0,
    nests: int = 0,
    interchange: float = 0,
    passes: bool = False,
    knobs: bool = False,
) -> Program:
    draw = random.Random(seed)
    weights = sorted((draw.lognormvariate(0, 1.2) for _ in range(max(nests, 3))), reverse=True)
    weights[0] *= 30 if interchange else 1
    program = Program(draw.uniform(0.01, 0.04), [0.95 * weight / sum(weights) for weight in weights])
    _add_settings(program, draw, "flag", flags, build_cost=1.0)
    _add_settings(program, draw, "env", flags // 4, build_cost=0.0)
    for nest in range(nests):
        _add_rewrites(program, draw, nest, interchange if nest == 0 else 0)
    if flags:
        program.broken += [set(draw.sample(sorted(program.effects), 2)) for _ in range(3)]
    if passes:
        _add_passes(program, draw)
    if knobs:
        _add_knobs(program, draw)
    return program


KINDS: dict[str, Callable[[int], Program]] = {
    "flags": lambda seed: simulated(seed, flags=20),
    "kernel": lambda seed: simulated(seed, flags=16, nests=3, interchange=1.6),
    "application": lambda seed: simulated(seed, flags=24, nests=12),
    "large": lambda seed: simulated(seed, flags=32, nests=40),
    "knobs": lambda seed: simulated(seed, knobs=True),
    "passes": lambda seed: simulated(seed, passes=True),
}


def races(search: Search, landscape: Landscape, seed: int, batch: int = 5) -> Iterator[list[Point]]:
    """Drives a search as `tune` does, and yields each race once it has been told."""
    draw = random.Random(seed)
    asked: set[Point] = set()
    latest: dict[object, Observation] = {}
    while points := search.ask(batch):
        for point, observation in zip(points, landscape.race(points, draw), strict=True):
            binary = landscape.binary(point)
            if point in asked or binary not in latest:
                latest[binary] = observation
            asked.add(point)
            search.tell(point, latest[binary])
        yield points


def true_speedup(search: Search, landscape: Landscape) -> float:
    """Of the point that the search puts first. Confirmation would turn down a loss, so that counts as 1."""
    return max([1.0, *(landscape.speedup(point) or 1.0 for point in search.ranked()[:1])])
