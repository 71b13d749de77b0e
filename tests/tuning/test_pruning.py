import math

import pytest

from hotloop.lab.timing.budget import OutOfTime
from hotloop.tuning.domain import Choice
from hotloop.tuning.pruning import Pruned, prune_around, weigh_rest


def pruned(names, speed, costly=""):
    weighed = []

    def weigh(base, others):
        weighed.extend(others)
        speeds = [speed({choice.dimension for choice in point}) for point in (base, *others)]
        return [other and speeds[0] / other for other in speeds[1:]]

    point = tuple(Choice(name, "on") for name in names)
    result = prune_around(point, [Choice(name, "on") for name in costly], weigh, 0.01)
    builds = sum(Choice(costly[-1], "on") in each for each in weighed) if costly else len(weighed)
    return {choice.dimension: result.worth.get(n) for n, choice in enumerate(result.point)}, builds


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


def test_a_costly_change_is_built_twice_more_however_many_others_are_weighed():
    kept, builds = pruned("abcdefgh", product({"a": 2, "d": 1.1, "g": 1.2}), costly="d")
    assert kept == pytest.approx({"a": 2, "d": 1.1, "g": 1.2})
    assert builds == 2


@pytest.mark.parametrize("alone", [1.3, 1.5])
def test_a_change_whose_gain_the_costly_one_brings_too_goes(alone):
    def speed(chosen):
        return {"": 1, "a": 1.2, "d": alone, "ad": 1.3}["".join(sorted(chosen & set("ad")))]

    assert set(pruned("abcd", speed, costly="d")[0]) == {"d"}


def test_two_costly_changes_are_weighed_in_turn():
    kept, builds = pruned("abcdefgh", product({"a": 2, "d": 1.1, "g": 1.2}), costly="bd")
    assert kept == pytest.approx({"a": 2, "d": 1.1, "g": 1.2})
    assert builds == 3


def test_an_idle_costly_change_is_not_built_again():
    kept, builds = pruned("abcd", product({"a": 2, "b": 1.1}), costly="d")
    assert kept == pytest.approx({"a": 2, "b": 1.1})
    assert builds == 0


def test_a_change_that_pays_only_beside_the_costly_one_stays():
    kept, _ = pruned(
        "abcd", lambda chosen: product({"a": 2})(chosen) * (1.3 if {"b", "d"} <= chosen else 1), costly="d"
    )
    assert kept == pytest.approx({"a": 2, "b": 1.3, "d": 1.3})


def test_what_was_weighed_is_not_forgotten_when_dropped_changes_come_back():
    def speed(chosen):
        if "d" in chosen and len(chosen & set("bce")) == 2:
            raise OutOfTime
        return product({"a": 2, "d": 1.1})(chosen) * (1.3 if {"b", "d"} <= chosen else 1)

    kept, _ = pruned("abcde", speed, costly="d")
    assert kept == {"a": 2, "b": None, "c": None, "d": pytest.approx(1.43), "e": None}


def test_out_of_time_keeps_everything():
    def speed(_):
        raise OutOfTime

    assert pruned("ab", speed)[0] == {"a": None, "b": None}
    assert pruned("abc", speed, costly="b")[0] == dict.fromkeys("abc")


def test_what_was_not_weighed_singly_stays_or_goes_together():
    point = tuple(Choice(name, "on") for name in "abc")
    partly = Pruned(point, {1: 1.5})
    assert weigh_rest(partly, lambda *_: [1.2], 0.01) == Pruned(point, {1: 1.5}, 1.2)
    assert weigh_rest(partly, lambda *_: [1.0], 0.01) == Pruned(point[1:2], {0: 1.5})
    assert weigh_rest(partly, lambda *_: [None], 0.01) == partly
