import pytest

import hotloop
from hotloop.api import check
from tests.api.test_init import SOLVER
from tests.projects import write_project


def solver_project(folder, **settings):
    settings = {"build": "cc solver.c -o solver", "run": "./solver deck 20", **settings}
    return write_project(folder, {"solver.c": SOLVER, "deck": "x"}, **settings)


def test_it_shows_the_run_and_the_timer_and_the_second_time_compiles_nothing(tmp_path, hotloop_command):
    solver_project(tmp_path, time=r"solve took (\S+) s", confirm_run="./solver deck 30")
    first, second = (hotloop_command("check", tmp_path).stdout for _ in range(2))
    assert "The build took" in first and "Nothing was compiled" in second
    for shown in ("energy = 17.14285714", "`time` read ", "confirm_run: ./solver deck 30 takes"):
        assert shown in second


def test_a_new_source_that_the_build_passes_over_is_not_said_to_be_built(tmp_path, hotloop_command):
    solver_project(tmp_path)
    hotloop.check(tmp_path)
    (tmp_path / "faster.c").write_text("int faster;")
    assert "not compiled: faster.c" in (shown := hotloop_command("check", tmp_path).stdout)
    assert "has changed since" not in shown
    for name in ("faster.c", "solver.c"):
        (tmp_path / name).write_text((tmp_path / name).read_text() + "\n")
    build = hotloop.check(tmp_path).build
    assert (build.changed, build.uncompiled) == ("solver.c", ("faster.c",))


ENDINGS = r"""
#include <stdio.h>
int main(int count, char **words) {
    volatile double zero = 0, energy = count / 7.0;
    int cells = 0;
    FILE *deck = fopen(words[2], "r");
    if (deck) fscanf(deck, "%d", &cells);
    if (*words[1] == 'n') printf("dx %g\ngrid %d\nenergy %g\nmean %g\n", energy, count * 99, zero / zero, zero / zero);
    if (*words[1] == 'z') printf("cells %d\nerror %.3e\nDone.\n", cells - cells, zero);
    if (*words[1] == 'u' || *words[1] == 'r')
        printf("dx %g\nUsage: app N\n  N   steps (default %d)\n  -v  verbose\n  -h  help\n", energy, count * 50);
    if (*words[1] == 'r') printf("NaN check: none\nenergy %g\nrate %g\n", energy * 2, energy / zero);
}
"""


@pytest.mark.parametrize(
    ("arguments", "doubt"),
    [
        ("nan deck", "NaN"),
        ("usage deck", "Usage: app N"),
        ("zero params.dat", "looks for params.dat"),
        ("zero deck", None),
        ("real optional.cfg", None),
    ],
)
def test_a_run_that_computed_nothing_is_doubted_and_a_short_one_is_not(tmp_path, arguments, doubt):
    write_project(tmp_path, {"a.c": ENDINGS, "deck": "5"}, build="cc a.c", run=f"./a.out {arguments}")
    found = hotloop.check(tmp_path).doubt
    assert doubt in found if doubt else found is None


def test_a_doubted_run_fails_the_command(tmp_path, hotloop_command):
    done = hotloop_command("check", solver_project(tmp_path, also_check=["./solver"]))
    assert done.returncode == 1 and "seems to compute nothing" in done.stdout


def test_a_timer_that_matches_nothing_fails_as_it_would_in_tune(tmp_path):
    with pytest.raises(hotloop.ProgramError, match=r"(?s)'time' matched nothing.*solve took.*Full output"):
        hotloop.check(solver_project(tmp_path, time=r"elapsed (\S+)"))


def test_a_long_confirm_run_is_only_started_and_a_failing_one_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "_CONFIRM_SECONDS", 0.3)
    checked = hotloop.check(solver_project(tmp_path, confirm_run="./solver deck 999999"))
    assert (checked.confirm_run, checked.unfinished) == (None, "./solver deck 999999")
    with pytest.raises(hotloop.ProgramError, match=r"big\.in: No such file"):
        hotloop.check(solver_project(tmp_path, confirm_run="./solver < big.in"), full=True)
