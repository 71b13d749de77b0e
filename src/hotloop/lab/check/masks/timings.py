"""Decides from its readings in several runs whether a token measures the run. What stands beside it plays no part.

The second run of a pair sees the durations of the first, SCALE times as long and from another date. So a time is SCALE
times as large there, a rate SCALE times as small, and a share of time the same. A result does none of these, even one
that is seeded by the clock or cut short by a time limit, but by chance. Each rule says how likely that chance was.
"""

import math
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from hotloop.lab.check.calibration.conditions import PLAIN, SCALE, Conditions
from hotloop.lab.check.capture.snapshot import RunMetadata
from hotloop.lab.check.capture.tokens import has_fraction, quantity, significant_digits
from hotloop.lab.check.masks import dates

_CONVINCING = 1e-3
_CLOCK_ERROR = 0.002
"""By how much a program's own arithmetic on a clock may miss, as it does in single precision."""
_FAR = 8


class Reason(StrEnum):
    """What a token is that is not compared."""

    TIME = "time"
    RATE = "rate"
    SHARE = "share of time"
    RANK = "slowest or fastest rank"
    DATE = "date"
    MEMORY = "memory use"
    CORE = "core"
    HOST = "host"
    PROCESS = "process id"
    ADDRESS = "address"
    BUILD = "build stamp"
    NOISE = "rounding noise"

    @property
    def is_timing(self) -> bool:
        return self in (Reason.TIME, Reason.RATE, Reason.SHARE)


@dataclass(frozen=True, order=True)
class Explanation:
    chance: float = 1.0
    """That a result would have behaved so."""
    reason: Reason = Reason.TIME
    is_by_pausing: bool = False

    @property
    def convinces(self) -> bool:
        return self.chance <= _CONVINCING


@dataclass(frozen=True)
class TokenReadings:
    """One token in each run that printed it."""

    runs: Sequence[RunMetadata]
    tokens: Sequence[bytes]

    def where(self, holds: Callable[[Conditions], object]) -> list[tuple[RunMetadata, bytes]]:
        return [pair for pair in zip(self.runs, self.tokens, strict=True) if holds(pair[0].conditions)]

    @cached_property
    def plain(self) -> list[bytes]:
        return [token for _, token in self.where(PLAIN.__eq__)]

    @property
    def varies(self) -> bool:
        return len(set(self.plain)) > 1

    @cached_property
    def pairs(self) -> list[tuple[Conditions, bytes, bytes]]:
        faked = self.where(lambda conditions: conditions.clock)
        firsts = {
            clock.pattern: token
            for run, token in faked
            if (clock := run.conditions.clock) and clock.scale == 1
        }
        return [
            (run.conditions, firsts[clock.pattern], token)
            for run, token in faked
            if (clock := run.conditions.clock) and clock.scale > 1 and clock.pattern in firsts
        ]

    def by_speed(self) -> Iterator[list[tuple[bytes, bytes]]]:
        """The slow pairs and the others. Either kind can be spoilt by a time limit, or by a coarse clock."""
        for is_slow in (True, False):
            yield [(one, two) for conditions, one, two in self.pairs if conditions.is_slow == is_slow]


def _size(token: bytes) -> float:
    """Never zero. A field of stars has overflowed, and a NaN rate was divided by a zero time."""
    value, place = quantity(token)
    return math.inf if math.isnan(value) else max(abs(value), place / 2)


def _step(token: bytes) -> float:
    """How far apart its neighbours may lie. 0.2500 has few, however many zeros it is printed with."""
    return quantity(re.sub(rb"(\.\d*?)0+(?!\d)", rb"\1", token))[1]


def _product(chances: Iterable[float | None]) -> float | None:
    """None if any of them contradicts."""
    found = list(chances)
    return None if None in found else math.prod(filter(None, found))


def _by_value(readings: TokenReadings) -> Iterator[Explanation]:
    """In every run it is what hotloop knows to be the date, a process id or the core."""
    everywhere, plain = readings.where(bool), readings.where(PLAIN.__eq__)
    if plain and all(dates.is_now(token, run.ended, run.seconds) for run, token in plain):
        yield Explanation(0, Reason.DATE)
    numbers = [(run, token.lstrip(b"-")) for run, token in everywhere]
    if all(token.isdigit() and int(token) in run.pids for run, token in numbers):
        yield Explanation(0.05 ** len(numbers), Reason.PROCESS)
    if all(
        re.fullmatch(rb"0x0*(5[56]|7[0-9a-f]|aa|ff)[0-9a-f]{10}|1[34]\d{13}", token)
        for _, token in everywhere
    ):
        yield Explanation(0.08 ** len(everywhere), Reason.ADDRESS)
    cores = [(run.conditions.clock, token) for run, token in numbers if run.conditions.elsewhere]
    if cores and all(clock and token.isdigit() and int(token) == clock.core for clock, token in cores):
        is_apart = all(abs(_size(token) - 45) > 10 for token in readings.plain)
        yield Explanation((0.03 if is_apart else 0.25) ** len(cores), Reason.CORE)


