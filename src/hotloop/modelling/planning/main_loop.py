"""Times the main loop's iterations, to see whether a few of them stand for all."""

import math
import statistics
from collections import Counter
from dataclasses import dataclass, replace

from hotloop.lab.calltimes.paths import MARK, Laps, Probes
from hotloop.modelling.measurement.runner import Runner, order_for
from hotloop.modelling.planning.designs import Point
from hotloop.modelling.planning.grid import Grid, number
from hotloop.modelling.planning.laps import (
    BRIEF,
    ENOUGH,
    MOST_VARIATION,
    SHORTEST,
    main_thread,
    marking,
    place_of,
    seconds_each,
    steadiness,
)
from hotloop.results.modelling.run_journal import RunRecord
from hotloop.results.modelling.taint import Taint, TaintedLoop

_TRIES = 3
_SLIGHT = 0.02
_MORE_MEMORY = 1.05
_BYTES_BY_CHANCE = 1 << 20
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


def _marker(reading: RunRecord, taint: Taint, value: float) -> str | None:
    """A function that is called about `value` times. Its every call must come from the loop, so it has one path."""
    paths = main_thread(reading)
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


def _has_periodic_work(reading: RunRecord) -> bool:
    looping = [path for path in reading.calls.paths if path.laps and not (path.thread or path.tiny)]
    now_and_then = sum(sum(path.laps[1:]) for path in looping if not all(path.laps[1:]))
    return now_and_then > _SLIGHT * sum(sum(path.laps[1:]) for path in looping)


def _calls(reading: RunRecord, symbol: str | None) -> int:
    return sum(path.calls for path in main_thread(reading) if path.symbols[-1] == symbol)


class _Study:
    def __init__(self, runner: Runner, taint: Taint, grid: Grid, name: str) -> None:
        self._runner, self._taint, self._grid, self._name = runner, taint, grid, name
        self._small, self._large = grid.smallest(), grid.largest()
        self._values = [value for value in grid.levels[name] if grid.allows({**self._small, name: value})]

    def _run(self, size: Point, value: str, probes: Probes, tries: int = 1) -> RunRecord:
        point = {**size, self._name: value}
        if not self._grid.allows(point):
            return RunRecord(order_for(point), failure="the constraints rule it out")
        return self._runner.measure([point], repetitions=tries, probes=probes, doing="timing the main loop")[
            -1
        ]

    def _timing(self, loop: TaintedLoop, probes: Probes) -> Probes | str:
        """Probes that note each iteration: by a function that the loop calls, or else by a call put into it."""
        least = self._values[0]
        first = self._run(self._small, least, probes)
        if first.failure or len(self._values) == 1:
            return f"cannot be run with two values of {self._name}"
        if marker := _marker(first, self._taint, number(least)):
            return replace(probes, lap=marker)
        if first.wall < SHORTEST * number(least):
            return _TOO_SHORT
        marked = marking(self._runner, loop, probes)
        if marked and _calls(self._run(self._small, least, marked), MARK):
            return replace(marked, lap=MARK)
        return "calls no function once in each iteration, and no such call can be put into it"

    def _long_run(self, probes: Probes) -> tuple[RunRecord, Laps, float] | str:
        """With its laps' variation. Brief laps are easily disturbed, so they are retried at the largest size."""
        size, most, variation = self._small, self._values[-1], math.inf
        for tries in range(1, _TRIES + 1):
            long = self._run(size, most, probes, tries if size is self._small else tries - 1)
            if not (laps := long.calls.laps) or laps.iterations < ENOUGH:
                break
            if probes.mark and seconds_each(laps) < SHORTEST:
                return _TOO_SHORT
            if (variation := min(variation, steadiness(laps))) <= MOST_VARIATION:
                return long, laps, variation
            size = self._large if statistics.median(laps.seconds) < BRIEF else size
        if variation == math.inf:
            return f"makes fewer than {ENOUGH} iterations with {self._name}={most}"
        return f"has iterations that differ in time by {variation:.0%}"

    def of(self, main: TaintedLoop, probes: Probes) -> MainLoop | str:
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
        if (
            self._run(self._small, most, timing).peak_bytes
            > _MORE_MEMORY * small.peak_bytes + _BYTES_BY_CHANCE
        ):
            return f"takes more memory with {name}={most} than with {name}={least}"
        enough = [value for value in self._values if slope * number(value) + offset >= ENOUGH - 0.001]
        loop = MainLoop(name, place_of(main), timing, slope, offset, variation, enough[0])
        if _has_periodic_work(long):
            return replace(loop, kept=enough[len(enough) // 2])
        return self._shortened(loop)

    def _shortened(self, loop: MainLoop) -> MainLoop:
        """Five iterations of a few microseconds would show little but cold caches, so those get more."""
        laps = self._run(self._small, self._values[-1], loop.probes).calls.laps
        assert laps
        wanted = max(ENOUGH, 1 + math.ceil(BRIEF / (seconds_each(laps) or BRIEF)))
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
    return f"the main loop at {place_of(taint.main_loop)} {found}" if isinstance(found, str) else found
