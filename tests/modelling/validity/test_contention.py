from types import SimpleNamespace

import pytest

from hotloop.modelling.validity.contention import _factor


def line(*seconds):
    """One run at each size."""
    return [
        SimpleNamespace(point={"n": n}, readings=[None], least=lambda _, each=each: each)
        for n, each in enumerate(seconds, 1)
    ]


@pytest.mark.parametrize(
    ("seconds", "factor"),
    [((1, 4), 4), ((1, 1.5), None), ((1, 2, 3, 4), 4), ((1, 1, 1, 4), None)],
    ids=["only the ends ran", "within noise", "gradual", "one slow run"],
)
def test_a_region_without_loops_grows_only_if_its_runs_show_it(seconds, factor):
    assert _factor("sort", [line(*seconds)], "n") == factor
