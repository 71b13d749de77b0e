"""Verdicts on simulated clocks."""

import math
import random
from collections import Counter

import pytest

from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.comparison import Verdict, affordable, settle
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Pair, speedup_of


def machine(seed, raced, plain=None, *, noise=0.03, plain_noise=0.15, stalls=0.0, pairs=math.inf):
    """Times pairs whose true ratio is `raced` in a race and `plain` otherwise."""
    chance, timed = random.Random(seed), []

    def time_pair(method, _number):
        if len(timed) >= pairs:
            raise OutOfTime
        ratio, spread = (raced, noise) if method is Method.RACE else (plain or raced, plain_noise)
        first, second = (
            math.exp(chance.gauss(0, spread / math.sqrt(2))) * (1 + (chance.random() < stalls)) for _ in "ab"
        )
        timed.append(method)
        return Pair(ratio * first, second)

    return time_pair


def verdicts(ratio, **settings):
    return Counter(settle(machine(seed, ratio, **settings), Method.RACE, 24).verdict for seed in range(400))


@pytest.mark.parametrize("settings", [{}, {"noise": 0.3}, {"stalls": 0.05}])
def test_equal_programs_are_seldom_told_apart(settings):
    found = verdicts(1.0, **settings)
    assert found[Verdict.FASTER] + found[Verdict.SLOWER] <= 400 * (0.05 if "noise" in settings else 0.01)


def test_five_percent_is_found_either_way():
    assert verdicts(1.05)[Verdict.FASTER] > 0.95 * 400
    assert verdicts(1 / 1.05)[Verdict.SLOWER] > 0.95 * 400


def test_the_interval_holds_despite_repeated_looks():
    found = [settle(machine(seed, 1.04), Method.RACE, 48).speedup for seed in range(600)]
    assert sum(speedup.low <= 1.04 <= speedup.high for speedup in found) >= 0.945 * 600


def test_a_clear_gain_stops_at_the_first_look():
    found = settle(machine(1, 3.0), Method.RACE, 48)
    assert (found.verdict, len(found.raced), len(found.plain)) == (Verdict.FASTER, 6, 4)


def test_plain_runs_overrule_a_race():
    found = settle(machine(1, 1.5, plain=1.0, plain_noise=0.005), Method.RACE, 24)
    assert (found.verdict, found.method) == (Verdict.NO_GAIN, Method.PLAIN)
    smaller = settle(machine(1, 3.0, plain=2.0, plain_noise=0.005), Method.RACE, 24)
    assert (smaller.verdict, smaller.speedup.estimate) == (Verdict.FASTER, pytest.approx(2, rel=0.02))


def test_an_overruled_race_is_settled_by_more_plain_runs():
    found = [settle(machine(seed, 1.6, plain=1.08, plain_noise=0.06), Method.RACE, 48) for seed in range(50)]
    assert all((each.verdict, each.method) == (Verdict.FASTER, Method.PLAIN) for each in found)


def test_a_gain_that_only_races_show_is_seldom_confirmed():
    found = Counter(
        settle(machine(seed, 1.15, plain=1.0, plain_noise=0.08), Method.RACE, 24).verdict
        for seed in range(200)
    )
    assert found[Verdict.FASTER] <= 0.05 * 200


def test_a_race_that_plain_runs_had_no_time_to_veto_is_not_a_gain():
    found = settle(machine(1, 3.0, pairs=7), Method.RACE, 24)
    assert found.verdict is Verdict.INCONCLUSIVE
    assert found.more_pairs > 7


def test_no_gain_needs_a_narrow_interval():
    assert settle(machine(1, 1.0, noise=0.005), Method.RACE, 24).verdict is Verdict.NO_GAIN
    assert settle(machine(1, 1.0, noise=0.3), Method.RACE, 24).verdict is Verdict.INCONCLUSIVE


def test_no_time_at_all():
    with pytest.raises(OutOfTime):
        settle(machine(1, 2.0, pairs=1), Method.RACE, 24)


@pytest.mark.parametrize("pairs", [8, 12, 30, 100])
def test_planned_pairs_fit(pairs):
    time_pair = machine(3, 1.2, noise=0.02, pairs=pairs)
    assert (
        settle(time_pair, Method.RACE, affordable(Method.RACE, pairs), early=False).verdict is Verdict.FASTER
    )


def test_interval_of_a_small_sample_is_students():
    speedup = speedup_of([Pair(math.exp(value), 1) for value in (0.1, 0.2, 0.3, 0.4)])
    assert math.log(speedup.estimate) == pytest.approx(0.25)
    assert math.log(speedup.high) == pytest.approx(0.25 + 3.182446 * 0.0645497)
