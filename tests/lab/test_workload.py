"""How a command is timed and judged."""

import tempfile
from contextlib import contextmanager
from dataclasses import replace

import pytest

from hotloop.errors import ProgramError
from hotloop.lab.bench import open_bench
from hotloop.lab.check.first_run import first_run
from hotloop.lab.outcome import Outcome
from hotloop.lab.recipe import Recipe
from hotloop.lab.timing.race import Method
from hotloop.lab.workload import Workload
from hotloop.project.loading import load_project
from tests.projects import write_project


@contextmanager
def workload_of(folder, run, files=None, **settings):
    knobs = {"K": {"values": [0, 1], "default": 0}}
    project = load_project(write_project(folder, files, build="true", run=run, knobs=knobs, **settings))
    with open_bench(project) as bench:
        workload = Workload(bench, first_run(bench, project.run, "run"))
        yield (
            workload,
            lambda: workload.time_round([bench.original, bench.build(Recipe(knobs={"K": "1"}))])[1],
        )


def test_a_program_that_sleeps_is_not_raced(tmp_path):
    with workload_of(tmp_path, "sleep 0.4; echo 42") as (workload, _):
        assert workload.choice.method is Method.PLAIN
        assert "sleeps" in workload.choice.reason


def test_one_short_run_that_waited_does_not_rule_out_races(tmp_path):
    with open_bench(load_project(write_project(tmp_path, {}, build="true", run="echo 42"))) as bench:
        first = first_run(bench, "echo 42", "run")
        waited = replace(first.done, usage=replace(first.done.usage, looks=20, idle_looks=5))
        assert "sleeps" not in Workload(bench, replace(first, done=waited)).choice.reason


def test_a_check_command_gets_the_output_and_replaces_the_comparison(tmp_path):
    with workload_of(tmp_path, "echo ok $RANDOM", check={"command": "grep -q ok"}) as (_, variant):
        assert variant().outcome is Outcome.TIMED
    with workload_of(tmp_path, "echo result {K}", check={"command": "grep -q 0"}) as (_, variant):
        assert variant().outcome is Outcome.WRONG


def test_a_check_command_cannot_pass_on_an_old_file(tmp_path):
    run, check = "[ {K} = 1 ] || echo right > out", {"command": "grep -q right out"}
    with workload_of(tmp_path, run, {"out": "right\n"}, check=check) as (_, variant):
        assert variant().detail == "it did not write out"


def test_the_original_must_pass_its_own_check_command(tmp_path):
    with (
        pytest.raises(ProgramError, match="original is not right"),
        workload_of(tmp_path, "echo 1", check={"command": "false"}),
    ):
        pass


@pytest.mark.parametrize("place", ["../results/sum", "$TMPDIR/sum"])
def test_results_outside_the_copy_are_checked_too(tmp_path, monkeypatch, place):
    for name in ("results", "tmp"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    run = f"echo done 1; echo sum $((7 + {{K}})) > {place.replace('..', str(tmp_path))}"
    with workload_of(tmp_path / "p", run, writable=["../results"]) as (workload, variant):
        assert workload.choice.method is Method.PLAIN
        assert [variant().outcome for _ in "ab"] == [Outcome.WRONG] * 2
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.mark.parametrize("reopen", ["echo end > /dev/stdout", "echo end | tee /dev/stdout > /dev/null"])
def test_opening_standard_output_again_erases_nothing(tmp_path, reopen):
    with workload_of(tmp_path, f"echo sum $((7 + {{K}})); {reopen}") as (_, variant):
        assert variant().outcome is Outcome.WRONG


def test_a_crash_is_not_blamed_on_an_input_that_was_opened_for_update(tmp_path):
    run = "true <> mesh/cells; echo 42; exit {K}"
    with workload_of(tmp_path, f"exec 2> /dev/null; {run}", {"mesh/cells": ""}, link=["mesh"]) as (
        _,
        variant,
    ):
        assert variant().outcome is Outcome.CRASHED


def test_the_programs_own_timer_is_what_counts(tmp_path):
    run = "echo answer 42; echo took $((8 - 6 * {K})) s"
    with workload_of(tmp_path, run, time=r"took (\S+) s") as (_, variant):
        assert variant().seconds == 2
