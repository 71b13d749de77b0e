"""Turns points into trials: builds them, races them against the original, and journals what became of them."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.lab import provenance
from hotloop.lab.bench import Bench, Variant
from hotloop.lab.course import Course, Result
from hotloop.lab.outcome import Outcome
from hotloop.lab.timing.budget import OutOfTime
from hotloop.results.journal import Trial, append_trials, read_trials
from hotloop.tuning.domain import Choice, Observation, Point
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.union import Union

_SHORT_RUN = 0.3


def point_of(trial: Trial) -> Point:
    return tuple(Choice(*choice) for choice in trial.choices)


def observation_of(trial: Trial) -> Observation:
    return Observation(trial.speedup, trial.error)


class Trials:
    def __init__(
        self, bench: Bench, course: Course, union: Union, options: TuneOptions, journal: Path
    ) -> None:
        self._bench = bench
        self._course = course
        self._union = union
        self._options = options
        self._journal = journal
        self._context = provenance.context(bench, course.reads, options.fitness)
        self._original = provenance.identity(bench, bench.original, course.reads)
        self._timings: dict[str, list[float]] = defaultdict(list)
        self._latest: dict[Point, Trial] = {}
        self._by_binary: dict[str, Trial] = {}
        self.repetitions = options.repetitions or min(3, max(1, int(_SHORT_RUN / course.seconds)))
        self.reused: list[Trial] = []
        self.new: list[Trial] = []
        for trial in read_trials(journal):
            if not options.fresh and trial.context == self._context and self._still_means_the_same(trial):
                self.reused.append(trial)
                self._note(trial)

    def _still_means_the_same(self, trial: Trial) -> bool:
        point = point_of(trial)
        return self._union.allows(point) and self._union.realise(point).digest == trial.recipe

    @property
    def count(self) -> int:
        return len(self.reused) + len(self.new)

    @property
    def distinct(self) -> int:
        return len(self._timings)

    def speedup(self, point: Point) -> float:
        """The mean of all timings of this point's binary, or 1 if there is none."""
        trial = self._latest.get(point)
        timings = self._timings.get(trial.binary) if trial else None
        return math.exp(statistics.fmean(timings)) if timings else 1.0

    def _note(self, trial: Trial) -> None:
        self._latest[point_of(trial)] = trial
        if trial.binary and trial.outcome is not Outcome.SAME_BINARY:
            self._by_binary[trial.binary] = trial
        if trial.outcome is Outcome.TIMED and trial.speedup:
            self._timings[trial.binary].append(math.log(trial.speedup))

    def _record(self, trials: Sequence[Trial]) -> None:
        trials = [replace(trial, at=round(self._bench.budget.spent, 2)) for trial in trials]
        append_trials(self._journal, trials)
        self.new += trials
        for trial in trials:
            self._note(trial)

    def _error(self) -> float:
        """The standard error of one trial: what repeated timings show, drawn towards what the course expects."""
        expected = min(max(self._course.noise, 0.003), 0.3) / math.sqrt(self.repetitions)
        repeated = [timings for timings in self._timings.values() if len(timings) > 1]
        squares = sum(statistics.variance(timings) * (len(timings) - 1) for timings in repeated)
        return math.sqrt((3 * expected**2 + squares) / (3 + sum(len(timings) - 1 for timings in repeated)))

    def attempt(self, points: Sequence[Point]) -> list[Trial]:
        """Try as many of the points, in order, as there is time for. Raises OutOfTime if a race is cut short."""
        budget, asked = self._bench.budget, []
        entrants: dict[str, tuple[Trial, Variant]] = {}
        twins: list[Trial] = []
        for point in points:
            racing = 1.15 * (len(entrants) + 2) * self._course.seconds * self.repetitions
            if budget.left < racing:
                break
            asked.append(point)
            known = self._latest.get(point)
            if known and (known.speedup is None or known.binary == self._original):
                continue
            recipe = self._union.realise(point)
            trial = Trial(self._context, point, recipe.digest, Outcome.NOT_BUILT)
            try:
                with budget.holding_back(racing):
                    variant = self._bench.build(recipe)
            except OutOfTime:
                asked.pop()
                break
            except ProgramError as error:
                self._record([replace(trial, detail=str(error))])
                continue
            trial = replace(trial, binary=provenance.identity(self._bench, variant, self._course.reads))
            if trial.binary == self._original:
                self._record(
                    [replace(trial, outcome=Outcome.SAME_BINARY, speedup=1.0, detail="as the original")]
                )
            elif trial.binary in entrants or (trial.binary in self._by_binary and not known):
                twins.append(trial)
            else:
                entrants[trial.binary] = trial, variant
        if entrants:
            self._record(self._race(list(entrants.values())))
        self._record([self._as_twin(trial) for trial in twins])
        return [self._latest[point] for point in asked]

    def _as_twin(self, trial: Trial) -> Trial:
        twin = self._by_binary[trial.binary]
        if twin.speedup is None:
            return replace(trial, outcome=twin.outcome, detail=twin.detail)
        return replace(
            trial,
            outcome=Outcome.SAME_BINARY,
            speedup=twin.speedup,
            error=twin.error,
            detail="as another variant",
        )

    def _race(self, entrants: Sequence[tuple[Trial, Variant]]) -> list[Trial]:
        failed: list[Trial] = []
        runs: dict[Point, list[tuple[float, float]]] = defaultdict(list)
        for _ in range(self.repetitions):
            if not entrants:
                break
            expected = [1.0, *(1 / self.speedup(point_of(trial)) for trial, _ in entrants)]
            variants = [self._bench.original, *(variant for _, variant in entrants)]
            original, *results = self._course.heat(variants, expected=expected)
            outcomes = list(zip(entrants, results, strict=True))
            entrants = [entrant for entrant, result in outcomes if result.outcome is Outcome.TIMED]
            for (trial, _), result in outcomes:
                if result.outcome is Outcome.TIMED:
                    runs[point_of(trial)].append((self._fitness(original), self._fitness(result)))
                else:
                    failed.append(replace(trial, outcome=result.outcome, detail=result.detail))
        summary = min if self._options.statistic == "min" else statistics.fmean
        timed = []
        for trial, _ in entrants:
            before, after = (summary(times) for times in zip(*runs[point_of(trial)], strict=True))
            timed.append(replace(trial, outcome=Outcome.TIMED, speedup=before / after, error=self._error()))
        return timed + failed

    def _fitness(self, result: Result) -> float:
        assert result.usage
        return max(result.usage.cpu_seconds, 1e-4) if self._options.fitness == "cpu" else result.seconds
