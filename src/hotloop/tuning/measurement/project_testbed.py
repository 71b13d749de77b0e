"""The user's project as the search loop sees it."""

import math
from collections.abc import Sequence
from functools import cache

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Variant
from hotloop.lab.check.first_run import first_run
from hotloop.lab.compiler_calls.wrapper import needs_wrapper
from hotloop.lab.executors.worker_pool import WorkerPool
from hotloop.lab.outcome import Outcome
from hotloop.lab.progress import Progress
from hotloop.lab.timing.comparison import MARGIN, Comparison
from hotloop.lab.timing.confirmation import VariantFailed, confirm
from hotloop.lab.timing.race import Method
from hotloop.lab.workload import Workload
from hotloop.lab.workspace.workspace import state_folder
from hotloop.tuning.delivery.deliverable import as_received, make_deliverable
from hotloop.tuning.domain import Choice, Domain, Point
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.testbed import PairTiming, Rejected, Round, Traits
from hotloop.tuning.engine.warm_start import KeptChanges
from hotloop.tuning.measurement.in_place import InPlace
from hotloop.tuning.measurement.racer import Racer
from hotloop.tuning.measurement.rounds import RoundHolder
from hotloop.tuning.measurement.trials import Trials, readings_of
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.spaces.candidate_spaces import CandidateSpaces

_WIDTH = 5


