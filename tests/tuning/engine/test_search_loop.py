"""The search loop, on simulated programs with recorded noise and a simulated clock."""

from dataclasses import replace

import pytest

from benchmarks.landscapes import KINDS, Program
from benchmarks.loop import errors, options, scaled, switches
from benchmarks.simulation import Machine, SimulatedTestbed, simulate
from hotloop.tuning.domain import Choice, Dimension, DimensionShape, without
from hotloop.tuning.engine.testbed import Traits
from hotloop.tuning.searches.registry import SEARCHES

QUIET = Machine(build=1.0, run=0.5, noise=0.1)


def names(point):
    return [choice.dimension for choice in point]


def on(*dimensions):
    return frozenset(Choice(name, "on") for name in dimensions)


def formula(speed, *dimensions):
    """A program whose speed-up is a function of the chosen options by dimension."""
    program = Program(0.0, [1.0], list(dimensions))
    program.speedup = lambda point: speed(dict(point))
    program.binary = lambda point: point
    program.rewrites = {Choice(it.name, it.options[0]) for it in dimensions if it.region}
    return program


def switch(name, prior_gain=0.03, cost=1.0, region=""):
    return Dimension(name, DimensionShape.SWITCH, ("on",), (prior_gain,), cost, region)


@pytest.mark.parametrize("seeds", [20, pytest.param(1000, marks=pytest.mark.long)])
def test_idle_changes_are_seldom_confirmed_or_kept(seeds):
    found = errors(seeds)
    assert found.false_gains <= 0.025 * seeds
    assert found.results >= 0.8 * seeds
    assert found.with_idle_change <= 0.05 * found.results
    assert found.covered >= 0.85 * found.results


def test_many_jobs_shorten_the_search_and_lose_no_gain():
    alone, many = scaled(1, 2), scaled(64, 2)
    assert alone.searching > 4 * many.searching
    assert many.speedup > 0.97 * alone.speedup


@pytest.mark.parametrize("search", ["auto", *SEARCHES])
def test_every_search_hands_over_the_changes_that_pay_and_no_other(search):
    gains = [0.0] * 10
    gains[2], gains[7] = 0.3, 0.2
    found = simulate(switches(gains), QUIET, options(0, 600.0, search=search))
    assert names(found.point) == ["env07", "flag02"]
    for choice in found.point:
        own = found.loop.standings.incumbent.own[choice].speedup
        truth = found.speedup / found.testbed.program.speedup(without(found.point, (choice,)))
        assert 1 < own.low < truth < own.high


def test_the_first_gain_is_confirmed_early_in_a_long_budget():
    found = simulate(KINDS["kernel"](0), Machine(), options(0, 3600.0))
    (at, first), *_ = found.promotions
    assert at < 60
    assert found.testbed.program.speedup(first.point) > 1.2


def test_a_budget_with_room_for_one_comparison_gives_a_result():
    found = simulate(switches([0.0, 0.0, 0.0, 0.7]), Machine(build=4, run=1, noise=0.1), options(0, 21.0))
    assert names(found.point) == ["env03"]


def test_the_budget_is_used_to_its_end_while_changes_are_untried():
    found = simulate(KINDS["large"](0), Machine(), options(0, 120.0))
    assert 110 < found.testbed.budget.spent <= 120
    assert not found.loop.is_exhausted


@pytest.mark.parametrize("search", ["auto", "delta", "random"])
@pytest.mark.parametrize("trials", [1, 3, 12])
def test_trials_bound_all_the_variants_that_are_built(search, trials):
    found = simulate(switches([0.2] * 30), QUIET, options(0, None, trials=trials, search=search))
    assert found.testbed.trials <= trials
    assert len({point for _, point in found.testbed.built}) <= trials
    assert found.point or (trials == 1 and search != "auto")


def test_a_pair_that_pays_only_together_is_found_among_idle_changes():
    program = formula(
        lambda chosen: 1.4 if {"flag1", "flag4"} <= chosen.keys() else 1.0,
        *(switch(f"flag{n}") for n in range(6)),
    )
    assert names(simulate(program, QUIET, options(0, 600.0)).point) == ["flag1", "flag4"]


def test_a_change_that_a_later_one_makes_needless_is_dropped():
    program = formula(
        lambda chosen: 1.6 if "flag2" in chosen else 1.3 if "flag1" in chosen else 1.0,
        switch("flag1", prior_gain=0.5),
        switch("flag2", prior_gain=0.001, cost=0.99),
    )
    found = simulate(program, Machine(build=30.0, run=0.5, noise=0.1), options(0, 1200.0))
    assert ["flag1"] in [names(standing.point) for _, standing in found.promotions]
    assert names(found.point) == ["flag2"]


def test_a_setting_is_tried_again_after_the_source_has_changed():
    def speed(chosen):
        return (1.7 if "flag" in chosen else 1.3) if "nest" in chosen else 0.9 if "flag" in chosen else 1.0

    program = formula(speed, switch("flag", prior_gain=0.08), switch("nest", region="nest"))
    assert names(simulate(program, QUIET, options(0, 600.0)).point) == ["flag", "nest"]


