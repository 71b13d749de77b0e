import pytest

from hotloop.lab.calltimes.paths import Laps
from hotloop.modelling.planning.laps import MOST_VARIATION, common_drift


def run(iterations, seconds):
    laps = tuple(map(seconds, range(iterations)))
    return Laps(iterations, 1, laps, laps)


@pytest.mark.parametrize("slope", [0.005, -0.005])
def test_a_drift_that_short_runs_hide_shows_in_the_longest(slope):
    runs = [run(count, lambda n: 1 + slope * n) for count in (10, 10, 20, 20, 40, 40, 100, 100, 180)]
    assert common_drift(runs[:4]) < MOST_VARIATION < common_drift(runs)


def test_a_machine_that_changes_speed_in_some_runs_is_no_drift():
    steady, slowed = run(100, lambda n: 1), run(100, lambda n: 1.4 if n > 50 else 1)
    assert common_drift([slowed, steady, slowed, steady] * 3) == 0
