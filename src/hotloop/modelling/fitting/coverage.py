"""What a set of points cannot show, whatever was measured there."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from hotloop.modelling.fitting.space import FormulaSpace
from hotloop.results.modelling.models import Setting, describe

NEEDED = 5
"""Values of a parameter that it takes to tell its factors apart."""


@dataclass(frozen=True)
class Gap:
    parameters: frozenset[str]
    warning: str
    needs_all: bool = False
    """Whether it matters only to a formula that uses all of the parameters."""


@lru_cache(maxsize=32)
def gaps(space: FormulaSpace) -> tuple[Gap, ...]:
    free = {
        axis.name: settings
        for axis, settings in zip(space.axes, space.settings, strict=True)
        if len(space.levels[axis.name]) > 1
    }
    found = [
        Gap(
            frozenset([axis.name]),
            f"too few points: {axis.name} has {count} values, and {NEEDED} are needed to tell how it acts",
        )
        for axis in space.axes
        if not axis.choices and axis.name not in space.shape.linear
        if (count := len(space.levels[axis.name])) < NEEDED
    ]
    for a, b in combinations(free, 2):
        pair = frozenset([a, b])
        is_shaped = space.shape.terms is not None
        if _move_together(free[a], free[b]):
            if not (pair & space.shape.linear and is_shaped):
                advice = f"measure a point where only one changes, such as {_corner(space, a, b, free)}"
                found.append(
                    Gap(pair, f"{a} and {b} were varied together and cannot be told apart: {advice}")
                )
        elif not is_shaped and _is_cross(free[a], free[b]):
            advice = f"a measurement at {_corner(space, a, b, free)} would settle it"
            warning = f"a sum and a product of {a} and {b} cannot be told apart at these points: {advice}"
            found.append(Gap(pair, warning, needs_all=True))
    return tuple(found)


def _move_together(a: tuple[Setting, ...], b: tuple[Setting, ...]) -> bool:
    """Whether each value of one goes with one value of the other, and numbers do so in order."""
    if not len(set(a)) == len(set(b)) == len(set(zip(a, b, strict=True))):
        return False
    if isinstance(a[0], str) or isinstance(b[0], str):
        return True
    return bool(abs(np.corrcoef(np.array([_ranks(a), _ranks(b)]))[0, 1]) > 0.95)


def _ranks(settings: tuple[Setting, ...]) -> ArrayLike:
    return np.unique(np.array(settings, dtype=float), return_inverse=True)[1]


def _is_cross(a: tuple[Setting, ...], b: tuple[Setting, ...]) -> bool:
    """Whether the pairs lie on two lines, on which some sum fits whatever a product does."""
    pairs = set(zip(a, b, strict=True))
    u, v = (Counter(values).most_common(1)[0][0] for values in zip(*pairs, strict=True))
    return all(x == u or y == v for x, y in pairs)


def _corner(space: FormulaSpace, a: str, b: str, settings: dict[str, tuple[Setting, ...]]) -> str:
    """A corner of the two parameters' ranges that lies on no measured line."""
    pairs = set(zip(settings[a], settings[b], strict=True))
    corners = [(space.levels[a][i], space.levels[b][j]) for i, j in ((-1, -1), (-1, 0), (0, -1), (0, 0))]
    x, y = next((corner for corner in corners if corner not in pairs), corners[0])
    return describe({a: x, b: y})
