"""Verdicts on simulated clocks."""

import math
import random
from collections import Counter

import pytest

from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.comparison import TimingVerdict, settle
from hotloop.lab.timing.statistics import Pair, speedup_of


def machine(seed, ratio, *, noise=0.03, stalls=0.0, pairs=math.inf):
    chance = random.Random(seed)

    def time_pair(number):
        if number >= pairs:
            raise OutOfTime
        first, second = (
            math.exp(chance.gauss(0, noise / math.sqrt(2))) * (1 + (chance.random() < stalls)) for _ in "ab"
        )
        return Pair(ratio * first, second)

    return time_pair


def verdicts(ratio, **settings):
    return Counter(settle(machine(seed, ratio, **settings), 24).verdict for seed in range(400))


@pytest.mark.parametrize("settings", [{}, {"noise": 0.3}, {"stalls": 0.05}])
def test_equal_programs_are_seldom_told_apart(settings):
    found = verdicts(1.0, **settings)
    assert found[TimingVerdict.FASTER] + found[TimingVerdict.SLOWER] <= 400 * (
        0.05 if "noise" in settings else 0.01
    )


def test_five_percent_is_found_either_way():
    assert verdicts(1.05)[TimingVerdict.FASTER] > 0.95 * 400
    assert verdicts(1 / 1.05)[TimingVerdict.SLOWER] > 0.95 * 400


def test_repeated_looks_leave_the_risk_of_a_false_gain_as_it_is():
    found = Counter(settle(machine(seed, 1.01), 48).verdict for seed in range(2000))
    assert found[TimingVerdict.FASTER] <= 0.03 * 2000


def test_a_clear_gain_stops_at_the_first_look():
    found = settle(machine(1, 3.0), 48)
    assert (found.verdict, len(found.plain)) == (TimingVerdict.FASTER, 4)


def test_fewer_than_four_pairs_confirm_nothing():
    found = settle(machine(1, 3.0, pairs=3), 24)
    assert found.verdict is TimingVerdict.INCONCLUSIVE
    assert found.more_pairs > 3


def test_no_gain_needs_a_narrow_interval():
    assert settle(machine(1, 1.0, noise=0.005), 24).verdict is TimingVerdict.NO_GAIN
    assert settle(machine(1, 1.0, noise=0.3), 24).verdict is TimingVerdict.INCONCLUSIVE


def test_no_time_at_all():
    with pytest.raises(OutOfTime):
        settle(machine(1, 2.0, pairs=1), 24)


def test_interval_of_a_small_sample_is_students():
    speedup = speedup_of([Pair(math.exp(value), 1) for value in (0.1, 0.2, 0.3, 0.4)])
    assert math.log(speedup.estimate) == pytest.approx(0.25)
    assert math.log(speedup.high) == pytest.approx(0.25 + 3.182446 * 0.0645497)
