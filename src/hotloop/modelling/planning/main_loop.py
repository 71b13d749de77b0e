"""Times the main loop's iterations, to see whether a few of them stand for all."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hotloop.lab.calltimes.marking import mark_in_loop
from hotloop.lab.calltimes.paths import MARK, CallPath, Laps, Probes
from hotloop.modelling.measuring.runner import Runner, order_for
from hotloop.modelling.planning.designs import Point
from hotloop.modelling.planning.grid import Grid, number
from hotloop.results.readings import Reading
from hotloop.results.taint import Loop, Taint

ENOUGH = 6
"""Iterations: one to warm up, and five more."""
_MOST_VARIATION = 0.15
_TRIES = 3
_SLIGHT = 0.02
_BRIEF = 1e-3
_SHORTEST = 5e-6
"""Seconds. In a shorter iteration an added call would show, and might keep the loop from being vectorised."""
_TOO_SHORT = "has iterations that are too short to time one by one"


@dataclass(frozen=True)
class MainLoop:
    parameter: str
    place: str
    probes: Probes
    """They note the start of each iteration."""
    slope: float
    offset: float
    variation: float
    """The coefficient of variation of its iterations' times."""
    kept: str
    """The declared value at which the other parameters are measured."""
    short: str | None = None
    """A smaller value that serves as well."""

    def iterations(self, value: float) -> float:
        return self.slope * value + self.offset


def _place(loop: Loop) -> str:
    return f"{loop.file}:{loop.line}"


def _main_thread(reading: Reading) -> list[CallPath]:
    """Of the first rank."""
    first = min((path.rank for path in reading.calls.paths), default=0)
    return [path for path in reading.calls.paths if (path.rank, path.thread) == (first, 0)]


def _marker(reading: Reading, taint: Taint, value: float) -> str | None:
    """A function that is called about `value` times. Its every call must come from the loop, so it has one path."""
    paths = _main_thread(reading)
    places = Counter(path.symbols[-1] for path in paths)
    direct = taint.main_loop.callees if taint.main_loop else ()
    fitting = [
        (path.calls != value, len(path.symbols), path.calls, position)
        for position, path in enumerate(paths)
        if places[path.symbols[-1]] == 1
        and abs(path.calls - value) <= (value > 2)
        and any(taint.function_of(symbol) in direct for symbol in path.symbols)
    ]
    return paths[min(fitting)[-1]].symbols[-1] if fitting else None


def _seconds_each(laps: Laps) -> float:
    return statistics.median(laps.seconds) / laps.stride


