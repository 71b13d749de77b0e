import functools
import operator
import os
import signal
import time

from hotloop.lab.pool import Lost, run_all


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
