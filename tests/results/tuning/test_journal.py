import pytest

from hotloop.errors import InputError
from hotloop.lab.outcome import Outcome
from hotloop.results.tuning.journal import Trial, append_trials, read_trials

TRIALS = [Trial("c", (("knob:N", str(n)),), "r", Outcome.TIMED, "é\n", 1.5 + n) for n in range(3)]


def test_a_journal_cut_at_any_byte_keeps_its_whole_lines_and_goes_on(tmp_path):
    path = tmp_path / "journal.jsonl"
    append_trials(path, TRIALS[:2])
    whole = path.read_bytes()
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        append_trials(path, TRIALS[2:])
        kept = max(whole[: size + 1].count(b"\n") - 1, 0)
        assert list(read_trials(path)) == TRIALS[:kept] + TRIALS[2:]
        assert b'{"format": "hotloop-journal", "version": 1}\n' in path.read_bytes()


def test_version_1_opens(tmp_path):
    path = tmp_path / "journal.jsonl"
    path.write_bytes(
        b'\xef\xbb\xbf{"format": "hotloop-journal", "version": 1}\r\n\r\n'
        b'{"context": "c", "choices": [["knob:N", "2"]], "recipe": "r", "outcome": "timed", "detail": "", '
        b'"speedup": 1.25, "error": 0.01, "binary": "b", "at": 3.5}\r\n'
    )
    assert list(read_trials(path)) == [
        Trial("c", (("knob:N", "2"),), "r", Outcome.TIMED, "", 1.25, 0.01, "b", 3.5)
    ]


def test_a_newer_journal_is_left_alone(tmp_path):
    (tmp_path / "j").write_text('{"format": "hotloop-journal", "version": 2}\n')
    with pytest.raises(InputError, match="upgrade hotloop"):
        list(read_trials(tmp_path / "j"))
