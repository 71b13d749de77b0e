"""Chooses the changes that get a first look, and passes on what their timings show."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hotloop.tuning.domain import Observation, Point, without
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.candidates import Candidates, Move, ScreenedChange
from hotloop.tuning.engine.testbed import PairTiming, Purpose, Round, Standing, Testbed
from hotloop.tuning.engine.timings import Timings
from hotloop.tuning.searches.protocol import Search


@dataclass(frozen=True)
class ScreeningPlan:
    rounds: Sequence[Round] = ()
    moves: dict[tuple[Point, Point], Move] = field(default_factory=dict)
    """By reference and point."""
    rate: float = 0.0
    """The gain that it promises for each second."""
    seconds: float = 0.0
    gain: float = 0.0
    """What its best change is expected to add."""


@dataclass(frozen=True)
class _Look:
    candidate: ScreenedChange
    gain: float
    reference: Point
    point: Point
    seconds: float
    rate: float


class ChangeScreener:
    def __init__(
        self,
        testbed: Testbed,
        timings: Timings,
        candidates: Candidates,
        search: Search | None,
        in_place: bool,
    ) -> None:
        self._testbed, self._timings, self._candidates, self._search = testbed, timings, candidates, search
        self._in_place = in_place
        self._placed: set[Move] = set()
        self._searched: dict[Point, float] = {}

    def record(self, readings: Sequence[PairTiming], moves: dict[tuple[Point, Point], Move]) -> None:
        for reading in readings:
            reference, point, gain = key = reading.reference, reading.point, reading.gain
            self._candidates.record(moves.get(key[:2]) or without(point, reference), reading)
            if gain is not None and reading.spread == 1:
                self._timings.screening_noise.add(key[:2], gain)
            if self._search and not reference:
                error = reading.spread * self._timings.noise_of_screening
                self._search.tell(point, Observation(None if gain is None else math.exp(gain), error))
                self._searched[point] = gain or 0.0

    def follow_search(self, base: Standing) -> None:
        """A published search's leader is taken apart, once it looks better than what is already kept."""
        for leader in self._search.ranked()[:1] if self._search else ():
            self._candidates.follow(leader if self._searched.get(leader, 0) > base.gain else ())

    def plan(
        self, candidates: Sequence[ScreenedChange], base: Standing, jobs: int, left: float
    ) -> ScreeningPlan:
        """The best use of so many jobs that ends within `left` seconds. It has no rounds if there is none."""
        room = policy.trials_for_screening(self._timings.trials_left)
        if room < 1 or jobs < 1:
            return ScreeningPlan()
        worthy = sorted(
            filter(lambda it: it[0] > 0, ((self._worth(it), it) for it in candidates)), key=lambda it: -it[0]
        )
        placed = self._place(worthy, base, left) if self._in_place and room >= 2 else ScreeningPlan()
        if placed.rounds and jobs > 1:
            worthy = [it for it in worthy if it[1].move not in placed.moves.values()]
            others = self._whole_runs(worthy, base, jobs - 1, room - 1, left)
            return replace(placed, rounds=[*placed.rounds, *others.rounds], moves=placed.moves | others.moves)
        best = max(self._whole_runs(worthy, base, jobs, room, left), placed, key=lambda it: it.rate)
        return best if best.rounds else self._ask(jobs, left)

    def _worth(self, candidate: ScreenedChange) -> float:
        """What another timing of it is expected to add. Zero if it should get none."""
        gain = self._timings.worth_of_screening(candidate.belief, candidate.move, candidate.bar)
        if candidate.seen is None:
            return max(gain, 1e-3 * candidate.prior.error)
        return gain * (not candidate.is_clear and policy.is_worth_screening_again(gain, candidate.screenings))

    def _reference(self, base: Standing, move: Move) -> Point:
        """A change that needs a build is screened without those that would make that build slow."""
        moves = self._candidates.moves
        light = without(base.point, self._timings.builds.slowing(base.point))
        needs_build = any(moves.dimensions[choice.dimension].build_cost for choice in move)
        return light if needs_build and moves.allows(light) else base.point

    def _look(self, gain: float, candidate: ScreenedChange, base: Standing) -> _Look | None:
        reference, run = self._reference(base, candidate.move), self._testbed.run_seconds
        if not (point := self._candidates.applied(reference, candidate.move)) or point == reference:
            self._candidates.dismiss(candidate.move, base.point)
            return None
        seconds = self._timings.builds.seconds(reference, point, whole=False) + run
        return _Look(candidate, gain, reference, point, seconds, policy.screening_rate(gain, seconds, run))

    def _whole_runs(
        self,
        worthy: Sequence[tuple[float, ScreenedChange]],
        base: Standing,
        jobs: int,
        room: float,
        left: float,
    ) -> ScreeningPlan:
        run, width = self._testbed.run_seconds, self._testbed.width
        found = (self._look(*it, base) for it in worthy[: policy.LOOKED_AT * width * jobs])
        looks = [it for it in found if it and it.seconds + run <= left]
        looks.sort(key=lambda it: -it.rate)
        batches: list[list[_Look]] = []
        taken: Counter[str] = Counter()
        for look in looks:
            dimension = look.candidate.move[0].dimension
            alike = (it for it in batches if it[0].reference == look.reference and len(it) < width)
            batch = min(alike, key=_seconds, default=None)
            if len(batches) < min(jobs, room):
                batches.append([look])
            elif batch is None or sum(map(len, batches)) >= room:
                continue
            elif _seconds([*batch, look]) <= max(map(_seconds, batches)) or (
                len(looks) > 2 * jobs - 2
                and policy.joins_batch(
                    look.rate, taken[dimension], batch[0].rate, _seconds([*batch, look]), left
                )
            ):
                batch.append(look)
            else:
                continue
            taken[dimension] += 1
        if not batches:
            return ScreeningPlan()
        repeats = policy.screening_repeats(self._testbed.jobs, room)
        return ScreeningPlan(
            [replace(_round(Purpose.SCREEN, batch, base), repeats=repeats) for batch in batches],
            {(it.reference, it.point): it.candidate.move for batch in batches for it in batch},
            batches[0][0].rate,
            max(map(_seconds, batches)) + run,
            max(it.gain for batch in batches for it in batch),
        )

    def _place(
        self, worthy: Sequence[tuple[float, ScreenedChange]], base: Standing, left: float
    ) -> ScreeningPlan:
        """The likeliest new source changes of every hot region, all timed in the same few runs."""
        testbed = self._testbed
        regions: Counter[str] = Counter()
        looks = []
        for gain, candidate in worthy:
            region = testbed.traits(candidate.move[0]).region
            is_new = candidate.seen is None and candidate.move not in self._placed and not candidate.move[1:]
            if (
                region
                and is_new
                and regions[region] < policy.IN_PLACE_PER_REGION
                and (look := self._look(gain, candidate, base))
            ):
                regions[region] += 1
                looks.append(look)
        run = testbed.run_seconds
        build = max((it.seconds - run for it in looks), default=0.0)
        seconds = policy.seconds_in_place(build, run, max(regions.values(), default=0))
        if seconds > min(left, sum(it.seconds for it in looks)):
            return ScreeningPlan()
        return ScreeningPlan(
            [_round(Purpose.IN_PLACE, looks, base)],
            {(it.reference, it.point): it.candidate.move for it in looks},
            policy.screening_rate(sum(it.gain for it in looks), seconds, testbed.run_seconds),
            seconds,
            max((it.gain for it in looks), default=0.0),
        )

    def begin(self, screening: ScreeningPlan) -> None:
        """A change that could not be timed in place gets a run of its own next time."""
        for held in screening.rounds:
            if held.purpose is Purpose.IN_PLACE:
                self._placed.update(screening.moves[held.reference, point] for point in held.points)

    def has_more(self, candidates: Sequence[ScreenedChange]) -> bool:
        """Whether something was never timed."""
        return any(it.seen is None for it in candidates) or bool(self._search and self._search.ask(1))

    def _ask(self, jobs: int, left: float) -> ScreeningPlan:
        width, seconds = self._testbed.width, 2 * self._testbed.run_seconds
        if not self._search or seconds > left:
            return ScreeningPlan()
        room = policy.trials_for_screening(self._timings.trials_left)
        points = self._search.ask(int(min(width * jobs, room)))
        rounds = [
            Round(Purpose.SEARCH, (), tuple(points[job::jobs])) for job in range(min(jobs, len(points)))
        ]
        return ScreeningPlan(rounds, seconds=seconds)


def _seconds(batch: Sequence[_Look]) -> float:
    return sum(look.seconds for look in batch)


def _round(purpose: Purpose, looks: Sequence[_Look], base: Standing) -> Round:
    reference = looks[0].reference
    left_out = sum(math.log(base.own[it].speedup.estimate) for it in without(base.point, reference))
    points, gains = zip(*((it.point, it.candidate.gain) for it in looks), strict=True)
    return Round(purpose, reference, points, gains, base.gain - left_out)
