"""The program's own timer against the wall clock, on made-up times."""

import pytest

from hotloop.judging.timing import with_own_timer
from hotloop.lab.timing.comparison import settle
from hotloop.lab.timing.statistics import Pair


def pairs(before, after):
    return [Pair(before, after * (1 + jitter)) for jitter in (-0.002, 0.002, -0.001, 0.001, 0, 0)]


@pytest.mark.parametrize(
    ("wall", "timer", "verdict", "figure"),
    [
        pytest.param((3, 1), (3, 1), "faster", 3, id="no timer"),
        pytest.param((3, 2.5), (1, 0.5), "faster", 2, id="an honest gain after a long set-up"),
        pytest.param((3, 3), (1, 0.1), "no-gain", 1, id="a moved timer"),
        pytest.param((3, 2.7), (1, 0.01), "faster", 3 / 2.7, id="a moved timer on top of a gain"),
        pytest.param((3, 2.6), (1, 0.5), "faster", 1 / 0.6, id="some work moved out of the timer"),
        pytest.param((3, 2), (1, 1), "no-gain", 1, id="only the set-up is faster"),
        pytest.param((2, 1), (0.002, 1e-6), "faster", 2, id="a false rate on top of a gain"),
        pytest.param((1, 2), (1, 0.5), "slower", 0.5, id="a scaled timer"),
    ],
)
def test_the_timer_counts_as_far_as_the_clock_bears_it_out(wall, timer, verdict, figure):
    whole = settle(pairs(*wall).__getitem__, 6, early=False)
    comparison = with_own_timer(whole, pairs(*timer)).comparison
    assert (comparison.verdict, comparison.speedup.estimate) == (verdict, pytest.approx(figure, rel=0.01))
