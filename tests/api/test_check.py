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


def test_a_timer_that_matches_nothing_fails_as_it_would_in_tune(tmp_path):
    with pytest.raises(hotloop.ProgramError, match=r"(?s)'time' matched nothing.*solve took.*Full output"):
        hotloop.check(solver_project(tmp_path, time=r"elapsed (\S+)"))


def test_a_long_confirm_run_is_only_started_and_a_failing_one_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "_CONFIRM_SECONDS", 0.3)
    checked = hotloop.check(solver_project(tmp_path, confirm_run="./solver deck 999999"))
    assert (checked.confirm_run, checked.unfinished) == (None, "./solver deck 999999")
    with pytest.raises(hotloop.ProgramError, match=r"big\.in: No such file"):
        hotloop.check(solver_project(tmp_path, confirm_run="./solver < big.in"), full=True)
