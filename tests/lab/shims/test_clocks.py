import os
import struct
import subprocess
import time
from pathlib import Path

import pytest

from hotloop.lab.check.calibration.conditions import SCALE, FakeClock
from hotloop.lab.check.calibration.experiments import clock_settings
from hotloop.lab.shims import libraries

WALL_CLOCKS = 6


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    binary = tmp_path_factory.mktemp("clock") / "readings"
    subprocess.run(["g++", "-fopenmp", Path(__file__).with_name("readings.cpp"), "-o", binary], check=True)
    return binary


def faked(folder, scale=1):
    settings = clock_settings(FakeClock(0, scale), folder / f"clock{scale}")
    return {**os.environ, "LD_PRELOAD": str(libraries.fake_clock()), **settings}


def paused_for(path, seconds):
    with path.open("r+b" if path.exists() else "wb") as counter:
        counter.write(struct.pack("q", int(seconds * 1e9)))
    return {**os.environ, "LD_PRELOAD": str(libraries.hiding_pauses()), "HOTLOOP_PAUSED": str(path)}


def readings(line):
    return [float(word) for word in line.split()]


def test_wall_clocks_leave_out_a_pause_and_never_step_back(program, tmp_path):
    env = paused_for(tmp_path / "paused", 0)
    with subprocess.Popen([program], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        before = readings(process.stdout.readline())
        time.sleep(1.1)
        paused_for(tmp_path / "paused", 3600)
        after = readings(process.communicate(b"\n")[0])
    # Each shows the latest reading that was made before the pause.
    for first, second in zip(before[:WALL_CLOCKS], after, strict=False):
        assert second - first >= 0
    assert after[4] == before[4]
    assert after[2] <= before[4] + 1


def test_every_clock_jumps_in_proportion_from_another_origin(program, tmp_path):
    envs = faked(tmp_path), faked(tmp_path, SCALE)
    runs = [subprocess.run([program], env=env, input=b"\n", capture_output=True).stdout for env in envs]
    (first, second), (third, fourth) = (map(readings, output.splitlines()) for output in runs)
    lengths = [end - start for start, end in zip(first, second, strict=True)]
    assert min(lengths) > 20
    assert lengths[:4] == [(end - start) / SCALE for start, end in zip(third, fourth, strict=True)][:4]
    assert first[2] != third[2]
    assert first[2] > time.time() + 365 * 86400


@pytest.mark.parametrize("jumping", [False, True])
def test_deadlines_neither_hang_nor_return_at_once(program, tmp_path, jumping):
    env, start = faked(tmp_path) if jumping else paused_for(tmp_path / "paused", 5), time.monotonic()
    subprocess.run(["bash", "-c", f"{program} wait"], env=env, check=True, timeout=120)
    assert time.monotonic() - start >= 0.3
