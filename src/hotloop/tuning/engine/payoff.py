"""The test that a change must pass to be kept: fresh timings with it and without it, until the answer is known."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import anytime_speedup
from hotloop.tuning.domain import Point
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.noise import Noise, squares
from hotloop.tuning.engine.policy import Belief
from hotloop.tuning.engine.testbed import OwnGain, PairTiming, Purpose, Round, Standing


@dataclass(eq=False)
class PayoffTest:
    before: Point
    after: Point
    expected: float
    bar: float
    most: int
    """Rounds."""
    method: Method
    noise: Noise
    risk: float
    has_passed_before: bool = False
    gains: list[float] = field(default_factory=list)
    pays: bool | None = None
    """None while it is undecided."""
    own: OwnGain | None = None
    """Set if it has shown a gain."""

    @property
    def mean(self) -> float:
        return statistics.fmean(self.gains) if self.gains else self.expected

    def read(self, held: Round, readings: Sequence[PairTiming]) -> None:
        """Takes its timings from a round, if that has both of its variants."""
        before, after = (
            [it for it in readings if it.point == point]
            or [PairTiming((), (), 0.0, 0.0)] * held.repeats * (point == held.reference)
            for point in (self.before, self.after)
        )
        for one, other in zip(before, after, strict=False):
            if self.pays is not None or one.gain is None or other.gain is None:
                return
            if not (one.spread or other.spread) or one.binary == other.binary:
                self.pays = False
                return
            self.gains.append(other.gain - one.gain)
            self.noise.add(self, self.gains[-1])

    def decide(self) -> None:
        count = len(self.gains)
        if self.pays is not None or count < policy.FEWEST_ROUNDS:
            return
        variance, freedom = self.noise.apart_from(self)
        freedom = min(freedom, policy.MOST_FREEDOM)
        variance = (freedom * variance + squares(self.gains)) / (freedom + count - 1)
        speedup = anytime_speedup(count, self.mean, variance, freedom + count - 1, self.risk)
        seen = Belief(self.mean, math.sqrt(variance / count))
        if speedup.low > 1 and seen.mean > self.bar:
            self.pays, self.own = True, OwnGain(speedup, self.method, self.after)
        elif self.has_passed_before:
            if policy.has_stopped_paying(seen, self.bar, self.expected) or count >= self.most:
                self.pays = seen.mean > self.bar
        elif (
            count >= self.most
            or policy.is_too_small(seen, math.log(speedup.estimate / speedup.low), self.bar)
            or policy.is_hopeless(seen, max(self.bar, policy.provable(math.sqrt(variance), self.most)))
        ):
            self.pays = False


def rounds_for(
    tests: Sequence[PayoffTest], base: Standing, width: int, jobs: int, noise: Callable[[Method], float]
) -> list[Round]:
    """The next rounds of the undecided tests.

    One job times them together, so that they share runs. Many jobs take one each, and hold its rounds side by side.
    """
    gains = {base.point: base.gain}
    for test in tests:
        before = gains.setdefault(test.before, gains.get(test.after, base.gain) - test.mean)
        gains.setdefault(test.after, before + test.mean)
    undecided = [test for test in tests if test.pays is None]
    groups = [[test] for test in undecided] if jobs >= len(undecided) else list(_packed(undecided, width))
    groups = groups[:jobs]
    wanted = [
        max(min(policy.rounds_to_ask_for(it.mean, it.bar, noise(it.method)), it.most - len(it.gains)), 1)
        for it, *_ in groups
    ]
    repeats = policy.repeats(wanted, jobs)
    asked = [math.ceil(it / repeats) for it in wanted]
    spare = min((jobs - len(groups)) / max(sum(asked) - len(groups), 1), 1)
    rounds = []
    for group, own_rounds, own_jobs in zip(groups, wanted, asked, strict=True):
        first = group[0]
        points = dict.fromkeys(point for test in group for point in (test.before, test.after))
        reference = base.point if base.point in points else first.before
        del points[reference]
        expected = tuple(gains[point] - gains[reference] for point in points)
        held = Round(Purpose.TEST, reference, tuple(points), expected, gains[reference])
        held = replace(held, plain=first.method is Method.PLAIN, repeats=min(repeats, own_rounds))
        rounds += [held] * (1 + int(spare * (own_jobs - 1)))
    return rounds


def _packed(tests: Sequence[PayoffTest], width: int) -> Iterator[list[PayoffTest]]:
    group: list[PayoffTest] = []
    for test in tests:
        points = {point for each in (*group, test) for point in (each.before, each.after)}
        if group and (len(points) > width + 1 or test.method is not group[0].method):
            yield group
            group = []
        group.append(test)
    yield group
