"""Times many source changes in a few runs: each variant changes every hot nest, and each nest is timed apart."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from hotloop.tuning.domain import Choice, Point, without
from hotloop.tuning.nests import Nest, find_nests, stretches
from hotloop.tuning.offers import Offers
from hotloop.tuning.racing import Entry, Timed
from hotloop.tuning.testbed import Round
from hotloop.tuning.trials import with_choice


class InPlace:
    def __init__(self, offers: Offers) -> None:
        self._offers = offers

    @cached_property
    def _nests(self) -> list[Nest]:
        offers = self._offers
        assert offers.source
        return find_nests(offers.source.space, offers.union.domain, offers.profile)

    def region(self, choice: Choice) -> str:
        """Empty if it cannot be timed in place."""
        nests = self._nests if self._offers.source and self._offers.with_lines else ()
        return next((nest.name for nest in nests if choice in nest.hopes), "")

    def entries(self, held: Round) -> list[Entry]:
        """The reference, and variants that each hold one of the round's changes in every nest."""
        rows: list[Point] = []
        taken: dict[str, int] = defaultdict(int)
        for point in held.points:
            choice = without(point, held.reference)[0]
            row = taken[region := self.region(choice)]
            grown = with_choice(rows[row] if row < len(rows) else held.reference, choice)
            if self._offers.union.allows(grown):
                rows[row : row + 1] = [grown]
                taken[region] += 1
        return [self._entry(point) for point in (held.reference, *rows)]

    def _entry(self, point: Point) -> Entry:
        """Debugging information changes no instruction."""
        offers = self._offers
        assert offers.source and offers.with_lines
        space, recipe = offers.source.space, offers.union.realise(point)
        own, lines = recipe.compiler, offers.with_lines.recipe.compiler
        both = replace(own, flags=own.flags + lines.flags, file_flags=own.file_flags + lines.file_flags)
        names = {dimension.name for dimension in space.dimensions}
        edits = tuple(choice for choice in point if choice.dimension in names)
        return Entry(point, replace(recipe, compiler=both), nests=stretches(self._nests, space, edits))

    def parts(self, held: Round, timed: Timed) -> tuple[tuple[str, str, float, float], ...]:
        """Each change's gain for the whole run, and its error beside that of a whole run's timing."""
        seconds = {name: (before, after) for name, before, after in timed.nests}
        parts = []
        for choice in without(timed.point, held.reference):
            before, after = seconds[self.region(choice)]
            if before > 0:
                share = min(before / timed.reference_seconds, 0.99)
                gain = -math.log1p(-share * (1 - after / before))
                parts.append((*choice, gain, min(math.sqrt(share), 0.99)))
        return tuple(parts)
