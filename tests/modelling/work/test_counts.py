import math

import pytest

from hotloop.modelling.fitting.fitter import ANY
from hotloop.modelling.fitting.measurements import Sample, Series
from hotloop.modelling.work.counts import fit_counts


def fitted(count):
    sizes = (100_000, 150_000, 200_000, 300_000, 400_000)
    samples = tuple(Sample({"n": float(n)}, (count(n),)) for n in sizes)
    return fit_counts(Series("sort", "work", samples), ANY, {})


def test_the_comparisons_of_a_sort_get_their_logarithm():
    def comparisons(n):
        return n * math.log2(n) - 1.25 * n + n % 7 * 40

    fit = fitted(comparisons)
    assert fit.formula.endswith("* n * log2(n)")
    assert fit.predict({"n": 4e7}).value == pytest.approx(comparisons(4e7), rel=0.03)
