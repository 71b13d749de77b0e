"""Runs the real search loop on simulated programs, with recorded noise and a simulated clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from benchmarks.landscapes import Program
from benchmarks.noise import Replay
from hotloop.lab.progress import SILENT
from hotloop.lab.timing.budget import Budget, OutOfTime
from hotloop.lab.timing.comparison import Comparison, settle
from hotloop.lab.timing.statistics import Pair
from hotloop.tuning.domain import Choice, Domain, Point, without
from hotloop.tuning.engine.search_loop import SearchLoop
from hotloop.tuning.engine.testbed import PairTiming, Purpose, Rejected, Round, Standing, Traits
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.searches.registry import SEARCHES

_MESSAGE_SECONDS = 2.0
"""For a round to reach a helping job, and for its reply."""
_SETUP_RUNS = 6
_CLEAN = -1
"""In place of a job, for builds that share nothing with those of the search."""
_IN_PLACE_SPREAD = 0.3


@dataclass(frozen=True)
class Machine:
    build: float = 4.0
    run: float = 0.7
    noise: float = 1.0
    """As a multiple of the recording's."""
    jobs: int = 1
    race_bias: float = 1.0
    """By which races flatter every run-time setting."""


class Clock(Budget):
    now = 0.0

    @property
    def spent(self) -> float:
        return self.now

    def take(self, seconds: float) -> None:
        if seconds > self.left:
            self.now += max(self.left, 0)
            raise OutOfTime
        self.now += seconds


