"""Simulated annealing. Each step races several neighbours, and considers moving to the best of them."""

import math
from collections.abc import Iterator

from hotloop.tuning.domain import Point
from hotloop.tuning.searches.generator_search import RoundSearch

_HOT, _COLD = 0.03, 0.003
"""Temperatures, as the loss in log speedup that is accepted about one time in three."""
_TRIES = 30


class AnnealSearch(RoundSearch):
    def rounds(self) -> Iterator[list[Point]]:
        current = max([(), *self.history.timed], key=self.history.gain)
        while points := self._neighbours(current) or self.newcomers(self.count, by_prior_gain=True):
            yield points
            best = max(points, key=self.history.gain)
            loss = self.history.gain(current) - self.history.gain(best)
            if loss <= 0 or self.moves.random.random() < math.exp(-loss / self._temperature()):
                current = best

    def _temperature(self) -> float:
        spent = min(1.0, self.history.trials / max(self.settings.trials, 1))
        return _HOT * math.pow(_COLD / _HOT, spent)

    def _neighbours(self, current: Point) -> list[Point]:
        found: dict[Point, None] = {}
        for _ in range(_TRIES * self.count):
            point = self.moves.neighbour(current)
            # Steps are longer while it is hot: most single choices change nothing.
            while self.moves.random.random() < 0.3 + 0.4 * self._temperature() / _HOT:
                point = self.moves.neighbour(point)
            if point and point not in self.history:
                found[point] = None
            if len(found) == self.count:
                break
        return list(found)
