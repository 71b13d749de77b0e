"""The border between a kind of change and the rest of `tune`."""

from collections.abc import Sequence
from typing import Protocol

from hotloop.lab.recipe import Recipe
from hotloop.results.tuning.changes import Change, Refusal
from hotloop.tuning.domain import Dimension, Point


class Space(Protocol):
    """Offers changes as dimensions. Its methods are given only the choices on its own dimensions."""

    @property
    def dimensions(self) -> Sequence[Dimension]:
        """Names and options are the same in every run on the same sources: the journal stores them."""

    @property
    def refusals(self) -> Sequence[Refusal]:
        """What it considered and does not offer."""

    def allows(self, choices: Point) -> bool: ...

    def realise(self, choices: Point, recipe: Recipe) -> Recipe:
        """`recipe` with these choices made."""

    def describe(self, choices: Point) -> Sequence[Change]:
        """One change for each choice, in the same order."""
