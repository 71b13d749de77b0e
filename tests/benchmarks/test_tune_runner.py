"""The runner re-measures what the user is handed, and sees through a gain that is not there."""

import subprocess
import sys
from pathlib import Path

import pytest

from hotloop.lab.timing.comparison import TimingVerdict
from hotloop.lab.timing.statistics import Speedup
from hotloop.results.tuning.result import Tuning, new_result_folder, save_tuning

RUNNER = Path(__file__).parents[2] / "benchmarks/tune.py"
# It prints a made-up time, so that the test does not depend on the machine.
PROGRAM = """#include <stdio.h>
#include <stdlib.h>
int main(void) { printf("took %d s\\n", 60 / PARTS / (getenv("HALF") ? 2 : 1) / 1); }
"""


@pytest.mark.parametrize(("claimed", "contradicted"), [(29.0, False), (40.0, True)])
def test_an_existing_result_is_rebuilt_and_measured_again(tmp_path, claimed, contradicted):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "a.c").write_text(PROGRAM)
    (folder / "hotloop.yaml").write_text("build: gcc -DPARTS=1 a.c -o a\nrun: ./a\ntime: 'took (.*) s'\n")
    results = new_result_folder(folder)
    old = PROGRAM.splitlines()[2]
    (results / "p").write_text(f"--- a/a.c\n+++ b/a.c\n@@ -3 +3 @@\n-{old}\n+{old.replace('/ 1)', '/ 5)')}\n")
    handed = {
        "patch": str(results / "p"),
        "patched": {"a.c": ""},
        "flags": ("-UPARTS", "-DPARTS=3"),
        "env": {"HALF": "1"},
    }
    save_tuning(
        results, Tuning(TimingVerdict.FASTER, "", Speedup(claimed + 1, claimed, claimed + 2), **handed)
    )
    command = [sys.executable, RUNNER, "--out", tmp_path / "out", "--existing", folder]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "30.000 (30.000 to 30.000), 10 pairs" in printed
    assert ("CONTRADICTS" in printed) == contradicted
