"""Reads the call trees that timer.c wrote, one file for each process."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path

from hotloop.lab.calltimes.paths import BlockReuse, CallPath, CallTimes, Laps
from hotloop.lab.profiling.symbols import functions_of

_SECOND = 1e9


@dataclass
class _Process:
    lines: Mapping[str, list[str]]
    marks: list[list[int]] = field(init=False)
    """At each lap: wall time, processor time, and each node's time, bytes sent and bytes reused so far."""

    def __post_init__(self) -> None:
        rank, threads, asleep, queued, self.host = self.lines["process"][0].split(" ", 4)
        self.rank, self.threads, self.asleep = int(rank), int(threads), max(int(asleep), 0) / _SECOND
        self.queued = int(queued) / _SECOND
        self.peak_kib, early, late = map(int, self.lines["memory"][0].split())
        self.early_share = early / max(late, 1)
        self.iterations, self.stride, self.is_stopped = map(int, self.lines["loop"][0].split())
        self.marks = [list(map(int, line.split())) for line in self.lines["lap"]]

    def between(self, column: int) -> list[int]:
        readings = (mark[column] if column < len(mark) else 0 for mark in self.marks)
        return [later - earlier for earlier, later in pairwise(readings)]

    def seconds_between(self, column: int) -> tuple[float, ...]:
        return tuple(step / _SECOND for step in self.between(column))

    @property
    def laps(self) -> Laps:
        return Laps(self.iterations, self.stride, self.seconds_between(0), self.seconds_between(1))


def _processes(folder: Path) -> Iterator[_Process]:
    for path in sorted(folder.iterdir()):
        lines = defaultdict(list)
        for line in os.fsdecode(path.read_bytes()).split("\n"):
            kind, _, rest = line.partition(" ")
            lines[kind].append(rest)
        if "end" in lines:
            yield _Process(lines)


def _crowding(processes: list[_Process]) -> float:
    threads: dict[str, dict[int, int]] = defaultdict(dict)
    processors: dict[str, set[str]] = defaultdict(set)
    for process in processes:  # those of one rank are taken to run one after the other
        threads[process.host][process.rank] = max(process.threads, threads[process.host].get(process.rank, 0))
        processors[process.host].update(process.lines["processors"][0].split())
    return max(
        (sum(threads[host].values()) / len(processors[host]) for host in threads if processors[host]),
        default=0,
    )


def read_call_times(folder: Path, run_folder: Path) -> CallTimes:
    """The binaries that ran must still be in place."""
    symbols_in = cache(lambda file: dict(functions_of(str(run_folder / file))))
    processes = list(_processes(folder))
    paths = []
    for process in processes:
        chains: list[tuple[str, ...]] = []
        for index, line in enumerate(process.lines["node"]):
            *numbers, file = line.split(" ", 9)
            parent, thread, calls, own, tiny, sent, reused, largest, address = map(int, numbers)
            symbol = symbols_in(file).get(address, f"{os.path.basename(file)}+{address:#x}") if file else "?"
            chains.append((*chains[parent], symbol) if calls else ())
            if calls:
                laps, sent_in_laps = process.seconds_between(3 * index + 2), process.between(3 * index + 3)
                reuse = BlockReuse(largest, reused, max(process.between(3 * index + 4)[-2:], default=0))
                paths.append(
                    CallPath(
                        chains[-1],
                        process.rank,
                        thread,
                        calls,
                        own / _SECOND,
                        bool(tiny),
                        sent,
                        sum(sent_in_laps) / max(len(laps), 1),
                        laps if any(laps) else (),
                        reuse if reused else None,
                    )
                )
    looping = [process for process in processes if process.marks]
    # A script that runs the program twice has no one main loop.
    is_single = looping and max(Counter(process.rank for process in looping).values()) == 1
    laps_of_first = min(looping, key=lambda process: process.rank).laps if is_single else None
    ranks = max(len({process.rank for process in processes}), 1)
    asleep = sum(process.asleep for process in processes) / ranks
    queued = sum(process.queued for process in processes) / ranks
    peaks = {process.rank: process.peak_kib for process in sorted(processes, key=lambda each: each.peak_kib)}
    return CallTimes(
        tuple(paths),
        laps_of_first,
        ranks,
        _crowding(processes),
        asleep,
        queued,
        any(process.is_stopped for process in processes),
        1024 * sum(peaks.values()),
        min((process.early_share for process in looping), default=0.0),
    )
