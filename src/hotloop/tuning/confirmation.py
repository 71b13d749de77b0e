"""From the search's best points to a verdict, on a clean build and on runs that took no part in the search."""

import math
import statistics
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Variant
from hotloop.lab.confirmation import VariantFailed, confirm
from hotloop.lab.course import Course
from hotloop.lab.outcome import Outcome
from hotloop.lab.progress import Progress
from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.comparison import FEWEST_PAIRS, MARGIN, Comparison
from hotloop.lab.timing.race import Method
from hotloop.tuning.domain import Choice, Point
from hotloop.tuning.finishing import shortened
from hotloop.tuning.handover import Handover, as_received, hand_over
from hotloop.tuning.pruning import Pruned, prune_around, weigh_rest
from hotloop.tuning.union import Union

MOST_PAIRS = 48
_MOST_CANDIDATES = 5
_FINALISTS = 3
_MOST_ROUNDS = 6


@dataclass(frozen=True)
class Confirmation:
    pruned: Pruned
    handover: Handover
    comparison: Comparison
    was_hurried: bool
    """The budget allowed fewer pairs than confirmation would have liked."""


class _Rejected(Exception):
    """A candidate is not right after all."""

    def __init__(self, reason: str, faults: Point) -> None:
        self.reason = reason
        self.faults = faults


def _slowdown(log_ratios: Sequence[float]) -> float:
    """A slowdown within its own standard error counts as none, or noise would keep idle changes."""
    mean = statistics.fmean(log_ratios)
    error = statistics.stdev(log_ratios) / math.sqrt(len(log_ratios)) if log_ratios[1:] else 0
    return 1.0 if 0 < mean < error else math.exp(mean)


