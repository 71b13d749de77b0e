"""How a command is timed and judged."""

from contextlib import contextmanager

import pytest

from hotloop.errors import ProgramError
from hotloop.lab.bench import open_bench
from hotloop.lab.course import Course, first_run
from hotloop.lab.outcome import Outcome
from hotloop.lab.recipe import Recipe
from hotloop.lab.timing.race import Method
from hotloop.project.loading import load_project
from tests.projects import write_project


@contextmanager
def course_of(folder, run, files=None, **settings):
    knobs = {"K": {"values": [0, 1], "default": 0}}
    project = load_project(write_project(folder, files, build="true", run=run, knobs=knobs, **settings))
    with open_bench(project) as bench:
        course = Course(bench, first_run(bench, project.run, "run"))
        yield course, lambda: course.heat([bench.original, bench.build(Recipe(knobs={"K": "1"}))])[1]


def test_a_program_that_sleeps_is_not_raced(tmp_path):
    with course_of(tmp_path, "sleep 0.4; echo 42") as (course, _):
        assert course.choice.method is Method.PLAIN
        assert "sleeps" in course.choice.reason


def test_a_check_command_gets_the_output_and_replaces_the_comparison(tmp_path):
    with course_of(tmp_path, "echo ok $RANDOM", check={"command": "grep -q ok"}) as (_, variant):
        assert variant().outcome is Outcome.TIMED
    with course_of(tmp_path, "echo result {K}", check={"command": "grep -q 0"}) as (_, variant):
        assert variant().outcome is Outcome.WRONG


def test_a_check_command_cannot_pass_on_an_old_file(tmp_path):
    run, check = "[ {K} = 1 ] || echo right > out", {"command": "grep -q right out"}
    with course_of(tmp_path, run, {"out": "right\n"}, check=check) as (_, variant):
        assert variant().detail == "it did not write out"


def test_the_original_must_pass_its_own_check_command(tmp_path):
    with (
        pytest.raises(ProgramError, match="original is not right"),
        course_of(tmp_path, "echo 1", check={"command": "false"}),
    ):
        pass


def test_the_programs_own_timer_is_what_counts(tmp_path):
    run = "echo answer 42; echo took $((8 - 6 * {K})) s"
    with course_of(tmp_path, run, time=r"took (\S+) s") as (_, variant):
        assert variant().seconds == 2
