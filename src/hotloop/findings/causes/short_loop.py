"""Inner loops that end before they have paid for their start."""

from hotloop.findings.attribution import Attribution, Clues, percent
from hotloop.findings.loops import HotLoop
from hotloop.results.profiling.findings import Cause

_FEW_PASSES, _FEW_INSTRUCTIONS = 4.5, 120
_SOME_PASSES = 20
_FEWEST_ENTRIES = 8
_REMEDIES = frozenset({"specialise", "interchange", "fuse", "unroll"})


def short_loop(_: Clues, loop: HotLoop) -> Attribution | None:
    if loop.entries < _FEWEST_ENTRIES or loop.inner or loop.callees or loop.source.is_routine:
        return None
    instructions = loop.executed.total() / loop.entries
    if loop.passes_per_entry > _FEW_PASSES or instructions > _FEW_INSTRUCTIONS:
        return None
    return Attribution(
        Cause.SHORT_LOOP,
        "short",
        loop.source.place,
        loop.costs,
        f"The {loop.name} is too short to pay for its start and end.",
        "Make a long loop the innermost, or give this one a length that the compiler knows, so that it is unrolled.",
        (
            f"It was entered {loop.entries:,} times in the traces, for {loop.passes_per_entry:.1f} passes of "
            f"its compiled code and {instructions:.0f} instructions each time.",
        ),
        _REMEDIES,
    )


def costly_starts(_: Clues, loop: HotLoop) -> Attribution | None:
    """The time to start an inner loop is mostly charged to the loop around it."""
    inner = [it for it in loop.inner if it.entries and it.passes_per_entry <= _SOME_PASSES]
    entries = sum(it.entries for it in inner)
    arithmetic = sum(count for instruction, count in loop.instructions if instruction.lanes)
    if entries < _FEWEST_ENTRIES or not loop.is_traced or arithmetic > 0.1 * loop.executed.total():
        return None
    busiest = max(inner, key=lambda it: it.entries)
    return Attribution(
        Cause.SHORT_LOOP,
        "short",
        busiest.source.place,
        loop.costs,
        f"The {busiest.name} is short, and starting such loops takes the time of the code around it.",
        "Fuse the inner loops, give them a length that the compiler knows, or make a long loop the innermost.",
        (
            f"They make {sum(it.passes for it in inner) / entries:.1f} passes each time, and only "
            f"{percent(arithmetic / loop.executed.total())} of the traced instructions around them are arithmetic.",
        ),
        _REMEDIES,
    )
