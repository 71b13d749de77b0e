"""How long the next build will take, going by those that were measured."""

import statistics
from collections import defaultdict

from hotloop.tuning.domain import Point, without
from hotloop.tuning.engine.testbed import PairTiming, Purpose, Testbed


class BuildTimes:
    def __init__(self, testbed: Testbed) -> None:
        self._testbed = testbed
        self._measured: dict[tuple[float, bool], list[float]] = defaultdict(list)
        self._built: dict[Point, bool] = {(): True}
        """Whether the build was a whole one."""
        self.read_domain()

    def read_domain(self) -> None:
        self._costs = {it.name: it.build_cost for it in self._testbed.domain.dimensions}

    def slowing(self, point: Point) -> Point:
        """Its choices that make every build cost more than the original's, as a profile-guided build does."""
        return tuple(choice for choice in point if self._costs[choice.dimension] > 1)

    def _cost(self, reference: Point, point: Point) -> float:
        changed = (*without(point, reference), *without(reference, point))
        own = max((self._costs[choice.dimension] for choice in changed), default=0.0)
        return own and max([own, *(self._costs[choice.dimension] for choice in self.slowing(point))])

    def record(self, reading: PairTiming, purpose: Purpose) -> None:
        if reading.gain is None or purpose is Purpose.IN_PLACE:
            return
        if reading.build_seconds:
            key = self._cost(reading.reference, reading.point), purpose is Purpose.SCREEN
            self._measured[key].append(reading.build_seconds)
        self._built[reading.point] = self._built.get(reading.point) or reading.is_whole_build
        self._built[reading.reference] = True

    def seconds(self, reference: Point, point: Point, *, whole: bool) -> float:
        """To build `point` once `reference` is built. Screening needs no `whole` build."""
        if point in self._built and (self._built[point] or not whole):
            return 0.0
        cost = self._cost(reference, point)
        measured = self._measured.get((cost, not whole))
        return statistics.fmean(measured) if measured else cost * self._testbed.build_seconds

    def seconds_afresh(self, point: Point) -> float:
        """For a clean build of what is handed over. One with other flags throughout was clean already."""
        traits = map(self._testbed.traits, point)
        if not any(it.is_source or it.needs_wrapper for it in traits):
            return 0.0
        return self._testbed.build_seconds * max([1.0, *(self._costs[it.dimension] for it in point)])
