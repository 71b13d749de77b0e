"""Drops every change that does not pay for itself, and finds what each of the others is worth."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hotloop.lab.timing.budget import OutOfTime
from hotloop.tuning.domain import Choice, Point

_MOST_GROUPS = 6

Weigh = Callable[[Point, Sequence[Point]], Sequence[float | None]]
"""Each point's time over the first argument's; None for one that is not allowed, not right or not timed."""


@dataclass(frozen=True)
class Pruned:
    point: Point
    worth: Mapping[int, float]
    """By position in the point: its speed over that without the choice. Absent if time ran out first."""
    rest: float | None = None
    """The same for all the absent choices together."""


def _without(point: Point, positions: Sequence[int]) -> Point:
    return tuple(choice for position, choice in enumerate(point) if position not in positions)


def prune(point: Point, weigh: Weigh, threshold: float) -> Pruned:
    """A variant of many changes is weighed in groups first, so that the idle ones cost few builds."""
    pays = 1 + threshold
    count = _MOST_GROUPS
    worth: dict[int, float] = {}
    try:
        while len(point) > 1:
            count = min(count, len(point))
            groups = [range(len(point) * n // count, len(point) * (n + 1) // count) for n in range(count)]
            slowdowns = weigh(point, [_without(point, group) for group in groups])
            weighed = [
                (math.inf if cost is None else cost, group)
                for cost, group in zip(slowdowns, groups, strict=True)
            ]
            worth |= {group[0]: cost for cost, group in weighed if len(group) == 1 and cost < math.inf}
            idle = [group for cost, group in sorted(weighed, key=lambda item: item[0]) if cost < pays]
            if not idle:
                if count == len(point):
                    break
                count *= 2
                continue
            dropped = [position for group in idle for position in group]
            # Two changes that bring the same gain each look idle while the other is there.
            is_settled = len(idle) == 1 or (
                len(dropped) < len(point)
                and (weigh(point, [_without(point, dropped)])[0] or math.inf) < pays**2
            )
            dropped = dropped if is_settled else list(idle[0])
            kept = [position for position in range(len(point)) if position not in dropped]
            worth = {new: worth[old] for new, old in enumerate(kept) if worth.get(old, 0) >= pays}
            point = _without(point, dropped)
            if is_settled and len(worth) == len(point):
                break
    except OutOfTime:
        pass
    return Pruned(point, worth)


def prune_around(point: Point, costly: Sequence[Choice], weigh: Weigh, threshold: float) -> Pruned:
    """Weighs the `costly` choices in order, and the others without them: they would make every build slow."""
    if not costly or len(point) <= 2:
        return prune(point, weigh, threshold)
    first, *further = costly
    rest = tuple(choice for choice in point if choice != first)
    try:
        (slowdown,) = weigh(point, [rest])
    except OutOfTime:
        return Pruned(point, {})
    if slowdown is None:
        return prune(point, weigh, threshold)
    others = prune_around(rest, further, weigh, threshold)
    if slowdown < 1 + threshold:
        return others

    def with_those_kept(more: Point) -> Point:
        return tuple(choice for choice in point if choice in (first, *others.point, *more))

    def weigh_beside(base: Point, parts: Sequence[Point]) -> Sequence[float | None]:
        return weigh(with_those_kept(base), [with_those_kept(part) for part in parts])

    dropped = tuple(choice for choice in rest if choice not in others.point)
    loss, restored = None, Pruned((), {})
    with suppress(OutOfTime):
        (loss,) = weigh_beside(dropped, [()]) if dropped else [None]
    if loss is not None and loss >= (1 + threshold) ** 2:  # a dropped choice pays only beside the costly one
        restored = prune(dropped, weigh_beside, threshold)
    kept = with_those_kept(restored.point)
    if _is_subsumed(others, with_those_kept(()), first, weigh):
        return prune(kept, weigh, threshold)
    worth = {kept.index(it.point[at]): gain for it in (others, restored) for at, gain in it.worth.items()}
    return Pruned(kept, worth | {kept.index(first): slowdown})


def _is_subsumed(others: Pruned, both: Point, costly: Choice, weigh: Weigh) -> bool:
    """Whether less than half of what the others gained without the costly choice is left beside it."""
    if not others.worth:
        return False
    try:
        (together,) = weigh(both, [(costly,)])
    except OutOfTime:
        return False
    return together is not None and together**2 < math.prod(others.worth.values())


def weigh_rest(pruned: Pruned, weigh: Weigh, threshold: float) -> Pruned:
    """Takes the choices that there was no time to weigh singly as one, which goes if it does not pay."""
    rest = [position for position in range(len(pruned.point)) if position not in pruned.worth]
    if not rest or not pruned.worth:
        return pruned
    try:
        (slowdown,) = weigh(pruned.point, [_without(pruned.point, rest)])
    except OutOfTime:
        return pruned
    if slowdown is not None and slowdown < 1 + threshold:
        return Pruned(
            _without(pruned.point, rest), dict(enumerate(worth for _, worth in sorted(pruned.worth.items())))
        )
    return replace(pruned, rest=slowdown)
