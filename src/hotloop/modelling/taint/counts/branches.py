"""Finds the branches that went one way at one value of a parameter, and another way at another."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from hotloop.lab.loopcounts.contexts import Context, JumpCount
from hotloop.lab.profiling.names import is_outlined
from hotloop.lab.profiling.samples import Address
from hotloop.modelling.taint.counts.code import Code
from hotloop.modelling.taint.observation import LoopSite, ObservedBranch, ObservedRoutine

_Choices = Iterator[tuple[Address, list[list[ObservedRoutine | LoopSite]]]]


def _taken(context: Context) -> dict[Address, set[Address]]:
    taken = defaultdict(set)
    for source, target in context.jumps:
        taken[source].add(target)
    return taken


def _has_loops(context: Context, code: Code) -> bool:
    return any(
        each.recursions or code.loops(each.function)
        for each in context.walk()
        if isinstance(each.function, Address) and code.routine(each.function)
    )


def _side(context: Context, blocks: set[Address], code: Code) -> list[ObservedRoutine | LoopSite]:
    assert isinstance(context.function, Address)
    side: list[ObservedRoutine | LoopSite] = [
        placed.site
        for placed in code.loops(context.function)
        if placed.site and placed.cycle.header in blocks and placed.outer not in blocks
    ]
    for (block, _, function), callee in context.calls.items():
        if block in blocks and (routine := code.routine(function)) and _has_loops(callee, code):
            is_region = is_outlined(routine.symbol)
            side += _side(callee, set(_taken(callee)), code) if is_region else [routine]
    return side


def _choices(one: Context, other: Context, code: Code) -> _Choices:
    """Each block that chose, with the loops on its sides."""
    assert isinstance(one.function, Address)
    flow, ways = code.flow(one.function), (_taken(one), _taken(other))
    tests = {source for cycle in flow.cycles for source, _ in cycle.exits}
    for block in ways[0].keys() & ways[1].keys() - tests:
        if ways[0][block].isdisjoint(ways[1][block]):
            sides = [
                _side(context, {each for target in taken[block] for each in flow.side(block, target)}, code)
                for context, taken in zip((one, other), ways, strict=True)
            ]
            yield block, sides
    # A call through a pointer or of a virtual function.
    for block, site, _ in one.calls.keys() - other.calls.keys():
        if any(call[1] == site and call not in one.calls for call in other.calls):
            only = [
                Context(
                    one.function,
                    calls={call: callee for call, callee in each.calls.items() if call[1] == site},
                )
                for each in (one, other)
            ]
            yield (
                site,
                [[s for s in _side(each, {block}, code) if isinstance(s, ObservedRoutine)] for each in only],
            )


def _shifts(one: Context, other: Context, code: Code) -> _Choices:
    """Each block that ran equally often, but went one way more often, as at `if (step % every == 0)`."""
    assert isinstance(one.function, Address)
    flow, ways = code.flow(one.function), (_taken(one), _taken(other))
    tests = {source for cycle in flow.cycles for source, _ in cycle.exits}
    for block in ways[0].keys() & ways[1].keys() - tests:
        targets = sorted(ways[0][block] | ways[1][block])
        before, after = (
            [each.jumps.get((block, to), JumpCount()).count for to in targets] for each in (one, other)
        )
        if before != after and sum(before) == sum(after):
            sides = (flow.side(block, target) for target in targets)
            yield block, [_side(one, side, code) or _side(other, side, code) for side in sides]


def _is_chance(
    sides: list[list[ObservedRoutine | LoopSite]], one: Context, other: Context, code: Code
) -> bool:
    """Dynamically shared loops made the same trips, and only the threads that got any of them differ."""
    assert isinstance(one.function, Address)
    same = [
        it.site
        for it in code.loops(one.function)
        if not it.steady and one.total(it.cycle.trips).count == other.total(it.cycle.trips).count
    ]
    return all(site in same for side in sides for site in side)


def _found(
    choices: Callable[[Context, Context, Code], _Choices], one: Context, other: Context, code: Code
) -> Iterator[ObservedBranch]:
    if isinstance(one.function, Address) and (routine := code.routine(one.function)):
        for block, sides in choices(one, other, code):
            if any(sides) and not _is_chance(sides, one, other, code):
                file, line = code.branch_place(one.function, block) or (routine.file, routine.line)
                yield ObservedBranch(routine, file, line, frozenset(), sides)
    for call in one.calls.keys() & other.calls.keys():
        yield from _found(choices, one.calls[call], other.calls[call], code)


def forks(one: Context, other: Context, code: Code) -> Iterator[ObservedBranch]:
    """The two runs are of the same code. The forks have no parameters yet."""
    return _found(_choices, one, other, code)


def gates(one: Context, other: Context, code: Code) -> Iterator[ObservedBranch]:
    """The same for the branches that only led to their loops more often in one run."""
    return _found(_shifts, one, other, code)
