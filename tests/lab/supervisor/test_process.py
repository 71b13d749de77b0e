import os
import subprocess
import sys

import psutil
import pytest

from hotloop.errors import HotloopError
from hotloop.lab.supervisor import process
from hotloop.lab.supervisor.process import Launch, Process, State, run
from tests.projects import processes_in, wait_until


def launch(folder, command):
    return Launch(command, folder, folder / "streams")


@pytest.mark.parametrize(
    ("command", "status"),
    [("true", 0), ("exit 3", 3), ("false | true", 1), ("kill -SEGV $$", 139), ("kill 0", 143)],
)
def test_status(tmp_path, command, status):
    usage = run(launch(tmp_path, command))
    assert (usage.state, usage.status) == (State.ENDED, status)


def test_input_is_empty_and_streams_are_kept(tmp_path):
    started = launch(tmp_path, "cat; echo out; echo err >&2")
    run(started)
    assert (started.stdout.read_text(), started.stderr.read_text()) == ("out\n", "err\n")


def test_a_pause_reaches_other_sessions_and_the_end_reaches_daemons(tmp_path):
    command = "(setsid sleep 300 &); setsid sleep 301 & trap '' TERM; touch ready; sleep 302"
    with Process(launch(tmp_path, command)) as kept:

        def sleepers():
            kept.advance(0.02)
            found = [found for found in processes_in(tmp_path) if found.name() == "sleep"]
            return found if len(found) == 3 else None

        found = wait_until(sleepers)
        wait_until(lambda: all(sleeper.status() == psutil.STATUS_STOPPED for sleeper in found))
    assert processes_in(tmp_path) == []


def test_a_lone_worker_starts_on_the_core_asked_for_and_is_not_bound_to_it(tmp_path):
    allowed = sorted(os.sched_getaffinity(0))
    (tmp_path / "spin.py").write_text("open('ready', 'w').close()\nwhile True: pass\n")
    with Process(launch(tmp_path, f"exec {sys.executable} -S spin.py")) as kept:
        wait_until(lambda: kept.advance(0.02) and (tmp_path / "ready").exists())
        for core in (allowed[0], allowed[-1]) * 8:
            assert any(kept.advance(0.004, core=core).core == core for _ in range(40))
        [worker] = [found for found in processes_in(tmp_path) if "python" in found.name()]
        assert worker.cpu_affinity() == allowed


def test_a_time_limit_ends_the_run(tmp_path):
    assert run(launch(tmp_path, "sleep 300 & sleep 300"), 0.05).state is State.PAUSED
    assert processes_in(tmp_path) == []


def test_endless_output_is_cut_off(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "MOST_OUTPUT_BYTES", 1000)
    assert run(launch(tmp_path, "while :; do echo flood; done"), watch=True).state is State.FLOODED


def test_sleeping_is_told_from_working(tmp_path):
    assert run(launch(tmp_path, "sleep 1"), watch=True).waits
    assert not run(launch(tmp_path, "while :; do :; done"), 0.5, watch=True).waits


FAMILY = "setsid sleep 301 & sleep 302 | cat"
DRIVER = f"""
from pathlib import Path
from hotloop.lab.supervisor.process import Launch, run
run(Launch({FAMILY!r}, Path.cwd(), Path.cwd() / "streams"))
"""


def sleepers(folder):
    return [found for found in processes_in(folder) if found.name() == "sleep"]


@pytest.mark.parametrize("victims", ["driver and child", "driver and grandchild", "all named hotloop"])
def test_nothing_is_left_when_the_supervisor_is_killed_with_the_driver(tmp_path, victims):
    with psutil.Popen([sys.executable, "-c", DRIVER], cwd=tmp_path, stderr=subprocess.DEVNULL) as driver:
        wait_until(lambda: len(sleepers(tmp_path)) == 2)
        (child,) = driver.children()
        chosen = {
            "driver and child": [child],
            "driver and grandchild": child.children(),
            "all named hotloop": [it for it in driver.children(True) if "hotloop" in " ".join(it.cmdline())],
        }[victims]
        driver.suspend()
        for victim in (*chosen, driver):
            victim.kill()
    wait_until(lambda: not processes_in(tmp_path), 30)


def test_a_killed_supervisor_is_reported_once_its_command_has_ended(tmp_path):
    with Process(launch(tmp_path, FAMILY)) as kept:
        wait_until(lambda: kept.advance(0.02) and len(sleepers(tmp_path)) == 2)
        (supervisor,) = (it for it in processes_in(tmp_path) if it.ppid() == os.getpid())
        supervisor.kill()
        with pytest.raises(HotloopError, match="lost the process"):
            kept.advance(300)
    assert processes_in(tmp_path) == []