def _scaling_chance(first: bytes, second: bytes, power: int, plain: Sequence[bytes]) -> float | None:
    """None if the second is not the first times SCALE to this power."""
    lesser, greater = (first, second) if power > 0 else (second, first)
    (small, small_place), (large, large_place) = quantity(lesser), quantity(greater)
    if not (math.isfinite(small) and math.isfinite(large) and large):
        return 1.0  # its field was too short for this clock
    factor = SCALE ** abs(power)
    if abs(large - factor * small) > factor * small_place + large_place + _CLOCK_ERROR * abs(large):
        return None
    chance = max(_CLOCK_ERROR, (factor * _step(lesser) + _step(greater)) / abs(large))
    if not plain:
        return min(chance, 1.0) / 10  # the line itself came only with the fake clock
    if chance < 0.5:
        sizes = list(map(_size, plain))
        nearness = max(sizes) / _size(first) if power > 0 else _size(first) / min(sizes)
        chance *= min(1.0, max(0.01, nearness))
    return min(chance, 1.0)


def _is_out_of_range(token: bytes, power: int) -> bool:
    """Whether it is what a slow clock makes of a time with a short field, or of a rate with few decimals."""
    return b"*" in token if power > 0 else quantity(token)[0] == 0


def _by_scaling(readings: TokenReadings) -> Iterator[Explanation]:
    slow, fast = readings.by_speed()
    for power, reason in ((1, Reason.TIME), (-1, Reason.RATE), (2, Reason.TIME)):
        chances = [
            _product(_scaling_chance(*pair, power, readings.plain) for pair in pairs)
            for pairs in (slow, fast)
        ]
        # What holds under only one kind of clock needs more evidence.
        chance = math.prod(filter(None, chances)) ** (0.6 if None in chances else 1)
        if None not in chances and not any(_is_out_of_range(token, power) for token in readings.plain):
            # A time limit can leave a result at zero too, so this only adds to other evidence.
            chance *= (0.03 if chance < 0.5 else 0.99) ** sum(_is_out_of_range(two, power) for _, two in slow)
        yield Explanation(chance, reason)


def _by_repetition(readings: TokenReadings) -> Iterator[Explanation]:
    """It is the same within each pair, and differs from pair to pair."""
    values = [value for value, _ in map(quantity, readings.tokens) if math.isfinite(value)]
    if not readings.pairs or len(set(values)) < 2:
        return
    place = min(map(_step, readings.tokens))
    one_chance = max(1 / 32, place / (place + max(values) - min(values)))
    agreed = [
        one for pairs in readings.by_speed() if all(one == two for one, two in pairs) for one, _ in pairs
    ]
    if own := set(agreed).difference(readings.plain):
        # A time limit cuts every slow run short at the same step, so one value that repeats shows nothing.
        chance = one_chance ** len(own) * 0.5 ** (len(agreed) - len(own)) if len(own) > 1 else 0.5
        yield Explanation(chance, Reason.SHARE)


def _by_overflow(readings: TokenReadings) -> Iterator[Explanation]:
    """A coarse time that no other clock moves, and that the slow one drives out of its field."""
    slow = [(one, two) for conditions, one, two in readings.pairs if conditions.is_slow]
    is_coarse = all(significant_digits(token) <= 3 and b"*" not in token for token in readings.plain)
    if slow and is_coarse and readings.plain:
        floor = _FAR * max(map(_size, readings.plain))
        if all(b"*" in two and _size(one) > floor for one, two in slow):
            yield Explanation(0.03 ** len(slow), Reason.TIME)


def _by_growth(readings: TokenReadings) -> Iterator[Explanation]:
    """Threads read the clock in another order each time, so their times scale only roughly."""
    slow = [(one, two) for conditions, one, two in readings.pairs if conditions.is_slow]
    others = [token for _, token in readings.where(lambda conditions: not conditions.is_slow)]
    for power, reason in ((1, Reason.TIME), (-1, Reason.RATE)) if slow and others else ():
        usual = [_size(token) ** power for token in others]
        sizes = [(_size(one) ** power, _size(two) ** power) for one, two in slow]
        if all(_FAR * max(usual) < one < two < math.inf for one, two in sizes):
            growth = statistics.geometric_mean(two / one for one, two in sizes)
            if SCALE**0.5 < growth < SCALE**1.5:
                orders = math.comb(len(others) + 2 * len(slow), len(others))
                yield Explanation(0.2 ** len(slow) / orders, reason)


