"""What is known of each point: its observations pooled, and a ranking that allows for their noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hotloop.tuning.domain import Observation, Point

USUAL_ERROR = 0.02
"""For a timing that came with no error of its own."""
LEAST_ERROR = 0.002


@dataclass(frozen=True)
class Estimate:
    gain: float
    """The logarithm of the speedup."""
    error: float


def estimate_of(observation: Observation) -> Estimate | None:
    """None for a failure. The error is zero only for the original's own binary."""
    speedup, error = observation.speedup, observation.error
    if speedup is None or not 0 < speedup < math.inf:
        return None
    if speedup == 1 and error == 0:
        return Estimate(0.0, 0.0)
    return Estimate(math.log(speedup), max(error, LEAST_ERROR) if 0 < error < math.inf else USUAL_ERROR)


def _pooled(estimates: Sequence[Estimate]) -> Estimate:
    if any(each.error == 0 for each in estimates):
        return Estimate(0.0, 0.0)
    weight = sum(each.error**-2 for each in estimates)
    return Estimate(sum(each.gain * each.error**-2 for each in estimates) / weight, weight**-0.5)


class ObservationHistory:
    def __init__(self) -> None:
        self.trials = 0
        self.failed: dict[Point, None] = {}
        """In the order told. One failure outweighs any timing: to be wrong now and then is to be wrong."""
        self.timed: dict[Point, Estimate] = {}
        self._timings: dict[Point, list[Estimate]] = {}

    def __contains__(self, point: object) -> bool:
        return point in self.timed or point in self.failed

    def record(self, point: Point, observation: Observation) -> None:
        self.trials += 1
        estimate = estimate_of(observation)
        if estimate is None:
            self.failed[point] = None
            self.timed.pop(point, None)
        elif point not in self.failed:
            self._timings.setdefault(point, []).append(estimate)
            self.timed[point] = _pooled(self._timings[point])

    def repeats(self, point: Point) -> int:
        return len(self._timings.get(point, ()))

    def gain(self, point: Point) -> float:
        """Zero for the original, and minus infinity for a point that failed or was never run."""
        if not point:
            return 0.0
        return self.timed[point].gain if point in self.timed else -math.inf

    def noise_factor(self) -> float:
        """How much more repeated timings differ than their errors say they should."""
        squares, freedom = 3.0, 3
        for point, pooled in self.timed.items():
            if pooled.error:
                timings = self._timings[point]
                squares += sum(min(((each.gain - pooled.gain) / each.error) ** 2, 25) for each in timings)
                freedom += len(timings) - 1
        return max(1.0, math.sqrt(squares / freedom))

    def ranked(self, threshold: float) -> list[Point]:
        """By gain less its error, so that one lucky timing does not beat a well-measured rival."""
        factor = self.noise_factor()
        gains = {point: each for point, each in self.timed.items() if each.gain > math.log1p(threshold)}
        return sorted(gains, key=lambda point: (factor * gains[point].error - gains[point].gain, len(point)))
