"""What a run's laps say of a loop's iterations."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hotloop.lab.calltimes.loop_markers import mark_in_loop
from hotloop.lab.calltimes.paths import MARK, CallPath, Laps, Probes
from hotloop.modelling.measurement.runner import Runner
from hotloop.results.modelling.run_journal import RunRecord
from hotloop.results.modelling.taint import TaintedLoop

ENOUGH = 6
"""Iterations: one to warm up, and five more."""
MOST_VARIATION = 0.15
_LEAST_RUNS = 3
BRIEF = 1e-3
SHORTEST = 5e-6
"""Seconds. In a shorter iteration an added call would show, and might keep the loop from being vectorised."""


def place_of(loop: TaintedLoop) -> str:
    return f"{loop.file}:{loop.line}"


def main_thread(reading: RunRecord) -> list[CallPath]:
    """Of the first rank."""
    first = min((path.rank for path in reading.calls.paths), default=0)
    return [path for path in reading.calls.paths if (path.rank, path.thread) == (first, 0)]


def marking(runner: Runner, loop: TaintedLoop, probes: Probes) -> Probes | None:
    """With a call put into the loop, if it can hold one."""
    mark = mark_in_loop(runner.bench, loop.file, loop.line)
    return replace(probes, wanted=(*probes.wanted, MARK), mark=mark) if mark else None


def seconds_each(laps: Laps) -> float:
    return statistics.median(laps.seconds) / laps.stride


def _rise(seconds: Sequence[float]) -> float:
    """From the first third of the laps to the last, without the one that warms up."""
    times = np.array(seconds[1:])
    third = max(len(times) // 3, 1)
    return float((np.median(times[-third:]) - np.median(times[:third])) / times.mean())


def drift(seconds: Sequence[float]) -> float:
    return abs(_rise(seconds))


def common_drift(runs: Sequence[Laps]) -> float:
    """What most of the runs with the most iterations show alike. The machine's drift differs from run to run."""
    longest = sorted(runs, key=lambda laps: -laps.iterations)[: max(len(runs) // 3, _LEAST_RUNS)]
    rises = [_rise(laps.seconds) for laps in longest if len(laps.seconds) >= ENOUGH]
    if len(rises) < _LEAST_RUNS:
        return 0.0
    low, high = np.quantile(rises, (0.25, 0.75))
    return float(max(low, -high, 0))


def variation(seconds: Sequence[float]) -> float:
    """The coefficient of variation, or the drift if that is larger."""
    return max(float(np.std(seconds[1:]) / np.mean(seconds[1:])), drift(seconds))


def steadiness(laps: Laps) -> float:
    """Processor time leaves out waits for other threads, and wall time their spinning."""
    return min(variation(laps.seconds), variation(laps.cpu_seconds))
