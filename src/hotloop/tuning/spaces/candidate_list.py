"""A space that is a fixed list of candidate changes, each of which edits a recipe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

from hotloop.lab.recipe import Recipe
from hotloop.results.tuning.changes import Change, Refusal
from hotloop.tuning.domain import Choice, Dimension, DimensionShape, Point


@dataclass(frozen=True)
class CandidateChange:
    dimension: str
    change: Change
    """Its title names the option."""
    prior_gain: float
    apply: Callable[[Recipe], Recipe]
    build_cost: float = 0.0
    conflicts: frozenset[Choice] = frozenset()

    @property
    def choice(self) -> Choice:
        return Choice(self.dimension, self.change.title)


@dataclass(frozen=True)
class CandidateList:
    candidates: Sequence[CandidateChange]
    """In the order in which they are applied."""
    refusals: Sequence[Refusal]
    ordered: tuple[str, ...] = ()
    """The dimensions whose options form a scale."""

    @cached_property
    def _by_choice(self) -> dict[Choice, CandidateChange]:
        return {candidate.choice: candidate for candidate in self.candidates}

    @cached_property
    def dimensions(self) -> Sequence[Dimension]:
        groups: dict[str, list[CandidateChange]] = {}
        for candidate in self._by_choice.values():
            groups.setdefault(candidate.dimension, []).append(candidate)
        return tuple(
            Dimension(
                name,
                DimensionShape.SWITCH
                if len(group) == 1
                else DimensionShape.ORDERED
                if name in self.ordered
                else DimensionShape.CATEGORY,
                tuple(candidate.change.title for candidate in group),
                tuple(round(candidate.prior_gain, 4) for candidate in group),
                max(candidate.build_cost for candidate in group),
            )
            for name, group in groups.items()
        )

    def allows(self, choices: Point) -> bool:
        return not any(other in self._by_choice[one].conflicts for one, other in permutations(choices, 2))

    def realise(self, choices: Point, recipe: Recipe) -> Recipe:
        for choice, candidate in self._by_choice.items():
            if choice in choices:
                recipe = candidate.apply(recipe)
        return recipe

    def describe(self, choices: Point) -> Sequence[Change]:
        return tuple(self._by_choice[choice].change for choice in choices)
