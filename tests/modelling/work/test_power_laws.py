import math
from itertools import product
from types import SimpleNamespace

import pytest

from hotloop.modelling.fitting.fitter import fit_series
from hotloop.modelling.fitting.measurements import Sample, Series
from hotloop.modelling.work.iterations import iterations_model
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


@pytest.mark.parametrize(
    ("iterations", "parameters"),
    [
        (lambda n, b: math.ceil(math.log2(n)), ("n",)),
        (lambda n, b: math.ceil(math.log(n, 4)), ("n",)),
        (lambda n, b: 20, ()),
        (lambda n, b: 20 + (n // 200_000 + b // 10) % 2, ()),
    ],
    ids=["radix 2", "radix 4", "fixed", "a solver that converges"],
)
def test_a_main_loop_that_doubles_a_stride_is_not_taken_as_level(iterations, parameters):
    def row(**point):
        laps = SimpleNamespace(iterations=iterations(**point))
        return SimpleNamespace(point=point, readings=[SimpleNamespace(calls=SimpleNamespace(laps=laps))])

    rows = [row(n=n, b=b) for n, b in product(range(400_000, 1_200_001, 200_000), (10, 20, 30))]
    target = {"n": 10**9, "b": 60}
    fit = iterations_model(SimpleNamespace(counted=(), rows=rows, target=target))
    assert fit.parameters == parameters
    assert fit.predict(target).value == pytest.approx(iterations(**target), abs=1)
