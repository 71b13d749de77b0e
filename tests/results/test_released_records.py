"""A project in which release 0.1.0 ran every command that stores something."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import hotloop
from hotloop.project.loading import load_project
from hotloop.reporting.html.models_page import _Page
from hotloop.results.evidence.store import data_folder, read_cases
from hotloop.results.modelling.forecast import load_forecast
from hotloop.results.modelling.run_journal import read_readings
from hotloop.results.modelling.screening import current_screening
from hotloop.results.modelling.taint import current_taint
from hotloop.results.profiling.profile import load_profile
from hotloop.results.storage.documents import as_json, load
from hotloop.results.survey.classifications import classified
from hotloop.results.tuning.journal import read_trials
from hotloop.results.tuning.result import load_tuning
from hotloop.results.tuning.search_space import load_search_space
from hotloop.results.verdicts.ab_comparison import ComparisonResult
from hotloop.surveying.prediction.model import load_model
from tests.results.releases import copy_released, lost, stored


@pytest.fixture
def folder(tmp_path):
    return copy_released("0.1.0-every-command", tmp_path)


def features(path):
    return dict.fromkeys(stored(path)["scaling"]["features"])


def entries(path):
    return [json.loads(line) for line in path.read_text().splitlines()[1:]]


@pytest.mark.parametrize(
    ("name", "key", "read"),
    [
        ("profile.json", "profile", lambda folder, _: load_profile(folder)),
        ("taint.json", "taint", lambda folder, _: current_taint(load_project(folder))),
        ("screening.json", "screening", lambda folder, _: current_screening(load_project(folder))),
        (
            "kernel-model.json",
            None,
            lambda _, path: load_model(path, features(path)),
        ),
        ("results/0001/tuning.json", None, lambda _, path: load_tuning(path)),
        ("results/0001/offered.json", None, lambda _, path: load_search_space(path.parent)),
        ("results/0002/forecast.json", None, lambda folder, _: load_forecast(folder)),
        ("results/0002/page.json", None, lambda _, path: load(path, "models-page", 1, _Page)),
        ("results/0003/comparison.json", None, lambda _, path: load(path, "comparison", 1, ComparisonResult)),
    ],
)
def test_a_record_is_read_whole_and_is_still_current(folder, name, key, read):
    path = folder / ".hotloop" / name
    assert lost(stored(path)[key] if key else stored(path), as_json(read(folder, path))) == []


def test_the_journal_is_read_whole(folder):
    path = folder / ".hotloop" / "journal.jsonl"
    assert lost(entries(path), [as_json(trial) for trial in read_trials(path)]) == []


def test_the_readings_are_read_whole(folder):
    written = entries(folder / ".hotloop" / "readings.jsonl")
    assert len(written) > 100
    for context in {entry["context"] for entry in written}:
        expected = [entry["reading"] for entry in written if entry["context"] == context]
        assert lost(expected, [as_json(reading) for reading in read_readings(folder, context)]) == []


def test_the_classification_finds_its_loop(folder):
    (project,) = hotloop.survey(folder, cache=False).projects
    assert {loop: each.label for loop, each in classified(project).by_loop.items()} == {
        next(project.loops).id: "kernel"
    }


def test_status_reads_every_record(folder):
    runs = hotloop.status(folder).runs
    commands = ["compare", "model", "profile", "screen", "taint", "train", "tune", "view"]
    assert sorted(run.command for run in runs) == commands
    assert not [run for run in runs if "damaged" in run.summary]


@pytest.mark.parametrize(("result", "words"), [(1, "interchange"), (2, "rows")])
def test_a_report_is_made_again(folder, result, words):
    assert words in Path(hotloop.report(folder, result=result).report).read_text()


def test_a_result_with_a_wrapper_still_applies_and_its_wrapper_builds(folder):
    applied = hotloop.apply(folder)
    assert applied.files == ("smooth.c",) and "compiler-wrapper" in applied.instructions[0]
    wrapper = folder / ".hotloop/results/0001/compiler-wrapper"
    subprocess.run(["bash", wrapper, "gcc", "-O2", "smooth.c", "-o", "smooth"], cwd=folder, check=True)
    assert subprocess.check_output([folder / "smooth", "3", "1"]) == b"corner = 2\n"


def test_the_evidence_store_is_read_and_exported_whole(folder, tmp_path):
    assert data_folder().is_relative_to(os.environ["XDG_DATA_HOME"])
    shutil.copytree(folder / "evidence", data_folder())
    (path,) = (data_folder() / "own").iterdir()
    assert lost(stored(path)["cases"], [as_json(case) for case in read_cases(path)]) == []
    hotloop.evidence().export(tmp_path / "all.json", with_source=True)
    assert lost(stored(path), stored(tmp_path / "all.json")) == []


def test_the_tuning_still_becomes_evidence(folder):
    hotloop.evidence().add(folder)
    assert "interchange" in {record.change for record in hotloop.evidence().listing().records}
