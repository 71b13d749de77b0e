import pytest

from hotloop.lab.profiling.profile import Profile, StackShare
from hotloop.surveying.prediction import predict
from hotloop.surveying.prediction.nests import find_nests
from tests.surveying.prediction.programs import SOLVER, line, profile_of


def test_nests_leave_out_time_steps_and_loops_of_a_few_trips(surveyed):
    text = SOLVER.replace("u(i,j) = v(i,j)", "u(i,j) = 2 * v(i,j)")
    nests = find_nests(surveyed(heat_f90=text))
    assert [nest.loop.line for nest in nests] == [
        line(f"! {mark}") for mark in ("copy", "print", "init", "sweep")
    ]


def test_the_sweep_comes_first_and_set_up_and_output_are_no_kernels(surveyed):
    kernels = surveyed(heat_f90=SOLVER).kernels()
    assert (kernels[0].line, kernels[0].kernel_class) == (line("! sweep"), "stencil")
    assert not {loop.line for loop in kernels} & {line("! print"), line("! init"), line("! weigh")}


def test_a_lone_loop_of_output_is_no_kernel(surveyed):
    project = surveyed(a_f90="subroutine s(a, n)\nreal a(n)\ndo i = 1, n\nprint *, a(i)\nend do\nend\n")
    assert [(loop.kernel, loop.score) for loop in project.loops] == [(False, 0)]


def test_a_project_without_loops_has_no_kernels(surveyed):
    assert surveyed(a_f90="end\n").kernels() == []


def test_a_profile_outranks_prediction_and_a_driver_gets_no_callees_nest(surveyed):
    profile = profile_of(
        (0.7, "0.5d0 * i", "call initialise"),
        (0.295, "0.25d0 * k", "call weigh", "call sweep"),
        (0.005, "u(i,j) = v(i,j)"),
    )
    project = predict(surveyed(heat_f90=SOLVER), profile)
    assert project.profiled
    assert [(loop.line, loop.share) for loop in project.kernels()] == [
        (line("! init"), 0.7),
        (line("! sweep"), 0.295),
    ]
    shares = {loop.line: loop.share for loop in project.loops}
    assert shares[line("do step")] == pytest.approx(0.3)
    assert shares[line("! print")] == 0


def test_files_that_a_profile_does_not_name_are_still_predicted(surveyed):
    project = predict(surveyed(other_f90=SOLVER), profile_of((1.0, "0.5d0 * i")))
    assert not project.profiled
    assert (project.kernels()[0].line, project.kernels()[0].share) == (line("! sweep"), None)


def test_time_at_a_directive_belongs_to_its_loop(surveyed):
    text = "subroutine s(a, n)\nreal a(n)\n!$omp parallel do\ndo i = 1, n\na(i) = 2 * a(i)\nend do\nend\n"
    profile = Profile(100, 1.0, (), (StackShare((("team.f90", 3),), 1.0),))
    assert [(loop.line, loop.share) for loop in predict(surveyed(team_f90=text), profile).kernels()] == [
        (4, 1.0)
    ]
