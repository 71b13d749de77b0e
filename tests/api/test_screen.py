import json
import random

import pytest

import hotloop
from hotloop.project.loading import load_project
from hotloop.results.modelling.screening import screened_out
from tests.projects import write_project

SWITCH = {"values": [1, 2], "default": 1}


def printing_its_time(folder, **settings):
    """Only A decides the time that it prints."""
    settings = {
        "build": "true",
        "run": "sh app.sh {A} {B} {C}",
        "time": r"took (\S+) s",
        "knobs": dict.fromkeys("ABC", SWITCH),
    } | settings
    return write_project(folder, {"app.sh": 'echo "took $1.5 s"; echo answer 42\n'}, **settings)


def test_a_screening_resumes_and_holds_until_the_project_changes(tmp_path):
    first = hotloop.screen(printing_its_time(tmp_path, constraints=["A + C < 4"]), runs=12)
    assert (first.relevant, first.irrelevant, first.reused) == (("A",), ("B", "C"), 0)
    again = hotloop.screen(tmp_path, runs=12)
    assert (again.relevant, again.reused) == (("A",), first.runs)
    assert screened_out(load_project(tmp_path)) == {"B"}
    assert not screened_out(load_project(tmp_path, run="sh app.sh {B} {A} {C}"))
    script = tmp_path / "app.sh"
    script.write_text(script.read_text())
    assert screened_out(load_project(tmp_path)) == {"B"}
    script.write_text(script.read_text().replace("$1", "$2"))
    assert not screened_out(load_project(tmp_path))


def test_tune_leaves_screened_out_knobs_alone_and_says_so(tmp_path):
    hotloop.screen(printing_its_time(tmp_path, run="sh app.sh 1 {A} {B} {C}"), runs=8)
    tuning = hotloop.tune(tmp_path, space="knobs", trials=3)
    assert tuning.trials.new == 0
    assert any("`hotloop screen` found no effect of them: A, B, C" in note for note in tuning.notes)


def test_a_table_of_past_runs(tmp_path, hotloop_command):
    chance = random.Random(0)
    lines = ["id;solver;Time limit;tile;twin;fixed;runtime (s);memory"]
    for number in range(150):
        solver, tile = chance.choice(["cg", "lu", "mg"]), chance.choice([8, 16, 32, 64])
        seconds = (2 if solver == "lu" else 1) * (1.3 if tile > 16 else 1) * chance.gauss(1, 0.03)
        cells = [
            number,
            solver,
            chance.choice([60, 90]),
            tile,
            tile * 2,
            1,
            f"{seconds:.4f}",
            chance.choice([1, 2]),
        ]
        lines.append(";".join(map(str, cells)).replace(".", ","))
    (tmp_path / "runs.csv").write_text("\r\n".join(lines), encoding="utf-16")
    found = json.loads(hotloop_command("screen", tmp_path / "runs.csv", "--json").stdout)
    assert set(found["relevant"]) == {"solver", "tile", "twin", "fixed"}
    assert found["irrelevant"] == ["Time limit", "memory"]


def test_a_project_without_options_is_explained(tmp_path):
    with pytest.raises(hotloop.InputError, match="nothing to screen"):
        hotloop.screen(write_project(tmp_path, build="true", run="true"))
