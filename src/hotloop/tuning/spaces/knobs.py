"""The user's own choices, from `knobs` in hotloop.yaml."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hotloop.lab.recipe import Recipe
from hotloop.project.model import Choices, Project
from hotloop.results.tuning.changes import Change, Refusal
from hotloop.tuning.domain import Dimension, DimensionShape, Point

_PREFIX = "knob:"
_PRIOR_GAIN = 0.1
"""The user named it because they expect it to matter."""


def _options(choices: Choices) -> tuple[DimensionShape, tuple[str, ...]]:
    options = tuple(value for value in choices.values if value != choices.default)
    if len(options) == 1:
        return DimensionShape.SWITCH, options
    try:
        return DimensionShape.ORDERED, tuple(sorted(options, key=float))
    except ValueError:
        return DimensionShape.CATEGORY, options


def _values(choices: Point) -> dict[str, str]:
    return {dimension.removeprefix(_PREFIX): option for dimension, option in choices}


@dataclass(frozen=True)
class KnobSpace:
    project: Project
    screened_out: frozenset[str] = frozenset()

    @property
    def refusals(self) -> Sequence[Refusal]:
        if not (names := [name for name in self.project.knobs if name in self.screened_out]):
            return ()
        reason = (
            f"These knobs keep their defaults, since `hotloop screen` found no effect of them: {', '.join(names)}. "
            "Delete .hotloop/screening.json to tune them too."
        )
        return [Refusal("knob", reason)]

    @property
    def dimensions(self) -> Sequence[Dimension]:
        found = []
        for name, choices in self.project.knobs.items():
            shape, options = _options(choices)
            rebuilds = any(f"{{{name}}}" in text for text in (self.project.build, *self.project.env.values()))
            if options and name not in self.screened_out:
                found.append(
                    Dimension(_PREFIX + name, shape, options, (_PRIOR_GAIN,) * len(options), float(rebuilds))
                )
        return found

    def allows(self, choices: Point) -> bool:
        return self.project.allows(_values(choices))

    def realise(self, choices: Point, recipe: Recipe) -> Recipe:
        return replace(recipe, knobs=_values(choices))

    def describe(self, choices: Point) -> Sequence[Change]:
        return [
            Change("knob", f"{name}={value}", f"your knob, in place of {self.project.knobs[name].default}")
            for name, value in _values(choices).items()
        ]
