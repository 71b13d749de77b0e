from benchmarks.page import ROOT, pages
from benchmarks.tables import RESULTS, Origin, Ratio, ResultFile
from benchmarks.tune import TABLE

HERE, THERE = Origin("abc1234", "2025-01-02", "one machine"), Origin("def5678", "2025-03-04", "another")


def tuned(program, speedup):
    return {"program": program, "input": "n|2", "tuner": "hotloop", "budget": "1m", "options": ""} | {
        "plain runs": Ratio(speedup, speedup - 0.1, speedup + 0.1)
    }


def test_the_published_figures_are_those_of_the_result_files():
    for path, text in pages(RESULTS).items():
        assert path.read_text() == text, "Run `make docs`."


def test_a_new_row_replaces_its_old_one_and_says_where_it_was_measured(tmp_path):
    results = ResultFile(tmp_path / "tune.json", TABLE)
    results.add(tuned("A", 9), HERE)
    results.add(tuned("B", 8), HERE)
    results.add(tuned("A", 2), THERE)
    written = pages(tmp_path)
    page = written[ROOT / "docs" / "benchmarks.md"]
    assert r"| A | n\|2 | hotloop | 1m | 2.00 (1.90 to 2.10) |" in page
    assert "- A: def5678, 2025-03-04, on another.\n- B: abc1234, 2025-01-02, on one machine." in page
    assert "A 2.00×, B 8.00×. The geometric mean is **4.00×**." in written[ROOT / "README.md"]
