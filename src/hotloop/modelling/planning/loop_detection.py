"""Finds a main loop that no parameter names, so that its iterations can be timed and a run stopped among them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.lab.calltimes.paths import MARK, Probes
from hotloop.modelling.measurement.runner import Runner
from hotloop.modelling.planning.designs import Point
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
from hotloop.results.modelling.run_journal import RunRecord
from hotloop.results.modelling.taint import Taint, TaintedLoop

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


def _weighty(reading: RunRecord) -> set[str]:
    seconds, paths = defaultdict[str, float](float), main_thread(reading)
    for path in paths:
        for symbol in path.symbols:
            seconds[symbol] += path.seconds
    least = _LEAST_OF_A_MARKER * sum(path.seconds for path in paths)
    return {symbol for symbol, own in seconds.items() if own > least}


def _markers(small: RunRecord, large: RunRecord, taint: Taint) -> list[tuple[TaintedLoop, str]]:
    """Loops that hold most of the trips, the outermost first, each with a function that it calls often enough.

    A solver's time loop may make two steps, and the sweeps of its inner iterations hundreds. The large run says
    what matters, since the small one may be mostly start-up."""
    paths, weighty = main_thread(small), _weighty(small if large.failure else large)
    places = Counter(path.symbols[-1] for path in paths)
    loops = sorted(
        (loop for loop in taint.loops if loop.share > _MOST_OF_THE_RUN), key=lambda loop: loop.share
    )
    found: dict[int, tuple[TaintedLoop, str]] = {}
    for path in sorted(paths, key=lambda path: (path.calls, len(path.symbols))):
        symbol = path.symbols[-1]
        if path.calls >= ENOUGH and places[symbol] == 1 and symbol in weighty and not path.tiny:
            callers = set(map(taint.function_of, path.symbols))
            if loop := next((loop for loop in loops if callers.intersection(loop.callees)), None):
                found.setdefault(path.calls, (loop, symbol))
    return list(found.values())[:_MOST_CANDIDATES]


def _candidates(
    runner: Runner, taint: Taint, probes: Probes, small: RunRecord, large: RunRecord
) -> Iterator[tuple[TaintedLoop, Probes]]:
    markers = _markers(small, large, taint)
    yield from ((loop, replace(probes, lap=symbol)) for loop, symbol in markers)
    main = taint.main_loop
    is_slow = main and ENOUGH <= main.trips < sum(path.seconds for path in main_thread(small)) / SHORTEST
    if main and is_slow and not markers and (marked := marking(runner, main, probes)):
        yield main, replace(marked, lap=MARK)


def _unevenness(runner: Runner, timing: Probes, point: Point) -> float:
    """Counts show without noise whether iterations do equal work. Times must then only not drift."""
    (timed,) = runner.measure([point], probes=timing, doing=_DOING)
    if not (laps := timed.calls.laps) or laps.iterations < ENOUGH or seconds_each(laps) < SHORTEST:
        return math.inf
    (counted,) = runner.measure([point], probes=replace(timing, counts_work=True), doing=_DOING)
    if not counted.calls.laps or not all(counted.calls.laps.seconds):
        return steadiness(laps)
    if (uneven := variation(counted.calls.laps.seconds)) > MOST_VARIATION:
        return uneven
    for tries in range(1, _TRIES + 1):
        laps = runner.measure([point], repetitions=tries, probes=timing, doing=_DOING)[-1].calls.laps
        if laps and drift(laps.seconds) <= _MOST_DRIFT:
            return uneven
    return math.inf


def find_main_loop(
    runner: Runner, taint: Taint, probes: Probes, small: RunRecord, large: RunRecord
) -> FoundLoop | None:
    """The outermost whose iterations are alike. `small` and `large` are runs with `probes`."""
    for loop, timing in _candidates(runner, taint, probes, small, large):
        if (uneven := _unevenness(runner, timing, small.order.point)) <= MOST_VARIATION:
            return FoundLoop(place_of(loop), timing, uneven)
    return None
