import json
import subprocess

import pytest

import hotloop
from hotloop.project.loading import load_project
from hotloop.results.profiling.profile import load_profile
from hotloop.results.storage.documents import as_json
from hotloop.results.survey.classifications import classified, classify
from hotloop.results.tuning.journal import append_trials, read_trials
from hotloop.results.tuning.result import load_tuning, stored_tunings
from tests.results.releases import copy_released, lost, stored


@pytest.fixture(params=["0.1.0"])
def folder(request, tmp_path):
    return copy_released(request.param, tmp_path)


def test_the_comparison_sees_a_loss():
    assert lost({"a": [{"b": None}], "c": [1]}, {"a": [{"d": 1}], "c": [], "e": 2}) == [".a.0.b", ".c"]


def test_the_journal_is_read_whole_and_can_go_on(folder):
    path = folder / ".hotloop" / "journal.jsonl"
    entries = [json.loads(line) for line in path.read_text().splitlines()[1:]]
    trials = list(read_trials(path))
    assert len(entries) == 8
    assert lost(entries, [as_json(trial) for trial in trials]) == []
    append_trials(path, trials[:1])
    assert list(read_trials(path)) == [*trials, trials[0]]


def test_the_tuning_is_read_whole(folder):
    (path,) = stored_tunings(folder)
    assert lost(stored(path), as_json(load_tuning(path))) == []


def test_the_profile_is_read_whole(folder):
    profile = load_profile(folder)
    assert profile.within("sums.c", 9, 12) > 0.5
    assert lost(stored(folder / ".hotloop" / "profile.json")["profile"], as_json(profile)) == []


def test_a_classification_finds_its_loop_and_outlives_the_next(folder):
    path = folder / ".hotloop" / "classifications.json"
    (before,) = stored(path)["classifications"]
    (project,) = hotloop.survey(folder, cache=False).projects
    outer, middle, _ = project.loops
    found = classified(project)
    assert (list(found.by_loop), found.edited) == ([middle.id], frozenset())
    assert found.by_loop[middle.id].note == "walks down the columns — “slow”"
    classify(project, outer, "unsure")
    assert lost(before, stored(path)["classifications"][0]) == []


def test_the_project_file_means_the_same(folder):
    project = load_project(folder)
    assert project.fill(project.build) == "gcc -O2 -DSHIFT=1 sums.c -o sums"
    assert (project.fill(project.run), project.confirm_run) == ("./sums 12", "./sums 14")
    assert (project.env, project.timeout, project.also_check) == (
        {"OMP_NUM_THREADS": "1"},
        600,
        ("./sums 2",),
    )
    assert (project.parameters["sweeps"].values, project.knobs["SHIFT"].values) == (
        ("4", "8", "12"),
        ("1", "2"),
    )
    assert (project.allows({"SHIFT": "2"}), project.allows({"SHIFT": "3"})) == (True, False)
    check = project.check
    assert (check.expect[0].match, check.values[0].rtol) == ("corner", 1e-12)
    assert (check.ignore, check.ignore_files) == (("^host:",), ("*.log",))


def test_the_result_still_applies(folder):
    assert hotloop.apply(folder).files == ("sums.c",)
    subprocess.run(["gcc", "-DSHIFT=1", "-fsyntax-only", folder / "sums.c"], check=True)
    assert "sweep += 8" in (folder / "sums.c").read_text()
