"""One command that variants are run on, with what its output must look like and how it is fairly timed."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Extras, ProgramRun, Variant
from hotloop.lab.check.calibration.experiments import recorded_output, recording
from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.check.capture.timer import read_timer
from hotloop.lab.check.checker import Checker
from hotloop.lab.check.expectation import Expectation
from hotloop.lab.check.first_run import FirstRun
from hotloop.lab.check.other_inputs import risk_on_other_inputs
from hotloop.lab.check.report.summary import CheckSummary
from hotloop.lab.outcome import Outcome
from hotloop.lab.recipe import Recipe
from hotloop.lab.shims import libraries
from hotloop.lab.supervisor.process import State, Usage
from hotloop.lab.system.logs import last_words
from hotloop.lab.system.transient_failures import free_memory, is_transient
from hotloop.lab.timing import method
from hotloop.lab.timing.race import SEARCH_SLICE, Method, RoundSettings, ending, was_disturbed

_SHORT_RUN = 5
_PATIENCE = 3
_SPARE_OUTPUT = 32 << 20


@dataclass(frozen=True)
class RunResult:
    outcome: Outcome
    detail: str = ""
    seconds: float = math.nan
    """By the program's own timer if it has one."""
    usage: Usage | None = None
    is_transient: bool = False
    """It failed for what may be the fault of the machine, or of its neighbours in a race."""
    rtol: float | None = None
    """For a run that is wrong only in last digits, and has been timed all the same: the tolerance that admits it."""


def _met_transient_failure(done: ProgramRun) -> bool:
    has_failed = done.usage.state is State.ENDED and done.usage.status != 0
    return has_failed and is_transient(f"{done.failure}\n{done.launch.last_lines()}")


