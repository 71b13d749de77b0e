"""The price of exactness: what flags that change last digits would add to the result. They are never handed over."""

import math
from contextlib import suppress

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench
from hotloop.lab.outcome import Outcome
from hotloop.lab.recipe import Recipe
from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.comparison import TimingVerdict, settle
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Pair, Speedup
from hotloop.lab.workload import Workload
from hotloop.results.tuning.result import UNCHANGED, Rounding
from hotloop.tuning.domain import Choice, Point, point
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.testbed import Standing
from hotloop.tuning.spaces.candidate_spaces import CandidateSpaces
from hotloop.tuning.spaces.union import Union

_ROUNDING_DIMENSIONS = ("flags: level", "flags: target", "flags: arithmetic")
_HEADROOM, _LEAST_RTOL = 10, 1e-12
"""A search under the tolerance meets other orders of the same operations, which differ by other amounts."""


class _NotOnlyRounding(Exception):
    """The variant is wrong by more than last digits, or fails."""


def _tolerant(candidates: CandidateSpaces, kept: Point) -> Recipe:
    """The result with the likeliest flags that a tolerance would admit."""
    flags = candidates.flags(tolerance=True)
    union = Union(list({**candidates.spaces, "flags": flags}.values()))
    likeliest = [
        Choice(dimension.name, option)
        for dimension in flags.dimensions
        if dimension.name in _ROUNDING_DIMENSIONS
        for prior_gain, option in [max(zip(dimension.prior_gain, dimension.options, strict=True))]
        if prior_gain >= policy.GROUP_PRIOR_GAIN
    ]
    chosen: Point = ()
    for choice in (*likeliest, *kept):
        if choice.dimension not in dict(chosen) and union.allows(more := point([*chosen, choice])):
            chosen = more
    return union.realise(chosen)


def _product(first: Speedup, second: Speedup) -> Speedup:
    estimate = first.estimate * second.estimate
    margin = math.exp(math.hypot(*(math.log(it.high / it.estimate) for it in (first, second))))
    return Speedup(estimate, estimate / margin, estimate * margin)


def price_of_exactness(
    bench: Bench, workload: Workload, candidates: CandidateSpaces, result: Standing | None
) -> Rounding | None:
    """None unless plain runs show the tolerant variant to be faster than the result."""
    kept = result.point if result else ()
    exact, tolerances = candidates.union.realise(kept), []
    with suppress(OutOfTime, ProgramError, _NotOnlyRounding):
        variants = [bench.build(exact) if kept else bench.original, bench.build(_tolerant(candidates, kept))]

        def time_pair(_number: int) -> Pair:
            before, after = workload.time_round(variants, by=Method.PLAIN)
            if before.outcome is not Outcome.TIMED or not after.rtol:
                raise _NotOnlyRounding
            tolerances.append(after.rtol)
            return Pair(before.seconds, after.seconds)

        found = settle(time_pair, policy.ROUNDING_PAIRS, gain_only=True)
        if found.verdict is TimingVerdict.FASTER:
            so_far = result.comparison.speedup if result and result.comparison else UNCHANGED
            added = tuple(
                flag for flag in variants[1].recipe.compiler.flags if flag not in exact.compiler.flags
            )
            return Rounding(
                _product(so_far, found.speedup), max(_HEADROOM * max(tolerances), _LEAST_RTOL), added
            )
    return None
