"""How long the next build will take, going by those that were measured."""

import statistics
from collections import defaultdict

from hotloop.tuning.domain import Choice, Point, without
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.testbed import PairTiming, Purpose, Testbed


class BuildTimes:
    def __init__(self, testbed: Testbed) -> None:
        self._testbed = testbed
        self._measured: dict[tuple[float, bool], list[float]] = defaultdict(list)
        self._built: dict[Point, bool] = {(): True}
        """Whether the build was a whole one."""
        self._clean = {frozenset[Choice](): testbed.build_seconds}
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
        """For a clean build of what is handed over."""
        compiled = self._compiled(point)
        if compiled in self._clean:
            return 0.0
        like = max((it for it in self._clean if it <= compiled), key=len)
        new = compiled - like
        slowing = max(self._costs[it.dimension] for it in new)
        has_new_flags = not all(self._testbed.traits(it).is_source for it in new)
        return self._clean[like] * max(slowing, policy.BUILD_WITH_NEW_FLAGS if has_new_flags else 1.0)

    def record_afresh(self, point: Point, seconds: float) -> None:
        self._clean.setdefault(self._compiled(point), max(seconds, self._testbed.build_seconds))

    def _compiled(self, point: Point) -> frozenset[Choice]:
        return frozenset(choice for choice in point if self._costs[choice.dimension])
