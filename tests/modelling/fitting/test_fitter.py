import random
import re
from dataclasses import replace
from math import isfinite, log2

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hotloop.modelling.fitting.fitter import fit_series
from hotloop.modelling.fitting.measurements import Sample, Series
from hotloop.modelling.fitting.space import Shape
from hotloop.modelling.fitting.summary import summarise
from hotloop.modelling.fitting.sums import Summand, add_up
from tests.modelling.series import DOUBLING, grid, measured

TOGETHER = [{"a": 10 * i, "b": 2**i, "steps": 5} for i in range(1, 6)]


def form(fit):
    """The formula with `c` for each coefficient."""
    return re.sub(r"(^|(?<=[+;] )|(?<=- ))[\d.]+(e[-+]\d+)?", "c", fit.formula)


def warns(fit, *words):
    return any(all(word in warning for word in words) for warning in fit.warnings)


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (lambda p: 2 + 640 / p, (2, 4, 8, 16, 32), "c + c / p"),
        (lambda p: 20 + p**4, (2, 3, 4, 5, 6), "c + c * p^4"),
        (lambda p: 3 * log2(p), (1, 2, 4, 8, 16), "c * log2(p)"),
        (lambda p: 1e-9 * p**2, DOUBLING, "c * p^2"),
        (lambda p: p**1.5 * log2(p), DOUBLING, "c * p^(3/2) * log2(p)"),
        (lambda p: 5 + 2 * p, (0, 10, 20, 30, 40), "c + c * p"),
        (lambda p: 1000 / p + 0.5 * p, [2**i for i in range(9)], "c / p + c * p"),
    ],
)
def test_a_function_of_one_parameter_is_recovered(function, values, expected):
    fit = fit_series(measured(function, grid(p=values)))
    assert (form(fit), fit.warnings, fit.constant) == (expected, (), False)
    far = 4 * values[-1]
    assert fit.predict({"p": far}).value == pytest.approx(function(far), rel=0.08)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda a, b, c: a**2 * b / c, "c * a^2 * b / c"),
        (lambda a, b, c: 50 + a * b + c**2, "c + c * a * b + c * c^2"),
        (lambda a, b, c: 9 * log2(b), "c * log2(b)"),
        (lambda a, b, c: a**2 * log2(b) + 0.1 * a * b**2 * c, "c * a^2 * log2(b) + c * a * b^2 * c"),
    ],
)
def test_sums_and_products_of_three_parameters(function, expected):
    fit = fit_series(measured(function, grid(a=DOUBLING, b=DOUBLING, c=DOUBLING)))
    assert sorted(form(fit).split(" + ")) == sorted(expected.split(" + "))


def test_seven_parameters_at_random_points():
    chance = random.Random(0)
    points = [{name: chance.choice(DOUBLING) for name in "abcdefg"} for _ in range(80)]
    fit = fit_series(measured(lambda a, c, g, **_: a * c + 0.5 * g**2, points, repetitions=1))
    assert sorted(form(fit).split(" + ")) == ["c * a * c", "c * g^2"]


@pytest.mark.parametrize("options", [{"noise": 0.05}, {"noise": 0.005, "shared": 0.02}, {"repetitions": 1}])
def test_noise_does_not_pass_for_growth(options):
    fits = [fit_series(measured(lambda p: 10, grid(p=DOUBLING), seed=seed, **options)) for seed in range(60)]
    assert sum(fit.constant for fit in fits) >= 57


def test_a_slight_drift_is_constant():
    assert fit_series(measured(lambda p: 10 + 0.003 * p, grid(p=DOUBLING), noise=0.015)).constant


def test_intervals_allow_for_an_error_that_repetitions_share():
    chance, covered = random.Random(1), 0
    for seed in range(60):
        series = measured(lambda p: 9 + p**2, grid(p=DOUBLING), noise=0.003, shared=0.04, seed=seed)
        found = fit_series(series).predict({"p": 128})
        covered += found.low <= (9 + 128**2) * chance.gauss(1, 0.04) <= found.high < 3 * found.low
    assert covered >= 54


def test_a_bad_repetition_is_named_and_left_out():
    series = measured(lambda p: 3 * p, grid(p=DOUBLING))
    samples = list(series.samples)
    samples[3] = Sample({"p": 32.0}, (95.8, 97.3, 879.4, 95.9), ("a:1", "a:2", "a:3", "a:4"))
    fit = fit_series(replace(series, samples=tuple(samples)))
    assert form(fit) == "c * p"
    assert warns(fit, "outlier", "p=32", "a:3", "879.4")


def test_a_stray_point_is_named_and_left_out():
    fit = fit_series(measured(lambda p: p * (3 if p == 40 else 1), grid(p=range(10, 90, 10)), repetitions=1))
    assert form(fit) == "c * p"
    assert warns(fit, "outlier", "p=40")


def test_a_change_of_regime_gives_segments():
    fit = fit_series(measured(lambda p: p**2 if p <= 5 else 30 + p, grid(p=range(1, 11)), noise=0.004))
    assert form(fit) == "c * p^2 for p <= 5; c + c * p for p >= 6"
    assert warns(fit, "changes between p=5 and p=6")
    assert [round(fit.predict({"p": p}).value) for p in (3, 20)] == [9, 50]
    between = fit.predict({"p": 5.5})
    assert between.low < 5.5**2 < 35.5 < between.high


def test_a_known_break_is_kept_even_with_few_points():
    series = measured(lambda p: p if p < 30 else 2 * p, grid(p=DOUBLING))
    fit = fit_series(series, breaks={"p": 30})
    assert form(fit) == "c * p for p <= 16; c * p for p >= 32"
    assert warns(fit, "only 2")


