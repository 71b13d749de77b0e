"""Pairs the lines of two outputs by their shape, where some may be missing, extra or out of order."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import ne

from hotloop.lab.check.capture.tokens import layout, tokens


@dataclass(frozen=True)
class Alignment:
    pairs: list[tuple[int, int]] = field(default_factory=list)
    """Lines of one shape whose texts differ, as indexes into the original and the other."""
    missing: list[int] = field(default_factory=list)
    extra: list[int] = field(default_factory=list)
    moved: dict[bytes, tuple[int, int]] = field(default_factory=dict)
    """The shapes of lines that came in another order, each with the first place where that shows."""


def differing(original: Sequence[bytes], other: Sequence[bytes]) -> list[int]:
    return list(compress(count(), map(ne, original, other)))


def _window(original: Sequence[bytes], other: Sequence[bytes]) -> tuple[range, range]:
    """What is left of each without the start and the end that they share."""
    shorter = min(len(original), len(other))
    start = next(compress(count(), map(ne, original, other)), shorter)
    end = next(compress(count(), map(ne, reversed(original), reversed(other))), shorter)
    end = min(end, shorter - start)
    return range(start, len(original) - end), range(start, len(other) - end)


def _shapes(lines: Sequence[bytes], indexes: Iterable[int]) -> dict[int, bytes]:
    return {index: layout(lines[index]).shape for index in indexes}


def _groups(shapes: dict[int, bytes]) -> dict[bytes, list[int]]:
    groups = defaultdict(list)
    for index, shape in shapes.items():
        groups[shape].append(index)
    return groups


def _reordering(first: list[bytes], second: list[bytes]) -> list[int] | None:
    """For each line of `first` its partner in `second`, if they are the same lines shuffled.

    Lines are known by the columns that hold the same values in both, so timings do not hinder this.
    """
    if len(first) != len(second) or len(first) < 2:
        return None
    step = max(1, len(first) // 500)
    if step > 1 and not _could_be_shuffled(first[::step], second[::step]):
        return None
    rows = [list(map(tokens, lines)) for lines in (first, second)]
    columns = zip(zip(*rows[0], strict=True), zip(*rows[1], strict=True), strict=True)
    stable = [slot for slot, (one, two) in enumerate(columns) if Counter(one) == Counter(two)]
    keys = [[[row[slot] for slot in stable] for row in side] for side in rows]
    if keys[0] == keys[1] or sorted(keys[0]) != sorted(keys[1]):
        return None
    partners = [0] * len(first)
    for one, two in zip(*(sorted(range(len(first)), key=side.__getitem__) for side in keys), strict=True):
        partners[one] = two
    return partners


def _could_be_shuffled(first: list[bytes], second: list[bytes]) -> bool:
    """Spares a long table the full test when a column, such as the step, names each row in its place."""
    columns = zip(zip(*map(tokens, first), strict=True), zip(*map(tokens, second), strict=True), strict=True)
    return not any(one == two and len(set(one)) == len(one) for one, two in columns)


def align(original: Sequence[bytes], other: Sequence[bytes], skipped: Iterable[bytes] = ()) -> Alignment:
    """Lines whose shape is `skipped` are all counted as missing or extra."""
    changed = differing(original, other) if len(original) == len(other) else []
    ours, theirs = _shapes(original, changed), _shapes(other, changed)
    if len(original) != len(other) or ours != theirs:
        windows = _window(original, other)
        ours, theirs = _shapes(original, windows[0]), _shapes(other, windows[1])
    found, skipped = Alignment(), set(skipped)
    our_groups, their_groups = _groups(ours), _groups(theirs)
    even = set()
    for shape in our_groups | their_groups:
        first, second = our_groups.get(shape, []), their_groups.get(shape, [])
        shared = 0 if shape in skipped else min(len(first), len(second))
        if shared == len(first) == len(second):
            even.add(shape)
            if order := _reordering([original[at] for at in first], [other[at] for at in second]):
                place = next(at for at, partner in enumerate(order) if at != partner)
                found.moved[shape] = first[place], second[place]
                second = [second[at] for at in order]
        partners = zip(first[:shared], second, strict=False)
        found.pairs.extend(pair for pair in partners if original[pair[0]] != other[pair[1]])
        found.missing.extend(first[shared:])
        found.extra.extend(second[shared:])
    if ours != theirs:
        for one, two in zip(
            *([at for at in side if side[at] in even] for side in (ours, theirs)), strict=True
        ):
            if ours[one] != theirs[two]:
                found.moved.setdefault(ours[one], (one, two))
                found.moved.setdefault(theirs[two], (one, two))
    for indexes in (found.pairs, found.missing, found.extra):
        indexes.sort()
    return found


def out_of_order(
    original: Sequence[bytes], other: Sequence[bytes], free: set[bytes]
) -> tuple[int, int] | None:
    """The first place where lines differ in shape once those whose shape is `free` are set aside."""
    sides = [_shapes(*side) for side in zip((original, other), _window(original, other), strict=True)]
    fixed = ([at for at, shape in side.items() if shape not in free] for side in sides)
    return next((pair for pair in zip(*fixed, strict=False) if sides[0][pair[0]] != sides[1][pair[1]]), None)