@dataclass
class SimulatedTestbed:
    program: Program
    machine: Machine
    budget: Clock
    replay: Replay
    wrong_elsewhere: frozenset[Choice] = frozenset()
    """On `also_check`."""
    wrong_at_full_size: frozenset[Choice] = frozenset()
    full_run_seconds: float | None = None
    is_complete: bool = False
    trials: int = 0
    width: int = 5
    seconds_confirming: float = 0.0
    confirmations: list[tuple[Point, bool]] = field(default_factory=list)
    extended: list[Choice] = field(default_factory=list)
    _tried: set[Point] = field(default_factory=set)
    built: set[tuple[int, Point]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.build_seconds, self.run_seconds, self.jobs = (
            self.machine.build,
            self.machine.run,
            self.machine.jobs,
        )
        self.noise, self.is_racing = 0.024, True
        self._dimensions = {it.name: it for it in self.program.dimensions}
        self.is_complete |= not self.program.rewrites

    @property
    def domain(self) -> Domain:
        whole = self.program.domain
        return replace(
            whole, dimensions=tuple(it for it in whole.dimensions if self.is_complete or not it.region)
        )

    def complete(self) -> None:
        self.is_complete = True
        self.budget.take(0.7 * self.build_seconds + self.run_seconds + 2)

    def extend(self, choice: Choice) -> None:
        self.extended.append(choice)

    def traits(self, choice: Choice) -> Traits:
        name = choice.dimension
        kinds = (name.startswith(kind) for kind in ("nest", "knob", "env", "passes"))
        return Traits(*kinds, region=self._dimensions[name].region)

    def title(self, choices: Point) -> str:
        return " ".join(f"{name}={option}" for name, option in choices)

    def shorter(self, choice: Choice) -> Sequence[Choice]:
        return ()

    def was_kept_before(self, choice: Choice) -> bool:
        return False

    def earlier(self) -> Sequence[PairTiming]:
        return ()

    def has_tried(self, point: Point) -> bool:
        return point in self._tried

    def _build(self, job: int, reference: Point, point: Point) -> float:
        """Each job builds for itself, and reuses its own objects."""
        compiled = tuple(it for it in point if self._dimensions[it.dimension].build_cost)
        if not compiled or (job, compiled) in self.built:
            return 0.0
        self.built.add((job, compiled))
        changed = (*without(point, reference), *without(reference, point))
        return self.build_seconds * max(self._dimensions[it.dimension].build_cost for it in changed or point)

    def _read(self, job: int, held: Round) -> tuple[list[PairTiming], float]:
        program, reference = self.program, held.reference
        before = program.speedup(reference)
        if before is None:
            return [PairTiming(reference, reference, None)], self._build(job, (), reference)
        count = len(held.points) + 1
        first, *factors = (
            [self.replay.plain() for _ in range(count)] if held.plain else self.replay.raced(count)
        )
        seconds, readings = self._build(job, (), reference) + first * self.run_seconds / before, []
        for point, factor in zip(held.points, factors, strict=True):
            truth, build = program.speedup(point), self._build(job, reference, point)
            reading = PairTiming(reference, point, None, 1.0, repr(program.binary(point)), build)
            if truth and program.binary(point) == program.binary(reference):
                readings.append(replace(reading, gain=0.0, spread=0.0))
                seconds += build
                continue
            seconds += build + factor * self.run_seconds / (truth or before)
            if truth:
                settings = sum(it.dimension.startswith("env") for it in without(point, reference))
                spread = _IN_PLACE_SPREAD if held.purpose is Purpose.IN_PLACE else 1.0
                flattery = 0 if held.plain else settings * math.log(self.machine.race_bias)
                gain = math.log(truth / before) + spread * math.log(first / factor) + flattery
                reading = replace(reading, gain=gain, spread=spread)
            readings.append(reading)
        if held.purpose is Purpose.IN_PLACE:
            regions = [self._dimensions[without(it, reference)[0].dimension].region for it in held.points]
            rows = max(map(regions.count, regions))
            self.built -= {(job, it) for it in held.points}
            self.trials += 1
            return readings, 0.3 * self.build_seconds * (1 + rows) + 4 * self.run_seconds / before
        new = [it for it in (reference, *held.points) if it and it not in self._tried]
        self.trials += len(new) if held.purpose is Purpose.TEST else len(held.points)
        self._tried.update(new)
        return readings, seconds

    def measure(self, rounds: Sequence[Round]) -> list[list[PairTiming]]:
        assert len(rounds) <= self.jobs
        repeated = [[self._read(job, held) for _ in range(held.repeats)] for job, held in enumerate(rounds)]
        found = [
            ([it for each, _ in all_ for it in each], sum(each for _, each in all_)) for all_ in repeated
        ]
        self.budget.take(
            max(seconds + _MESSAGE_SECONDS * bool(job) for job, (_, seconds) in enumerate(found))
        )
        return [readings for readings, _ in found]

    def complaint(self, point: Point, *, full_size: bool) -> str | None:
        wrong = self.wrong_elsewhere | (self.wrong_at_full_size if full_size else frozenset())
        return "wrong" if wrong.intersection(point) else None

    def confirm(self, point: Point, pairs: int, *, full_size: bool) -> Comparison:
        began, truth = self.budget.spent, self.program.speedup(point)
        self.confirmations.append((point, full_size))
        if truth is None or self.complaint(point, full_size=full_size):
            raise Rejected("wrong")
        run = (full_size and self.full_run_seconds) or self.run_seconds

        def time_pair(number: int) -> Pair:
            first, second = (self.replay.plain(), self.replay.plain())[:: -1 if number % 2 else 1]
            self.budget.take(run * (first + second / truth))
            return Pair(first, second / truth)

        try:
            self.budget.take(self._build(_CLEAN, (), point) and self.build_seconds)
            return settle(time_pair, pairs, gain_only=True)
        finally:
            self.seconds_confirming += self.budget.spent - began


@dataclass(frozen=True)
class Simulated:
    testbed: SimulatedTestbed
    loop: SearchLoop
    promotions: list[tuple[float, Standing | None]]
    """When the incumbent changed, and to what."""
    setup_seconds: float

    @property
    def point(self) -> Point:
        incumbent = self.loop.standings.incumbent
        return incumbent.point if incumbent else ()

    @property
    def speedup(self) -> float:
        return self.testbed.program.speedup(self.point) or 0.0

    @property
    def idle(self) -> Point:
        """The result's changes without which it would truly be no slower."""
        program = self.testbed.program
        others = {it: program.speedup(without(self.point, (it,))) or 0.0 for it in self.point}
        return tuple(choice for choice, other in others.items() if other >= self.speedup / 1.002)


def simulate(program: Program, machine: Machine, options: TuneOptions, **traps: object) -> Simulated:
    clock = Clock(options.budget)
    clock.now = setup = machine.build + _SETUP_RUNS * machine.run
    testbed = SimulatedTestbed(program, machine, clock, Replay(options.settings.seed, machine.noise), **traps)
    search = None
    if options.search != "auto" or not options.budget:
        testbed.complete()
    if options.search != "auto":
        search = SEARCHES[options.search](testbed.domain, options.settings)
    promotions: list[tuple[float, Standing | None]] = []
    loop = SearchLoop(
        testbed, options, search, SILENT, lambda: promotions.append((clock.now, loop.standings.incumbent))
    )
    loop.run()
    return Simulated(testbed, loop, promotions, setup)
