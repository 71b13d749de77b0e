"""What a search sees: dimensions, points, and what became of a point. Nothing here knows about programs."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class DimensionShape(Enum):
    SWITCH = "switch"
    ORDERED = "ordered"
    CATEGORY = "category"
    SEQUENCE = "sequence"
    """Any number of its options, in an order that matters."""


@dataclass(frozen=True)
class Dimension:
    """Something that may be changed. Leaving it as in the original is always possible, and is no option."""

    name: str
    shape: DimensionShape
    options: tuple[str, ...]
    prior_gain: tuple[float, ...] = ()
    """For each option, the fraction of the run that it is expected to save, before anything is timed."""
    build_cost: float = 0.0
    """What choosing it recompiles, as a fraction of a full build."""
    region: str = ""
    """Dimensions of different regions act on different code, so their gains add. Empty acts everywhere."""


class Choice(NamedTuple):
    dimension: str
    option: str


Point = tuple[Choice, ...]
"""A variant as its differences from the original, which is (). See `point`."""


def point(choices: "tuple[Choice, ...] | list[Choice]") -> Point:
    """The one spelling of these choices: sorted by dimension, a sequence's options kept in their order."""
    return tuple(sorted(choices, key=lambda choice: choice.dimension))


def without(whole: Point, part: Point) -> Point:
    return tuple(choice for choice in whole if choice not in part)


@dataclass(frozen=True)
class Domain:
    dimensions: tuple[Dimension, ...]
    allows: Callable[[Point], bool] = lambda _: True
    """False where choices conflict or break a constraint."""


@dataclass(frozen=True)
class Observation:
    """One trial of a point."""

    speedup: float | None
    """The original's time over the variant's. None if it did not build, crashed, hung or was wrong."""
    error: float = 0.0
    """The standard error of log(speedup). Zero, with a speedup of 1, if its binary is the original's."""
