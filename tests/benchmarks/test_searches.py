import pytest

from benchmarks.replay import Replay, read_recording
from benchmarks.searches import main
from hotloop.lab.workload import Outcome
from hotloop.results.tuning.journal import Trial, append_trials
from hotloop.tuning.domain import Choice

TABLE = "a,b,c,speedup,error\non,,,1.2,0.01\n,on,,1.1,0.01\n,slow,,0.8,0.01\non,slow,,0.96,0.01\non,,on,,\n"
A, B, C = (Choice(name, "on") for name in "abc")


def test_a_replay_keeps_what_was_recorded_and_fills_in_the_rest(tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    replay = Replay("t", read_recording(tmp_path / "t.csv"))
    assert replay.speedup((A,)) == pytest.approx(1.2)
    assert replay.speedup((A, B)) == pytest.approx(1.32, abs=0.03)
    assert replay.speedup((B, C)) is None


def test_a_table_from_a_spreadsheet_reads_the_same(tmp_path):
    (tmp_path / "clean.csv").write_text(TABLE)
    saved = (
        TABLE.replace(",", ";").replace(".", ",").replace("speedup", "Speedup").replace("\n", "\r\n;;;;\r\n")
    )
    (tmp_path / "saved.csv").write_text(saved, encoding="utf-8-sig", newline="")
    assert read_recording(tmp_path / "saved.csv") == read_recording(tmp_path / "clean.csv")


def test_a_journal_is_compared_and_the_filling_is_declared(tmp_path, capsys):
    timings = {(A,): 1.2, (B,): 0.9, (A, B): 1.1}
    trials = [
        Trial("now", each, "", Outcome.TIMED, speedup=value, error=0.01) for each, value in timings.items()
    ]
    append_trials(tmp_path / "j.jsonl", [*trials, Trial("old", (C,), "", Outcome.TIMED, speedup=5.0)])
    assert main([f"mine={tmp_path / 'j.jsonl'}", "--seeds", "2", "--trials", "10"]) == 0
    printed = capsys.readouterr().out
    assert (
        "Gaussian process" in printed and "| 10 trials | mine |" in printed and "| bayes | 1.200 |" in printed
    )


def test_a_bad_cell_is_placed(tmp_path, capsys):
    (tmp_path / "t.csv").write_text(TABLE + "on,on,,fast,\n")
    assert main([str(tmp_path / "t.csv")]) == 2
    assert "t.csv:7" in capsys.readouterr().err
