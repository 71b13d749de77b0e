import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("kills", [3, pytest.param(200, marks=pytest.mark.long)])
def test_kills_lose_no_trial_and_leave_no_process(kills):
    command = [sys.executable, "-m", "tests.tuning.kills", f"--kills={kills}"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.stdout.startswith(f"{kills} kills"), done.stderr
    assert done.stdout.endswith(": 0 trials lost, 0 processes left, 0 commands failed\n")


@pytest.mark.parametrize("stops", [1, pytest.param(50, marks=pytest.mark.long)])
def test_a_stop_after_the_first_result_leaves_one_that_apply_accepts(stops):
    command = [sys.executable, "-m", "tests.tuning.stops", f"--stops={stops}"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.stdout.startswith(f"`apply` accepted {stops} of {stops} results"), done.stderr