def _variation(seconds: Sequence[float]) -> float:
    """The coefficient of variation, or the drift from the first third to the last if that is larger."""
    times = np.array(seconds[1:])
    third = max(len(times) // 3, 1)
    drift = abs(np.median(times[-third:]) - np.median(times[:third]))
    return float(max(times.std(), drift) / times.mean())


def _steadiness(laps: Laps) -> float:
    """Processor time leaves out what other jobs took, and wall time the spinning of threads that wait."""
    return min(_variation(laps.seconds), _variation(laps.cpu_seconds))


def _has_periodic_work(reading: Reading) -> bool:
    looping = [path for path in reading.calls.paths if path.laps and not (path.thread or path.tiny)]
    now_and_then = sum(sum(path.laps[1:]) for path in looping if not all(path.laps[1:]))
    return now_and_then > _SLIGHT * sum(sum(path.laps[1:]) for path in looping)


def _calls(reading: Reading, symbol: str | None) -> int:
    return sum(path.calls for path in _main_thread(reading) if path.symbols[-1] == symbol)


class _Study:
    def __init__(self, runner: Runner, taint: Taint, grid: Grid, name: str) -> None:
        self._runner, self._taint, self._grid, self._name = runner, taint, grid, name
        self._small, self._large = grid.smallest(), grid.largest()
        self._values = [value for value in grid.levels[name] if grid.allows({**self._small, name: value})]

    def _run(self, size: Point, value: str, probes: Probes, tries: int = 1) -> Reading:
        point = {**size, self._name: value}
        if not self._grid.allows(point):
            return Reading(order_for(point), failure="the constraints rule it out")
        return self._runner.measure([point], repetitions=tries, probes=probes, doing="timing the main loop")[
            -1
        ]

    def _timing(self, loop: Loop, probes: Probes) -> Probes | str:
        """Probes that note each iteration: by a function that the loop calls, or else by a call put into it."""
        least = self._values[0]
        first = self._run(self._small, least, probes)
        if first.failure or len(self._values) == 1:
            return f"cannot be run with two values of {self._name}"
        if marker := _marker(first, self._taint, number(least)):
            return replace(probes, lap=marker)
        if first.wall < _SHORTEST * number(least):
            return _TOO_SHORT
        if mark := mark_in_loop(self._runner.bench, loop.file, loop.line):
            marking = replace(probes, wanted=(*probes.wanted, MARK), mark=mark)
            if _calls(self._run(self._small, least, marking), MARK):
                return replace(marking, lap=MARK)
        return "calls no function once in each iteration, and no such call can be put into it"

    def _long_run(self, probes: Probes) -> tuple[Reading, Laps, float] | str:
        """With its laps' variation. Brief laps are easily disturbed, so they are retried at the largest size."""
        size, most, variation = self._small, self._values[-1], math.inf
        for tries in range(1, _TRIES + 1):
            long = self._run(size, most, probes, tries if size is self._small else tries - 1)
            if not (laps := long.calls.laps) or laps.iterations < ENOUGH:
                break
            if probes.mark and _seconds_each(laps) < _SHORTEST:
                return _TOO_SHORT
            if (variation := min(variation, _steadiness(laps))) <= _MOST_VARIATION:
                return long, laps, variation
            size = self._large if statistics.median(laps.seconds) < _BRIEF else size
        if variation == math.inf:
            return f"makes fewer than {ENOUGH} iterations with {self._name}={most}"
        return f"has iterations that differ in time by {variation:.0%}"

    def of(self, main: Loop, probes: Probes) -> MainLoop | str:
        name, least, most = self._name, self._values[0], self._values[-1]
        timing = self._timing(main, probes)
        if isinstance(timing, str):
            return timing
        small, large = (
            self._run(size, least, replace(timing, lap=None)) for size in (self._small, self._large)
        )
        few = _calls(small, timing.lap)
        if not large.failure and (other := _calls(large, timing.lap)) != few:
            return f"makes {few} iterations at {small.order} but {other} at {large.order}"
        found = self._long_run(timing)
        if isinstance(found, str):
            return found
        long, laps, variation = found
        slope = (laps.iterations - few) / (number(most) - number(least))
        offset = few - slope * number(least)
        if slope <= 0 or abs(offset) > 1.001:
            return (
                f"makes {few} iterations with {name}={least} and {laps.iterations} with {name}={most}, "
                "which is out of proportion"
            )
        enough = [value for value in self._values if slope * number(value) + offset >= ENOUGH - 0.001]
        loop = MainLoop(name, _place(main), timing, slope, offset, variation, enough[0])
        if _has_periodic_work(long):
            return replace(loop, kept=enough[len(enough) // 2])
        return self._shortened(loop)

    def _shortened(self, loop: MainLoop) -> MainLoop:
        """Five iterations of a few microseconds would show little but cold caches, so those get more."""
        laps = self._run(self._small, self._values[-1], loop.probes).calls.laps
        assert laps
        wanted = max(ENOUGH, 1 + math.ceil(_BRIEF / (_seconds_each(laps) or _BRIEF)))
        short = math.ceil((wanted - loop.offset) / loop.slope - 0.001)
        if short >= number(loop.kept):
            return loop
        cut = self._run(self._small, str(short), loop.probes)
        is_as_asked = cut.calls.laps and cut.calls.laps.iterations == round(loop.iterations(short))
        is_too_short_for_timer = float(f"{cut.seconds:.1g}") == cut.seconds  # it shows a single digit
        return replace(loop, short=str(short)) if is_as_asked and not is_too_short_for_timer else loop


def study_main_loop(runner: Runner, taint: Taint, probes: Probes, grid: Grid, name: str) -> MainLoop | str:
    """Runs the smallest size at the least and the greatest value of `name`. Text says why it must be varied."""
    assert taint.main_loop
    found = _Study(runner, taint, grid, name).of(taint.main_loop, probes)
    return f"the main loop at {_place(taint.main_loop)} {found}" if isinstance(found, str) else found
