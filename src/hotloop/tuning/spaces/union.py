"""Several spaces as one."""

from collections.abc import Iterator, Sequence

from hotloop.lab.recipe import ORIGINAL, Recipe
from hotloop.results.tuning.changes import Change
from hotloop.tuning.domain import Choice, Domain, Point
from hotloop.tuning.spaces.protocol import Space


class Union:
    def __init__(self, spaces: Sequence[Space]) -> None:
        self._parts = [(space, tuple(space.dimensions)) for space in spaces]
        dimensions = tuple(dimension for _, own in self._parts for dimension in own)
        self._options = {dimension.name: frozenset(dimension.options) for dimension in dimensions}
        self._names = [frozenset(dimension.name for dimension in own) for _, own in self._parts]
        self.domain = Domain(dimensions, self.allows)
        self.refusals = tuple(refusal for space in spaces for refusal in space.refusals)

    def _split(self, point: Point) -> Iterator[tuple[Space, Point]]:
        for (space, _), names in zip(self._parts, self._names, strict=True):
            if own := tuple(choice for choice in point if choice.dimension in names):
                yield space, own

    def space_of(self, choice: Choice) -> Space:
        return next(self._split((choice,)))[0]

    def allows(self, point: Point) -> bool:
        is_known = all(option in self._options.get(dimension, ()) for dimension, option in point)
        return is_known and all(space.allows(own) for space, own in self._split(point))

    def realise(self, point: Point) -> Recipe:
        recipe = ORIGINAL
        for space, own in self._split(point):
            recipe = space.realise(own, recipe)
        return recipe

    def describe(self, point: Point) -> list[Change]:
        """One change for each choice, in the point's order."""
        described = [
            (choice.dimension, change)
            for space, own in self._split(point)
            for choice, change in zip(own, space.describe(own), strict=True)
        ]
        return [change for _, change in sorted(described, key=lambda item: item[0])]
