import pytest

from hotloop.errors import InputError
from hotloop.modelling.fitting.fitter import fit_series
from hotloop.modelling.fitting.shapes import shape_of
from hotloop.modelling.fitting.summary import parse_target, summarise
from hotloop.results.modelling.taint import Parameter, Taint, TaintedFunction
from tests.modelling.series import DOUBLING, grid, measured


def fitted(function, region="main", **levels):
    return fit_series(measured(function, grid(**levels), region=region))


def test_regions_are_ranked_at_the_target_and_not_where_they_were_measured():
    fits = [fitted(lambda n: 1000 * n, "linear", n=DOUBLING), fitted(lambda n: n**2, "square", n=DOUBLING)]
    first, second = summarise(fits, {"n": 4000}).models
    assert (first.region, second.region) == ("square", "linear")
    assert (first.measured_share, first.share) == pytest.approx((0.06, 0.8), abs=0.01)
    assert [(model.region, model.prediction) for model in summarise(fits).models] == [
        ("linear", None),
        ("square", None),
    ]


def test_a_parameter_that_was_in_proportion_to_a_given_one_follows_it():
    fit = fit_series(
        measured(lambda nodes, ranks: 400 / nodes, [{"nodes": n, "ranks": 48 * n} for n in DOUBLING])
    )
    assert summarise([fit], {"nodes": 1000}).at == {"nodes": 1000, "ranks": 48000}
    with pytest.raises(InputError, match="below zero"):
        summarise([fit], {"nodes": -1})


def test_growth_beyond_every_power_is_called_exponential():
    assert "exponential" in fitted(lambda n: 2.0**n, n=[16, 18, 20, 22, 24, 26]).warnings[-1]


def test_the_fastest_point_is_named():
    fit = fitted(lambda p: 1000 / p + 0.5 * p, p=[2**i for i in range(9)])
    assert summarise([fit]).models[0].notes == ("fastest near p=45",)


def test_a_parameter_that_was_never_varied_is_not_extrapolated_silently():
    models = summarise([fitted(lambda n, p: n, n=DOUBLING, p=[1])], {"P": 8})
    assert models.at == {"n": 64, "p": 8}
    assert models.models[0].warnings == ("only p=1 was measured, so the prediction ignores p",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n", "not NAME=VALUE"),
        ("n=1,n=2", "twice"),
        ("m=1", "there are: n, kind"),
        ("n=big", "needs a number"),
        ("n=nan", "needs a number"),
        ("kind=z", "these were: x, y"),
    ],
)
def test_a_bad_target_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        summarise([fitted(lambda n, kind: n, n=DOUBLING, kind="xy")], parse_target(text))


def test_shapes_come_from_the_function_that_a_call_path_ends_in():
    functions = {
        "solve": TaintedFunction("a.c", 1, ("_Z5solvev",), total=(("a", "b"), ("c",))),
        "banner": TaintedFunction("a.c", 9, ("banner",)),
        "unrun": TaintedFunction("a.c", 20, ("unrun",), unknown=True),
    }
    taint = Taint("counts", dict.fromkeys("abc", Parameter("1", "relevant")), (("a",),), (), functions)
    for spelling in ("main->solve", "_Z5solvev", "main->void solve(int, double)"):
        assert shape_of(taint, spelling, "abc").terms == (("a", "b"), ("c",))
    assert shape_of(taint, "banner", "abc").terms == ()
    assert shape_of(taint, "banner", "abz").terms == (("z",),)
    assert shape_of(taint, "total", "abc").terms == (("a",),)
    assert shape_of(taint, "unrun", "abc") is shape_of(taint, "other", "abc") is None
