"""What the driver relies on, for every search, on simulated timings."""

import math
import random
from itertools import islice

import pytest

from benchmarks.landscapes import KINDS, races, simulated, true_speedup
from hotloop.errors import InputError
from hotloop.tuning.domain import Choice, Dimension, DimensionShape, Domain, Observation, point
from hotloop.tuning.searches.protocol import SearchSettings
from hotloop.tuning.searches.registry import SEARCHES
from tests.tuning.searches.formulas import Formula, switches


@pytest.fixture(params=SEARCHES)
def start(request):
    return lambda domain, **settings: SEARCHES[request.param](domain, SearchSettings(**settings))


def asked(search, landscape, rounds, batch=5):
    return [each for race in islice(races(search, landscape, 0, batch), rounds) for each in race]


@pytest.mark.parametrize("batch", [1, 6])
def test_races_hold_distinct_allowed_points_of_every_shape(start, batch):
    program = simulated(1, flags=8, nests=4, passes=True, knobs=True)
    search, dimensions = start(program.domain), {each.name: each for each in program.dimensions}
    found = list(islice(races(search, program, 0, batch), 8))
    assert len(found) == 8
    for race in found:
        assert 0 < len(set(race)) == len(race) <= batch
        for each in race:
            assert each and each == point(each) and program.domain.allows(each)
            assert all(choice.option in dimensions[choice.dimension].options for choice in each)
            slots = [choice if choice.dimension == "passes" else choice.dimension for choice in each]
            assert len(set(slots)) == len(slots)
    assert set(search.ranked()) <= {each for race in found for each in race if program.speedup(each)}


def test_a_seed_decides_the_search(start):
    program = KINDS["flags"](0)
    first, second = (asked(start(program.domain, seed=3, shuffle=True), program, 4) for _ in range(2))
    assert first == second


def test_a_tiny_domain_is_tried_in_full_and_then_left(start):
    speeds = {"a": 0.7, "b": 1.4, "c": 1.2}
    knob = Formula(
        [Dimension("knob", DimensionShape.CATEGORY, tuple(speeds))], lambda chosen: speeds[chosen["knob"]]
    )
    search = start(knob.domain)
    points = asked(search, knob, 50)
    assert {each[0].option for each in points} == set(speeds)
    assert len(points) <= 8
    assert search.ranked() == [(Choice("knob", "b"),), (Choice("knob", "c"),)]


@pytest.mark.parametrize("domain", [Domain(()), Domain(tuple(switches(30)), lambda each: not each)])
def test_with_nothing_to_try_it_is_finished(start, domain):
    search = start(domain)
    assert (search.ask(4), search.ranked()) == ([], [])


@pytest.mark.parametrize("others", [0, 10])
def test_knobs_that_are_only_allowed_together_are_found(start, others):
    knobs = [Dimension(name, DimensionShape.ORDERED, ("8", "32", "64")) for name in ("rows", "columns")]
    formula = Formula(
        knobs + switches(others),
        lambda chosen: 1.5 if chosen.get("rows") == "32" else 1.0,
        lambda chosen: int(chosen.get("rows", 16)) * int(chosen.get("columns", 16)) == 256,
    )
    search = start(formula.domain)
    assert all(map(formula.domain.allows, asked(search, formula, 16)))
    assert true_speedup(search, formula) == 1.5


def test_it_goes_on_where_nearly_every_point_is_refused(start):
    formula = Formula(
        switches(24), lambda chosen: 1.3 if "s7" in chosen else 1.0, lambda chosen: len(chosen) <= 1
    )
    search = start(formula.domain)
    assert all(len(each) == 1 for each in asked(search, formula, 40))
    assert true_speedup(search, formula) == 1.3


def test_it_finds_a_good_patch_among_thousands(start):
    patches = Dimension("passes", DimensionShape.SEQUENCE, tuple(map(str, range(15_000))))
    formula = Formula([patches], None)
    formula.speedup = lambda each: 1.2 if any(int(choice.option) % 10 == 0 for choice in each) else 1.0
    search = start(formula.domain)
    assert max(map(len, asked(search, formula, 8))) > 1
    assert true_speedup(search, formula) == 1.2


def test_when_everything_fails_it_ends_with_nothing(start):
    formula = Formula(switches(6), lambda _: None)
    search = start(formula.domain)
    points = asked(search, formula, 200)
    assert len(points) == len(set(points)) <= 63
    assert (search.ask(5), search.ranked()) == ([], [])


def test_a_replayed_journal_is_ranked_and_its_failures_are_not_repeated(start):
    formula = Formula(switches(8), lambda chosen: None if "s0" in chosen else 1.5 if "s1" in chosen else 1.0)
    journal = asked(start(formula.domain, seed=1), formula, 5)
    random.Random(0).shuffle(journal)
    search = start(formula.domain, seed=2)
    search.tell((Choice("gone", "since"),), Observation(9.0, 0.01))
    for each, observation in zip(journal, formula.race(journal, random.Random(0)), strict=True):
        search.tell(each, observation)
    assert true_speedup(search, formula) == 1.5
    assert not set(asked(search, formula, 3)) & {each for each in journal if not formula.speedup(each)}


def test_ranking_allows_for_noise_failure_and_the_threshold(start):
    search = start(Domain(tuple(switches(6))), threshold=0.03)
    lucky, steady, flaky, slight, same, absurd = ((Choice(f"s{index}", "on"),) for index in range(6))
    search.tell(lucky, Observation(1.22, 0.1))
    for speedup in (1.19, 1.2, 1.21):
        search.tell(steady, Observation(speedup, 0.01))
    search.tell(flaky, Observation(2.0, 0.01))
    search.tell(flaky, Observation(None))
    search.tell(slight, Observation(1.02, 0.002))
    search.tell(same, Observation(1.0, 0.0))
    search.tell(absurd, Observation(math.inf, math.nan))
    assert search.ranked() in ([steady, lucky], [steady])


@pytest.mark.parametrize(
    "setting", [{"population": 1}, {"crossover": 1.5}, {"mutation": math.nan}, {"tournament": 0}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        SearchSettings(**setting)


def test_random_search_goes_on_from_a_long_journal_of_its_own_seed():
    formula = Formula(switches(40), lambda _: 1.0)
    first, resumed = (SEARCHES["random"](formula.domain, SearchSettings()) for _ in range(2))
    journal = asked(first, formula, 80)
    for each in journal:
        resumed.tell(each, Observation(1.0, 0.01))
    assert len(set(resumed.ask(5)) - set(journal)) == 5
