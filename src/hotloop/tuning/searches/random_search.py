"""Random search: the baseline that every other search has to beat. It ignores prior gains and results alike."""

from collections.abc import Iterator

from hotloop.tuning.domain import Point
from hotloop.tuning.searches.generator_search import RoundSearch


class RandomSearch(RoundSearch):
    def rounds(self) -> Iterator[list[Point]]:
        while points := self.newcomers(self.count, by_prior_gain=False):
            yield points
