import math

import pytest

from hotloop.lab.timing.budget import OutOfTime
from hotloop.tuning.domain import Choice
from hotloop.tuning.pruning import Pruned, prune, weigh_rest


def pruned(names, speed):
    weighed = []

    def weigh(base, others):
        weighed.extend(others)
        speeds = [speed({choice.dimension for choice in point}) for point in (base, *others)]
        return [other and speeds[0] / other for other in speeds[1:]]

    result = prune(tuple(Choice(name, "on") for name in names), weigh, 0.01)
    return {choice.dimension: result.worth.get(n) for n, choice in enumerate(result.point)}, len(weighed)


def product(gains):
    return lambda chosen: math.prod(gains.get(name, 1) for name in chosen)


def test_idle_and_harmful_changes_go_and_the_rest_know_their_worth():
    kept, _ = pruned("abcd", product({"a": 2, "b": 0.9, "d": 1.1}))
    assert kept == pytest.approx({"a": 2, "d": 1.1})


def test_one_of_two_changes_with_the_same_gain_stays():
    kept, _ = pruned("abc", lambda chosen: (3 if chosen & {"a", "b"} else 1) * (1.2 if "c" in chosen else 1))
    assert sorted(kept.values()) == pytest.approx([1.2, 3])


def test_a_change_that_another_needs_stays():
    kept, _ = pruned(
        "abc", lambda chosen: None if "a" in chosen and "b" not in chosen else 1 + ("a" in chosen)
    )
    assert set(kept) == {"a", "b"}


def test_many_idle_changes_cost_few_builds():
    kept, builds = pruned([f"{n:02}" for n in range(60)], product({"07": 1.3, "41": 1.2}))
    assert kept == pytest.approx({"07": 1.3, "41": 1.2})
    assert builds < 30


def test_out_of_time_keeps_everything():
    def speed(_):
        raise OutOfTime

    assert pruned("ab", speed)[0] == {"a": None, "b": None}


def test_what_was_not_weighed_singly_stays_or_goes_together():
    point = tuple(Choice(name, "on") for name in "abc")
    partly = Pruned(point, {1: 1.5})
    assert weigh_rest(partly, lambda *_: [1.2], 0.01) == Pruned(point, {1: 1.5}, 1.2)
    assert weigh_rest(partly, lambda *_: [1.0], 0.01) == Pruned(point[1:2], {0: 1.5})
    assert weigh_rest(partly, lambda *_: [None], 0.01) == partly
