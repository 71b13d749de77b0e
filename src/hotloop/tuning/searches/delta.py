"""Delta debugging as LCCSEARCH (Precimonious, MUPPET): start with every change, keep the fastest part."""

import math
from collections.abc import Generator, Iterator
from itertools import pairwise

from hotloop.tuning.domain import Choice, DimensionShape, Point
from hotloop.tuning.searches.generator_search import RoundSearch

_SEQUENCE_SAMPLE = 32
_FRUITLESS_PASSES = 2


class DeltaSearch(RoundSearch):
    """One pass is LCCSEARCH. Of changes that exclude each other, a variant gets the first in its set.

    A pass drops for good what it drops once, and sees only a sample of a long sequence. So further passes
    go over the other changes in a new order, on top of the best variant so far, while that pays.
    """

    def rounds(self) -> Iterator[list[Point]]:
        choices = {name: self._by_prior_gain(name) for name in self.moves.dimensions}
        best: Point = ()
        passes = fruitless = 0
        unseen = True
        while unseen or fruitless < _FRUITLESS_PASSES:
            changes, unseen = [], False
            for name, options in choices.items():
                if self.moves.dimensions[name].shape is DimensionShape.SEQUENCE:
                    start = passes * _SEQUENCE_SAMPLE
                    unseen |= start + _SEQUENCE_SAMPLE < len(options)
                    options = options[start : start + _SEQUENCE_SAMPLE] or options[:_SEQUENCE_SAMPLE]
                changes += [choice for choice in options if choice not in best]
            if self.settings.shuffle or passes:
                self.moves.random.shuffle(changes)
            found = yield from self._minimise(changes, best)
            passes, fruitless, best = passes + 1, 0 if found != best else fruitless + 1, found

    def _by_prior_gain(self, name: str) -> list[Choice]:
        dimension = self.moves.dimensions[name]
        choices = [Choice(name, option) for option in dimension.options]
        if dimension.shape is DimensionShape.SEQUENCE:
            self.moves.random.shuffle(choices)
        return sorted(choices, key=lambda choice: -(self.moves.prior_gain[choice] or 0))

    def _minimise(self, changes: list[Choice], base: Point) -> Generator[list[Point], None, Point]:
        """The fastest variant found, or `base` if none gains the threshold over it."""
        gain = self.history.gain
        yield [whole := self.moves.repaired([*changes, *base])]
        bar = gain(base) + math.log1p(self.settings.threshold)
        best, bar = (whole, gain(whole)) if gain(whole) > bar else (base, bar)
        parts = 2
        while len(changes) > 1:
            parts = min(parts, len(changes))
            spans = list(pairwise(len(changes) * index // parts for index in range(parts + 1)))
            sets = [changes[start:end] for start, end in spans]
            if parts > 2:
                sets += [changes[:start] + changes[end:] for start, end in spans]
            yield (points := [self.moves.repaired([*each, *base]) for each in sets])
            winner = max(range(len(sets)), key=lambda index: gain(points[index]))
            if gain(points[winner]) > bar:
                changes, best, bar = sets[winner], points[winner], gain(points[winner])
                parts = 2 if winner < parts else max(parts - 1, 2)
            elif parts == len(changes):
                break
            else:
                parts *= 2
        return best
