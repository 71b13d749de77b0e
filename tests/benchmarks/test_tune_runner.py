"""The runner times what the user is handed, on a program that prints a made-up time."""

import pytest

from benchmarks.__main__ import main
from benchmarks.tables import load
from tests.projects import write_project

# Its knob makes it three times as fast, and swapping its loops twice, which the build notices.
PROGRAM = r"""#include <stdio.h>
#include <stdlib.h>
static float a[64][64];
int main(int count, char **words) {
    int time = 600;
    for (int j = 0; j < 64; j++)
        for (int i = 0; i < 64; i++)
            a[i][j] = i + j;
    printf("took %d s\nanswer %g\n", time / atoi(words[1]) / (PATCHED ? 2 : 1), a[3][5]);
}
"""
BUILD = "gcc -O1 -DPATCHED=$(grep -A1 'int time' a.c | grep -vc 'int time\\|for (int j = 0') a.c -o app"


@pytest.fixture
def measure(tmp_path):
    project = {"build": BUILD, "run": "./app {K}", "time": r"took (\S+) s", "knobs": {"K": [1, 3]}}
    folder = write_project(tmp_path / "p", {"a.c": PROGRAM}, **project)
    places = f"--results={tmp_path}", f"--work={tmp_path}/work"
    return lambda *options: main(["tune", f"{folder}:Sums:64 × 64", "--pairs=2", *places, *options])


def test_the_result_its_patch_and_the_applied_project_are_each_timed(measure, tmp_path):
    assert measure("--options=--space knobs,loops --trials 6 --repetitions 1") == 0
    (row,) = load(tmp_path / "tune.json").rows
    gains = [row.cells[name].estimate for name in ("confirmed", "plain runs", "patch alone", "after apply")]
    assert gains == pytest.approx([6, 6, 2, 6])
    assert (row.cells["program"], row.cells["input"], row.cells["changes"]) == ("Sums", "64 × 64", "2")
    assert str(tmp_path) not in (tmp_path / "tune.json").read_text()
    assert not (tmp_path / "p" / ".hotloop").exists()


def test_a_row_is_measured_once_unless_it_is_asked_for_again(measure, tmp_path):
    assert measure("--rival=Other:gcc -DPATCHED=1 a.c -o app") == 0
    assert measure("--rival=Other:false") == 0
    assert measure("--rival=Other:false", "--again") == 1
    (row,) = load(tmp_path / "tune.json").rows
    assert row.cells["plain runs"].estimate == pytest.approx(2)
