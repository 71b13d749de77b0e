from pathlib import Path

import pytest

from hotloop.lab.check.calibration.conditions import PLAIN
from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.check.output_check import OutputCheck
from hotloop.project.model import Project
from hotloop.project_init.runs.proposals import own_timer

PROJECT = Project(Path("/p"), Path("/p"), "make", "./app")


@pytest.mark.parametrize(
    ("lines", "found"),
    [
        ("setup time: {a:.4f} s\nsolve time: {b:.4f} s", "solve time: 1.8000 s"),
        ("elapsed {ms:.1f} ms", "elapsed 1800.0"),
        ("setup time: {a:.4f} s", None),
        ("cpu time = {b:.4f}", None),
        ("time = {b:.1f}", None),
        ("time = {b:.4f}\ntime = {a:.4f}", None),
    ],
)
def test_the_timer_is_the_precise_one_that_covers_most_of_the_run(lines, found):
    def run(conditions):
        scale = 1000 * conditions.clock.scale if conditions.clock else 1
        text = "sum = 42\n" + lines.format(a=0.1 * scale, b=1.8 * scale, ms=1800.0 * scale) + "\n"
        return RunOutput(0, text.encode(), b"", {}, Path("/copy"), frozenset(), 2.0)

    timer = own_timer(PROJECT, OutputCheck(PROJECT, run).expectation, run(PLAIN))
    if found is None:
        assert timer is None
    else:
        assert timer[1] == pytest.approx(0.9)
        assert found.startswith(timer[0].regex.search(run(PLAIN).stdout.decode())[0][: len(found)])
