"""Finds a main loop that no parameter names, so that its iterations can be timed and a run stopped among them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.lab.calltimes.paths import MARK, Probes
from hotloop.modelling.measuring.runner import Runner
from hotloop.modelling.planning.designs import Point
from hotloop.modelling.planning.grid import Grid
from hotloop.modelling.planning.laps import (
    ENOUGH,
    MOST_VARIATION,
    SHORTEST,
    drift,
    main_thread,
    marking,
    place_of,
    seconds_each,
    steadiness,
    variation,
)
from hotloop.results.readings import Reading
from hotloop.results.taint import Loop, Taint

_MOST_OF_THE_RUN = 0.5
_LEAST_OF_A_MARKER = 0.2
"""Of the run, with its callees."""
_MOST_CANDIDATES = 5
_MOST_DRIFT, _TRIES = 0.25, 3
_LEAST_ERROR = 0.02
_DOING = "looking for the main loop"


@dataclass(frozen=True)
class FoundLoop:
    place: str
    probes: Probes
    """They note the start of each iteration."""
    variation: float
    """Of the work of its iterations."""

    @property
    def error(self) -> float:
        """Relative, of taking the first iterations for all."""
        return max(self.variation / 2, _LEAST_ERROR)


def _markers(reading: Reading, taint: Taint) -> list[tuple[Loop, str]]:
    """Loops that hold most of the trips, the outermost first, each with a function that it calls often enough.

    A solver's time loop may make two steps, and the sweeps of its inner iterations hundreds."""
    paths = main_thread(reading)
    places, seconds = Counter(path.symbols[-1] for path in paths), defaultdict[str, float](float)
    for path in paths:
        for symbol in path.symbols:
            seconds[symbol] += path.seconds
    loops = sorted(
        (loop for loop in taint.loops if loop.share > _MOST_OF_THE_RUN), key=lambda loop: loop.share
    )
    least = _LEAST_OF_A_MARKER * sum(path.seconds for path in paths)
    found: dict[int, tuple[Loop, str]] = {}
    for path in sorted(paths, key=lambda path: (path.calls, len(path.symbols))):
        symbol = path.symbols[-1]
        if path.calls >= ENOUGH and places[symbol] == 1 and seconds[symbol] > least and not path.tiny:
            callers = set(map(taint.function_of, path.symbols))
            if loop := next((loop for loop in loops if callers.intersection(loop.callees)), None):
                found.setdefault(path.calls, (loop, symbol))
    return list(found.values())[:_MOST_CANDIDATES]


def _candidates(
    runner: Runner, taint: Taint, probes: Probes, small: Reading
) -> Iterator[tuple[Loop, Probes]]:
    markers = _markers(small, taint)
    yield from ((loop, replace(probes, lap=symbol)) for loop, symbol in markers)
    main = taint.main_loop
    is_slow = main and ENOUGH <= main.trips < sum(path.seconds for path in main_thread(small)) / SHORTEST
    if main and is_slow and not markers and (marked := marking(runner, main, probes)):
        yield main, replace(marked, lap=MARK)


def _is_worth_timing(reading: Reading) -> bool:
    laps, whole = reading.calls.laps, sum(path.seconds for path in main_thread(reading))
    if not laps or laps.iterations < ENOUGH:
        return False
    return sum(laps.seconds) > _MOST_OF_THE_RUN * whole and seconds_each(laps) >= SHORTEST


def _unevenness(runner: Runner, timing: Probes, point: Point) -> float:
    """Counts show without noise whether iterations do equal work. Times must then only not drift."""
    (timed,) = runner.measure([point], probes=timing, doing=_DOING)
    if not (timed.calls.laps and _is_worth_timing(timed)):
        return math.inf
    (counted,) = runner.measure([point], probes=replace(timing, counts_work=True), doing=_DOING)
    if not counted.calls.laps or not all(counted.calls.laps.seconds):
        return steadiness(timed.calls.laps)
    if (uneven := variation(counted.calls.laps.seconds)) > MOST_VARIATION:
        return uneven
    for tries in range(1, _TRIES + 1):
        laps = runner.measure([point], repetitions=tries, probes=timing, doing=_DOING)[-1].calls.laps
        if laps and drift(laps.seconds) <= _MOST_DRIFT:
            return uneven
    return math.inf


def find_main_loop(runner: Runner, taint: Taint, probes: Probes, grid: Grid) -> FoundLoop | None:
    """The outermost whose iterations are alike, and take most of the run."""
    (small,) = runner.measure([grid.smallest()], probes=probes)
    for loop, timing in _candidates(runner, taint, probes, small):
        if (uneven := _unevenness(runner, timing, grid.smallest())) <= MOST_VARIATION:
            return FoundLoop(place_of(loop), timing, uneven)
    return None
