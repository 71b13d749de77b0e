import math

import pytest

from hotloop.surveying.prediction.effort import RARELY, TAKEN, TRIPS, estimate_effort
from hotloop.surveying.prediction.names import is_bookkeeping, is_surface
from hotloop.surveying.prediction.nests import find_nests
from tests.surveying.prediction.programs import SOLVER


def efforts(project):
    nests = find_nests(project)
    return dict(zip((nest.loop.function for nest in nests), estimate_effort(project, nests), strict=True))


def routine(name, calls=""):
    return (
        f"recursive subroutine {name}(a, n)\nreal a(n)\ndo i = 1, n\na(i) = 2 * a(i)\n{calls}\nend do\nend\n"
    )


def test_entries_follow_loops_branches_and_names(surveyed):
    main = "do k = 1, 3\ncall always(a, n)\nif (n > k) call maybe(a, n)\nend do\ncall read_mesh(a, n)\nend\n"
    others = (
        routine("always") + routine("maybe") + routine("read_mesh", "call below(a, n)") + routine("below")
    )
    found = efforts(surveyed(a_f90=main + others + routine("dead")))
    assert {name: effort.entries for name, effort in found.items()} == pytest.approx(
        {"always": 3, "maybe": 3 * TAKEN, "read_mesh": RARELY, "below": RARELY * TRIPS, "dead": RARELY}
    )
    assert [name for name, effort in found.items() if effort.drives] == ["read_mesh"]


def test_a_callee_without_nests_counts_for_its_caller(surveyed):
    calling = efforts(surveyed(a_f90=SOLVER))["sweep"]
    alone = efforts(surveyed(a_f90=SOLVER.replace("call weigh(w)", "continue")))["sweep"]
    assert (calling.called_flops, alone.called_flops) == (1, 0)
    assert calling.cost > alone.cost


def test_cycles_and_long_chains_stay_finite(surveyed):
    count = 1200
    project = surveyed(
        a_f90="".join(routine(f"s{k}", f"call s{(k + 1) % count}(a, n)") for k in range(count))
    )
    found = efforts(project)
    assert (found["s0"].entries, found["s2"].entries) == (1, TRIPS**2)
    assert all(math.isfinite(effort.entries * effort.cost) for effort in found.values())
    assert all(0 <= loop.score <= 1 for loop in project.loops)


def test_a_virtual_call_reaches_the_override(surveyed):
    text = """struct Force { virtual void apply(double *a, int n) {} };
    struct Spring : Force { void apply(double *a, int n) override { for (int i = 0; i < n; i++) a[i] *= 2; } };
    Force *force; double *a; int n;
    int main() { for (int s = 0; s < n; s++) for (int t = 0; t < n; t++) force->apply(a, n); }"""
    assert efforts(surveyed(a_cpp=text))["Spring::apply"].entries == TRIPS**2 / 2


def test_names_are_judged_by_the_beginnings_of_their_words():
    assert all(map(is_bookkeeping, ["Mesh::initSides", "MG_GRID_INIT", "write_restart"]))
    assert not any(map(is_bookkeeping, ["thread_sweep", "finite_volume", "Reader::solve"]))
    assert is_surface("update_halo")
    assert not is_surface("lapack_solve")
