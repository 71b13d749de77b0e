"""What every search offers the driver, and the settings that they share."""

from dataclasses import dataclass
from typing import Protocol

from hotloop.errors import InputError
from hotloop.tuning.domain import Observation, Point


@dataclass(frozen=True)
class SearchSettings:
    seed: int = 0
    threshold: float = 0.01
    """The smallest gain that counts, as a fraction."""
    shuffle: bool = False
    """Whether `delta` shuffles the changes before it partitions them."""
    trials: int = 100
    """How many trials the budget is expected to allow. A plan, not a limit."""
    population: int = 20
    generations: int = 10
    crossover: float = 0.75
    mutation: float = 0.2
    elite: float = 0.2
    """The share of a generation that survives unchanged. As many newcomers join it."""
    tournament: int = 2

    def __post_init__(self) -> None:
        for name, least in (("population", 2), ("generations", 1), ("tournament", 1), ("threshold", 0)):
            if not getattr(self, name) >= least:
                raise InputError(f"{name} is {getattr(self, name)}: it must be at least {least}")
        for name in ("crossover", "mutation", "elite"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} is {getattr(self, name)}: it must be between 0 and 1")


class Search(Protocol):
    def ask(self, count: int) -> list[Point]:
        """At most `count` distinct, allowed, non-empty points to race. Empty means finished.

        A point may repeat an earlier one, to measure it better. All are told before the next `ask`.
        """

    def tell(self, point: Point, observation: Observation) -> None:
        """In any order, and also for points that were never asked for, as when a journal is replayed."""

    def ranked(self) -> list[Point]:
        """The timed points that seem to gain more than the threshold, best first."""