def _by_ballast(readings: TokenReadings) -> Iterator[Explanation]:
    """It exceeds its plain value in proportion to the ballast."""
    loaded = [
        (run.conditions.clock.ballast, *quantity(token))
        for run, token in readings.where(lambda conditions: conditions.elsewhere)
        if run.conditions.clock
    ]
    if len(loaded) < 2 or not readings.plain:
        return
    usual = [quantity(token)[0] for token in readings.plain]
    most, highest, _ = max(loaded)
    rise = highest - usual[0]
    if rise > 0 and most > min(loaded)[0]:
        expected = [(0, value, 0.0) for value in usual[1:]] + sorted(loaded)[:-1]
        misses = (
            max(abs(value - usual[0] - rise * ballast / most), place) / rise
            for ballast, value, place in expected
        )
        if chance := _product(max(0.03, 2 * miss) if miss < 0.05 else None for miss in misses):
            yield Explanation(chance, Reason.MEMORY)


def _by_pausing(readings: TokenReadings) -> Iterator[Explanation]:
    """It follows the pauses, as a clock that hotloop cannot reach does."""
    paused = readings.where(lambda asked: asked.paused)
    # A timing with too few digits to convince under a fake clock has other sizes there.
    ratios = [_size(two) / _size(one) for _, one, two in readings.pairs]
    is_reached = bool(ratios) and (min(ratios) > SCALE / 2 or max(ratios) < 2 / SCALE)
    others = readings.where(lambda asked: not (asked.paused or (is_reached and asked.clock)))
    for power, reason in ((1, Reason.TIME), (-1, Reason.RATE)) if paused and others else ():
        usual = [_size(token) ** power for _, token in others]
        typical, seconds = statistics.median(usual), statistics.median(run.seconds for run, _ in others)
        growths = [
            (_size(token) ** power / typical, run.seconds / seconds) for run, token in paused if typical
        ]
        if 0 < max(usual) < _FAR * min(usual) and all(
            max(1.4 * max(usual) / typical, stretch**0.5) < growth < 2 * stretch
            for growth, stretch in growths
        ):
            # A timer around all of the run grows just as the run does.
            chance = math.prod(0.2 if 0.7 < growth / stretch < 1.4 else 0.55 for growth, stretch in growths)
            if power < 0 and all(significant_digits(token) < 2 for _, token in paused):
                continue  # any small count is now and then 0 or 1
            yield Explanation((1 + is_reached) * chance / 10, reason, is_by_pausing=True)


_RULES = (_by_value, _by_scaling, _by_repetition, _by_overflow, _by_growth, _by_ballast, _by_pausing)


def explain(readings: TokenReadings) -> Explanation:
    """The best explanation of a token that differs between runs. More runs may yet make it convince."""
    best = Explanation()
    for rule in _RULES:
        best = min(best, *rule(readings), Explanation())
        if best.convinces:
            break
    return best


def is_extreme_rank(readings: TokenReadings) -> bool:
    """Whether it follows the ranks' clocks, on which rank 0 is the fastest and the slowest in turn."""
    ranks = max(run.ranks for run in readings.runs)
    if ranks < 2 or not all(token.isdigit() and int(token) < ranks for token in readings.tokens):
        return False
    sides = [
        (conditions.clock.pattern % 2, int(one) == 0, one == two)
        for conditions, one, two in readings.pairs
        if conditions.clock
    ]
    return {*sides} in ({(0, True, True), (1, False, True)}, {(0, False, True), (1, True, True)})


def is_quotient(readings: TokenReadings, part: TokenReadings, whole: TokenReadings) -> bool:
    """Whether it was one timing over another in every run, as a fraction or in percent."""
    if not (len(readings.tokens) == len(part.tokens) == len(whole.tokens) > 3) or not all(
        map(has_fraction, readings.tokens)
    ):
        return False
    rows = [list(map(quantity, row)) for row in zip(readings.tokens, part.tokens, whole.tokens, strict=True)]
    if not all(b and math.isfinite(value + a + b) for (value, _), (a, _), (b, _) in rows):
        return False
    for factor in (1, 100):
        misses = [abs(value - factor * a / b) for (value, _), (a, _), (b, _) in rows]
        windows = [
            place + factor * (at_a + abs(a / b) * at_b) / abs(b) for (_, place), (a, at_a), (b, at_b) in rows
        ]
        span = max(row[0][0] for row in rows) - min(row[0][0] for row in rows)
        if span and all(miss <= window for miss, window in zip(misses, windows, strict=True)):
            return math.prod(min(1.0, 2 * window / span) for window in windows) < _CONVINCING**2
    return False
