"""Delta debugging as LCCSEARCH (Precimonious, MUPPET): start with every change, keep the fastest part."""

import math
from collections.abc import Generator, Iterator
from itertools import pairwise

from hotloop.tuning.domain import Choice, Point, Shape
from hotloop.tuning.searches.rounds import RoundSearch

_SEQUENCE_SAMPLE = 32


class DeltaSearch(RoundSearch):
    """Of changes that exclude each other, a variant gets the first in its set."""

    def rounds(self) -> Iterator[list[Point]]:
        # A long sequence is taken a sample at a time, along with what survived the last.
        untried = {name: self._by_promise(name) for name in self.moves.dimensions}
        changes: list[Choice] = []
        while any(untried.values()):
            for name, choices in untried.items():
                sequence = self.moves.dimensions[name].shape is Shape.SEQUENCE
                taken = _SEQUENCE_SAMPLE if sequence else len(choices)
                changes += choices[:taken]
                del choices[:taken]
            if self.settings.shuffle:
                self.moves.random.shuffle(changes)
            changes = yield from self._minimise(changes)

    def _by_promise(self, name: str) -> list[Choice]:
        dimension = self.moves.dimensions[name]
        choices = [Choice(name, option) for option in dimension.options]
        if dimension.shape is Shape.SEQUENCE:
            self.moves.random.shuffle(choices)
        return sorted(choices, key=lambda choice: -(self.moves.promise[choice] or 0))

    def _minimise(self, changes: list[Choice]) -> Generator[list[Point], None, list[Choice]]:
        yield [whole := self.moves.repaired(changes)]
        best, parts = self._gain(whole), 2
        while len(changes) > 1:
            parts = min(parts, len(changes))
            cuts = [len(changes) * index // parts for index in range(parts + 1)]
            spans = list(pairwise(cuts))
            sets = [changes[start:end] for start, end in spans]
            if parts > 2:
                sets += [changes[:start] + changes[end:] for start, end in spans]
            yield (points := [self.moves.repaired(each) for each in sets])
            winner = max(range(len(sets)), key=lambda index: self._gain(points[index]))
            if self._gain(points[winner]) > best:
                changes, best = sets[winner], self._gain(points[winner])
                parts = 2 if winner < parts else max(parts - 1, 2)
            elif parts == len(changes):
                break
            else:
                parts *= 2
        return changes if best > -math.inf else []

    def _gain(self, point: Point) -> float:
        """A set that gains less than the threshold is discarded, like one that fails."""
        gain = self.ledger.gain(point)
        return gain if gain > math.log1p(self.settings.threshold) else -math.inf
