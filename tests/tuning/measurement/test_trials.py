"""Which trials of the journal a search goes on from."""

from dataclasses import replace

import pytest

from hotloop.lab.outcome import Outcome
from hotloop.lab.recipe import Recipe
from hotloop.project.loading import load_project
from hotloop.results.tuning.journal import Trial, append_trials
from hotloop.tuning.measurement.trials import Trials, readings_of
from hotloop.tuning.spaces.knobs import KnobSpace
from hotloop.tuning.spaces.union import Union
from tests.projects import write_project


def trial(**knobs):
    choices = tuple((f"knob:{name}", value) for name, value in knobs.items())
    return Trial(
        "now", choices, Recipe(knobs=knobs).digest, Outcome.TIMED, speedup=3.0, sitting="earlier-rules"
    )


def reused(folder, stored, rules="rules", **settings):
    write_project(folder, build="true", run=": {A} {B}", knobs={"A": [0, 1], "B": [0, 1]}, **settings)
    append_trials(folder / "journal", stored)
    trials = Trials(folder / "journal", "now", "this", rules, fresh=False)
    trials.reuse(Union([KnobSpace(load_project(folder))]))
    return trials.reused


def test_trials_that_meant_something_else_are_not_reused(tmp_path):
    good = trial(A="1")
    others = [replace(good, recipe="other", sitting="of another version"), replace(good, context="before")]
    assert reused(tmp_path, [good, *others, replace(good, retry=True), trial(A="7")]) == [good]


def test_trials_that_break_a_new_constraint_are_not_reused(tmp_path):
    stored = [trial(A="1"), trial(B="1"), trial(A="1", B="1")]
    assert reused(tmp_path, stored, "new rules", constraints="A + B < 2") == stored[:2]


def test_a_trial_on_top_of_other_changes_shows_only_its_own_gain():
    (reading,) = readings_of(replace(trial(A="1", B="1"), base=(("knob:A", "1"),), base_speedup=2.0))
    assert (reading.reference, reading.gain) == ((("knob:A", "1"),), pytest.approx(0.405465))
