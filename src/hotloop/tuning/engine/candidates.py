"""What screening has shown of each change, and so which changes are still worth a look. It times nothing.

A move is the choices that one step would add to the best variant so far: mostly one, and else a group. A group
that gains is taken apart until what is left of it is one change, or changes that pay only together.
"""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from hotloop.tuning.domain import Choice, Point, point, without
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.policy import Belief
from hotloop.tuning.engine.testbed import PairTiming, Standing, Testbed
from hotloop.tuning.searches.moves import Moves

Move = Point


@dataclass(frozen=True)
class ScreenedChange:
    move: Move
    prior: Belief
    seen: Belief | None
    screenings: int
    """Those that still hold for the present base."""
    bar: float

    @property
    def belief(self) -> Belief:
        return self.prior.given(self.seen) if self.seen else self.prior

    @property
    def gain(self) -> float:
        return self.seen.mean if self.seen else 0.0

    @property
    def is_clear(self) -> bool:
        return self.seen is not None and policy.is_clear(self.seen, self.bar)

    @property
    def is_promising(self) -> bool:
        return self.seen is not None and policy.is_promising(self.seen, self.bar)


class Candidates:
    def __init__(self, testbed: Testbed, seed: int, threshold: float, *, proposes: bool) -> None:
        """Unless it `proposes` changes itself, it only takes apart the variant that it is told to `follow`."""
        self._testbed, self._seed, self._threshold, self.proposes = testbed, seed, threshold, proposes
        self._readings: dict[Move, list[PairTiming]] = defaultdict(list)
        self._tried: Counter[str] = Counter()
        self._failed: set[Move] = set()
        self._dismissed: dict[Move, Point] = {}
        self._groups: dict[Move, float] = {}
        self._halves: dict[Move, tuple[Move, Move]] = {}
        self._probed: set[tuple[Point, int]] = set()
        self._large: set[Choice] = set()
        self._samples: list[Move] = []
        self._leader: Move = ()
        self._base, self._noise, self._trials_left = Standing(), 0.0, math.inf
        self.read_domain()

    def read_domain(self) -> None:
        self.moves = moves = Moves(self._testbed.domain, self._seed)
        self._prior_gains = {
            choice: policy.UNKNOWN_PRIOR_GAIN if prior_gain is None else prior_gain
            for choice, prior_gain in moves.prior_gain.items()
        }
        for choice in filter(self._testbed.was_kept_before, moves.single_choices):
            self._prior_gains[choice] = max(self._prior_gains[choice], policy.KEPT_BEFORE_PRIOR_GAIN)
        if self.proposes and moves.listing and len(moves.listing) <= policy.SMALL_DOMAIN:
            self._groups |= {each: policy.GROUP_PRIOR_GAIN for each in moves.listing if each[1:]}

    def record(self, move: Move, reading: PairTiming) -> None:
        if reading.gain is None:
            self._failed.add(move)
        elif move:
            self._tried[move[0].dimension] += len(move) == 1 and move not in self._readings
            self._readings[move].append(reading)

    def ban(self, move: Move) -> None:
        self._failed.add(move)

    def dismiss(self, move: Move, base: Point) -> None:
        """It does not pay, and is left alone until the code or a knob changes."""
        self._dismissed[move] = self._shape(base)

    def follow(self, leader: Point) -> None:
        self._leader = leader

    def applied(self, base: Point, move: Move) -> Point | None:
        """With what the move needs, and without what it conflicts with."""
        moves = self.moves
        if len(move) == 1:
            return moves.with_choice(base, move[0])
        slots = set(map(moves.slot, move))
        others = [choice for choice in base if moves.slot(choice) not in slots]
        if moves.allows(whole := point([*others, *move])):
            return whole
        return moves.repaired(others, move) if moves.allows(move) else None

    def bar(self, move: Move) -> float:
        return sum(policy.bar(self._threshold, self._testbed.traits(it).needs_wrapper) for it in move)

    def open(self, base: Standing, noise: float, trials_left: float) -> list[ScreenedChange]:
        """Every move that might still improve `base`. A clear one is ready to be tested."""
        self._base, self._noise, self._trials_left = base, noise, trials_left
        self._large.update(
            choice
            for choice, own in base.own.items()
            if self.moves.dimensions[choice.dimension].build_cost
            and policy.reshapes_code(own.speedup.estimate, self._testbed.traits(choice).is_source)
        )
        found: dict[Move, ScreenedChange] = {}
        singles = [(it,) for it in self.moves.single_choices if self.proposes and it not in base.point]
        for move in singles:
            if candidate := self._candidate(move):
                found[move] = candidate
        if self.proposes:
            self._sample_sequences()
            self._group_idle_changes(list(found.values()))
        failed = [move[0] for move in self._failed if len(move) == 1]
        for group, prior_gain in ((self._leader, None), *self._groups.items()):
            found |= {it.move: it for it in self._parts(without(group, (*base.point, *failed)), prior_gain)}
        return list(found.values())

    def _shape(self, chosen: Point) -> Point:
        """The choices after which a setting may be worth something else."""
        return tuple(it for it in chosen if it in self._large or self._testbed.traits(it).is_knob)

    def _candidate(self, move: Move, prior_gain: float | None = None) -> ScreenedChange | None:
        base, traits = self._base, self._testbed.traits
        if not move or move in self._failed or any((choice,) in self._failed for choice in move):
            return None
        is_source = all(traits(choice).is_source for choice in move)
        if move in self._dismissed and (is_source or self._dismissed[move] == self._shape(base.point)):
            return None
        slots = set(map(self.moves.slot, move))
        displaced = [choice for choice in base.point if self.moves.slot(choice) in slots]
        lost = sum(math.log(base.own[choice].speedup.estimate) for choice in displaced)
        prior_gain = prior_gain or sum(self._prior_gains[choice] for choice in move)
        readings = self._readings.get(move, [])
        siblings = self._tried[move[0].dimension] - bool(readings) if len(move) == 1 else 0
        prior, least = policy.prior(prior_gain, siblings, lost), self.bar(move)
        if traits(move[0]).parent in displaced:
            prior = policy.prior(prior_gain, 0, 0.0)
        if not readings:
            return ScreenedChange(move, prior, None, 0, least)

        def displaces_the_same(reading: PairTiming) -> bool:
            return [it for it in reading.reference if self.moves.slot(it) in slots] == displaced

        shape = self._shape(base.point)
        alike = list(filter(displaces_the_same, readings))
        if current := [it for it in alike if is_source or self._shape(it.reference) == shape]:
            return ScreenedChange(move, prior, self._pooled(current), len(current), least)
        seen = self._pooled(alike or readings)
        seen = seen if alike else Belief(seen.mean - lost, seen.error)
        return ScreenedChange(move, prior, policy.outdated(seen, prior_gain), 0, least)

    def _pooled(self, readings: Sequence[PairTiming]) -> Belief:
        if not readings[-1].spread:
            return Belief(0.0, 0.0)
        timed = [(it.gain or 0.0, it.spread**-2) for it in readings if it.spread]
        total = sum(weight for _, weight in timed)
        return Belief(sum(gain * weight for gain, weight in timed) / total, self._noise / math.sqrt(total))

    def _sample_sequences(self) -> None:
        moves = self.moves
        if len(self._samples) < policy.MOST_SEQUENCE_GROUPS and all(
            it in self._readings or it in self._failed for it in self._samples[-policy.SEQUENCE_GROUP_SIZE :]
        ):
            for _ in range(policy.SEQUENCE_GROUP_SIZE):
                if sample := moves.merged(moves.sample_sequences(policy.SEQUENCE_GROUP_SIZE)):
                    self._samples.append(sample)
                    self._groups[sample] = policy.GROUP_PRIOR_GAIN

    def _group_idle_changes(self, singles: Sequence[ScreenedChange]) -> None:
        moves, shape = self.moves, self._shape(self._base.point)
        idle = [
            it.move[0]
            for it in singles
            if it.screenings and it.seen and not it.is_clear and it.seen.mean >= -2 * it.seen.error
            if moves.dimensions[it.move[0].dimension].build_cost <= 1
            if not self._testbed.traits(it.move[0]).needs_wrapper
            if it.move[0].dimension not in dict(self._base.point)
        ]
        likely = self._likeliest_first(moves.merged(self._likeliest_first(idle)))
        for size in policy.GROUP_SIZES:
            is_ripe = len(likely) >= 2 * size or all(it.seen for it in singles)
            if (
                is_ripe
                and (shape, size) not in self._probed
                and len(group := moves.repaired(likely[:size])) > 1
            ):
                self._probed.add((shape, size))
                self._groups[group] = statistics.fmean(self._prior_gains[it] for it in group)

    def _likeliest_first(self, choices: Iterable[Choice]) -> list[Choice]:
        return sorted(choices, key=lambda it: -self._prior_gains[it])

    def _parts(self, move: Move, prior_gain: float | None) -> Iterator[ScreenedChange]:
        """The move itself, or if it is a group that clearly gains, the parts of it that may hold the gain."""
        if not (whole := self._candidate(move, prior_gain if move[1:] else None)):
            return
        if len(move) == 1 or not whole.is_clear:
            yield whole
            return
        halves = self._screenable(self._halves_of(move), whole)
        for half in sorted((it for it in halves if it.is_clear), key=lambda it: len(it.move)):
            if parts := list(self._parts(half.move, whole.gain / 2)):
                yield from parts  # depth first, so that one change is soon kept
                return
        if not all(it.seen for it in halves) or sum(max(it.gain, 0) for it in halves) >= whole.gain / 2:
            yield from (it for it in halves if not it.is_clear)
            return
        smaller = self._screenable([without(move, (it,)) for it in move], whole)
        if unscreened := [it for it in smaller if not it.seen]:
            yield from unscreened
        elif (best := max(smaller, key=lambda it: it.gain, default=None)) and best.gain >= whole.gain / 2:
            yield from self._parts(best.move, whole.gain / 2)
        else:
            yield whole

    def _halves_of(self, move: Move) -> tuple[Move, Move]:
        """The first has the likelier choices, and no more than the trials that are left could take apart."""
        if move not in self._halves:
            size = min(len(move) // 2, 2 ** int(min(max(self._trials_left - 1, 0), 60) // 2))
            likely = self._likeliest_first(move)[:size]
            first = tuple(choice for choice in move if choice in likely)
            self._halves[move] = first, without(move, first)
        return self._halves[move]

    def _screenable(self, parts: Sequence[Move], whole: ScreenedChange) -> list[ScreenedChange]:
        """Those that can stand without the rest of the group."""
        base = self._base.point
        found = (
            self._candidate(part, whole.gain / 2)
            for part in parts
            if (applied := self.applied(base, part)) and without(applied, base) == part
        )
        return list(filter(None, found))
