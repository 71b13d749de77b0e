"""The base of searches that are written as plain loops, which yield points and read the history."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from hotloop.tuning.domain import Domain, Observation, Point
from hotloop.tuning.searches.history import ObservationHistory
from hotloop.tuning.searches.moves import Moves
from hotloop.tuning.searches.protocol import SearchSettings

_TINY = 20
"""A domain of so few points is tried in full, whatever the strategy left out."""
_IDLE_ROUNDS = 200


class RoundSearch(ABC):
    """Known points are not asked for again, so a search with the same seed skips over its journal."""

    def __init__(self, domain: Domain, settings: SearchSettings) -> None:
        self.settings = settings
        self.moves = Moves(domain, settings.seed)
        self.history = ObservationHistory()
        self.count = 1
        """How many points the driver last asked for."""
        self._waiting: list[Point] = []
        self._rounds = self.rounds() if self.moves.prior_gain else iter(())

    @abstractmethod
    def rounds(self) -> Iterator[Sequence[Point]]:
        """Yields allowed points, and is resumed when all of them are in the history."""

    def ask(self, count: int) -> list[Point]:
        if count < 1:
            return []
        self.count = count
        for _ in range(_IDLE_ROUNDS + self.history.trials):
            self._waiting = [point for point in self._waiting if point and point not in self.history]
            if self._waiting:
                return self._waiting[:count]
            if (following := next(self._rounds, None)) is None:
                break
            self._waiting = list(dict.fromkeys(following))
        listing = self.moves.listing or []
        return (
            [point for point in listing if point not in self.history][:count] if len(listing) <= _TINY else []
        )

    def tell(self, point: Point, observation: Observation) -> None:
        if self.moves.contains(point):
            self.history.record(point, observation)

    def ranked(self) -> list[Point]:
        return self.history.ranked(self.settings.threshold)

    def newcomers(self, count: int, by_prior_gain: bool, most: int | None = None) -> list[Point]:
        """Up to `count` random points that were never tried."""
        taken = {*self.history.timed, *self.history.failed}
        found: list[Point] = []
        while len(found) < count:
            if not (point := self.moves.fresh(taken, by_prior_gain, most)):
                # A resumed search draws its own journal over again, until it turns to other numbers.
                self.moves.random.seed(f"{self.settings.seed} {len(taken)}")
                if not (point := self.moves.fresh(taken, by_prior_gain, most)):
                    break
            found.append(point)
            taken.add(point)
        return found
