import os
import subprocess
import sys

import pytest

DRIVER = """
import ctypes, os
from pathlib import Path
{first}
ctypes.CDLL("libgomp.so.1")  # as importing scikit-learn does
print(len(os.sched_getaffinity(0)))
from hotloop.lab.supervisor.process import Launch, run
run(launch := Launch("env -i nproc; echo $OMP_PROC_BIND$OMP_PLACES", Path.cwd(), Path.cwd() / "streams"))
print(launch.stdout.read_text())
"""


@pytest.mark.parametrize("first", ["import hotloop", ""])
@pytest.mark.parametrize(("name", "value"), [("OMP_PROC_BIND", "true"), ("OMP_PLACES", "threads")])
def test_a_library_that_binds_hotloop_does_not_bind_the_runs(tmp_path, name, value, first):
    env = {key: text for key, text in os.environ.items() if not key.startswith("OMP_")} | {name: value}
    printed = subprocess.check_output(
        [sys.executable, "-c", DRIVER.format(first=first)], cwd=tmp_path, env=env, text=True
    )
    assert printed.split() == ["1", str(len(os.sched_getaffinity(0))), value]
