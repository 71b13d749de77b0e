"""Lines that come and go with the clock: progress, a warning that a run was short, the rows of a timer table."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from hotloop.lab.check.calibration.conditions import PLAIN, SCALE, Conditions
from hotloop.lab.check.capture.tokens import SLOT, has_fraction, layout, number, quantity, tokens
from hotloop.lab.check.compare.failure_lines import reports_failure
from hotloop.lab.check.masks import dates
from hotloop.lab.check.masks.observations import TextDifferences, readings_of
from hotloop.lab.check.masks.spread import is_last_digits
from hotloop.lab.check.masks.timings import Reason, explain

_MOST_SHAPES = 200


@dataclass(frozen=True)
class Occasional:
    """Any line of a shape may be absent, but one that was seen before must say the same."""

    key: int | None = None
    """The position of the token that tells which line it is, usually the step."""
    slots: tuple[int, ...] = ()
    """The tokens that are compared."""
    known: Mapping[bytes, bytes] = field(default_factory=dict)
    last: int | None = None
    """The index of the line with which they end under every clock, as the last step's does. It must be there."""

    def contradicted(self, line: bytes) -> bytes | None:
        found = tokens(line)
        known = self.known.get(b"" if self.key is None else found[self.key])
        return known if known and any(tokens(known)[slot] != found[slot] for slot in self.slots) else None


@dataclass(frozen=True)
class Unsteady:
    """A kind of line that plain runs print more or less often, for no reason that the clock shows."""

    index: int | None
    other: bytes | None


@dataclass(frozen=True)
class IntermittentLines:
    occasional: Mapping[bytes, Occasional] = field(default_factory=dict)
    unsteady: tuple[Unsteady, ...] = ()
    is_uneven: bool = False
    """Some runs have lines that others lack, and nothing explains it."""
    is_promising: bool = False
    """More runs under a fake clock might."""


def _scales(first: Sequence[bytes], second: Sequence[bytes]) -> bool:
    """Whether a column is typically SCALE times as large, or as small, in the second run of a pair."""
    one, two = (statistics.median(abs(quantity(token)[0]) for token in column) for column in (first, second))
    return SCALE**0.4 * min(one, two) < max(one, two) < SCALE**2 * min(one, two)


def _progress(observed: TextDifferences, shape: bytes) -> Occasional | None:
    """What can still be compared in lines that a timer triggers. None if a result on them varies."""
    runs = [(seen.run.conditions, observed.of_shape(shape, seen)) for seen in observed.runs]
    slow = [list(map(tokens, lines)) for conditions, lines in runs if conditions.is_slow][:2]
    if len(slow) < 2 or not all(slow):
        return Occasional(known={b"": next(lines[0] for _, lines in runs if lines)})
    columns = list(zip(*(zip(*rows, strict=True) for rows in slow), strict=True))
    steps = (slot for slot, (one, two) in enumerate(columns) if len({*one} & {*two}) > 0.75 * len(one))
    if (key := next(steps, None)) is None:
        return Occasional()
    known: dict[bytes, bytes] = {}
    differing: set[int] = set()
    for line in (line for _, lines in runs for line in lines):
        before = tokens(known.setdefault(tokens(line)[key], line))
        differing.update(slot for slot, token in enumerate(tokens(line)) if token != before[slot])
    second = {row[key]: row for row in slow[1]}
    for slot in differing:
        pairs = [(row[slot], second[row[key]][slot]) for row in slow[0] if row[key] in second]
        is_result = any(
            one != two and has_fraction(one) and not is_last_digits([one, two]) for one, two in pairs
        )
        if is_result and not (_scales(*columns[slot]) or dates.is_date(pairs[0][0])):
            return None
    endings = {max((tokens(line)[key] for line in lines), key=number, default=None) for _, lines in runs}
    last = next(
        (at for at in observed.indexes.get(shape, [])[-1:] if endings == {tokens(observed.lines[at])[key]}),
        None,
    )
    return Occasional(key, tuple(slot for slot in range(len(columns)) if slot not in differing), known, last)


def _timer_row(observed: TextDifferences, shape: bytes) -> tuple[tuple[Reason | None, ...], bytes] | None:
    """What each token is, and one such line, if a run prints at most one and it holds only timings and counts."""
    printed = [(seen.run, observed.of_shape(shape, seen)) for seen in observed.runs]
    if any(len(lines) > 1 for _, lines in printed):
        return None
    rows = [(run, lines[0]) for run, lines in printed if lines]
    if reports_failure(rows[0][1]):
        return None
    found = [
        None if len(set(readings.tokens)) == 1 and readings.tokens[0].isdigit() else explain(readings)
        for readings in readings_of(rows)
    ]
    varying = list(filter(None, found))
    if any(one.convinces for one in varying) and all(
        one.chance < 1 and one.reason.is_timing for one in varying
    ):
        return tuple(one.reason if one else None for one in found), rows[0][1]
    return None