def test_a_flag_is_tried_again_soon_after_another_has_gained_much():
    def speed(chosen):
        return (1.7 if "flag-target" in chosen else 1.2) if "flag-math" in chosen else 1.0

    idle = [switch(f"flag{number}", 0.02) for number in range(30)]
    program = formula(speed, switch("flag-target", 0.08), switch("flag-math", 0.03), *idle)
    assert names(simulate(program, QUIET, options(0, 40.0)).point) == ["flag-math", "flag-target"]


def test_a_source_change_that_pays_is_extended_and_gives_way_to_a_better_extension(monkeypatch):
    def extend(testbed, choice):
        testbed.extended.append(choice)
        testbed.program.dimensions[0] = replace(nest, options=("on", "longer"), prior_gain=(0.03, 0.03))

    def traits(testbed, choice):
        return Traits(is_source=True, parent=Choice("nest", "on") if choice.option == "longer" else None)

    monkeypatch.setattr(SimulatedTestbed, "extend", extend)
    monkeypatch.setattr(SimulatedTestbed, "traits", traits)
    nest = switch("nest", region="nest")
    program = formula(lambda chosen: {None: 1.0, "on": 1.5, "longer": 1.8}[chosen.get("nest")], nest)
    found = simulate(program, QUIET, options(0, 600.0))
    assert found.testbed.extended == [("nest", "on"), ("nest", "longer")]
    assert found.point == (("nest", "longer"),)


def test_a_large_first_gain_needs_no_test_before_its_confirmation():
    found = simulate(switches([0.7]), Machine(build=10, run=1, noise=0.1), options(0, 600.0))
    ((at, first),) = found.promotions
    assert first.own[first.point[0]].speedup == first.comparison.speedup
    assert at < found.setup_seconds + 30


def test_of_two_changes_that_tie_the_one_without_a_wrapper_is_kept():
    program = formula(
        lambda chosen: 1.3 if chosen else 1.0, switch("passes", prior_gain=0.08), switch("flag", 0.06)
    )
    for seed in range(5):
        assert names(simulate(program, QUIET, options(seed, 600.0)).point) == ["flag"]


def test_a_failing_change_costs_one_trial():
    def trials(broken):
        program = switches([0.0, 0.3, 0.0, 0.0, 0.0])
        program.broken = broken
        found = simulate(program, QUIET, options(0, 600.0))
        assert names(found.point) == ["flag01"]
        return found.testbed.trials

    assert trials([set(on("flag00")), set(on("flag04"))]) <= trials([])


def test_no_promotion_holds_a_change_that_is_wrong_on_another_input():
    found = simulate(switches([0.5, 0.3, 0.2]), QUIET, options(0, 600.0), wrong_elsewhere=on("flag00"))
    assert all("flag00" not in names(standing.point) for _, standing in found.promotions)
    assert names(found.point) == ["flag01", "flag02"]


def test_a_costly_full_size_is_run_for_the_first_gain_and_at_the_end():
    program = switches([0.3, *[0.0] * 20, 0.2, *[0.0] * 20, 0.1])
    found = simulate(program, QUIET, options(0, 1500.0), full_run_seconds=10.0)
    assert [len(point) for point, is_full in found.testbed.confirmations if is_full][1:] == [3]
    assert found.loop.standings.incumbent.is_full_size


def test_a_change_that_is_wrong_only_at_full_size_is_withdrawn():
    traps = {"full_run_seconds": 10.0, "wrong_at_full_size": on("flag00")}
    found = simulate(switches([0.5, 0.3, 0.2]), QUIET, options(0, 1500.0), **traps)
    assert names(found.point) == ["flag01", "flag02"]
    assert found.loop.standings.notes == ["Dropped flag00=on: wrong"]


def test_two_likely_flags_that_pay_only_together_are_found_before_the_unlikely_ones_are_through():
    idle = [switch(f"flag{number}", 0.02) for number in range(40)]
    pair = switch("flag-target", 0.08), switch("flag-math", 0.045)
    program = formula(
        lambda chosen: 1.35 if {"flag-target", "flag-math"} <= set(chosen) else 1.0, *pair, *idle
    )
    found = simulate(program, replace(QUIET, build=4.0), options(0, 120.0))
    assert names(found.point) == ["flag-math", "flag-target"]


def test_a_small_patch_does_not_have_every_flag_tried_again():
    def trials(gain):
        flags = [switch(f"flag{number}") for number in range(20)]
        program = formula(
            lambda chosen: gain if "nest" in chosen else 1.0, switch("nest", 0.001, region="nest"), *flags
        )
        found = simulate(program, QUIET, options(0, 3000.0))
        assert names(found.point) == ["nest"]
        return found.testbed.trials

    assert trials(1.025) + 10 < trials(1.3)
