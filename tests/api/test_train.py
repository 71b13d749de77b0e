import json
from types import SimpleNamespace

import pytest

import hotloop
from hotloop.results.profiling.profile import save_profile
from hotloop.results.survey.classifications import classify
from hotloop.surveying.prediction.model import project_model_path
from tests.surveying.prediction.programs import SOLVER, line, profile_of, write_solver


@pytest.fixture
def folder(tmp_path):
    return write_solver(tmp_path / "heat")


def loops(folder):
    return {loop.line: loop for loop in hotloop.survey(folder, cache=False).loops}


def mark(folder, number, label):
    classify(hotloop.survey(folder, cache=False).projects[0], loops(folder)[number], label)


def test_classifications_move_the_model_of_every_project_given_until_reset(folder, tmp_path):
    other = write_solver(tmp_path / "other")
    before = loops(other)
    mark(folder, line("! init") + 1, "kernel")
    mark(folder, line("! sweep"), "not-kernel")
    mark(folder, line("! print"), "unsure")
    done = hotloop.train(folder, other)
    assert (done.classified, done.measured, done.agreed_before) == (2, 0, 0)
    after = loops(other)
    assert after[line("! init")].kernel
    assert after[line("! sweep")].score < before[line("! sweep")].score
    assert hotloop.train(other, reset=True).models == (project_model_path(other),)
    assert loops(other) == before


def test_a_stored_profile_labels_nests(folder):
    project = SimpleNamespace(folder=folder, from_folder=str)
    save_profile(project, profile_of((1.0, "call weigh", "call sweep")), lambda _: SOLVER.encode())
    done = hotloop.train(folder)
    assert (done.classified, done.measured) == (0, 4)


def test_the_papers_model_needs_no_labels_and_takes_them(folder):
    before = loops(folder)
    hotloop.train(folder, method="svc")
    assert loops(folder) != before
    shipped = project_model_path(folder).read_text()
    mark(folder, line("! init"), "kernel")
    assert hotloop.train(folder, method="svc").classified == 1
    assert project_model_path(folder).read_text() != shipped


def test_bad_requests_are_explained(folder):
    with pytest.raises(hotloop.InputError, match="nothing to learn"):
        hotloop.train(folder)
    with pytest.raises(hotloop.InputError, match=r"heat\.f90: this is not a folder"):
        hotloop.train(folder / "heat.f90")
    assert not project_model_path(folder).exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:50],
        lambda text: text.replace('"MLL"', '"unheard of"'),
        lambda text: json.dumps(json.loads(text) | {"weights": [1.0]}),
        lambda text: json.dumps(json.loads(text) | {"intercept": float("nan")}),
    ],
)
def test_a_damaged_model_names_its_file_and_the_way_out(folder, damage):
    (path,) = hotloop.train(folder, method="svc").models
    path.write_text(damage(path.read_text()))
    with pytest.raises(hotloop.InputError, match=r"(?s)kernel-model\.json.*--reset"):
        loops(folder)
    hotloop.train(folder, reset=True)
    assert loops(folder)


def test_the_command_reports_what_it_learnt(folder, hotloop_command):
    mark(folder, line("! sweep"), "kernel")
    done = hotloop_command("train", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert "1 classified, 0 measured" in done.stdout
    removed = json.loads(hotloop_command("train", "--reset", "--json", cwd=folder).stdout)
    assert removed["models"] == [str(project_model_path(folder))]
