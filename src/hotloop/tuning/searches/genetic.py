"""Shackleton's genetic search. An individual is a list of choices: for passes, patches to the pipeline."""

import math
from collections.abc import Iterator, Sequence

from hotloop.tuning.domain import DimensionShape, Domain, Point
from hotloop.tuning.searches.generator_search import RoundSearch
from hotloop.tuning.searches.protocol import SearchSettings

_MOST_PATCHES = 12
"""Of a newcomer, when only pipelines are searched. Elsewhere it may be any size, as crossover adds no length."""


class GeneticSearch(RoundSearch):
    def __init__(self, domain: Domain, settings: SearchSettings) -> None:
        super().__init__(domain, settings)
        self._populations: list[list[Point]] = []
        self._longest = (
            _MOST_PATCHES if all(it.shape is DimensionShape.SEQUENCE for it in domain.dimensions) else None
        )

    def generations(self) -> Sequence[float]:
        """The best speedup in each generation so far, the unfinished one included. 0 where all failed."""
        return [
            math.exp(max(map(self.history.gain, population)))
            for population in self._populations
            if any(individual in self.history for individual in population)
        ]

    def rounds(self) -> Iterator[list[Point]]:
        size = self.settings.population
        elite = round(self.settings.elite * size)
        # A resumed search starts from the best that its journal holds.
        population = sorted(self.history.timed, key=self.history.gain, reverse=True)[:size]
        population += self.newcomers(size - len(population), True, self._longest)
        while population and len(self._populations) < self.settings.generations:
            self._populations.append(population)
            yield population
            parents = sorted(dict.fromkeys(population), key=self.history.gain, reverse=True)
            population = parents[:elite]
            newcomers = self.newcomers(min(elite, size - len(population)), True, self._longest)
            while len(population) + len(newcomers) < size:
                population.append(self._child(parents))
            population += newcomers

    def _child(self, parents: Sequence[Point]) -> Point:
        random = self.moves.random
        first = child = self._tournament(parents)
        if random.random() < self.settings.crossover:
            second, cut = self._tournament(parents), random.random()
            genes = first[: int(cut * (len(first) + 1))] + second[int(cut * len(second)) :]
            child = self.moves.repaired(genes)
        if random.random() < self.settings.mutation:
            child = self.moves.neighbour(child)
        return child or first

    def _tournament(self, parents: Sequence[Point]) -> Point:
        return max(self.moves.random.choices(parents, k=self.settings.tournament), key=self.history.gain)
