"""Builds a batch of variants and times them against a reference, all on the nodes of one job."""

import math
import statistics
import zlib
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from hotloop.errors import DiskFull, ProgramError
from hotloop.lab.bench import Bench, Variant
from hotloop.lab.builds import provenance
from hotloop.lab.check.first_run import first_run
from hotloop.lab.outcome import Outcome
from hotloop.lab.recipe import ORIGINAL, Recipe
from hotloop.lab.system.transient_failures import is_transient
from hotloop.lab.timing.budget import Budget, OutOfTime
from hotloop.lab.timing.race import LONG_SLICE, SEARCH_SLICE, Method
from hotloop.lab.versions.timing import VersionTiming, time_versions
from hotloop.lab.workload import RunResult, Workload
from hotloop.lab.workspace.workspace import open_workspace
from hotloop.project.model import Project
from hotloop.tuning.domain import Point
from hotloop.tuning.options import TuneOptions

_SHORT_RUN = 0.3


@dataclass(frozen=True)
class Entry:
    point: Point
    recipe: Recipe
    expected: float = 1.0
    """Its speed-up over the reference, as far as that is known."""
    quick: Recipe | None = None
    """A cheaper build that runs the same hot code. It is used if it builds."""


@dataclass(frozen=True)
class Batch:
    number: int
    reference: Entry
    entries: Sequence[Entry]
    seconds: float
    is_test: bool = False
    """A test goes by wall time, and ends no run for being slow."""
    method: Method | None = None
    long_slices: bool = False
    repeats: int = 1
    known: Container[str] = ()
    """Binaries that need no timing, since another variant with the same one has had it."""
    versions: Sequence[int] = ()
    """If the reference holds several versions of its nests, to be timed in place: how many of each."""


@dataclass(frozen=True)
class TimedEntry:
    """What became of an entry. The reference has such a record only if it failed."""

    batch: int
    point: Point
    outcome: Outcome
    detail: str = ""
    ratio: float | None = None
    """The reference's time over its own. None if it failed, or its binary was `known`."""
    binary: str = ""
    is_reference_binary: bool = False
    is_transient: bool = False
    build_seconds: float = 0.0
    is_whole_build: bool = True
    versions: Sequence[VersionTiming] = ()


@dataclass(frozen=True)
class _Entrant:
    entry: Entry
    variant: Variant
    timed: TimedEntry


class _ReferenceFailed(Exception):
    def __init__(self, result: RunResult) -> None:
        self.result = result


