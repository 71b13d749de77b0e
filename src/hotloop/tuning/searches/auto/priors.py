"""What a choice may be worth before it is timed: probably nothing, perhaps its promise, perhaps harm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hotloop.tuning.domain import Choice, Shape
from hotloop.tuning.searches.moves import Moves

Array = NDArray[np.floating[Any]]

# The chances that a term does nothing, helps, harms, or does something large that nobody expected.
_CHANCES = (0.42, 0.28, 0.22, 0.08)
_SEQUENCE_CHANCES = (0.88, 0.04, 0.06, 0.02)
_SEQUENCE_SCALE = 0.02
"""Few patches to a pipeline change the code at all, but those that do are not especially weak."""
_UNKNOWN_PROMISE = 0.05
"""A dimension without promises is a user's knob, and users pick knobs that matter."""
_LEAST_SCALE = 0.008
_SHARED = 0.5


@dataclass(frozen=True)
class Priors:
    """A choice's effect on log speedup is a sum of terms. Each term's prior mixes four normals."""

    loadings: Array
    """Choices by terms. A choice has a term of its own, and may share others with its dimension."""
    chances: Array
    means: Array
    variances: Array
    in_sequence: NDArray[np.bool_]


def _scale(moves: Moves, choice: Choice) -> float:
    promise = moves.promise[choice]
    least = _SEQUENCE_SCALE if moves.in_sequence(choice) else _LEAST_SCALE
    if promise is None:
        promise = 0.0 if moves.in_sequence(choice) else _UNKNOWN_PROMISE
    return least - math.log1p(-min(max(promise, 0.0), 0.9))


def _shared_terms(moves: Moves, choice: Choice) -> list[tuple[int, float]]:
    """Tiles of 16 and 32 do much the same, and two allocators are somewhat alike."""
    dimension = moves.dimensions[choice.dimension]
    count = len(dimension.options)
    if count == 1 or dimension.shape is Shape.SEQUENCE:
        return []
    if dimension.shape is not Shape.ORDERED or count <= 3:
        return [(0, 1.0 if dimension.shape is Shape.ORDERED else _SHARED)]
    bumps = min(count // 2 + 1, 7)
    place = dimension.options.index(choice.option) / (count - 1) * (bumps - 1)
    return [(bump, math.exp(-((place - bump) ** 2) / 2)) for bump in range(bumps)]


def priors_for(moves: Moves, choices: Sequence[Choice]) -> Priors:
    scales = [_scale(moves, choice) for choice in choices]
    cells = []
    shared: dict[tuple[str, int], int] = {}
    for row, choice in enumerate(choices):
        terms = _shared_terms(moves, choice)
        norm = math.sqrt(1 + sum(weight**2 for _, weight in terms))
        cells.append((row, row, 1 / norm))
        for term, weight in terms:
            column = shared.setdefault((choice.dimension, term), len(scales))
            if column == len(scales):
                scales.append(scales[row])
            scales[column] = min(scales[column], scales[row])
            cells.append((row, column, weight / norm))
    loadings = np.zeros((len(choices), len(scales)))
    for row, column, weight in cells:
        loadings[row, column] = weight
    in_sequence = np.zeros(len(scales), dtype=bool)
    in_sequence[: len(choices)] = [moves.in_sequence(choice) for choice in choices]
    scale = np.array(scales)
    harm = 0.015 + 0.6 * scale
    zero = np.zeros_like(scale)
    return Priors(
        loadings=loadings,
        chances=np.where(in_sequence[:, None], _SEQUENCE_CHANCES, _CHANCES),
        means=np.stack([zero, 1.2 * scale, -harm, zero - 0.03], axis=1),
        variances=np.stack([zero + 0.001, scale, harm, 0.1 + 2 * scale], axis=1) ** 2,
        in_sequence=in_sequence,
    )
