from benchmarks.taint import agreement
from hotloop.results.modelling.taint import Parameter, Taint, TaintedLoop


def result(loops, lost=()):
    parameters = dict.fromkeys("abz", Parameter("1", "relevant"))
    found = tuple(TaintedLoop("f.c", line, "f", names and tuple(names)) for line, names in loops.items())
    return Taint("", parameters, (), found, {}, lost=lost)


def test_pairs_are_compared_where_both_methods_ran_the_loop():
    agreed = agreement(result({1: "ab", 2: "a", 3: "a"}, lost=("z",)), result({1: "a", 2: "abz", 3: None}))
    assert (agreed.missed, agreed.extra) == ({(("f.c", 1), "b")}, {(("f.c", 2), "b")})
    assert agreed.cells == {"true pairs": "3", "found": "2 (66.7%)", "extra": "1 (33.3%)"}
