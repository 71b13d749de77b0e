"""`--modernize`: adds the newer spellings of OpenMP to the result, if fresh runs show it to be no slower."""

import math
from collections.abc import Sequence
from contextlib import suppress

from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.comparison import FEWEST_PAIRS, TimingVerdict
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Pair, speedup_of
from hotloop.tuning.domain import Choice, Point, point, without
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.testbed import OwnGain, Purpose, Rejected, Round, Standing, Testbed
from hotloop.tuning.measurement.project_testbed import ProjectTestbed

_NO_SLOWER = 1 / 1.03


def with_newer(testbed: Testbed, base: Standing, newer: Sequence[Choice]) -> Standing:
    """Adds all that fit, or else each half in turn, unless they are slower or give other results."""
    groups = [newer]
    with suppress(OutOfTime):
        while groups:
            grown = base.point
            for choice in (group := groups.pop(0)):
                if choice.dimension not in dict(grown) and testbed.domain.allows(
                    more := point([*grown, choice])
                ):
                    grown = more
            if grown == base.point:
                continue
            if own := _own_gain(testbed, base, grown):
                added = dict.fromkeys(without(grown, base.point), own)
                base = Standing(grown, {**base.own, **added}, base.gain)
            elif half := len(group) // 2:
                groups += [group[:half], group[half:]]
    return base


def _own_gain(testbed: Testbed, base: Standing, grown: Point) -> OwnGain | None:
    pairs = []
    for _ in range(FEWEST_PAIRS):
        (readings,) = testbed.measure([Round(Purpose.TEST, base.point, (grown,), reference_gain=base.gain)])
        if not readings:
            raise OutOfTime
        if readings[0].gain is None:
            return None
        pairs.append(Pair(math.exp(readings[0].gain), 1.0))
    speedup = speedup_of(pairs)
    is_kept = speedup.high >= 1 and speedup.estimate >= _NO_SLOWER
    return OwnGain(speedup, Method.RACE if testbed.is_racing else Method.PLAIN, grown) if is_kept else None


def modernized(
    testbed: ProjectTestbed, incumbent: Standing | None, newer: Sequence[Choice]
) -> Standing | None:
    """None unless one was added, and the whole is still faster, or with no gain before, at least no slower."""
    base = incumbent or Standing()
    with testbed.budget.at_most(testbed.budget.left / 2):
        grown = with_newer(testbed, base, newer)
    full_size = testbed.full_run_seconds is not None
    with suppress(OutOfTime, Rejected):
        if grown is not base and not testbed.complaint(grown.point, full_size=False):
            found = testbed.confirm(grown.point, policy.MOST_PAIRS, full_size=full_size, gain_only=False)
            if found.verdict is TimingVerdict.FASTER or (not incumbent and found.speedup.low >= _NO_SLOWER):
                return Standing(grown.point, grown.own, grown.gain, found, full_size)
    return None
