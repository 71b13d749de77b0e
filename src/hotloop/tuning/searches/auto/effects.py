"""A model of log speedup near one point, the centre: choices add their effects, and pairs interact a little.

Effects are those at the centre. A timing counts for less the more large changes lie between it and there.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hotloop.tuning.domain import Choice, Point
from hotloop.tuning.searches.auto.inference import infer
from hotloop.tuning.searches.auto.priors import Array, priors_for
from hotloop.tuning.searches.ledger import LEAST_ERROR, Estimate
from hotloop.tuning.searches.moves import Moves

INTERACTION = 0.02
"""The variance of a pair's interaction, over the product of the sizes of its two effects."""
_SAME_REGION = 0.3
"""The same for two rewrites of one nest, which often fix the same fault."""
_RACE_CORRELATION = 0.4
"""Variants in one race are divided by the same timing of the original."""
_SPOILED = 0.15
_LEVEL_VARIANCE = 4.0
_OWN_VARIANCE = 0.003**2
"""What a binary gains or loses for no reason that its choices explain, such as its layout."""


@dataclass(frozen=True)
class Timing:
    point: Point
    estimate: Estimate
    race: int
    twin: Point | None = None
    """A point with the same binary. Then this says only that the two are equally fast."""


class Effects:
    def __init__(
        self, moves: Moves, choices: Sequence[Choice], timings: Sequence[Timing], centre: Point, noise: float
    ) -> None:
        """`choices` are all that may be asked about, and `noise` scales the timings' errors."""
        self._moves, self._centre, self.choices = moves, centre, choices
        self._column = {choice: index for index, choice in enumerate(choices)}
        self._priors = priors_for(moves, choices)
        self._origin = self.indicators([centre])[0]
        rows = [Timing((), Estimate(0.0, 0.0), -1), *timings]
        self.points = list(dict.fromkeys(each for row in rows for each in (row.point, row.twin or ())))
        place = {point: index for index, point in enumerate(self.points)}
        self._reads = np.zeros((len(rows), len(self.points)))
        for index, row in enumerate(rows):
            self._reads[index, place[row.point]] += 1
            if row.twin is not None:
                self._reads[index, place[row.twin]] -= 1
        self._terms = (self.indicators(self.points) - self._origin) @ self._priors.loadings
        self._design = self._reads @ self._terms
        gains = np.array([row.estimate.gain if row.twin is None else 0.0 for row in rows])
        errors = np.array([noise * row.estimate.error if row.twin is None else 0.0 for row in rows])
        races = np.array([row.race for row in rows])
        shared = _RACE_CORRELATION * np.outer(errors, errors) * (races[:, None] == races)
        independent = (1 - _RACE_CORRELATION) * errors**2 + (LEAST_ERROR / 4) ** 2
        # Interactions scale with the effects, so a first fit without them finds the sizes for a second.
        self._residual = _LEVEL_VARIANCE + _OWN_VARIANCE * np.eye(len(self.points))
        for again in (False, True):
            if again:
                self._residual = self._residual + self._interactions()
            covariance = self._reads @ self._residual @ self._reads.T + shared
            self._posterior = infer(self._design, gains, covariance, independent, self._priors)
            self.means = self._priors.loadings @ (
                self._posterior.site_means
                + self._posterior.site_variances * (self._design.T @ self._posterior.weights)
            )
            """The effect of each choice."""

    def indicators(self, points: Sequence[Point]) -> Array:
        table = np.zeros((len(points), len(self._column)))
        for row, point in enumerate(points):
            table[row, [self._column[choice] for choice in point]] = 1
        return table

    def covers(self, point: Point) -> bool:
        return all(choice in self._column for choice in point)

    def mean(self, choice: Choice) -> float:
        return float(self.means[self._column[choice]])

    def spreads(self) -> Array:
        """The standard deviation of each choice's effect."""
        posterior, loadings = self._posterior, self._priors.loadings
        cross = (loadings * posterior.site_variances) @ self._design.T
        explained = np.einsum("ij,ij->i", cross @ posterior.precision, cross)
        spreads: Array = np.sqrt(np.maximum(loadings**2 @ posterior.site_variances - explained, 1e-10))
        return spreads

    def joint(self, base: Point, others: Sequence[Point]) -> tuple[Array, Array]:
        """The mean gains of `others` over `base`, and their covariance with a last row for `base` itself."""
        posterior = self._posterior
        start = self.indicators([base])
        steps = self.indicators(others) - start
        terms = np.vstack([steps, start - self._origin]) @ self._priors.loadings
        cross = (terms * posterior.site_variances) @ self._design.T
        prior = (terms * posterior.site_variances) @ terms.T
        cross[-1] += _LEVEL_VARIANCE * self._reads.sum(axis=1)
        prior[-1, -1] += _LEVEL_VARIANCE
        return steps @ self.means, prior - cross @ posterior.precision @ cross.T

    def estimates(self) -> dict[Point, Estimate]:
        """For each timed point, what its own timings and those of its relatives say together."""
        posterior = self._posterior
        prior = (self._terms * posterior.site_variances) @ self._terms.T + self._residual
        cross = prior @ self._reads.T
        gains = self._terms @ posterior.site_means + cross @ posterior.weights + self._misfits()
        variances = prior.diagonal() - np.einsum("ij,ij->i", cross @ posterior.precision, cross)
        errors = np.sqrt(np.maximum(variances, 0))
        return dict(zip(self.points, map(Estimate, gains.tolist(), errors.tolist()), strict=True))

    def spoiled(self) -> list[Point]:
        """Points that are far slower than their choices are elsewhere."""
        return [
            point for point, misfit in zip(self.points, self._misfits(), strict=True) if misfit < -_SPOILED
        ]

    def _misfits(self) -> Array:
        """What the effects cannot explain of a point's timings is still believed of that point."""
        own = self._reads > 0
        misfits: Array = self._posterior.misfits @ own / np.maximum(own.sum(axis=0), 1)
        return misfits

    def _interactions(self) -> Array:
        """The covariance of points through the pairs of departures from the centre that they share."""
        moves = self._moves
        held = {moves.slot(choice): choice for choice in self._centre}
        spreads = self.spreads()
        columns: dict[tuple[Choice | None, Choice | None], int] = {}
        cells = []
        for row, point in enumerate(self.points):
            own = {moves.slot(choice): choice for choice in point}
            for slot in {**held, **own}:
                if (departure := (held.get(slot), own.get(slot)))[0] != departure[1]:
                    cells.append((row, columns.setdefault(departure, len(columns))))
        departures = np.zeros((len(self.points), len(columns)))
        for row, column in cells:
            departures[row, column] = 1
        sizes, regions = np.zeros(len(columns)), []
        for (old, new), column in columns.items():
            ends = [(sign, self._column[each]) for sign, each in ((-1, old), (1, new)) if each]
            change = sum(sign * self.means[index] for sign, index in ends)
            sizes[column] = abs(change) + 0.3 * spreads[ends[-1][1]]
            regions.append(moves.dimensions[next(each for each in (old, new) if each).dimension].region)
        covariance = INTERACTION * _pairs(departures, sizes)
        for region in dict.fromkeys(filter(None, regions)):
            inside = np.array(regions) == region
            if inside.sum() > 1:
                covariance += _SAME_REGION * _pairs(departures[:, inside], sizes[inside])
        return covariance


def _pairs(departures: Array, sizes: Array) -> Array:
    """For two points, the sum of the products of sizes over the pairs of departures that both have."""
    return (((departures * sizes) @ departures.T) ** 2 - (departures * sizes**2) @ departures.T) / 2
