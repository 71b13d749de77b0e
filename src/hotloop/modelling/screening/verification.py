"""Tests a screening by changing all its irrelevant options together, over all their values."""

import math
import random
from collections.abc import Sequence
from statistics import fmean

from hotloop.modelling.planning.designs import Allows, Levels, Point, nearest_allowed
from hotloop.results.modelling.screening import Verification

Pair = tuple[Point, Point]
Twice = tuple[float, float]

_LEAST_PAIRS, _MOST_PAIRS = 10, 40
_CHANCE = 0.005
_HARMLESS = 0.02


def pairs_to_try(
    points: Sequence[Point], defaults: Point, levels: Levels, allows: Allows, chance: random.Random
) -> list[Pair]:
    """Points of the sample, each with the options in `levels` at their defaults, and at other values.

    Every value has its turn, since a knob may be best in the middle of a range whose ends are alike.
    """
    others = {name: [value for value in values if value != defaults[name]] for name, values in levels.items()}
    count = min(max(_LEAST_PAIRS, 2 * max(map(len, others.values()))), _MOST_PAIRS)
    turns = {}
    for name, values in others.items():
        # Each also stays at its default now and then, or two that cancel out would always do so.
        cycle = [*values, *values, defaults[name]]
        turns[name] = chance.sample([cycle[turn % len(cycle)] for turn in range(count)], count)
    pairs: list[Pair] = []
    for turn in range(count):
        point = points[turn % len(points)]
        pinned = {name: [value] for name, value in point.items()} | dict(levels)
        start = point | {name: defaults[name] for name in levels}
        end = point | {name: turns[name][turn] for name in levels}
        if any(start == earlier for earlier, _ in pairs):
            # A setting that was run already would teach less than a new one.
            start |= {name: chance.choice([v for v in levels[name] if v != end[name]]) for name in levels}
        plain, changed = (nearest_allowed(side, pinned, allows) for side in (start, end))
        if plain and changed and plain != changed:
            pairs.append((plain, changed))
    return pairs


def verify(times: Sequence[tuple[Twice, Twice]]) -> Verification:
    """From two runs at each side of each pair: whether the sides differ by more than their own runs do."""
    from scipy.special import fdtri

    logs = [[math.log(seconds) for side in pair for seconds in side] for pair in times]
    differences = [(c + d - a - b) / 2 for a, b, c, d in logs]
    within = fmean(((a - b) ** 2 + (c - d) ** 2) / 4 for a, b, c, d in logs)
    between, shift, count = fmean(each**2 for each in differences), fmean(differences), len(logs)
    is_spread = between > max(within * fdtri(count, 2 * count, 1 - _CHANCE), _HARMLESS**2)
    is_shifted = shift**2 > max(within * fdtri(1, 2 * count, 1 - _CHANCE) / count, _HARMLESS**2)
    return Verification(
        count, math.expm1(between**0.5), math.expm1(within**0.5), not (is_spread or is_shifted)
    )
