import csv
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

from hotloop.surveying.prediction import training
from hotloop.surveying.prediction.model import DATA, THRESHOLD, KernelModel, Scaling, load_model
from hotloop.surveying.prediction.table import read_table, write_table


@pytest.fixture(scope="module")
def table():
    return read_table(DATA / "nests.csv")


def test_the_table_credits_its_programs_and_survives_a_round_trip(table, tmp_path):
    with (DATA / "sources.csv").open(newline="") as stream:
        sources = {(row["name"], row["suite"]) for row in csv.DictReader(stream)}
    assert sources == set(zip(table.programs, table.suites, strict=True))
    assert len(set(table.suites)) >= 12
    write_table(tmp_path / "nests.csv", table)
    assert (tmp_path / "nests.csv").read_text() == (DATA / "nests.csv").read_text()


def test_the_shipped_models_are_those_of_the_shipped_table(table):
    logistic, svc = (load_model(DATA / name, table.columns) for name in ("logistic.json", "svc.json"))
    settings = [each for each in training.SETTINGS if each[0] == logistic.scaling.features]
    refitted = [training.fit_logistic(table, *each).weights for each in settings]
    assert any(weights == pytest.approx(logistic.weights, abs=1e-3) for weights in refitted)
    assert training.fit_svc(table).scores(table.columns) == pytest.approx(svc.scores(table.columns), abs=0.01)


@pytest.mark.parametrize("settings", training.SETTINGS)
def test_every_setting_finds_the_kernels_of_suites_left_out(table, settings):
    scores = training.held_out_scores(table, lambda rest: training.fit_logistic(rest, *settings))
    assert training.balanced_accuracy(table.kernels, scores > THRESHOLD) > 0.8


def test_a_suites_own_labels_do_not_reach_its_scores(table):
    inside = table.suites == "NPB"
    flipped = replace(table, kernels=table.kernels ^ inside)
    plain, spoilt = (
        training.held_out_scores(each, lambda rest: training.fit_logistic(rest, training.WORK, 0.05))
        for each in (table, flipped)
    )
    assert (plain[inside] == spoilt[inside]).all()
    assert (plain[~inside] != spoilt[~inside]).any()


def test_balanced_accuracy_gives_the_rare_class_half():
    kernels = np.array([True, False, False, False, False])
    assert training.balanced_accuracy(kernels, np.zeros(5, bool)) == 0.5
    assert training.balanced_accuracy(kernels, np.array([True, True, False, False, False])) == 0.875


def test_plain_numbers_score_as_the_library_does():
    counts = np.random.default_rng(1).integers(1, 9, (2, 60)).astype(float)
    points = np.log1p(counts.T)
    fitted = SVC(C=32, gamma=8).fit(points, counts[0] > counts[1])
    scaling = Scaling(("FOP", "AR"), (0, 0), (1, 1))
    model = KernelModel(
        scaling, fitted.dual_coef_[0], fitted.intercept_[0], fitted.support_vectors_.tolist(), 8
    )
    expected = 1 / (1 + np.exp(-fitted.decision_function(points)))
    assert model.scores({"FOP": counts[0], "AR": counts[1]}) == pytest.approx(expected)