class Racer:
    def __init__(self, bench: Bench, workload: Workload, options: TuneOptions) -> None:
        self._bench = bench
        self._workload = workload
        self._options = options
        self.budget = bench.budget
        self.context = provenance.context(bench, workload.reads, options.fitness)
        self.rules = f"{zlib.crc32(repr([each.text for each in bench.project.constraints]).encode()):08x}"
        """Names the user's constraints. They are no part of the context, since they change no timing."""
        self.repetitions = options.repetitions or min(3, max(1, int(_SHORT_RUN / workload.seconds)))
        self.noise = min(max(workload.noise, 0.003), 0.3) / math.sqrt(self.repetitions)
        """The standard error to expect of one trial."""

    def run(self, batch: Batch) -> Iterator[list[TimedEntry]]:
        """What became of as many entries, in order, as there is time for, each as soon as it is known."""
        with suppress(OutOfTime), self.budget.within(batch.seconds):
            if batch.versions:
                yield [self._in_place(batch)]
                return
            entries = (batch.reference, *batch.entries)
            self._bench.make_room(
                filter(None, (it for entry in entries for it in (entry.recipe, entry.quick)))
            )
            reference = self._entrant(batch, batch.reference)
            if isinstance(reference, TimedEntry):
                yield [reference]
                return
            try:
                for _ in range(batch.repeats):
                    yield from self._against(reference, batch)
            except _ReferenceFailed as failed:
                if not failed.result.is_transient:
                    yield [
                        replace(reference.timed, outcome=failed.result.outcome, detail=failed.result.detail)
                    ]

    def _in_place(self, batch: Batch) -> TimedEntry:
        timed = TimedEntry(batch.number, batch.reference.point, Outcome.TIMED)
        try:
            return replace(timed, versions=time_versions(self._bench, batch.reference.recipe, batch.versions))
        except ProgramError as error:
            return replace(timed, outcome=Outcome.NOT_BUILT, detail=str(error))

    def _against(self, reference: _Entrant, batch: Batch) -> Iterator[list[TimedEntry]]:
        entrants: dict[str, _Entrant] = {}
        twins: list[TimedEntry] = []
        for entry in batch.entries:
            running = (len(entrants) + 2) * self._workload.seconds * self.repetitions
            try:
                with self.budget.holding_back(running if entrants else 0):
                    entrant = self._entrant(batch, entry)
            except OutOfTime:
                break
            if isinstance(entrant, TimedEntry):
                yield [entrant]
            elif (binary := entrant.timed.binary) == reference.timed.binary:
                yield [replace(entrant.timed, ratio=1.0, is_reference_binary=True)]
            elif binary in entrants or binary in batch.known:
                twins.append(entrant.timed)
            else:
                entrants[binary] = entrant
        runners, width = list(entrants.values()), self._workload.sandboxes - 1
        for start in range(0, len(runners), width):
            yield from self._settled(reference, runners[start : start + width], batch)
        yield twins

    def _entrant(self, batch: Batch, entry: Entry) -> _Entrant | TimedEntry:
        before = self.budget.spent_on["building"], self.budget.spent
        try:
            variant = self._built(entry)
        except ProgramError as error:
            return TimedEntry(
                batch.number,
                entry.point,
                Outcome.NOT_BUILT,
                str(error),
                is_transient=is_transient(str(error)),
            )
        timed = TimedEntry(
            batch.number,
            entry.point,
            Outcome.SAME_BINARY,
            binary=provenance.identity(self._bench, variant, self._workload.reads),
            build_seconds=self.budget.spent - before[1]
            if self.budget.spent_on["building"] > before[0]
            else 0.0,
            is_whole_build=variant.recipe == entry.recipe,
        )
        return _Entrant(entry, variant, timed)

    def _built(self, entry: Entry) -> Variant:
        if entry.recipe == ORIGINAL:
            return self._bench.original
        if entry.quick:
            with suppress(ProgramError):  # its flags may be needed for linking too
                return self._bench.build(entry.quick)
        try:
            return self._bench.build(entry.recipe)
        except ProgramError as error:
            if not is_transient(str(error)):
                raise
        return self._bench.build(entry.recipe)

    def _settled(
        self, reference: _Entrant, entrants: Sequence[_Entrant], batch: Batch
    ) -> Iterator[list[TimedEntry]]:
        """A failure that may be a neighbour's or the machine's doing earns a second race, without neighbours."""
        try:
            found = self._race(reference, entrants, batch)
        except DiskFull:
            found = []
        except _ReferenceFailed as failed:
            if not failed.result.is_transient:
                raise
            found = []
        if not found or any(it.outcome in (Outcome.CRASHED, Outcome.TIMED_OUT) for it in found):
            self._bench.workspace.clear_sandboxes()  # it may have been writing without end
        yield (settled := [it for it in found if not it.is_transient])
        binaries = {it.binary for it in settled}
        for entrant in (entrant for entrant in entrants if entrant.timed.binary not in binaries):
            try:
                yield self._race(reference, [entrant], batch)
            except DiskFull:
                self._bench.workspace.clear_sandboxes()
                self._workload.time_round([self._bench.original] * 2)  # raises if the variant is not to blame
                yield [
                    replace(
                        entrant.timed, outcome=Outcome.CRASHED, detail="filled the disk", is_transient=True
                    )
                ]

    def _race(self, reference: _Entrant, entrants: Sequence[_Entrant], batch: Batch) -> list[TimedEntry]:
        failed: list[TimedEntry] = []
        runs: dict[str, list[tuple[RunResult, RunResult]]] = defaultdict(list)
        for _ in range(self.repetitions):
            if not entrants:
                break
            first, *results = self._workload.time_round(
                [it.variant for it in (reference, *entrants)],
                by=batch.method,
                slice=LONG_SLICE if batch.long_slices else SEARCH_SLICE,
                patient=batch.is_test,
                expected=[1.0, *(1 / it.entry.expected for it in entrants)],
            )
            if first.outcome is not Outcome.TIMED:
                raise _ReferenceFailed(first)
            outcomes = list(zip(entrants, results, strict=True))
            entrants = [entrant for entrant, result in outcomes if result.outcome is Outcome.TIMED]
            for entrant, it in outcomes:
                if it.outcome is Outcome.TIMED:
                    runs[entrant.timed.binary].append((first, it))
                else:
                    failed.append(
                        replace(
                            entrant.timed, outcome=it.outcome, detail=it.detail, is_transient=it.is_transient
                        )
                    )
        timed = []
        for entrant in entrants:
            before, after = zip(*runs[entrant.timed.binary], strict=True)
            ratio = self._fitness(before, batch) / self._fitness(after, batch)
            timed.append(replace(entrant.timed, outcome=Outcome.TIMED, ratio=ratio))
        return timed + failed

    def _fitness(self, results: Sequence[RunResult], batch: Batch) -> float:
        summary = min if self._options.statistic == "min" else statistics.fmean
        if self._options.fitness == "cpu" and not batch.is_test:
            return max(summary([it.usage.cpu_seconds for it in results if it.usage]), 1e-4)
        return summary([it.seconds for it in results])


@contextmanager
def open_racer(project: Project, options: TuneOptions, helper: int) -> Iterator[Racer]:
    """In a job that helps: it builds an original of its own, and learns the check and the noise on its nodes."""
    with open_workspace(project, helper) as workspace:
        bench = Bench(workspace, Budget())
        first = first_run(bench, project.run, project.where("run"))
        bench.run_seconds = first.done.usage.seconds
        yield Racer(bench, Workload(bench, first, accept_spread=options.accept_spread), options)