@dataclass
class Confirmer:
    bench: Bench
    union: Union
    course: Course
    full_course: Course
    """The command that confirms: `confirm_run`, or else the one searched on."""
    other_courses: Sequence[Course]
    progress: Progress
    threshold: float
    reserve: Callable[[Point], float]
    """The time that the clean build and the final timings of a point need."""
    unsupported: Callable[[Point], Point]
    """The source changes of a point that are not shown to be legal."""
    smaller: Callable[[Choice], Sequence[Choice]] = lambda _: ()
    """The shorter patches that could stand in for a choice."""
    rejections: list[str] = field(default_factory=list)

    @property
    def least_to_time(self) -> float:
        return 2 * self.bench.original.build.seconds + 4.4 * self.full_course.seconds * FEWEST_PAIRS

    def confirm(self, candidates: Sequence[Point], expected: Callable[[Point], float]) -> Confirmation | None:
        """Time the best candidate that is right. Only that one is timed, so that chance has one try."""
        budget, candidates = self.bench.budget, list(candidates)
        for _ in range(_MOST_CANDIDATES):
            if not candidates:
                break
            with budget.holding_back(self.reserve(candidates[0])):
                best = self._best_of(candidates[:_FINALISTS])
                with budget.holding_back(min(0.3 * budget.left, 5 * self.course.seconds)):
                    pruned = self._pruned(best)
                pruned = weigh_rest(pruned, self.weigh, self.threshold)
                pruned = shortened(pruned, self.weigh, self.smaller, self.threshold)
            try:
                return self._confirm(pruned)
            except _Rejected as rejected:
                faults = rejected.faults
                self._note(rejected)
                # A shorter change stood in for the candidate's own, which then goes with it.
                places = {choice.dimension for choice in faults if choice not in best}
                faults += tuple(choice for choice in best if choice.dimension in places)
                rest = (tuple(choice for choice in point if choice not in faults) for point in candidates)
                candidates = [point for point in dict.fromkeys(rest) if point and self.union.allows(point)]
                candidates.sort(key=lambda point: -expected(point))
        return None

    def confirm_as_it_is(self, pruned: Pruned) -> Confirmation | None:
        """Goes on timing a point that looks no faster, to show that it is no slower. None if it is not right."""
        try:
            return self._confirm(pruned, gain_only=False)
        except _Rejected as rejected:
            self._note(rejected)
            return None

    def _pruned(self, point: Point) -> Pruned:
        costs = {dimension.name: dimension.build_cost for dimension in self.union.domain.dimensions}
        costly = sorted((it for it in point if costs[it.dimension] > 1), key=lambda it: -costs[it.dimension])
        return prune_around(point, costly, self._weigh_parts, self.threshold)

    def _weigh_parts(self, whole: Point, parts: Sequence[Point]) -> list[float | None]:
        self.progress.step(f"dropping changes that do not pay: weighing {len(whole)}")
        return self.weigh(whole, parts)

    def _note(self, rejected: _Rejected) -> None:
        names = ", ".join(change.title for change in self.union.describe(rejected.faults))
        self.rejections.append(f"Dropped {names}: {rejected.reason}")

    def _best_of(self, finalists: Sequence[Point]) -> Point:
        """The leader of many noisy trials is often just lucky, so the first few meet once more."""
        if len(finalists) == 1:
            return finalists[0]
        self.progress.step("racing the finalists")
        try:
            with self.bench.budget.at_most(0.3 * self.bench.budget.left):
                slowdowns = self.weigh(finalists[0], finalists[1:])
        except OutOfTime:
            return finalists[0]
        # The search knows more of its leader than one race shows, so a rival must win by a margin.
        costs = [1 / (1 + self.threshold), *(slowdown or math.inf for slowdown in slowdowns)]
        return finalists[costs.index(min(costs))]

    def _variant(self, point: Point) -> Variant | None:
        if not point:
            return self.bench.original
        try:
            return self.bench.build(self.union.realise(point)) if self.union.allows(point) else None
        except ProgramError:
            return None

    def weigh(self, base: Point, others: Sequence[Point]) -> list[float | None]:
        budget, course = self.bench.budget, self.course
        reference = self._variant(base)
        built: list[tuple[int, Variant]] = []
        for number, point in enumerate(others):
            # What there is no time to build stays unweighed, rather than leaving no time to weigh the rest.
            with suppress(OutOfTime), budget.holding_back(2.4 * course.seconds * (len(others) + 1)):
                built += [(number, variant)] if (variant := self._variant(point)) else []
        ratios: list[list[float]] = [[] for _ in others]
        width = course.lanes - 1
        affordable_rounds = 0.5 * budget.left / (1.2 * course.seconds * (len(built) + 1))
        for done in range(int(min(max(affordable_rounds, 1), _MOST_ROUNDS)) if reference else 0):
            if done > 1:  # two rounds are enough for a change that is plainly worth having
                built = [
                    (n, variant) for n, variant in built if ratios[n] and min(ratios[n]) < math.log(1.15)
                ]
            for group in (built[start : start + width] for start in range(0, len(built), width)):
                assert reference
                first, *results = course.heat([reference, *(variant for _, variant in group)], patient=True)
                for (number, _), result in zip(group, results, strict=True):
                    if first.outcome is result.outcome is Outcome.TIMED:
                        ratios[number].append(math.log(result.seconds / first.seconds))
        return [_slowdown(found) if found else None for found in ratios]

    def _at_fault(self, point: Point, course: Course) -> Point:
        """The choices to give up: those that are wrong alone, or else one without which the rest is right."""

        def is_right(part: Point) -> bool:
            return self._complaint(course, self._variant(part)) is None

        if len(point) == 1:
            return point
        alone = tuple(choice for choice in point if self.union.allows((choice,)) and not is_right((choice,)))
        rest = ((choice,) for choice in point if is_right(tuple(other for other in point if other != choice)))
        return alone or next(rest, point)

    def _complaint(self, course: Course, variant: Variant | None) -> str | None:
        if variant is None:
            return "it does not build"
        (result,) = course.heat([variant], by=Method.PLAIN)
        return (
            None if result.outcome is Outcome.TIMED else f"{course.place}: {result.outcome}: {result.detail}"
        )

    def _confirm(self, pruned: Pruned, gain_only: bool = True) -> Confirmation:
        bench, course = self.bench, self.full_course
        # Whatever the test of facts leaves must still do for the timings.
        with bench.budget.holding_back(self.least_to_time):
            faults = self.unsupported(pruned.point)
        if faults:
            raise _Rejected(
                "it was not shown to be legal over the whole run, with the result's knobs", faults
            )
        self.progress.step("building the result afresh")
        handover = hand_over(bench, self.union.realise(pruned.point))
        try:
            variant = bench.build(as_received(bench, handover), clean=True)
        except ProgramError as error:
            raise _Rejected(f"its clean build failed: {error}", pruned.point) from None
        for other in self.other_courses:
            self.progress.step(f"checking {other.place}")
            if complaint := self._complaint(other, variant):
                raise _Rejected(complaint, self._at_fault(pruned.point, other))

        margin = max(MARGIN, 1 + self.threshold)
        try:
            comparison = confirm(
                course,
                bench.original,
                variant,
                most=MOST_PAIRS,
                margin=margin,
                gain_only=gain_only,
                progress=self.progress,
            )
        except VariantFailed as failure:
            raise _Rejected(str(failure), self._at_fault(pruned.point, course)) from None
        return Confirmation(pruned, handover, comparison, len(comparison.plain) < MOST_PAIRS)