def test_two_points_give_no_formula():
    fit = fit_series(measured(lambda p: 2 * p, grid(p=(4, 8))))
    assert (fit.formula, fit.constant, fit.predict({"p": 16})) == ("unknown", False, None)
    assert warns(fit, "too few points", "5 values")


def test_parameters_varied_together_are_reported_and_widen_the_interval():
    fit = fit_series(measured(lambda p, n: 1 + p, [{"p": p, "n": 100 * p} for p in DOUBLING]))
    assert warns(fit, "p and n were varied together")
    apart = fit.predict({"p": 64, "n": 400})
    assert apart.low < 6 and apart.high > 60


def test_a_cross_names_the_point_that_settles_it():
    points = grid(p=DOUBLING, n=[100]) + grid(p=[4], n=(200, 400, 800, 1600))
    series = measured(lambda p, n: p * n, points)
    assert warns(fit_series(series), "sum and a product", "p=64, n=1600")
    assert not fit_series(series, Shape.of([["p", "n"]])).warnings


def test_noise_and_a_poor_fit_are_reported():
    assert warns(fit_series(measured(lambda p: p, grid(p=DOUBLING), noise=0.2)), "noisy")
    assert warns(fit_series(measured(lambda p: 5 + 3 * (p % 2), grid(p=range(1, 13)))), "poor fit")


def test_growth_beyond_the_normal_form_is_not_called_constant():
    fit = fit_series(measured(lambda n: 2**n, grid(n=range(10, 20)), repetitions=1))
    assert not fit.constant and fit.warnings


def test_each_choice_gets_its_own_growth():
    costs = {"cg": lambda n: n**2, "lu": lambda n: 0.1 * n**3, "mg": lambda n: 30 * n}
    points = grid(n=(10, 20, 40, 80, 160), solver=costs, layout=("rows", "tiles"))
    fit = fit_series(measured(lambda n, solver, layout: costs[solver](n), points, repetitions=3))
    assert form(fit) == "c * n^2 * [solver=cg] + c * n^3 * [solver=lu] + c * n * [solver=mg]"
    assert fit.predict({"n": 640, "solver": "qr", "layout": "rows"}) is None


def test_choices_alone_have_a_term_each():
    times = {"a": 1.0, "b": 2.0, "c": 7.0}
    fit = fit_series(measured(lambda kind: times[kind], grid(kind=times)))
    assert [fit.predict({"kind": kind}).value for kind in times] == pytest.approx([1, 2, 7], rel=0.02)
    assert not fit.warnings


@pytest.mark.parametrize(
    ("function", "shape", "expected"),
    [
        (lambda a, b, steps: a**2, Shape.of([]), "c"),
        (lambda a, b, steps: 3 * b, Shape.of([["b"]]), "c * b"),
        (lambda a, b, steps: a * b, Shape.of([["a", "b"]]), "c * a * b"),
        (lambda a, b, steps: a**3 * steps, Shape.of([["a", "steps"]], ["steps"]), "c * a^3 * steps"),
        (lambda a, b, steps: 2 * steps, Shape.of([["steps"]], ["steps"]), "c * steps"),
    ],
)
def test_a_shape_decides_what_five_single_runs_cannot(function, shape, expected):
    assert form(fit_series(measured(function, TOGETHER, repetitions=1), shape)) == expected


def test_a_sum_shape_never_yields_a_product():
    fit = fit_series(measured(lambda a, b: a * b, grid(a=DOUBLING, b=DOUBLING)), Shape.of([["a"], ["b"]]))
    assert all(len(term.factors) < 2 for term in fit.predictor.terms_at(None))


def test_a_multiplied_part_keeps_the_formulas_of_both_its_ranges():
    series = measured(lambda n, steps: n * n if n < 6 else 100 * n, grid(n=range(1, 11), steps=[1]))
    total = add_up(series, [Summand(fit_series(series, breaks={"n": 6}), "steps")])
    assert " * n^2 * steps for n <= 5; " in total.formula
    assert total.formula.endswith(" * n * steps for n >= 6")


def test_parts_add_up_and_multiply():
    step = fit_series(measured(lambda a, b, steps: a**2, TOGETHER), Shape.of([["a"]]))
    start = fit_series(measured(lambda a, b, steps: 90 * b, TOGETHER), Shape.of([["b"]]))
    whole = measured(lambda a, b, steps: a**2 * steps + 90 * b, TOGETHER, region="total")
    total = add_up(whole, [Summand(step, "steps"), Summand(start)])
    assert form(total) == "c * b + c * a^2 * steps"
    assert total.predict({"a": 100, "b": 1000, "steps": 9}).value == pytest.approx(180_000, rel=0.02)
    assert total.misfit < 0.02


NUMBERS = st.sampled_from([0.0, 1.0, -1.0, 2.0, 0.5, 1e-300, 1e99, 3.0, 1e6]) | st.floats(-1e9, 1e9)


@settings(max_examples=80)
@given(
    st.dictionaries(
        st.tuples(NUMBERS, NUMBERS), st.lists(NUMBERS, min_size=1, max_size=3), min_size=1, max_size=7
    )
)
@pytest.mark.filterwarnings("error")
def test_any_numbers_give_an_ordered_finite_interval_or_none(table):
    samples = tuple(Sample({"a": a, "b": b}, tuple(values)) for (a, b), values in table.items())
    model = summarise([fit_series(Series("main", "time", samples))], {"a": 7.0}).models[0]
    if found := model.prediction:
        assert isfinite(found.low) and found.low <= found.value <= found.high and isfinite(found.high)
    else:
        assert model.warnings
