"""Chooses the functions to instrument: those that depend on a parameter, less the tiny hot ones."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hotloop.lab.calltimes.paths import Probes
from hotloop.modelling.measurement.runner import Runner
from hotloop.results.modelling.run_journal import RunRecord
from hotloop.results.modelling.taint import Taint, TaintedFunction

SECONDS_FOR_A_CALL = 80e-9
"""About what timing one call costs."""
_MOST_OVERHEAD_EACH = 0.004
_MANY_CALLS = 4096
_MOST_REBUILDS = 3
_ENTRIES = ("main", "MAIN__")


def _first_guess(taint: Taint) -> Probes:
    in_main_loop = taint.main_loop.callees if taint.main_loop else ()

    def is_wanted(name: str, function: TaintedFunction) -> bool:
        if not function.constant or name in in_main_loop:
            return True
        return bool(function.called or taint.lost) and (function.calls or _MANY_CALLS) < _MANY_CALLS

    wanted, unwanted = set(_ENTRIES), set[str]()
    for name, function in taint.functions.items():
        (wanted if is_wanted(name, function) else unwanted).update(function.symbols)
    return Probes(tuple(sorted(wanted)), tuple(sorted(unwanted - wanted)))


def _hot(reading: RunRecord) -> list[str]:
    """The symbols whose instrumentation shows in a run's time, the most called first."""
    in_threads = Counter[tuple[str, int, int]]()
    for path in reading.calls.paths:
        in_threads[path.symbols[-1], path.rank, path.thread] += path.calls
    most = max(_MANY_CALLS, _MOST_OVERHEAD_EACH * reading.wall / SECONDS_FOR_A_CALL)
    tiny = {path.symbols[-1] for path in reading.calls.paths if path.tiny}
    hot = (symbol for (symbol, _, _), calls in in_threads.most_common() if calls >= most or symbol in tiny)
    return list(dict.fromkeys(hot))


def _without(probes: Probes, hot: Sequence[str], reading: RunRecord) -> Probes:
    seen = {path.symbols[-1] for path in reading.calls.paths}
    wanted = set(probes.wanted or seen).difference(hot)
    return replace(
        probes,
        wanted=tuple(sorted(wanted)),
        unwanted=tuple(sorted(seen.union(probes.unwanted) - wanted)),
        hot=(*probes.hot, *hot),
    )


def choose_probes(runner: Runner, taint: Taint | None, points: Sequence[Mapping[str, str]]) -> Probes | str:
    """Tries a first guess at `points`, the cheapest first. Text says why no function can be timed."""
    probes = _first_guess(taint) if taint else Probes()
    rebuilds = 0
    for point in points:
        while True:
            (reading,) = runner.measure([point], probes=probes, doing="choosing the functions to time")
            if reading.failure and point is points[0]:
                return f"the instrumented program fails. {reading.failure}"
            if not reading.failure and not reading.calls.paths:
                return (
                    "the instrumented program reported none. That needs gcc, gfortran or clang, dynamic "
                    "linking, and a normal exit."
                )
            hot = [symbol for symbol in _hot(reading) if symbol not in probes.hot]
            if not hot or rebuilds == _MOST_REBUILDS:
                break
            probes, rebuilds = _without(probes, hot, reading), rebuilds + 1
    return probes
