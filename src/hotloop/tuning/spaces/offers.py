"""A space that is a fixed list of offers, each of which edits a recipe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

from hotloop.lab.recipe import Recipe
from hotloop.results.changes import Change, Refusal
from hotloop.tuning.domain import Choice, Dimension, Point, Shape


@dataclass(frozen=True)
class Offer:
    dimension: str
    change: Change
    """Its title names the option."""
    promise: float
    apply: Callable[[Recipe], Recipe]
    build_cost: float = 0.0
    conflicts: frozenset[Choice] = frozenset()

    @property
    def choice(self) -> Choice:
        return Choice(self.dimension, self.change.title)


@dataclass(frozen=True)
class OfferSpace:
    offers: Sequence[Offer]
    """In the order in which they are applied."""
    refusals: Sequence[Refusal]
    ordered: tuple[str, ...] = ()
    """The dimensions whose options form a scale."""

    @cached_property
    def _by_choice(self) -> dict[Choice, Offer]:
        return {offer.choice: offer for offer in self.offers}

    @cached_property
    def dimensions(self) -> Sequence[Dimension]:
        groups: dict[str, list[Offer]] = {}
        for offer in self._by_choice.values():
            groups.setdefault(offer.dimension, []).append(offer)
        return tuple(
            Dimension(
                name,
                Shape.SWITCH
                if len(group) == 1
                else Shape.ORDERED
                if name in self.ordered
                else Shape.CATEGORY,
                tuple(offer.change.title for offer in group),
                tuple(round(offer.promise, 4) for offer in group),
                max(offer.build_cost for offer in group),
            )
            for name, group in groups.items()
        )

    def allows(self, choices: Point) -> bool:
        return not any(other in self._by_choice[one].conflicts for one, other in permutations(choices, 2))

    def realise(self, choices: Point, recipe: Recipe) -> Recipe:
        for choice, offer in self._by_choice.items():
            if choice in choices:
                recipe = offer.apply(recipe)
        return recipe

    def describe(self, choices: Point) -> Sequence[Change]:
        return tuple(self._by_choice[choice].change for choice in choices)
