"""Values of a parameter that the user did not list, but that are like those listed."""

import math
from collections.abc import Sequence
from itertools import pairwise

from hotloop.modelling.planning.grid import number

_RUNGS = 4


def _ratio(listed: Sequence[str]) -> float | None:
    """Values such as 2, 4, 8 may be the only ones that the program accepts."""
    numbers = list(map(number, listed))
    ratios = {round(b / a, 9) for a, b in pairwise(numbers)} if min(numbers) > 0 else set()
    return ratios.pop() if len(ratios) == 1 and len(numbers) > 2 else None


def _like(listed: Sequence[str], value: float) -> str:
    """Whole if they all are, and even if they all are."""
    numbers = list(map(number, listed))
    if not all(each.is_integer() for each in numbers):
        return f"{value:.6g}"
    unit = 1 if any(each % 2 for each in numbers) else 2
    return str(round(value / unit) * unit)


def between(listed: Sequence[str], low: str, high: str) -> str | None:
    middle = _like(listed, (number(low) + number(high)) / 2)
    return middle if _ratio(listed) != 2 and number(low) < number(middle) < number(high) else None


def beyond(listed: Sequence[str], value: str) -> str:
    """One step on from `value`."""
    ratio, step = _ratio(listed), number(listed[-1]) - number(listed[-2])
    return _like(listed, number(value) * ratio if ratio else number(value) + step)


def towards(listed: Sequence[str], goal: str) -> list[str]:
    """From `goal` down: values between it and the listed ones, and the largest, middle and smallest of those."""
    numbers, last, end = list(map(number, listed)), number(listed[-1]), number(goal)
    steps: list[float] = []
    if 0 < last < end and (ratio := _ratio(listed)):
        steps = [last * ratio**n for n in range(1, math.ceil(math.log(end / last, ratio) - 1e-9))]
    elif 0 < last < end:
        unit = math.gcd(*map(int, numbers)) if all(each.is_integer() for each in numbers) else 0
        steps = [last * (end / last) ** (n / _RUNGS) for n in range(1, _RUNGS)]
        steps = [round(step / unit) * unit if unit else step for step in steps]
    unlisted = [_like(listed, step) for step in reversed(steps) if last < step < end]
    return list(dict.fromkeys([goal, *unlisted, listed[-1], listed[len(listed) // 2], listed[0]]))
