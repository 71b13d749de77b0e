import os
import signal
import subprocess
import sys

import pytest

from hotloop.lab.system.native import make_cached
from tests.projects import processes_in, wait_until

SLOW_COMPILER = "touch $TMPDIR/part.o; sleep 300 & sleep 301"
DRIVER = f"""
import signal
from pathlib import Path
from hotloop.lab.system.native import make_cached
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
make_cached(Path.cwd() / "helper", ["sh", "-c", {SLOW_COMPILER!r}])
"""


def test_only_the_finished_file_is_left(tmp_path):
    assert make_cached(tmp_path / "helper", ["sh", "-c", "touch part.o; echo code > helper"]) is None
    assert make_cached(tmp_path / "other", ["sh", "-c", "touch other; echo no >&2; exit 1"]) == "no\n"
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"helper": "code\n"}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_while_a_helper_compiles_leaves_no_process_and_no_file(tmp_path, number):
    with subprocess.Popen([sys.executable, "-c", DRIVER], cwd=tmp_path, stderr=subprocess.DEVNULL) as driver:
        wait_until(lambda: sum(found.name() == "sleep" for found in processes_in(tmp_path)) == 2)
        driver.send_signal(number)
    wait_until(lambda: not processes_in(tmp_path) and not os.listdir(tmp_path), 30)
