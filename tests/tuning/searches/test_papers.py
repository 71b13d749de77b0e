"""The searches that come from papers do what those describe."""

from itertools import islice

from benchmarks.landscapes import races
from hotloop.tuning.domain import Choice
from hotloop.tuning.searches.delta import DeltaSearch
from hotloop.tuning.searches.genetic import GeneticSearch
from hotloop.tuning.searches.protocol import SearchSettings
from tests.tuning.searches.formulas import Formula, switches


def test_delta_halves_all_changes_down_to_the_one_that_pays():
    formula = Formula(
        switches(8), lambda chosen: (1.5 if "s5" in chosen else 1) * 0.95 ** len(chosen), noise=1e-3
    )
    search = DeltaSearch(formula.domain, SearchSettings())
    rounds = [
        ["".join(c.dimension[1] for c in each) for each in race]
        for race in islice(races(search, formula, 0), 4)
    ]
    assert rounds == [["01234567"], ["0123", "4567"], ["45", "67"], ["4", "5"]]
    assert search.ranked()[0] == (Choice("s5", "on"),)


def test_shuffling_changes_deltas_partitions():
    formula = Formula(switches(16), lambda _: 1.0)
    plain, shuffled = (
        list(islice(races(DeltaSearch(formula.domain, SearchSettings(shuffle=shuffle)), formula, 0), 2))
        for shuffle in (False, True)
    )
    assert plain[0] == shuffled[0] and plain[1] != shuffled[1]


def test_generations_keep_their_elite_improve_and_end():
    formula = Formula(
        switches(40), lambda chosen: 1.05 ** sum(1 if int(name[1:]) % 2 else -1 for name in chosen)
    )
    search = GeneticSearch(formula.domain, SearchSettings(population=12, generations=8))
    assert search.generations() == []
    assert sum(map(len, races(search, formula, 0))) <= 12 * 8
    fitness = search.generations()
    assert len(fitness) == 8 and fitness == sorted(fitness) and fitness[-1] > 1.04 * fitness[0]


def test_without_variation_nothing_is_bred():
    formula = Formula(switches(40), lambda chosen: 1.01 ** len(chosen))
    search = GeneticSearch(formula.domain, SearchSettings(crossover=0, mutation=0, elite=0))
    assert sum(map(len, races(search, formula, 0))) == 20
