"""Divides each run's time among regions: the timed functions, and the rest."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hotloop.lab.calltimes.paths import MARK, CallPath, Probes
from hotloop.lab.profiling.names import readable
from hotloop.results.modelling.models import TOTAL
from hotloop.results.modelling.run_journal import RunRecord
from hotloop.results.modelling.taint import Taint

REST = "(start and exit)"


@dataclass(frozen=True)
class RegionTime:
    """A region's share of one run, without the timed functions that it calls. It is the mean over ranks."""

    seconds: float = 0.0
    once: float = 0.0
    """Outside the main loop, and what the first iteration took beyond the others."""
    laps: tuple[float, ...] = ()
    """In one iteration, as measured in each lap but the first."""
    iterations: int = 0

    @property
    def per_iteration(self) -> float:
        return float(np.mean(self.laps)) if self.laps else 0.0


class Regions:
    """A function that is too short to time in any of the runs is charged to its caller in all of them."""

    def __init__(self, readings: Iterable[RunRecord], probes: Probes | None, taint: Taint | None) -> None:
        paths = [path for reading in readings for path in reading.calls.paths]
        seen = {path.symbols[-1] for path in paths}
        kept = seen.intersection(probes.wanted) if probes and probes.wanted else seen
        kept = kept - {path.symbols[-1] for path in paths if path.tiny} - {MARK}
        plain = readable(kept)
        named = {symbol: (taint and taint.function_of(symbol)) or plain[symbol] for symbol in kept}
        self._names = {symbol: f"{name}()" if name == TOTAL else name for symbol, name in named.items()}
        self.names = sorted(set(self._names.values()))

    def is_timed(self, path: CallPath) -> bool:
        return path.symbols[-1] in self._names

    def chain(self, path: CallPath) -> tuple[str, ...]:
        """The regions on a call path. The last is charged."""
        names = [self._names[symbol] for symbol in path.symbols if symbol in self._names]
        return tuple(dict.fromkeys(names)) or (REST,)

    def parts(self, reading: RunRecord) -> dict[str, RegionTime]:
        """Their seconds add up to the run's wall time, less its waits for a processor."""
        laps = reading.calls.laps
        width = 1 + (len(laps.seconds) if laps else 0)
        times: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(width))
        by_rank = defaultdict(list)
        for path in reading.calls.paths:
            by_rank[path.rank].append(path)
        for paths in by_rank.values():
            for name, row in self._of_rank(paths, width, reading.calls.asleep).items():
                times[name] += row / len(by_rank)
        times[REST][0] += max(reading.quiet_wall - sum(row[0] for row in times.values()), 0)
        return {name: _part(row, reading) for name, row in times.items()}

    def _of_rank(
        self, paths: Sequence[CallPath], width: int, asleep: float
    ) -> dict[str, NDArray[np.float64]]:
        """The main thread's time. Where it only waits for other threads, the busiest of them stands in."""
        threads: dict[int, dict[str, NDArray[np.float64]]] = defaultdict(dict)
        for path in paths:
            row = np.zeros(width)
            row[: 1 + len(path.laps)] = (path.seconds, *path.laps)[:width]
            name = self.chain(path)[-1]
            threads[path.thread][name] = threads[path.thread].get(name, 0) + row
        main = threads.pop(0, {})
        others = [
            {n: row for n, row in rows.items() if n not in main and n != REST} for rows in threads.values()
        ]
        busiest = max(others, key=lambda rows: sum(row[0] for row in rows.values()), default={})
        beside = sum(busiest.values(), np.zeros(width))
        if main and asleep <= beside[0] / 2:
            return main
        if main:
            waiting = max(main, key=lambda name: main[name][0])
            main[waiting] = np.maximum(main[waiting] - beside, 0)
        return {**main, **busiest}


def _part(row: NDArray[np.float64], reading: RunRecord) -> RegionTime:
    seconds, own, laps = float(row[0]), row[1:], reading.calls.laps
    if not laps or len(own) < 2 or not own[1:].any():
        return RegionTime(seconds, seconds)
    each = own[1:] / laps.stride
    after_the_laps = laps.iterations - len(own) * laps.stride
    once = seconds - own[1:].sum() - (laps.stride + after_the_laps) * each.mean()
    return RegionTime(seconds, max(float(once), 0.0), tuple(each.tolist()), laps.iterations)
