"""Allocating and freeing, and the page faults that follow when freed memory goes back to the system."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, pairwise

from hotloop.findings.attribution import Attribution, Clues, grouped, listed, percent
from hotloop.findings.costs import Cost, Costs
from hotloop.findings.library import LibraryWork, measured_in, work_of
from hotloop.lab.profiling.samples import Arrival
from hotloop.results.profiling.findings import Cause

ALLOCATING = LibraryWork(
    Cause.ALLOCATION,
    r"(__libc_|c)?(m|c|re)?alloc|c?free|posix_memalign|aligned_alloc|memalign|m(un|re)?map(64)?|s?brk"
    r"|operator (new|delete)|std::(vector|deque)::(_M_realloc_\w+|_M_default_append|reserve)|std::make_shared"
    r"|_FortranA(Allocatable|Pointer)(Allocate|Deallocate)\w*|for_(de)?alloc\w*",
    "allocating and freeing memory",
    "Allocate these arrays once, outside the loop that calls this code, and reuse them. Small ones can have a "
    "fixed size. For a container that grows, reserve its size first, or double it when it is full.",
    frozenset(
        {
            "scratch",
            "fixed",
            "reserve",
            "small-arrays",
            "keep-arrays",
            "result-to-argument",
            "fuse-statements",
        }
    ),
)
_RETURNED_PER_FAULTED = 0.03
"""Giving a page back takes the kernel well over this share of the time that faulting it in again takes."""
_FEWEST_TENTHS = 3
_FREEING = re.compile(r"free|delete|munmap|(?i:dealloc)")


def allocations(clues: Clues, costs: Costs, table: Sequence[LibraryWork]) -> Iterator[Attribution]:
    """One finding for the program, since one line's `free` costs another line its page faults."""
    calls = {
        it: share for it, share in costs.items() if (work := work_of(it, table)) and work[0] is ALLOCATING
    }
    faults = {
        cost: share
        for cost, share in costs.items()
        if cost.arrival is Arrival.IN_PAGE_FAULT and cost.path.lines and _is_own_touch(cost, table)
    }
    returns = _in_kernel(calls)
    is_refaulted = _recurs(returns) and sum(returns.values()) >= _RETURNED_PER_FAULTED * sum(faults.values())
    if calls:
        yield _of_calls(clues, calls, faults if is_refaulted else {}, measured_in(calls, table))
    if faults and not is_refaulted:
        place = clues.hottest_line(faults)
        yield Attribution(
            Cause.ALLOCATION,
            "first touch",
            place,
            faults,
            f"Fresh memory is touched for the first time in `{place.function}`.",
            "Allocate less, or reuse arrays. Huge pages make the faults fewer, and `tune` tries them. If this "
            "is only the start of the run, it matters less in a longer one.",
            (f"{percent(faults)} of the run was sampled in page faults.",),
        )


def _is_own_touch(cost: Cost, table: Sequence[LibraryWork]) -> bool:
    """A library's faults are its own, unless it is copying or filling for the program."""
    work = work_of(cost, table)
    return work[0].cause is Cause.COPY if work else cost.path.library is None


def _in_kernel(costs: Costs) -> Costs:
    return {cost: share for cost, share in costs.items() if cost.arrival is Arrival.IN_SYSTEM_CALL}


def _allocating(costs: Costs) -> Costs:
    """Those that do not free, if there are any."""
    return {it: share for it, share in costs.items() if not any(map(_FREEING.search, it.path.below))} or costs


def _recurs(costs: Costs) -> bool:
    return len({tenth for cost in costs for tenth in cost.tenths}) >= _FEWEST_TENTHS


def _of_calls(clues: Clues, calls: Costs, faults: Costs, measured: str) -> Attribution:
    wrappers = _wrappers(clues, calls | faults)

    def at_caller(cost: Cost) -> Cost:
        lines = tuple(dropwhile(lambda line: line.function in wrappers, cost.path.lines))
        return replace(cost, path=replace(cost.path, lines=lines or cost.path.lines))

    charged = {at_caller(cost): share for cost, share in calls.items()}
    routines = grouped(charged, lambda cost: clues.outline.routine_name(cost.path.lines[0]))
    returned = {name: sum(_in_kernel(own).values()) for name, own in routines.items()}
    for name, own in routines.items():
        if faults and returned[name]:
            follows, lines = sum(faults.values()) * returned[name] / sum(returned.values()), _allocating(own)
            charged |= {cost: share * (1 + follows / sum(lines.values())) for cost, share in lines.items()}
    shares = {name: sum(charged[cost] for cost in own) for name, own in routines.items()}
    names = [
        it
        for it in sorted(shares, key=lambda name: -shares[name])
        if shares[it] >= 0.1 * max(shares.values())
    ]
    evidence = [measured]
    if sum(faults.values()) >= 0.005:
        touch = clues.hottest_line(faults)
        evidence.append(
            f"A further {percent(faults)} is page faults, most at line {touch.line} of `{touch.function}`: freed "
            "memory goes back to the system and is faulted in again. They are charged to the lines that allocate it."
        )
    return Attribution(
        Cause.ALLOCATION,
        "allocating",
        clues.hottest_line(_allocating(routines[names[0]])),
        calls | faults,
        f"Memory is allocated and freed{' again and again' * _recurs(calls)} in {listed(names)}.",
        ALLOCATING.advice,
        tuple(evidence),
        ALLOCATING.remedies,
        charged=charged,
    )


def _wrappers(clues: Clues, allocating: Costs) -> set[str]:
    """The project's own `malloc` and `free`: routines that do little else, and that several lines call."""
    callers = defaultdict(set)
    balance: dict[str, float] = defaultdict(float)
    for cost, share in clues.timeline.costs.items():
        for line, caller in pairwise(cost.path.lines):
            callers[line.function].add(caller)
            balance[line.function] += (
                share if cost in allocating and not cost.path.instruction else -4 * share
            )
    return {name for name, lines in callers.items() if len(lines) > 1 and balance[name] > 0}
