"""`compare`: which of two commands is faster."""

import math
import tempfile
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.duel import Duel
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.timing.budget import Budget, OutOfTime
from hotloop.lab.timing.comparison import FEWEST_PAIRS, Verdict, affordable, fewest_pairs, settle
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Pair
from hotloop.project.durations import format_duration, parse_duration
from hotloop.results.duel import DuelResult

_USUAL_BUDGET = 60.0


def compare(
    first: str,
    second: str,
    *,
    pairs: int | None = None,
    budget: str | float | None = None,
    folder: str | Path = ".",
    progress: Progress = SILENT,
) -> DuelResult:
    """Times shell command `second` against `first`, in `folder` itself.

    With `pairs`, exactly that many are timed. Otherwise it stops when the answer is clear, and after `budget`:
    by default a minute, or as long as the fewest pairs take.
    """
    if pairs is not None and pairs < 2:
        raise InputError(f"--pairs is {pairs}: an interval needs at least 2")
    if not first.strip() or not second.strip():
        raise InputError("compare needs two commands, and one of them is empty")
    clock = Budget(None if budget is None else parse_duration(budget))
    with tempfile.TemporaryDirectory(prefix="hotloop-") as scratch:
        try:
            progress.step("running each command once")
            duel = Duel((first, second), Path(folder).resolve(), Path(scratch), clock)

            def pair_seconds() -> float:
                return 1.05 * sum(duel.seconds) + 0.01

            def time_pair(by: Method, number: int) -> Pair:
                is_optional = by is Method.RACE and number >= FEWEST_PAIRS and pairs is None
                if is_optional and clock.left < (FEWEST_PAIRS + 2) * pair_seconds():
                    raise OutOfTime  # what is left is for the plain runs' veto
                progress.step(f"{'raced' if by is Method.RACE else 'plain'} pair {number + 1}")
                return duel.time_pair(by, number)

            method = duel.choice.method
            if pairs is None and budget is None:
                clock.seconds = max(_USUAL_BUDGET, clock.spent + 1.5 * fewest_pairs(method) * pair_seconds())
            # The first runs may have met a busy moment, so the clock ends the pairs rather than this plan.
            most = pairs or max(affordable(method, int(2 * clock.left / pair_seconds())), FEWEST_PAIRS)
            found = settle(time_pair, method, most, early=pairs is None)
        except OutOfTime:
            raise InputError(
                f"--budget {format_duration(clock.seconds)} ended before two pairs of runs were timed: "
                f"allow time for at least {fewest_pairs(Method.RACE) + 2} runs of each command"
            ) from None
    needed = math.ceil(found.more_pairs * pair_seconds()) if found.verdict is Verdict.INCONCLUSIVE else None
    reason = duel.choice.reason if found.method is method else "plain runs contradicted the race"
    return DuelResult(found.verdict, found.speedup, found.method, reason, found.raced, found.plain, needed)
