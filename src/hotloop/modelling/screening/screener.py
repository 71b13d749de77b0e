"""DECART's loop: sample at random, model, and grow the sample until the model is good enough and verified."""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from statistics import fmean

from hotloop.errors import InputError, ProgramError
from hotloop.lab.timing.budget import Budget, OutOfTime
from hotloop.modelling.fitting.measurements import setting
from hotloop.modelling.planning.designs import Levels, Point, random_points
from hotloop.modelling.screening.features import Timed
from hotloop.modelling.screening.relevance import LEAST_RUNS, judge
from hotloop.modelling.screening.verification import pairs_to_try, verify
from hotloop.project.model import Project
from hotloop.results.modelling.run_journal import Order, RunRecord
from hotloop.results.modelling.screening import Screening, Verification

Measure = Callable[[Sequence[Point], int], Sequence[RunRecord]]
"""For each point in turn, so many repetitions. A run that was made before is not made again."""

GOOD_ENOUGH = 0.05
_TOO_COARSE = 0.1
_LEAST_ROUND = 16
_ROUNDS = 10
_RUNS_TO_VERIFY = 60
_LAST_JUDGING = 0.05
"""The share of the budget that is kept for it."""


def small_levels(project: Project) -> dict[str, Sequence[str]]:
    """Two values of each number: a knob's ends, and a parameter's smallest and middle one, to keep runs short."""
    levels: dict[str, Sequence[str]] = {}
    for name, choices in {**project.parameters, **project.knobs}.items():
        values = list(dict.fromkeys(choices.values))
        if not any(isinstance(setting(value), str) for value in values) and len(values) > 2:
            values.sort(key=float)
            values = [values[0], values[len(values) // 2 if name in project.parameters else -1]]
        if len(values) > 1:
            levels[name] = values
    return levels


class Screener:
    def __init__(
        self,
        project: Project,
        measure: Measure,
        seed: int = 0,
        budget: Budget | None = None,
        finished: Callable[[], Iterable[RunRecord]] = tuple,
    ) -> None:
        """`measure` raises OutOfTime at the budget's end, and `finished` then gives the runs that it did make."""
        self._budget, self._finished = budget or Budget(), finished
        self._project, self._measure, self._seed = project, measure, seed
        self._levels = small_levels(project)
        declared = {**project.parameters, **project.knobs}
        self._defaults = {name: declared[name].default for name in self._levels}
        self._all = {
            name: list(dict.fromkeys((*declared[name].values, declared[name].default)))
            for name in self._levels
        }
        self._readings: dict[Order, RunRecord] = {}
        self._round = max(
            sum(len(each) if len(each) > 2 else 1 for each in self._levels.values()), _LEAST_ROUND
        )

    def run(self, most: int | None = None) -> Screening:
        """`most` limits the random sample. A verification's runs come on top.

        If time runs out, the runs so far are judged. Raises OutOfTime if they are too few for that."""
        self._free_constrained()
        import_module(
            "sklearn.tree"
        )  # it takes longer than any judging, so it must not wait for the budget's end
        try:
            with self._budget.at_most((1 - _LAST_JUDGING) * self._budget.left):
                return self._screened(most or _ROUNDS * self._round)
        except OutOfTime:
            screened = (each for each in self._finished() if each.order.point.keys() == self._levels.keys())
            self._readings |= {reading.order: reading for reading in screened}
            if sum(map(_succeeded, self._readings.values())) < LEAST_RUNS:
                raise
        return self._concluded(self._judged(), None, is_cut_short=True)

    def _can_grow(self) -> bool:
        """Whether a further round would leave time to verify, without which the result is not used."""
        each = fmean(reading.wall for reading in self._readings.values())
        return each * (self._round + _RUNS_TO_VERIFY) < self._budget.left

    def _screened(self, left: int) -> Screening:
        size, seed = self._round, self._seed
        while True:
            size = min(size + self._round, left)
            points = random_points(self._levels, self._project.allows, size, seed)
            self._take(points, math.ceil(size / len(points)))
            found = self._judged()
            if found.resolution > GOOD_ENOUGH and found.irrelevant and size < left and self._can_grow():
                continue
            verification = self._verified(points, found.irrelevant, seed) if found.irrelevant else None
            if not verification or verification.passed or size == left:
                return self._concluded(self._without_breaking(found), verification)
            # A value between the two levels may matter, or the default size, so a further sample has them.
            self._levels |= {name: self._all[name] for name in found.irrelevant}
            for name in self._project.parameters.keys() & self._levels.keys():
                self._levels[name] = list(dict.fromkeys([*self._levels[name], self._defaults[name]]))
            left, size, seed = left - size, 0, seed + 1

    def _free_constrained(self) -> None:
        """Gives an option all its values if the constraints leave it only one of its two."""
        points = random_points(self._levels, self._project.allows, 200)
        self._levels |= {
            name: self._all[name] for name in self._levels if len({point[name] for point in points}) < 2
        }
        if not random_points(self._levels, self._project.allows, 1):
            raise InputError(
                f"{self._project.where('constraints')}: found no setting that meets the constraints"
            )

    def _take(self, points: Sequence[Point], repetitions: int) -> Sequence[RunRecord]:
        readings = self._measure(points, repetitions)
        self._readings |= {reading.order: reading for reading in readings}
        return readings

    def _judged(self) -> Screening:
        readings = self._readings.values()
        runs = [Timed(each.order.point, each.seconds) for each in readings if _succeeded(each)]
        if len(runs) < max(LEAST_RUNS, len(readings) / 10):
            failed = next(each for each in readings if not _succeeded(each))
            raise ProgramError(
                f"{len(readings) - len(runs)} of {len(readings)} runs gave no time. With {failed.order}: {_why(failed)}"
            )
        return self._without_breaking(judge(runs))

    def _without_breaking(self, found: Screening) -> Screening:
        """An option with a value that always fails was not screened at that value."""
        tried = Counter(pair for order in self._readings for pair in order.setting)
        worked = {
            pair for order, each in self._readings.items() if _succeeded(each) for pair in order.setting
        }
        breaking = {
            name: f"every run with {name}={value} failed"
            for (name, value), count in tried.items()
            if count >= 4 and (name, value) not in worked
        }
        reasons = found.reasons | breaking
        irrelevant = tuple(name for name in self._levels if name not in reasons)
        return replace(found, relevant=tuple(reasons), irrelevant=irrelevant, reasons=reasons)

    def _verified(self, points: Sequence[Point], irrelevant: Sequence[str], seed: int) -> Verification | None:
        levels: Levels = {name: self._all[name] for name in irrelevant}
        points = list(points)
        if any(name in self._project.knobs for name in irrelevant):
            # `tune` runs at the default size, where a knob may matter that does not in a small run.
            sizes = {
                name: value for name, value in self._defaults.items() if name in self._project.parameters
            }
            points[::2] = [
                each | sizes if self._project.allows(each | sizes) else each for each in points[::2]
            ]
        pairs = pairs_to_try(points, self._defaults, levels, self._project.allows, random.Random(seed))
        # Where pairs coincide, each needs runs of its own.
        uses = Counter(_key(point) for pair in pairs for point in pair)
        runs: dict[tuple[tuple[str, str], ...], list[RunRecord]] = {key: [] for key in uses}
        for reading in self._take([dict(key) for key in uses], 2 * max(uses.values(), default=0)):
            runs[reading.order.setting].append(reading)
        fours = ([runs[_key(point)].pop() for point in pair for _ in range(2)] for pair in pairs)
        times = [
            ((a.seconds, b.seconds), (c.seconds, d.seconds))
            for a, b, c, d in fours
            if all(map(_succeeded, (a, b, c, d)))
        ]
        return verify(times) if times else None

    def _concluded(
        self, found: Screening, verification: Verification | None, *, is_cut_short: bool = False
    ) -> Screening:
        warnings = []
        if failed := [each for each in self._readings.values() if not _succeeded(each)]:
            warnings.append(
                f"{len(failed)} runs gave no time and were left out. The first: {_why(failed[0])}"
            )
        if found.irrelevant and found.resolution > GOOD_ENOUGH:
            warnings.append(
                f"the times are noisy, so an effect below {found.resolution:.0%} may have been missed; "
                "raise --runs and --budget, or use a quieter machine or longer runs"
            )
        if is_cut_short:
            warnings.append(
                "the budget ended before this was verified; the same command goes on from these runs"
            )
        elif found.irrelevant and not verification:
            warnings.append("the irrelevant options could not be changed together, so this is not verified")
        elif verification and not verification.passed:
            warnings.append(
                "changing the irrelevant options together changes the time, so some of them matter"
            )
        return replace(
            found,
            runs=len(self._readings),
            seconds=sum(each.wall for each in self._readings.values()),
            verification=verification,
            usable=bool(verification and verification.passed and found.resolution <= _TOO_COARSE),
            warnings=tuple(warnings),
        )


def _key(point: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    return tuple(sorted(point.items()))


def _succeeded(reading: RunRecord) -> bool:
    return not reading.failure and reading.seconds > 0


def _why(reading: RunRecord) -> str:
    return reading.failure or "the program's timer shows 0; make the run longer"
