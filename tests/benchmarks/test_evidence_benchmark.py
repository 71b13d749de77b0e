import math
import random
from dataclasses import replace

from benchmarks import evidence
from hotloop.lab.timing.comparison import Verdict
from hotloop.results.journal import append_trials
from hotloop.results.offered import Offered, OfferedDimension, save_offered
from hotloop.results.tuning import Tuning, new_result_folder, save_tuning
from tests.learning.made_up import SETTING, trial

FLAGS = [(f"flags: {number}", f"-f{number}") for number in range(24)]


def tuned(folder, paying, seed, others=60):
    """Four flags gain a tenth each, and the others lose a little. The spaces expect the same of all."""
    draw = random.Random(seed)
    points = (draw.sample(FLAGS, 5) for _ in range(others))
    points = [*points, [FLAGS[number] for number in paying]]
    speedups = [math.prod(1.1 if FLAGS.index(flag) in paying else 0.98 for flag in point) for point in points]
    result = new_result_folder(folder)
    trials = [replace(trial(*each), at=n) for n, each in enumerate(zip(points, speedups, strict=True))]
    append_trials(folder / ".hotloop" / "journal.jsonl", trials)
    dimensions = tuple(OfferedDimension(name, "switch", {option: 0.02}) for name, option in FLAGS)
    save_offered(result, Offered(SETTING, dimensions, context="context"))
    save_tuning(result, Tuning(Verdict.NO_GAIN, ""))
    return folder


def test_a_program_learns_from_other_suites_and_never_from_its_own(tmp_path, capsys):
    suites = {"a1": ("a", (1, 2, 3, 4)), "b1": ("b", (1, 2, 3, 4))}
    suites |= {"c1": ("c", (11, 12, 13, 14)), "c2": ("c", (11, 12, 13, 14))}
    folders = [f"{suite}={tuned(tmp_path / name, paying, name)}" for name, (suite, paying) in suites.items()]
    assert evidence.main([*folders, "--seeds", "1", "--most", "10"]) == 0
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    needed = {
        row[1]: (float(row[-4]), float(row[-1]), float(row[-2])) for row in rows if row[0] in ("a", "b", "c")
    }
    assert max(needed["a1"][1], needed["b1"][1]) <= 5 < needed["a1"][0]
    assert needed["c1"][1] == needed["c2"][1] == 10
    assert needed["c1"][2] <= 5


def test_a_tuning_too_short_to_replay_does_not_end_the_table(tmp_path, capsys):
    short, full = tuned(tmp_path / "short", (1, 2), 0, others=0), tuned(tmp_path / "full", (1, 2), 0)
    assert evidence.main([f"a={short}", f"b={full}", "--seeds", "1", "--most", "5"]) == 0
    printed = capsys.readouterr()
    assert "short: fewer than two variants were timed" in printed.err
    assert "| b | full |" in printed.out
