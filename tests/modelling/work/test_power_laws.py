import math
from itertools import product

import pytest

from hotloop.modelling.fitting.fitter import fit_series
from hotloop.modelling.fitting.measurements import Sample, Series
from hotloop.modelling.work.power_laws import power_law

POINTS = [
    dict(zip(("nx", "ny", "time"), values, strict=True))
    for values in product([40, 80, 160], [30, 60, 90], [10, 30])
]


@pytest.mark.parametrize(
    "steps",
    [
        lambda nx, ny, time: 0.1 * time * max(nx, 1.5 * ny),
        lambda nx, ny, time: 0.01 * time * max(nx, ny) ** 2,
        lambda nx, ny, time: 3 * time * (nx * ny) ** 0.5,
    ],
)
def test_the_finest_axis_may_set_the_number_of_steps(steps):
    samples = tuple(Sample(point, (math.ceil(steps(**point)),)) for point in POINTS)
    fit = power_law(fit_series(Series("total", "steps", samples), is_whole=True))
    for point in ({"nx": 900, "ny": 30, "time": 100}, {"nx": 40, "ny": 900, "time": 100}):
        assert fit.predict(point).value == pytest.approx(steps(**point), rel=0.02)
