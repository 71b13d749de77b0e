"""Landscapes whose speedup is a formula over {dimension: option}."""

import math
from dataclasses import dataclass

from hotloop.tuning.domain import Dimension, DimensionShape, Domain, Observation


def switches(count, prior_gain=0.02, build_cost=0.0, prefix="s"):
    return [
        Dimension(f"{prefix}{index}", DimensionShape.SWITCH, ("on",), (prior_gain,), build_cost)
        for index in range(count)
    ]


@dataclass
class Formula:
    dimensions: list
    formula: object
    constraint: object = None
    noise: float = 0.01

    @property
    def domain(self):
        return Domain(
            tuple(self.dimensions), lambda point: not self.constraint or self.constraint(dict(point))
        )

    def speedup(self, point):
        return self.formula(dict(point))

    def binary(self, point):
        return point

    def race(self, points, draw):
        return [
            Observation(truth and truth * math.exp(draw.gauss(0, self.noise)), self.noise)
            for truth in map(self.speedup, points)
        ]