class ProjectTestbed:
    def __init__(
        self,
        bench: Bench,
        workload: Workload,
        candidates: CandidateSpaces,
        options: TuneOptions,
        workers: WorkerPool,
        progress: Progress,
    ) -> None:
        self._bench, self._options, self._workers, self._progress = bench, options, workers, progress
        self.workload, self.candidates = workload, candidates
        self._racer = racer = Racer(bench, workload, options)
        journal = state_folder(bench.project.folder) / "journal.jsonl"
        self.journal = Trials(journal, racer.context, workers.name, racer.rules, fresh=options.fresh)
        self._kept = KeptChanges(bench.project, is_wanted=options.warm_start)
        self._in_place = InPlace(candidates)
        self._holder = RoundHolder(bench, racer, workers, candidates, self.journal, self._in_place)
        self._other_workloads: dict[str, Workload] = {}
        self._checked: list[Variant] = []
        self._full_workload: Workload | None = None
        self._traits = cache(self._find_traits)
        self.budget = bench.budget
        self.build_seconds = bench.original.build.seconds
        self.run_seconds = workload.seconds * racer.repetitions
        self.noise = racer.noise
        self.is_racing = workload.choice.method is Method.RACE
        self.width = min(_WIDTH, workload.sandboxes - 1)

        known = {dimension.name for dimension in self.domain.dimensions}
        has_no_hurry = math.isinf(self.budget.seconds) or options.search != "auto" or options.modernize
        if has_no_hurry or not known or self._kept.has_source or self.journal.stored_dimensions - known:
            self.complete()
        self.journal.reuse(candidates.union)

    @property
    def full_run_seconds(self) -> float | None:
        return (self._full_workload or self.workload).seconds if self._bench.project.confirm_run else None

    @property
    def jobs(self) -> int:
        return self._workers.size(self._racer)

    @property
    def trials(self) -> int:
        return self.journal.count

    @property
    def domain(self) -> Domain:
        return self.candidates.union.domain

    @property
    def is_complete(self) -> bool:
        return self.candidates.is_complete

    def complete(self) -> None:
        self.candidates.complete()
        self._in_place.read_domain()

    def extend(self, choice: Choice) -> None:
        self.candidates.extend(choice)
        self._in_place.read_domain()

    def traits(self, choice: Choice) -> Traits:
        return self._traits(choice)

    def _find_traits(self, choice: Choice) -> Traits:
        source = self.candidates.source
        if source and self.candidates.union.space_of(choice) is source.space:
            region, parent = self._in_place.region(choice), source.space.parent_of(choice)
            return Traits(is_source=True, region=region, parent=parent)
        recipe = self.candidates.union.realise((choice,))
        return Traits(
            is_knob=bool(recipe.knobs),
            needs_plain_runs=bool(recipe.env or recipe.compiler.huge_static),
            needs_wrapper=needs_wrapper(recipe.compiler),
        )

    def title(self, choices: Point) -> str:
        return ", ".join(change.label for change in self.candidates.union.describe(choices))

    def shorter(self, choice: Choice) -> Sequence[Choice]:
        source = self.candidates.source
        return source.space.smaller(choice) if source and self.traits(choice).is_source else ()

    def was_kept_before(self, choice: Choice) -> bool:
        return bool(self._kept) and self._kept.holds(self.candidates.union.describe((choice,))[0])

    def earlier(self) -> Sequence[PairTiming]:
        return [reading for trial in self.journal.reused for reading in readings_of(trial)]

    def has_tried(self, point: Point) -> bool:
        return point in self.journal.tried

    def measure(self, rounds: Sequence[Round]) -> list[list[PairTiming]]:
        return self._holder.hold(rounds)

    def _workload(self, command: str, place: str, *, timed: bool) -> Workload:
        first = first_run(self._bench, command, place)
        return Workload(self._bench, first, accept_spread=self._options.accept_spread, timed=timed)

    def _full_size(self) -> Workload:
        """A budget that the user did not set grows by what the full size takes."""
        project, budget = self._bench.project, self.budget
        if not self._full_workload:
            assert project.confirm_run
            self._progress.step("running the original at full size")
            seconds, began = budget.seconds, budget.spent
            budget.seconds = seconds if self._options.budget else math.inf
            self._full_workload = self._workload(
                project.confirm_run, project.where("confirm_run"), timed=True
            )
            if not self._options.budget:
                budget.seconds = (
                    seconds + budget.spent - began + policy.FULL_SIZE_RUNS * self._full_workload.seconds
                )
        return self._full_workload

    def _complaint(self, variant: Variant, workload: Workload) -> str | None:
        self._progress.step(f"checking the output of {workload.place}")
        (result,) = workload.time_round([variant], by=Method.PLAIN)
        return (
            None
            if result.outcome is Outcome.TIMED
            else f"{workload.place}: {result.outcome}: {result.detail}"
        )

    def _complaint_elsewhere(self, variant: Variant) -> str | None:
        project = self._bench.project
        if any(it.build is variant.build and it.recipe == variant.recipe for it in self._checked):
            return None
        for number, command in enumerate(project.also_check):
            if command not in self._other_workloads:
                self._progress.step(
                    f"running the original on {(place := project.where(f'also_check.{number}'))}"
                )
                self._other_workloads[command] = self._workload(command, place, timed=False)
            if complaint := self._complaint(variant, self._other_workloads[command]):
                return complaint
        self._checked = [*self._checked[-3:], variant]
        return None

    def complaint(self, point: Point, *, full_size: bool) -> str | None:
        source, recipe = self.candidates.source, self.candidates.union.realise(point)
        if source and (faults := source.unsupported(point, recipe.knobs)):
            return f"{self.title(faults)} was not shown to be legal with the result's knobs"
        if not (full_size or self._bench.project.also_check):
            return None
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
                as_received(bench, make_deliverable(bench, self.candidates.union.realise(point))), clean=True
            )
        except ProgramError as error:
            raise Rejected(f"its clean build failed: {error}") from None
        if complaint := self._complaint_elsewhere(variant):
            raise Rejected(complaint)
        workload = self._full_size() if full_size else self.workload
        margin = max(MARGIN, 1 + self._options.settings.threshold)
        try:
            return confirm(
                workload,
                bench.original,
                variant,
                most=pairs,
                margin=margin,
                gain_only=gain_only,
                progress=self._progress,
            )
        except VariantFailed as failure:
            raise Rejected(str(failure)) from None
