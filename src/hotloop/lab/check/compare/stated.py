"""The parts of the check that the user states: `expect` and `values`."""

import math
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation

from hotloop.lab.check.capture.snapshot import Found, Snapshot
from hotloop.lab.check.capture.tokens import number
from hotloop.project.model import Check, Value


def _is_within(value: Value, original: bytes, other: bytes) -> bool:
    wanted, got = number(original), number(other)
    if wanted != got:
        return math.isfinite(wanted) and abs(got - wanted) <= value.atol + value.rtol * abs(wanted)
    if value.rtol or value.atol or original == other:
        return True
    try:  # a float holds too few digits to tell long integers apart
        return Decimal(original.decode()) == Decimal(other.decode())
    except InvalidOperation:
        return True


def strays(check: Check, original: Snapshot, other: Snapshot) -> Iterator[tuple[Value, Found, Found]]:
    for value, wanted, got in zip(check.values, original.values, other.values, strict=True):
        for first, second in zip(wanted, got, strict=False):
            if not _is_within(value, first.token, second.token):
                yield value, first, second


def judge_stated(check: Check, original: Snapshot, other: Snapshot) -> str | None:
    for pattern in other.unmet:
        return f"nothing matches '{pattern.match}', which {pattern.place} expects"
    for value, wanted, got in zip(check.values, original.values, other.values, strict=True):
        if len(wanted) != len(got):
            return (
                f"'{value.pattern.match}' ({value.pattern.place}) matches {len(got)} numbers, "
                f"and {len(wanted)} in the original's output"
            )
    for value, first, second in strays(check, original, other):
        place, line = other.line_of(second)
        return (
            f"{place} is '{line}' where the original has '{original.line_of(first)[1]}', "
            f"beyond rtol {value.rtol:g} and atol {value.atol:g} ({value.pattern.place})"
        )
    return None
