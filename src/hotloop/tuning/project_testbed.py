"""The user's project as the search loop sees it."""

import math
from collections.abc import Sequence
from functools import cache

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Variant
from hotloop.lab.compiling.wrapper import needs_wrapper
from hotloop.lab.confirmation import VariantFailed, confirm
from hotloop.lab.course import Course, first_run
from hotloop.lab.executors.crew import Crew
from hotloop.lab.outcome import Outcome
from hotloop.lab.progress import Progress
from hotloop.lab.timing.comparison import MARGIN, Comparison
from hotloop.lab.timing.race import Method
from hotloop.lab.workspace.workspace import state_folder
from hotloop.tuning import policy
from hotloop.tuning.domain import Choice, Domain, Point
from hotloop.tuning.handover import as_received, hand_over
from hotloop.tuning.in_place import InPlace
from hotloop.tuning.offers import Offers
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.racing import Racer
from hotloop.tuning.rounds import RoundHolder
from hotloop.tuning.testbed import Reading, Rejected, Round, Traits
from hotloop.tuning.trials import Trials, readings_of
from hotloop.tuning.warm_start import KeptChanges

_WIDTH = 5


class ProjectTestbed:
    def __init__(
        self,
        bench: Bench,
        course: Course,
        offers: Offers,
        options: TuneOptions,
        crew: Crew,
        progress: Progress,
    ) -> None:
        self._bench, self._options, self._crew, self._progress = bench, options, crew, progress
        self.course, self.offers = course, offers
        self._racer = racer = Racer(bench, course, options)
        journal = state_folder(bench.project.folder) / "journal.jsonl"
        self.journal = Trials(journal, racer.context, crew.name, racer.rules, fresh=options.fresh)
        self._kept = KeptChanges(bench.project, is_wanted=options.warm_start)
        self._in_place = InPlace(offers)
        self._holder = RoundHolder(bench, racer, crew, offers, self.journal, self._in_place)
        self._other_courses: dict[str, Course] = {}
        self._checked: list[Variant] = []
        self._full_course: Course | None = None
        self._traits = cache(self._find_traits)
        self.budget = bench.budget
        self.build_seconds = bench.original.build.seconds
        self.run_seconds = course.seconds * racer.repetitions
        self.noise = racer.noise
        self.is_racing = course.choice.method is Method.RACE
        self.width = min(_WIDTH, course.lanes - 1)

        known = {dimension.name for dimension in self.domain.dimensions}
        has_no_hurry = math.isinf(self.budget.seconds) or options.search != "auto" or options.modernize
        if has_no_hurry or not known or self._kept.has_source or self.journal.stored_dimensions - known:
            self.complete()
        self.journal.reuse(offers.union)

    @property
    def full_run_seconds(self) -> float | None:
        return (self._full_course or self.course).seconds if self._bench.project.confirm_run else None

    @property
    def jobs(self) -> int:
        return self._crew.size(self._racer)

    @property
    def trials(self) -> int:
        return self.journal.count

    @property
    def domain(self) -> Domain:
        return self.offers.union.domain

    @property
    def is_complete(self) -> bool:
        return self.offers.is_complete

    def complete(self) -> None:
        self.offers.complete()

    def traits(self, choice: Choice) -> Traits:
        return self._traits(choice)

    def _find_traits(self, choice: Choice) -> Traits:
        if self.offers.union.space_of(choice) is self.offers.spaces.get("source"):
            return Traits(is_source=True, region=self._in_place.region(choice))
        recipe = self.offers.union.realise((choice,))
        return Traits(
            is_knob=bool(recipe.knobs),
            needs_plain_runs=bool(recipe.env or recipe.compiler.huge_static),
            needs_wrapper=needs_wrapper(recipe.compiler),
        )

    def title(self, choices: Point) -> str:
        return ", ".join(change.label for change in self.offers.union.describe(choices))

    def shorter(self, choice: Choice) -> Sequence[Choice]:
        source = self.offers.source
        return source.space.smaller(choice) if source and self.traits(choice).is_source else ()

    def was_kept_before(self, choice: Choice) -> bool:
        return bool(self._kept) and self._kept.holds(self.offers.union.describe((choice,))[0])

    def earlier(self) -> Sequence[Reading]:
        return [reading for trial in self.journal.reused for reading in readings_of(trial)]

    def has_tried(self, point: Point) -> bool:
        return point in self.journal.tried

    def measure(self, rounds: Sequence[Round]) -> list[list[Reading]]:
        return self._holder.hold(rounds)

    def _course(self, command: str, place: str, *, timed: bool) -> Course:
        first = first_run(self._bench, command, place)
        return Course(self._bench, first, accept_spread=self._options.accept_spread, timed=timed)

    def _full_size(self) -> Course:
        """A budget that the user did not set grows by what the full size takes."""
        project, budget = self._bench.project, self.budget
        if not self._full_course:
            assert project.confirm_run
            self._progress.step("running the original at full size")
            seconds, began = budget.seconds, budget.spent
            budget.seconds = seconds if self._options.budget else math.inf
            self._full_course = self._course(project.confirm_run, project.where("confirm_run"), timed=True)
            if not self._options.budget:
                budget.seconds = (
                    seconds + budget.spent - began + policy.FULL_SIZE_RUNS * self._full_course.seconds
                )
        return self._full_course

    def _complaint(self, variant: Variant, course: Course) -> str | None:
        self._progress.step(f"checking the output of {course.place}")
        (result,) = course.heat([variant], by=Method.PLAIN)
        return (
            None if result.outcome is Outcome.TIMED else f"{course.place}: {result.outcome}: {result.detail}"
        )

    def _complaint_elsewhere(self, variant: Variant) -> str | None:
        project = self._bench.project
        if any(it.build is variant.build and it.recipe == variant.recipe for it in self._checked):
            return None
        for number, command in enumerate(project.also_check):
            if command not in self._other_courses:
                self._progress.step(
                    f"running the original on {(place := project.where(f'also_check.{number}'))}"
                )
                self._other_courses[command] = self._course(command, place, timed=False)
            if complaint := self._complaint(variant, self._other_courses[command]):
                return complaint
        self._checked = [*self._checked[-3:], variant]
        return None

    def complaint(self, point: Point, *, full_size: bool) -> str | None:
        source, recipe = self.offers.source, self.offers.union.realise(point)
        if source and (faults := source.unsupported(point, recipe.knobs)):
            return f"{self.title(faults)} was not shown to be legal with the result's knobs"
        try:
            variant = self._bench.build(recipe)
        except ProgramError as error:
            return f"it does not build: {error}"
        complaint = self._complaint_elsewhere(variant)
        return complaint or (self._complaint(variant, self._full_size()) if full_size else None)

    def confirm(self, point: Point, pairs: int, *, full_size: bool, gain_only: bool = True) -> Comparison:
        bench = self._bench
        self._progress.step("building the result afresh")
        try:
            variant = bench.build(
                as_received(bench, hand_over(bench, self.offers.union.realise(point))), clean=True
            )
        except ProgramError as error:
            raise Rejected(f"its clean build failed: {error}") from None
        if complaint := self._complaint_elsewhere(variant):
            raise Rejected(complaint)
        course = self._full_size() if full_size else self.course
        margin = max(MARGIN, 1 + self._options.settings.threshold)
        try:
            return confirm(
                course,
                bench.original,
                variant,
                most=pairs,
                margin=margin,
                gain_only=gain_only,
                progress=self._progress,
            )
        except VariantFailed as failure:
            raise Rejected(str(failure)) from None
