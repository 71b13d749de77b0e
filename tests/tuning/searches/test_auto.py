import math
import random
from itertools import islice

from benchmarks.landscapes import KINDS, races, speedups_after, true_speedup
from hotloop.tuning.domain import Choice, Dimension, Observation, Shape
from hotloop.tuning.searches.protocol import SearchSettings
from hotloop.tuning.searches.registry import SEARCHES
from tests.tuning.searches.formulas import Formula, switches


def run(formula, rounds, **settings):
    search = SEARCHES["auto"](formula.domain, SearchSettings(**settings))
    return search, [each for race in islice(races(search, formula, 0), rounds) for each in race]


def product_of(speeds):
    return lambda chosen: math.prod(speeds.get(name, 1.0) for name in chosen)


def test_great_promises_are_tried_first_and_apart():
    swap = Dimension("swap", Shape.CATEGORY, ("ikj", "kij"), (0.6, 0.6), 1.0, "nest")
    tile = Dimension("tile", Shape.SWITCH, ("32",), (0.4,), 1.0, "nest")
    _, points = run(Formula([*switches(100), swap, tile], lambda _: 1.0), 1)
    great = [[choice.option for choice in each if choice.dimension in ("swap", "tile")] for each in points]
    assert all([option] in great for option in ("ikj", "kij", "32"))


def test_it_combines_three_gains_among_sixty_choices_and_sheds_the_rest():
    speeds = {"s3": 1.2, "s31": 1.15, "s58": 1.1, "s10": 0.8, "s11": 0.9, "s40": 0.7}
    formula = Formula(switches(60), product_of(speeds))
    search, _ = run(formula, 12)
    assert true_speedup(search, formula) == math.prod((1.2, 1.15, 1.1))
    assert len(search.ranked()[0]) <= 10


def test_a_failing_choice_is_isolated_and_does_not_hide_a_good_one():
    formula = Formula(switches(30), lambda chosen: None if "s4" in chosen else 1.3 if "s5" in chosen else 1.0)
    search, points = run(formula, 12)
    assert true_speedup(search, formula) == 1.3
    assert sum(Choice("s4", "on") in each for each in points) <= 5


def test_two_gains_that_fail_together_leave_the_better():
    speed = product_of({"s1": 1.3, "s2": 1.15, "s3": 1.1})
    formula = Formula(switches(12), lambda chosen: None if {"s1", "s2"} <= set(chosen) else speed(chosen))
    search, points = run(formula, 12)
    assert true_speedup(search, formula) == 1.3 * 1.1
    assert sum(not formula.speedup(each) for each in points) <= 8


def test_two_gains_that_spoil_each_other_leave_the_better():
    speed = product_of({"s1": 1.5, "s2": 1.3, "s3": 1.1})
    formula = Formula(switches(12), lambda chosen: 0.9 if {"s1", "s2"} <= set(chosen) else speed(chosen))
    search, _ = run(formula, 12)
    assert true_speedup(search, formula) == 1.5 * 1.1


def test_with_nothing_to_gain_it_times_twenty_points_and_finishes():
    for count, promise in ((6, 0.0), (40, 0.02)):
        search, points = run(Formula(switches(count, promise), lambda _: 1.0), 40)
        assert 20 <= len(set(points)) <= len(points) <= 100
        assert search.ask(5) == []


def test_costly_builds_turn_it_to_the_environment_first():
    formula = Formula(switches(20, build_cost=1.0) + switches(20, prefix="env"), lambda _: 1.0)

    def builds(build_runs):
        _, points = run(formula, 2, build_runs=build_runs)
        return len({tuple(choice for choice in each if choice.dimension[0] == "s") for each in points})

    assert builds(10) < builds(0)


def test_a_choice_that_costs_several_builds_is_kept_but_seldom_rebuilt():
    guided = switches(1, promise=0.05, build_cost=2.5, prefix="guided")
    speeds = {"guided0": 1.2, "s3": 1.15, "s20": 1.1}
    formula = Formula(switches(40, build_cost=1.0) + guided, product_of(speeds))
    search, points = run(formula, 10, build_runs=4)
    assert true_speedup(search, formula) == math.prod((1.2, 1.15, 1.1))
    assert sum(Choice("guided0", "on") in each for each in points) <= len(points) / 3


def test_a_choice_that_costs_several_builds_gets_one_first_try():
    guided = switches(1, promise=0.045, build_cost=2.5, prefix="guided")
    formula = Formula(switches(12, promise=0.02, build_cost=1.0) + guided, lambda _: 1.0)
    _, points = run(formula, 1, build_runs=4)
    assert sum(Choice("guided0", "on") in each for each in points) == 1


def test_a_leader_that_one_slow_original_flattered_is_overtaken():
    speed = product_of({"env0": 1.7, "s1": 1.04, "s2": 1.04})
    formula = Formula(switches(12, build_cost=1.0) + switches(3, promise=0.2, prefix="env"), speed)
    overtaken = 0
    for seed in range(5):
        search, draw = SEARCHES["auto"](formula.domain, SearchSettings(seed=seed)), random.Random(seed)
        for race in range(5):
            flattery = 1.25 if race == 0 else 1.0
            for each in search.ask(5):
                timing = flattery * formula.speedup(each) * math.exp(draw.gauss(0, 0.02))
                search.tell(each, Observation(timing, 0.02))
        overtaken += true_speedup(search, formula) > 1.75
    assert overtaken >= 4


def test_it_beats_the_searches_without_a_model_on_simulated_applications():
    programs = [KINDS["application"](seed) for seed in range(6)]

    def gain(name):
        searches = (SEARCHES[name](each.domain, SearchSettings(build_runs=0)) for each in programs)
        return math.prod(speedups_after(*pair, 0, [40])[0] for pair in zip(searches, programs, strict=True))

    assert gain("auto") > max(map(gain, ("random", "delta", "genetic", "anneal")))


def test_small_domains_of_failures_and_twins_always_end():
    draw = random.Random(0)
    for _ in range(20):
        knobs = [
            Dimension(f"k{index}", draw.choice(list(Shape)[1:]), tuple("abc"[: draw.randint(1, 3)]))
            for index in range(draw.randint(1, 2))
        ]
        speeds = {
            (knob.name, option): draw.choice((0, 0.5, 1, 3)) for knob in knobs for option in knob.options
        }
        formula = Formula(
            knobs, lambda chosen, speeds=speeds: math.prod(map(speeds.get, chosen.items())) or None
        )
        search, points = run(formula, 60, build_runs=0)
        assert search.ask(5) == []
        assert {choice for each in points for choice in each} == set(speeds)
