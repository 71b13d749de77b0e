import json

import pytest

import hotloop
from hotloop.modelling.fitting.fitter import fit_series
from hotloop.modelling.fitting.summary import summarise
from hotloop.project.loading import load_project
from hotloop.reporting.html.models_page import remake_models_page, write_models_page
from hotloop.reporting.terminal.models_text import print_models
from hotloop.results.modelling.taint import Parameter, Taint, TaintedFunction, save_taint
from tests.modelling.series import DOUBLING, grid, measured
from tests.projects import write_project

MARKUP = "<script>[bold]x"


@pytest.fixture
def runs(tmp_path):
    rows = [f"{name},{n},{time}" for n in DOUBLING for name, time in (("solve", n * n), (MARKUP, 100 * n))]
    (tmp_path / "runs.csv").write_text("\n".join(["region,n,time", *rows]))
    return tmp_path / "runs.csv"


def test_the_command_prints_the_promised_json(runs, hotloop_command):
    first = json.loads(hotloop_command("fit", runs, "--at", "n=1000", "--json").stdout)["models"][0]
    promised = {"region": "solve", "metric": "time", "formula": "1 * n^2", "constant": False, "warnings": []}
    assert first.items() >= promised.items()
    assert first["prediction"] == pytest.approx({"value": 1e6, "low": 1e6, "high": 1e6}, rel=1e-3)


@pytest.mark.parametrize(
    ("header", "third", "bottleneck"),
    [
        ("n,t_setup,t_solve,t_total", 5, "t_solve, with 80%"),
        ("n,setup,solve,main", 5, "solve, with 80%"),
        ("n,setup,solve,main", 20, "main, with 80%"),
        ("n,setup,solve,total_force", 3, "solve, with 50%"),
        ("n,setup,solve,iterations", 500, "solve, with 80%"),
        ("n,setup,solve,GFLOP/s", 500, "solve, with 80%"),
    ],
)
def test_neither_the_whole_run_nor_a_count_is_the_bottleneck(tmp_path, capsys, header, third, bottleneck):
    rows = [f"{n},{1.013 * n},{4.052 * n},{1.013 * third * n}" for n in DOUBLING]
    (tmp_path / "runs.csv").write_text("\n".join([header, *rows]))
    print_models(hotloop.fit(tmp_path / "runs.csv", at="n=1000"))
    assert f" is {bottleneck} of the time." in capsys.readouterr().out


def test_the_report_ranks_plots_and_keeps_names_as_text(runs, tmp_path, capsys):
    print_models(hotloop.fit(runs, at={"n": 1000}, report=tmp_path / "report.html"))
    text, page = capsys.readouterr().out, (tmp_path / "report.html").read_text()
    assert "The bottleneck at n=1000 is solve, with 91% of the time." in text
    assert "39.0% to  90.9%  solve" in text and MARKUP in text
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert [page.count(mark) for mark in ("<svg", 'class="unmeasured"', 'class="band"', "<circle")] == [
        2,
        2,
        2,
        10,
    ]


def test_a_page_can_be_remade_from_what_was_kept(tmp_path):
    fits = [fit_series(measured(lambda a, b: a * b, grid(a=DOUBLING, b=DOUBLING)))]
    write_models_page(
        tmp_path / "a.html", summarise(fits, {"a": 256}), fits, [("Plan", ["5 points"])], keep=True
    )
    remake_models_page(tmp_path, tmp_path / "b.html")
    assert (tmp_path / "a.html").read_text() == (tmp_path / "b.html").read_text()


def test_a_taint_result_keeps_a_constant_function_constant(runs, tmp_path):
    project = load_project(write_project(tmp_path, build="true", run="true"))
    with pytest.raises(hotloop.InputError, match="no current taint result"):
        hotloop.fit(runs, taint=tmp_path)
    functions = {"solve": TaintedFunction("a.c", 1, ("solve",))}
    save_taint(project, Taint("counts", {"n": Parameter("4", "relevant")}, (), (), functions))
    models = hotloop.fit(runs, taint=tmp_path)
    assert {model.region: model.constant for model in models.models} == {"solve": True, MARKUP: False}
    assert MARKUP in models.warnings[0]


def test_the_input_is_never_overwritten(runs):
    with pytest.raises(hotloop.InputError, match="the file being read"):
        hotloop.fit(runs, report=runs)
