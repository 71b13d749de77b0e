"""Decides from its readings in several runs whether a token measures the run or is one of its results.

Two runs under the jumping clock see the same durations from different starting dates. A timing
is therefore the same in both and far from its plain value, while a random result differs between them.
"""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from hotloop.lab.check import labels, stamps
from hotloop.lab.check.labels import Label
from hotloop.lab.check.spread import is_last_digits
from hotloop.lab.check.tokens import has_fraction, magnitude, seconds, significant_digits

_FAR = 8
TIMINGS = ("time", "rate")


@dataclass(frozen=True)
class Run:
    jumping: bool
    seconds: float
    pids: frozenset[int]
    taken: float


class Neighbours(Enum):
    """The timings on a token's line."""

    NONE = 0
    REPEATABLE = 1
    """The jumping clock fixes them, and so anything worked out from them."""
    VARYING = 2
    ABOVE = 3
    """None, but there is one on the line before."""


@dataclass(frozen=True)
class Readings:
    """One token in each run that printed it. The first run is a plain one."""

    runs: Sequence[Run]
    tokens: Sequence[bytes]

    @property
    def plain(self) -> list[bytes]:
        return [token for run, token in zip(self.runs, self.tokens, strict=True) if not run.jumping]

    @property
    def jumped(self) -> list[bytes]:
        return [token for run, token in zip(self.runs, self.tokens, strict=True) if run.jumping]

    @property
    def varies(self) -> bool:
        return len(set(self.plain)) > 1

    @property
    def repeats(self) -> bool:
        return len(self.jumped) > 1 and len(set(self.jumped)) == 1

    @property
    def grows(self) -> bool:
        ceiling = _FAR * max(map(_size, self.plain))
        return bool(self.jumped) and all(_size(token) > ceiling for token in self.jumped)

    @property
    def shrinks(self) -> bool:
        floor = min(map(_size, self.plain)) / _FAR
        return bool(self.jumped) and all(_size(token) < floor for token in self.jumped)

    def fits_in_run(self, label: Label) -> bool:
        """Whether the plain values could be lengths of time within their runs, added up over all cores."""
        longest = max(run.seconds for run in self.runs if not run.jumping) * (os.cpu_count() or 1) + 0.02
        lengths = (seconds(token) or _size(token) * label.seconds_per_unit for token in self.plain)
        return all(length <= longest for length in lengths)


def _size(token: bytes) -> float:
    """A field of stars has overflowed, and a NaN rate has been divided by a zero time."""
    size = magnitude(token)
    return math.inf if math.isnan(size) else size


def _identity(readings: Readings, label: Label) -> str | None:
    pairs = list(zip(readings.runs, readings.tokens, strict=True))
    if all(token.isdigit() and len(token) < 10 for token in readings.tokens) and (
        all(int(token) in run.pids for run, token in pairs) or label.says(labels.PROCESS)
    ):
        return "process id"
    if all(stamps.is_recent(token, run.taken) for run, token in pairs if not run.jumping) and (
        stamps.is_date(readings.tokens[0]) or _is_next_year(readings)
    ):
        return "date"
    if all(re.fullmatch(rb"0x0*[57f][0-9a-f]{11}", token) for token in readings.tokens):
        return "address"
    return "memory use" if label.says(labels.MEMORY) and not label.is_result else None


def _is_next_year(readings: Readings) -> bool:
    """Whether a Unix time is one under the jumping clock too, and not a result that happens to be near one."""
    return all(1 <= _size(token) / _size(readings.tokens[0]) < 1.1 for token in readings.jumped)


def _by_size(readings: Readings, label: Label, neighbours: Neighbours) -> str | None:
    """A token that the jumping clock makes many times larger or smaller."""
    grows = readings.grows
    if not grows and not readings.shrinks:
        return None
    is_time = label.says(labels.TIME) or seconds(readings.tokens[0]) is not None
    if label.says(labels.SHARE) and readings.repeats and neighbours.value:
        return "share of time"
    if grows and is_time and readings.fits_in_run(label):
        return "time"
    if not grows and label.says(labels.SPEED):
        return "rate"
    kind = "time" if grows else "rate"
    if readings.varies:
        if min(len(readings.plain), len(readings.jumped)) >= 3:
            return kind
        is_long = any(has_fraction(token) or significant_digits(token) > 2 for token in readings.tokens)
        return kind if readings.repeats and is_long else None
    # The same in plain runs: a coarse timing, or a result that a time limit cut short under the jumps.
    first = readings.tokens[0]
    if len(readings.plain) < 2 or len(readings.jumped) < 2:
        return None
    if math.isinf(_size(first)) or (label.says(labels.RATE) and not grows and neighbours.value):
        return kind
    is_coarse = has_fraction(first) and significant_digits(first) <= 3 and b"e" not in first.lower()
    return "time" if grows and is_coarse and readings.fits_in_run(label) else None


def _by_repetition(readings: Readings, label: Label, neighbours: Neighbours) -> str | None:
    """A token that follows the clock without changing its size much, as a percentage does."""
    if not readings.repeats or len(readings.plain) < 2:
        return None
    is_timed = neighbours is not Neighbours.NONE
    if label.says(labels.SPEED) or (readings.varies and label.says(labels.RATE)):
        return "rate"
    is_later = _size(readings.jumped[0]) > _size(readings.tokens[0])
    if label.says(labels.TIME) and (readings.varies or (is_later and readings.fits_in_run(label))):
        return "time"
    if label.says(labels.GAIN) or (label.says(labels.SHARE) and (is_timed or readings.varies)):
        return "share of time"
    is_apart = readings.jumped[0] not in readings.plain and _size(readings.jumped[0]) > 1e-6
    if (
        neighbours is Neighbours.REPEATABLE
        and label.is_bare
        and readings.varies
        and is_apart
        and has_fraction(readings.tokens[0])
    ):
        return "share of time"
    return None


def _by_words(readings: Readings, label: Label, neighbours: Neighbours) -> str | None:
    """For a clock out of the shim's reach, or read by threads in varying order."""
    if not readings.varies:
        return None
    if label.says(labels.SPEED):
        return "rate"
    if label.says(labels.TIME) and readings.fits_in_run(label):
        return "time"
    if neighbours is Neighbours.VARYING and any(map(label.says, (labels.SHARE, labels.GAIN, labels.RATE))):
        return "share of time"
    return None


def reason_to_mask(readings: Readings, label: Label, neighbours: Neighbours) -> str | None:
    """What a token that differs between runs is, if it has been shown not to be a result."""
    if reason := _identity(readings, label):
        return reason
    if label.is_result and not (
        readings.repeats and (label.in_profile or (readings.grows and readings.varies))
    ):
        return None
    if is_last_digits(readings.tokens) and not (label.says(labels.SHARE) and neighbours.value):
        return None
    rules = (_by_size, _by_repetition, _by_words)
    return next(filter(None, (rule(readings, label, neighbours) for rule in rules)), None)
