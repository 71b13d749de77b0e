"""Ways to get from one allowed point of a domain to another, whatever the shapes and constraints."""

import math
import random
from collections.abc import Container, Iterable, Sequence
from functools import cache, cached_property
from itertools import accumulate, product

from hotloop.tuning.domain import Choice, DimensionShape, Domain, Point, point

_LISTABLE = 1024
_COMPANION_TRIES = 300
_FRESH_TRIES = 200
_LONGEST_RANDOM_SEQUENCE = 16


class Moves:
    def __init__(self, domain: Domain, seed: int) -> None:
        self.random = random.Random(seed)
        self.dimensions = {dimension.name: dimension for dimension in domain.dimensions if dimension.options}
        self.prior_gain: dict[Choice, float | None] = {
            Choice(dimension.name, option): dimension.prior_gain[index] if dimension.prior_gain else None
            for dimension in self.dimensions.values()
            for index, option in enumerate(dimension.options)
        }
        """Every choice of the domain."""
        self.allows = cache(domain.allows)
        self._companions: dict[Choice, Point | None] = {}

    def in_sequence(self, choice: Choice) -> bool:
        return self.dimensions[choice.dimension].shape is DimensionShape.SEQUENCE

    def slot(self, choice: Choice) -> Choice | str:
        """What a point holds at most one choice for."""
        return choice if self.in_sequence(choice) else choice.dimension

    def contains(self, candidate: Point) -> bool:
        return bool(candidate) and all(choice in self.prior_gain for choice in candidate)

    @cached_property
    def listing(self) -> list[Point] | None:
        """Every allowed point, fewest choices first, or None if there are too many to look at."""
        dimensions = self.dimensions.values()
        if math.prod(1 + len(dimension.options) for dimension in dimensions) > _LISTABLE or any(
            dimension.shape is DimensionShape.SEQUENCE for dimension in dimensions
        ):
            return None
        columns = [[None, *(Choice(each.name, option) for option in each.options)] for each in dimensions]
        points = (point([choice for choice in row if choice]) for row in product(*columns))
        return sorted((each for each in points if each and self.allows(each)), key=len)

    def merged(self, choices: Iterable[Choice]) -> Point:
        """The first choice for each slot. It may not be allowed."""
        first: dict[Choice | str, Choice] = {}
        for choice in choices:
            first.setdefault(self.slot(choice), choice)
        return point(list(first.values()))

    def repaired(self, choices: Sequence[Choice], start: Point = ()) -> Point:
        """The allowed `start` and as many of `choices` as are allowed with it. Earlier ones win conflicts."""
        whole = self.merged([*start, *choices])
        if self.allows(whole):
            return whole
        kept, left = start, []
        for choice in choices:
            if self.allows(grown := self.merged([*kept, choice])):
                kept = grown
            else:
                left.append(choice)
        for choice in left:
            group = self._with_companions(choice) or (choice,)
            if self.allows(grown := self.merged([*kept, *group])) and choice in grown:
                kept = grown
        return kept

    def with_choice(self, base: Point, choice: Choice) -> Point | None:
        """`base` with this choice, with whatever it needs and without whatever conflicts with it."""
        others = [other for other in base if self.slot(other) != self.slot(choice)]
        if self.allows(direct := point([*others, choice])):
            return direct
        group = self._with_companions(choice)
        return group and self.repaired(others, group)

    def without(self, base: Point, choice: Choice) -> Point:
        """`base` without this choice, nor those that need it."""
        rest = tuple(other for other in base if other != choice)
        return self.repaired(rest)

    def _with_companions(self, choice: Choice) -> Point | None:
        """A small allowed point that holds this choice."""
        if choice not in self._companions:
            self._companions[choice] = self._find_companions(choice)
        return self._companions[choice]

    def _find_companions(self, choice: Choice) -> Point | None:
        if self.allows((choice,)):
            return (choice,)
        if self.listing is not None:
            return next((each for each in self.listing if choice in each), None)
        # Knobs that constrain each other tend to be declared together, and to be refused alone.
        place = {name: index for index, name in enumerate(self.dimensions)}
        others = [other for other in self.single_choices if other.dimension != choice.dimension]
        others.sort(key=lambda other: abs(place[other.dimension] - place[choice.dimension]))
        others = others[:_COMPANION_TRIES]
        for other in others:
            if self.allows(pair := point([choice, other])):
                return pair
        pools = [[other for other in others if not self.allows((other,))], others[:30]]
        draw = random.Random(repr(choice))
        for attempt in range(_COMPANION_TRIES):
            pool = pools[attempt % 2]
            group = self.merged([choice, *draw.sample(pool, min(len(pool), draw.randint(2, 6)))])
            if self.allows(group):
                return group
        return None

    @cached_property
    def single_choices(self) -> list[Choice]:
        return [choice for choice in self.prior_gain if not self.in_sequence(choice)]

    def sample_sequences(self, count: int) -> list[Choice]:
        """Up to `count` choices from each sequence, the promising ones more often."""
        sample = []
        for dimension in self.dimensions.values():
            if dimension.shape is DimensionShape.SEQUENCE:
                options = list(dimension.options)
                if len(options) > count:
                    weights = [0.0005 + max(prior_gain, 0) for prior_gain in dimension.prior_gain] or None
                    options = self.random.choices(options, weights, k=count)
                sample += [Choice(dimension.name, option) for option in options]
        return sample

    @cached_property
    def _draws(self) -> tuple[list[Choice], list[float], list[float]]:
        """Choices with cumulative weights, even and by prior gain. A sequence counts as a few dimensions."""
        even = [
            (min(len(each.options), _LONGEST_RANDOM_SEQUENCE) if each.shape is DimensionShape.SEQUENCE else 1)
            / len(each.options)
            for each in (self.dimensions[choice.dimension] for choice in self.prior_gain)
        ]
        likely = (
            weight * (0.003 + min(max(0.02 if prior_gain is None else prior_gain, 0), 0.2))
            for weight, prior_gain in zip(even, self.prior_gain.values(), strict=True)
        )
        return list(self.prior_gain), list(accumulate(even)), list(accumulate(likely))

    def draw(self, count: int, by_prior_gain: bool) -> list[Choice]:
        choices, even, likely = self._draws
        return self.random.choices(choices, cum_weights=likely if by_prior_gain else even, k=count)

    def random_point(self, by_prior_gain: bool = False, most: int | None = None) -> Point:
        """Its size is even on a log scale: with half of all choices made, nearly every variant would fail."""
        most = most or round(self._draws[1][-1])
        return self.repaired(self.draw(int((most + 1) ** self.random.random()), by_prior_gain))

    def neighbour(self, base: Point) -> Point:
        """`base` with one choice added, removed, changed or moved."""
        action = self.random.random()
        if not base or action < 0.6:
            return self.with_choice(base, self.draw(1, by_prior_gain=True)[0]) or base
        choice = self.random.choice(base)
        dimension = self.dimensions[choice.dimension]
        if action < 0.8 or len(dimension.options) == 1:
            return self.without(base, choice)
        index = self.random.randrange(len(dimension.options))
        if dimension.shape is DimensionShape.ORDERED:
            index = dimension.options.index(choice.option) + self.random.choice((-1, 1))
        other = Choice(dimension.name, dimension.options[index % len(dimension.options)])
        if dimension.shape is not DimensionShape.SEQUENCE:
            return self.with_choice(base, other) or base
        rest = [each for each in base if each != choice]
        rest.insert(self.random.randint(0, len(rest)), other if action < 0.95 else choice)
        return self.repaired(rest)

    def fresh(
        self, taken: Container[Point], by_prior_gain: bool = False, most: int | None = None
    ) -> Point | None:
        """A random allowed point that is not taken, or None if there seems to be none."""
        for attempt in range(_FRESH_TRIES if self.prior_gain else 0):
            candidate = self.random_point(by_prior_gain, most if attempt < _FRESH_TRIES // 2 else None)
            if candidate and candidate not in taken:
                return candidate
            if attempt >= 10 and self.listing is not None:
                left = [each for each in self.listing if each not in taken]
                return self.random.choice(left) if left else None
        return None
