"""Confirms a gain: fresh, plain runs of two built variants in alternating order, each with its output checked."""

from collections.abc import Callable
from operator import attrgetter

from hotloop.lab.bench import Variant
from hotloop.lab.outcome import Outcome
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.timing.comparison import MARGIN, MOST_PAIRS, Comparison, settle
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Pair
from hotloop.lab.workload import RunResult, Workload

Measure = Callable[[RunResult], float]
"""The seconds of a run that are compared. By default they are those of the program's own timer, if it has one."""
_SECONDS: Measure = attrgetter("seconds")


class VariantFailed(Exception):
    """A run crashed, hung or gave wrong output."""

    def __init__(self, variant: Variant, result: RunResult, place: str) -> None:
        super().__init__(f"{place}: {result.outcome}: {result.detail}")
        self.variant = variant
        self.result = result


def time_pair(
    workload: Workload, before: Variant, after: Variant, *, patient: bool = False, measure: Measure = _SECONDS
) -> Pair:
    """One plain run of each. Unless `patient`, `after` fails if it takes several times as long as `before`."""
    results = workload.time_round([before, after], by=Method.PLAIN, patient=patient)
    for variant, result in zip((before, after), results, strict=True):
        if result.outcome is not Outcome.TIMED:
            raise VariantFailed(variant, result, workload.place)
    return Pair(*map(measure, results))


def confirm(
    workload: Workload,
    before: Variant,
    after: Variant,
    *,
    most: int = MOST_PAIRS,
    margin: float = MARGIN,
    gain_only: bool = False,
    patient: bool = False,
    measure: Measure = _SECONDS,
    progress: Progress = SILENT,
) -> Comparison:
    """Times pairs until the verdict on `after` is clear, `most` are timed, or the bench's budget ends.

    Raises VariantFailed, and OutOfTime if the budget ended before the second pair did.
    """

    def next_pair(number: int) -> Pair:
        progress.step(f"timing both versions, pair {number + 1}")
        return time_pair(workload, before, after, patient=patient, measure=measure)

    return settle(next_pair, most, margin=margin, gain_only=gain_only)
