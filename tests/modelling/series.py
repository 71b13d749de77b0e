"""Measurements of known functions."""

import random
from itertools import product

from hotloop.modelling.fitting.measurements import MeasuredValue, gather

DOUBLING = (4, 8, 16, 32, 64)


def grid(**levels):
    return [dict(zip(levels, values, strict=True)) for values in product(*levels.values())]


def measured(function, points, *, noise=0.01, repetitions=5, shared=0.0, seed=0, region="main"):
    chance = random.Random(seed)
    readings = []
    for point in points:
        mean = function(**point) * chance.gauss(1, shared)
        readings += [
            MeasuredValue(point, region, "time", mean * chance.gauss(1, noise)) for _ in range(repetitions)
        ]
    return gather(readings).series[0]
