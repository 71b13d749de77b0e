"""Picks the next run of the original, until its output is explained or nothing more could explain it."""

from hotloop.lab.check.calibration.conditions import PLAIN, SCALE, Conditions, FakeClock, Suspect
from hotloop.lab.check.calibration.history import History

_LONG_RUN = 20.0
"""Seconds. A longer run is repeated less often."""
_FEWEST_PLAIN = 2
_CONFIRMING_PAIRS, _USUAL_PAIRS, _MOST_PAIRS = 2, 3, 6
"""Of runs under the fake clock: to confirm the first pair, to follow up a lead, and where results seem to vary."""
_MOST_PAUSED = 8
_SPREAD_RUNS, _LONG_SPREAD_RUNS = 7, 4
"""Repeats that measure how far last digits vary."""
_SLOW_PATTERNS = (0, 2, 5)
_ASSUMED_READINGS = 100
"""How often a run is taken to read the clock, until one has been counted."""
_FASTEST_PATTERN, _FASTEST_FACTOR = 4, 30
"""From this pattern on, a fast pair is so many times faster still, which gives a rate more digits."""


def _next_clock(history: History) -> Conditions | None:
    """The second run of a pair, or the first of the next. Whatever the original did not survive is left out."""
    faked = [run for run in history.runs if run.conditions.clock]
    failed = [conditions for conditions in history.failed if conditions.clock]
    elsewhere = not failed
    is_slow_possible = not any(conditions.is_slow and not conditions.elsewhere for conditions in failed)
    if any(not (conditions.is_slow or conditions.elsewhere) for conditions in failed):
        return None
    last = faked[-1].conditions.clock if faked else None
    if last and last.scale == 1 and (last.step or is_slow_possible):
        return Conditions(FakeClock(last.pattern, SCALE, last.step), elsewhere)
    pattern = last.pattern + 1 if last else 0
    if is_slow_possible and pattern in _SLOW_PATTERNS:
        return Conditions(FakeClock(pattern, 1), elsewhere)
    readings = max([1 if faked else _ASSUMED_READINGS, *(run.clock_readings for run in faked)])
    # Rank 0's jumps are doubled in odd patterns.
    step = history.first.record.seconds / readings / SCALE / (1 + pattern % 2)
    if pattern >= _FASTEST_PATTERN:
        step /= _FASTEST_FACTOR
    return Conditions(FakeClock(pattern, 1, step), elsewhere)


def next_conditions(history: History, suspects: Suspect) -> Conditions | None:
    """`suspects` are what a variant's output has given reason to look into."""
    done = [run.conditions for run in history.runs]
    tried = [*done, *history.failed]
    plain, paused = done.count(PLAIN), sum(conditions.paused for conditions in tried)
    pairs = sum(conditions.clock is not None for conditions in done) / 2
    studies, is_long = history.studies.values(), history.first.record.seconds > _LONG_RUN
    doubts = [doubt for _, doubt in history.doubts]
    is_uneven = any(study.intermittent.is_uneven for study in studies)
    is_unsteady = any(study.intermittent.unsteady for study in studies)
    is_open = bool(doubts or is_uneven)
    has_ranks = any(run.ranks > 1 for run in history.runs)  # which is the slowest shows only in two pairs
    leads = [doubt.best for doubt in doubts if doubt.best.chance < 1]
    pausing_may_explain = any(lead.is_by_pausing for lead in leads)
    clock_may_explain = any(not lead.is_by_pausing for lead in leads) or any(
        study.intermittent.is_promising for study in studies
    )
    needs_confirming = is_open or has_ranks or Suspect.SPEED in suspects
    clock = _next_clock(history)

    if clock and (pairs == 0 or (pairs < _CONFIRMING_PAIRS and needs_confirming)):
        return clock
    if plain < _FEWEST_PLAIN and (
        is_open or history.disturbed or history.array_spreads or not history.reruns
    ):
        return PLAIN
    if (
        clock
        and clock_may_explain
        and pairs < (_MOST_PAIRS if history.varying or is_unsteady else _USUAL_PAIRS)
    ):
        return clock
    may_be_hidden = history.varying or (Suspect.HIDDEN_CLOCK in suspects and not is_long)
    if (may_be_hidden and paused == 0) or (pausing_may_explain and paused < _MOST_PAUSED):
        return Conditions(paused=True)
    only_digits_vary = (history.spread or history.array_spreads) and not history.varying
    if only_digits_vary and len(history.reruns) < (_LONG_SPREAD_RUNS if is_long else _SPREAD_RUNS):
        return PLAIN
    if history.project.check.rtol or Suspect.ROUNDING in suspects:
        rounded = (Conditions(rounding="up"), Conditions(rounding="down"))
        return next((conditions for conditions in rounded if conditions not in tried), None)
    return None
