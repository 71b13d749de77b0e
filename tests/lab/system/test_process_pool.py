import functools
import operator
import os
import signal
import subprocess
import time

from hotloop.lab.system.process_pool import Lost, run_all


def outcomes(tasks, workers, seconds=lambda task: 600):
    return dict(run_all(operator.call, tasks, workers, seconds))


def test_a_crash_costs_only_its_own_task():
    crash = functools.partial(signal.raise_signal, signal.SIGKILL)
    sums = [functools.partial(operator.add, number, 1) for number in range(8)]
    found = outcomes([*sums[:2], crash, *sums[2:]], workers=2)
    assert found.pop(crash) == Lost("it was ended by SIGKILL")
    assert sorted(found.values()) == list(range(1, 9))


def test_a_hang_costs_only_its_own_task_and_no_worker_is_left():
    hang = functools.partial(time.sleep, 3600)
    found = outcomes([hang, os.getpid], workers=1, seconds=lambda task: 0.1 if task is hang else 600)
    assert isinstance(found[hang], Lost)
    assert not os.path.exists(f"/proc/{found[os.getpid]}")


def test_large_answers_and_stray_output_do_not_mix():
    noise, large = functools.partial(print, "noise", flush=True), functools.partial(bytes, 3_000_000)
    assert outcomes([noise, large], workers=1) == {noise: None, large: bytes(3_000_000)}


def test_time_without_a_processor_is_not_held_against_a_task():
    """The worker is stopped for far longer than its limit, as a busy machine might keep it waiting."""
    held_up = functools.partial(subprocess.call, "kill -STOP $PPID; sleep 2; kill -CONT $PPID", shell=True)
    assert outcomes([held_up], workers=1, seconds=lambda task: 0.8) == {held_up: 0}


def test_endless_work_is_ended():
    endless = functools.partial(sum, range(10**15))
    assert isinstance(outcomes([endless], workers=1, seconds=lambda task: 0.1)[endless], Lost)
