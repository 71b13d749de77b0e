"""Throwing and catching C++ exceptions."""

import re
from collections.abc import Iterator

from hotloop.findings.attribution import Attribution, Clues, grouped, percent
from hotloop.findings.costs import Cost, Costs
from hotloop.results.profiling.findings import Cause

_THROWING = re.compile(
    r"__cxa_((re)?throw|(allocate|free)_exception|(begin|end)_catch)|_Unwind_\w+|__gxx_personality_v0"
    r"|std::(__1::)?__throw_\w+|_dl_find_object"
)


def _is_throwing(cost: Cost) -> bool:
    return any(map(_THROWING.match, cost.path.below))


def exceptions(clues: Clues, costs: Costs) -> Iterator[Attribution]:
    """A sample in the unwinder has no callers, since finding them takes the unwinder. Those samples are
    shared out as the rest of the exceptions' time is."""
    placed = {cost: share for cost, share in costs.items() if cost.path.lines and _is_throwing(cost)}
    unwinding = {
        cost: share
        for cost, share in costs.items()
        if not cost.path.lines and (_is_throwing(cost) or (cost.path.library or "").startswith("libgcc_s"))
    }
    whole, unplaced = sum(placed.values()), sum(unwinding.values())
    for routine, own in grouped(placed, lambda cost: clues.outline.routine_name(cost.path.lines[0])).items():
        part = {cost: share * sum(own.values()) / whole for cost, share in unwinding.items()}
        yield Attribution(
            Cause.OTHER,
            "exceptions",
            clues.hottest_line(own),
            own | part,
            f"`{routine}` spends its time throwing and catching exceptions.",
            "Each throw takes microseconds. For a case that is common, test for it first or return a status.",
            (f"{percent(own)} of the run was sampled in throws here, and {percent(part)} in the unwinder.",),
            charged={cost: share * (1 + unplaced / whole) for cost, share in own.items()},
        )