def _table(
    observed: TextDifferences, shape: bytes, timed: Sequence[int]
) -> Iterator[tuple[bytes, Occasional]]:
    """A row that only some plain runs print, and the rows like it: any of them may fall under the table's limit."""
    if row := _timer_row(observed, shape):
        uneven = {layout(line).shape for seen in observed.runs for line in seen.extra[:_MOST_SHAPES]}
        for other in {shape, *uneven, *(layout(observed.lines[index]).shape for index in timed)}:
            if (found := _timer_row(observed, other)) and found[0] == row[0]:
                counts = tuple(slot for slot, reason in enumerate(row[0]) if reason is None)
                yield other, Occasional(None, counts, {b"": found[1]})


def _follows_speed(counts: Callable[[Callable[[Conditions], bool]], list[int]]) -> bool | None:
    """Whether the number of such lines follows the clock's speed. None if more runs could tell."""
    plain, slow = counts(PLAIN.__eq__), counts(lambda conditions: conditions.is_slow)
    others = counts(lambda conditions: not conditions.is_slow)
    fastest = counts(lambda c: c.clock is not None and not c.is_slow and c.clock.scale == 1)
    if slow and min(slow) > max(others):
        is_clear = len(slow) > 1 and (min(slow) > 4 * max(others) + 2 or not any(plain))
        return True if is_clear or len(slow) >= 4 else None
    if min(plain) == 0 and not any(slow) and all(fastest):
        return True if len(fastest) > any(plain) else None
    if min(plain) < max(plain) == min(slow, default=0) and not any(fastest):
        return True if len(fastest) > 1 else None
    return False


def intermittent(
    observed: TextDifferences, timed: Sequence[int], before: IntermittentLines
) -> IntermittentLines:
    """`timed` has the indexes of the lines that hold a timing."""
    lines, surpluses = observed.lines, []
    runs = [seen for seen in observed.runs if not seen.run.conditions.paused]  # mpirun reports each pause
    for seen in runs:
        surplus = Counter(layout(line).shape for line in seen.extra)
        surplus.subtract(layout(lines[index]).shape for index in seen.missing)
        surpluses.append((seen.run.conditions, surplus))
    plain = [seen for seen in runs if seen.run.conditions == PLAIN]
    absent = {layout(lines[at]).shape: at for seen in plain for at in sorted(seen.missing, reverse=True)}
    added = {layout(line).shape: line for seen in plain for line in reversed(seen.extra)}
    shapes = dict.fromkeys([*absent, *added, *(shape for _, surplus in surpluses for shape in surplus)])
    occasional, unsteady, is_uneven, is_promising = dict(before.occasional), [], False, False
    rows: dict[bytes, Occasional] = {}
    for count, shape in enumerate(shapes):
        first = len(observed.indexes.get(shape, ()))

        def counts(
            holds: Callable[[Conditions], bool], shape: bytes = shape, first: int = first
        ) -> list[int]:
            return [first + surplus[shape] for conditions, surplus in surpluses if holds(conditions)]

        varies = len(set(counts(PLAIN.__eq__))) > 1
        if count < _MOST_SHAPES:
            if min(counts(PLAIN.__eq__)) == 0 and shape not in rows:
                rows |= _table(observed, shape, timed[-_MOST_SHAPES:])
                occasional |= rows
            is_progress = (
                shape in occasional and occasional[shape].key is not None
            )  # later runs may tell more
            follows = is_progress or (shape not in occasional and _follows_speed(counts))
            progress = _progress(observed, shape) if follows else None
            # What only a slow clock brings out, such as giving up at a time limit, is wrong unless it counts steps.
            if progress and (
                progress.key is not None or any(counts(lambda conditions: not conditions.is_slow))
            ):
                occasional[shape] = progress
            is_promising |= follows is None or (follows and shape not in occasional and SLOT in shape)
        if shape not in occasional:
            is_uneven = True
            if varies:
                unsteady.append(Unsteady(absent.get(shape), added.get(shape)))
    return IntermittentLines(occasional, tuple(unsteady), is_uneven, is_promising)
