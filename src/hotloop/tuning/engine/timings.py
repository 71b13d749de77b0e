"""Holds rounds on the testbed, and learns from them how noisy the machine is and how long builds take."""

import math
from collections.abc import Sequence

from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.race import Method
from hotloop.tuning.domain import Point
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.build_times import BuildTimes
from hotloop.tuning.engine.noise import Noise
from hotloop.tuning.engine.policy import Belief
from hotloop.tuning.engine.testbed import PairTiming, Purpose, Round, Testbed
from hotloop.tuning.options import TuneOptions


class Timings:
    def __init__(self, testbed: Testbed, options: TuneOptions) -> None:
        self._testbed = testbed
        self._most_trials = options.trials or math.inf
        self.builds = BuildTimes(testbed)
        self.noises = {Method.RACE: Noise(), Method.PLAIN: Noise()}
        self._usual = Method.RACE if testbed.is_racing else Method.PLAIN
        self.screening_noise = self.noises[self._usual] if options.fitness == "wall" else Noise()

    @property
    def trials_left(self) -> float:
        return self._most_trials - self._testbed.trials

    def method(self, move: Point) -> Method:
        """By which a test of these choices is timed."""
        is_plain = any(self._testbed.traits(choice).needs_plain_runs for choice in move)
        return Method.PLAIN if is_plain else self._usual

    def guess(self, method: Method) -> float:
        """At the noise, before any timing by this method has been repeated."""
        if method is self._usual:
            return self._testbed.noise
        return policy.PLAIN_OVER_RACED * self.noise(self._usual)

    def noise(self, method: Method) -> float:
        return self.noises[method].deviation(self.guess(method))

    @property
    def noise_of_screening(self) -> float:
        return self.screening_noise.deviation(self._testbed.noise)

    def most_rounds(self) -> int:
        return policy.most_rounds(self._testbed.budget.left, self._testbed.run_seconds, self._testbed.jobs)

    def worth_of_screening(self, belief: Belief, move: Point = (), bar: float = 0.0) -> float:
        provable = policy.provable(self.noise(self.method(move)), self.most_rounds())
        return policy.worth_of_screening(belief, self.noise_of_screening, max(bar, provable))

    def hold(self, rounds: Sequence[Round]) -> list[list[PairTiming]]:
        """Raises OutOfTime if there was time for nothing."""
        found = self._testbed.measure(rounds)
        if not any(found) and all(held.purpose is not Purpose.IN_PLACE for held in rounds):
            raise OutOfTime
        for held, readings in zip(rounds, found, strict=True):
            for reading in readings:
                self.builds.record(reading, held.purpose)
        return found
