"""Runs a program that holds several versions of its nests, and works out what each version gains."""

import math
import statistics
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hotloop.lab.bench import Bench, Extras
from hotloop.lab.recipe import Recipe
from hotloop.lab.system import native
from hotloop.lab.timing.budget import OutOfTime

_RECORD = struct.Struct("4q")
_FEWEST_RUNS, _MOST_RUNS, _ENOUGH_ROUNDS = 2, 8, 5
"""A version can be fast in one run and slow in the next, for where its threads' data happen to lie."""
_MEDIAN_ERROR = 1.25 * 1.48
"""The standard error of a median of n values is this many median absolute deviations, over the root of n."""


@dataclass(frozen=True)
class VersionTiming:
    nest: int
    version: int
    ratio: float
    """Its time over that of version 0."""
    error: float | None
    """Of the logarithm of `ratio`. None if there were too few rounds to tell."""
    rounds: int
    share: float
    """Of a run that takes version 0 throughout, the part that is in this nest."""


class _Turns:
    """The calls of the process that made most, over all runs."""

    def __init__(self, versions: Sequence[int]) -> None:
        self._versions = versions
        self._rounds: dict[tuple[int, int], dict[int, tuple[int, int]]] = defaultdict(dict)
        self.calls: Counter[int] = Counter()
        self._seconds = 0.0
        self.runs = 0

    def read(self, folder: Path, seconds: float) -> None:
        content = max((path.read_bytes() for path in folder.iterdir()), key=len, default=b"")
        for nest, round_, version, nanoseconds in _RECORD.iter_unpack(content[: len(content) // 32 * 32]):
            if version < 0:
                self.calls[nest] += round_
            else:
                self._rounds[nest, round_][version] = max(nanoseconds, 1), self.runs
        self._seconds += seconds
        self.runs += 1

    @property
    def has_enough(self) -> bool:
        rounds = (calls // self._versions[nest] for nest, calls in self.calls.items())
        return self.runs >= _FEWEST_RUNS and min(rounds, default=math.inf) >= _ENOUGH_ROUNDS

    def timings(self) -> Iterator[VersionTiming]:
        ratios: dict[tuple[int, int], list[tuple[float, int]]] = defaultdict(list)
        usual: dict[int, list[int]] = defaultdict(list)
        extra = 0.0
        for (nest, _), times in self._rounds.items():
            if 0 in times:
                usual[nest].append(first := times[0][0])
                extra += sum(time - first for time, _ in times.values()) / 1e9
                for version, (time, run) in times.items():
                    ratios[nest, version].append((math.log(time / first), run))
        seconds = max(self._seconds - extra, self._seconds / 20)
        for (nest, version), found in ratios.items():
            if version:
                share = min(statistics.fmean(usual[nest]) / 1e9 * self.calls[nest] / seconds, 0.99)
                middle = statistics.median(value for value, _ in found)
                yield VersionTiming(nest, version, math.exp(middle), _error(found, middle), len(found), share)


def _error(found: Sequence[tuple[float, int]], middle: float) -> float | None:
    """By the scatter of the rounds, or by that of whole runs if those disagree by more."""
    if len(found) < _ENOUGH_ROUNDS:
        return None
    within = (
        _MEDIAN_ERROR * statistics.median(abs(value - middle) for value, _ in found) / math.sqrt(len(found))
    )
    runs = [
        statistics.median(value for value, its in found if its == run) for run in {run for _, run in found}
    ]
    return max(within, statistics.stdev(runs) / math.sqrt(len(runs))) if runs[1:] else within


def time_versions(bench: Bench, recipe: Recipe, versions: Sequence[int]) -> list[VersionTiming]:
    """`recipe` has the switches of dispatch.py, with so many versions of each nest.

    The output is not checked, since these timings only propose. Raises ProgramError if the build or a run fails.
    """
    library = native.library(Path(__file__).with_name("turns.c"))
    variant = bench.build(replace(recipe, compiler=replace(recipe.compiler, libraries=(str(library),))))
    turns = _Turns(versions)
    with suppress(OutOfTime):
        while not turns.has_enough and turns.runs < _MOST_RUNS:
            folder = bench.workspace.scratch()
            calls = " ".join(str(turns.calls[nest]) for nest in range(len(versions)))
            extras = Extras({"HOTLOOP_TURNS": str(folder), "HOTLOOP_CALLS": calls})
            done = bench.run(variant, extras=extras, limit=5 * bench.run_seconds + 2)
            if done.crashed:
                raise done.error("the run with several versions of each nest")
            turns.read(folder, done.usage.seconds)
    return list(turns.timings())