class Workload:
    def __init__(
        self, bench: Bench, first: FirstRun, *, accept_spread: bool = False, timed: bool = True
    ) -> None:
        """Learns the check from runs of the original. No other run may come between `first` and this."""
        self._bench = bench
        self._first = first
        self.reads = first.reads
        self._timed = timed
        self._rounds = 0
        printed = sum(path.stat().st_size for path in (first.done.launch.stdout, first.done.launch.stderr))
        self._most_output = 20 * printed + _SPARE_OUTPUT
        self._trace = bool(first.done.outside)
        self._plain: list[RunResult] = []
        self._differences: dict[str, float] = {}
        self._checker = Checker(bench, first, self._note_plain, accept_spread=accept_spread)
        self.seconds = statistics.median(result.usage.seconds for result in self._plain if result.usage)
        """The wall time of the original."""
        self.noise = math.sqrt(2) * method.noise([result.seconds for result in self._plain])
        """The spread to expect of one timed ratio."""
        self.sandboxes = method.MOST_SANDBOXES
        self.choice = method.plain_because("it is not timed")
        if timed:
            self.choice = self._choose()
        if self.choice.method is Method.RACE:
            self.sandboxes = method.sandboxes_that_fit(first.done.usage)

    @property
    def place(self) -> str:
        return self._first.place

    @property
    def expectation(self) -> Expectation:
        return self._checker.check.expectation

    def summary(self, recipe: Recipe | None = None) -> CheckSummary:
        """What the check covers and, under a tolerance, how far this recipe's runs were from the original's."""
        summary = self.expectation.summary
        largest = self._differences.get(recipe.digest) if recipe and summary.rtol else None
        return replace(summary, largest_difference=largest)

    def _note_plain(self, done: ProgramRun, output: RunOutput) -> None:
        self._plain.append(RunResult(Outcome.TIMED, "", self._seconds(output), done.usage))

    def _seconds(self, output: RunOutput) -> float:
        project = self._bench.project
        return read_timer(project, output) if project.timer and self._timed else output.seconds

    def _choose(self) -> method.MethodChoice:
        if self._first.done.outside:
            return method.plain_because("every run writes the same place outside its private copy")
        watched = self._first.done
        if watched.usage.waits and watched.usage.seconds < _SHORT_RUN:  # the disk may just have been busy
            watched = self._bench.run(
                self._bench.original, self._first.command, Extras(trace=True), self._first.limit
            )
        if reason := method.reason_not_to_race(watched.usage, watched.activity):
            return method.plain_because(reason)
        if method.is_quiet([result.seconds for result in self._plain]):
            return method.plain_because("this machine is quiet")
        original = self._bench.original
        limit = min(self._first.limit, _PATIENCE * self.seconds + 2)  # copies that crawl would eat the budget
        runs = self._hold([original, original], RoundSettings(Method.RACE, SEARCH_SLICE, limit=limit))
        try:
            raced = [self._judge(done, original) for done in runs]
        except ProgramError:
            raced = []
        if not raced or any(result.outcome is not Outcome.TIMED for result in raced):
            return method.plain_because("two copies of the program cannot run at once")

        def timer_share(results: list[RunResult]) -> float:
            return statistics.median(
                result.seconds / result.usage.seconds for result in results if result.usage
            )

        if timer_share(raced) > 1.3 * timer_share(self._plain):
            return method.plain_because("the program's own timer counts the pauses of a race")
        if min(done.usage.seconds for done in runs) > 2 * self.seconds + 0.05:
            return method.plain_because("pausing the program slows it down")
        self.noise = 0.02 / math.sqrt(min(self.seconds, 1.0)) if self.seconds > 0.1 else 0.06
        return method.RACE

    def _hold(self, variants: Sequence[Variant], settings: RoundSettings) -> list[ProgramRun]:
        bench = self._bench
        extras = Extras(
            preload=[libraries.hiding_pauses()] if settings.method is Method.RACE else [], trace=self._trace
        )
        numbers = [(place + settings.first) % len(variants) + 1 for place in range(len(variants))]
        launches = [
            bench.prepare(
                number, variant, self._first.command, recording(bench.workspace.sandbox(number), extras)
            )
            for number, variant in zip(numbers, variants, strict=True)
        ]
        usual, sharing = (
            self._first.done.usage.peak_bytes,
            len(variants) if settings.method is Method.RACE else 1,
        )
        most_memory = int(max(0.85 * free_memory() / sharing, 1.5 * usual))
        launches = [
            replace(
                launch,
                most_output=self._most_output,
                most_memory=None if variant is bench.original else most_memory,
            )
            for launch, variant in zip(launches, variants, strict=True)
        ]
        runs = {
            place: bench.finish(numbers[place], launches[place], usage)
            for place, usage in ending(launches, settings, bench.budget)
        }
        return [runs[place] for place in sorted(runs)]

    def time_round(
        self,
        variants: Sequence[Variant],
        *,
        by: Method | None = None,
        slice: float = SEARCH_SLICE,
        patient: bool = False,
        expected: Sequence[float] = (),
    ) -> list[RunResult]:
        """Run each variant once and check it. The first is the one to beat, and sets the others' time limit
        unless `patient`."""
        self._rounds += 1
        project = self._bench.project
        settings = RoundSettings(
            by or self.choice.method,
            slice,
            expected,
            self._rounds % len(variants),
            self._first.limit,
            # By its own timer, a good variant may be slow overall.
            None if patient or (project.timeout and project.timer) else _PATIENCE,
            self.seconds,
        )
        hold = partial(self._hold, variants)
        runs = hold(settings)
        if settings.method is Method.RACE:
            if was_disturbed([done.usage for done in runs]):
                runs = hold(settings)
            waits = any(done.usage.waits and done.usage.state is State.ENDED for done in runs)
            # A variant that outgrew its share of memory may fit when it has all of it.
            if waits or any(done.usage.state is State.BLOATED for done in runs):
                runs = hold(replace(settings, method=Method.PLAIN))
        if variants[0] is self._bench.original and _met_transient_failure(runs[0]):
            runs = hold(replace(settings, method=Method.PLAIN))
        return [self._judge(done, variant) for done, variant in zip(runs, variants, strict=True)]

    def _judge(self, done: ProgramRun, variant: Variant) -> RunResult:
        is_original = variant is self._bench.original
        status = done.usage.status
        if done.usage.state is not State.ENDED or (status and status != self._first.done.usage.status):
            if is_original:
                raise done.error(f"{self.place}: the original does not always run")
            outcome = Outcome.TIMED_OUT if done.usage.state is State.PAUSED else Outcome.CRASHED
            return RunResult(
                outcome,
                f"{done.failure}: {last_words(done.launch, done.sandbox.logs)}",
                is_transient=_met_transient_failure(done),
            )

        output = recorded_output(done)
        judgement = self._checker.judge(done, output, variant)
        complaint, rtol = judgement.complaint, judgement.rtol
        try:
            seconds = self._seconds(output)
        except ProgramError as error:
            seconds, complaint, rtol = math.nan, complaint or str(error), None
        if complaint and is_original:
            raise ProgramError(f"{self.place}: the original is not always right: {complaint}")
        if complaint:
            return (
                RunResult(Outcome.WRONG, complaint, seconds, done.usage, rtol=rtol)
                if rtol
                else RunResult(Outcome.WRONG, complaint)
            )
        if risk := risk_on_other_inputs(self._bench, variant, done.usage, self._first.done.usage):
            return RunResult(Outcome.WRONG, risk)
        digest = variant.recipe.digest
        self._differences[digest] = max(judgement.difference, self._differences.get(digest, 0.0))
        return RunResult(Outcome.TIMED, "", seconds, done.usage)
