"""Loops in which each pass waits for a result of the one before."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from hotloop.findings.attribution import Attribution, Clues
from hotloop.findings.loops import HotLoop, Pass
from hotloop.lab.profiling.instructions import FIRST_VECTOR, Opcode
from hotloop.results.profiling.findings import Cause

_LATENCY = {Opcode.ADD: 3, Opcode.MULTIPLY: 4, Opcode.FUSED: 4, Opcode.DIVIDE: 13, Opcode.ROOT: 16}
"""Cycles, about as on x86 cores since 2017."""
_THROUGH_MEMORY, _ISSUE_WIDTH, _DIVIDER_CYCLES = 6, 4, 4
_FEWEST_PASSES = 6


class _Chain(NamedTuple):
    cycles: float = 0
    additions: float = 0
    extrema: float = 0
    others: float = 0
    stores: float = 0


def _growth(visit: Sequence[Pass]) -> _Chain:
    """What one pass adds to the longest chain of floating-point results, once the first passes are over."""
    in_register: dict[int, _Chain] = {}
    in_memory: dict[int | None, _Chain] = {}
    longest, ends = _Chain(), []
    for steps in visit:
        for step in steps:
            instruction, memory = step.point.instruction, step.point.instruction.memory
            if instruction.opcode is Opcode.CALL:
                in_register.clear()
            sources = [in_register[register] for register in instruction.read if register in in_register]
            if memory and not memory.is_written and (stored := in_memory.get(step.memory_address)):
                sources.append(
                    stored._replace(cycles=stored.cycles + _THROUGH_MEMORY, stores=stored.stores + 1)
                )
            chain = max(sources, default=_Chain())
            if latency := _LATENCY.get(instruction.opcode):
                adds = instruction.opcode in (Opcode.ADD, Opcode.FUSED)
                selects = instruction.mnemonic.removeprefix("v").startswith(("min", "max"))
                chain = _Chain(
                    chain.cycles + latency,
                    chain.additions + (adds and not selects),
                    chain.extrema + selects,
                    chain.others + (not adds),
                    chain.stores,
                )
                longest = max(longest, chain)
            if memory and memory.is_written:
                in_memory[step.memory_address] = chain
            elif (instruction.written or 0) >= FIRST_VECTOR:
                in_register[instruction.written or 0] = chain
        ends.append(longest)
    middle = len(ends) // 2
    return _Chain(
        *((last - half) / (len(ends) - 1 - middle) for half, last in zip(ends[middle], ends[-1], strict=True))
    )


def dependence_chain(_: Clues, loop: HotLoop) -> Attribution | None:
    visits = [visit for visit in loop.visits if len(visit) >= _FEWEST_PASSES][:20]
    if not visits or any(inner.passes_per_entry > 1 for inner in loop.inner):
        return None
    chain = _Chain(*map(median, zip(*map(_growth, visits), strict=True)))
    steps = [step.point.instruction for visit in visits for one in visit for step in one]
    if any("@" in (instruction.callee or "") for instruction in steps):
        return None  # a library's instructions are not traced
    divisions = sum(instruction.opcode in (Opcode.DIVIDE, Opcode.ROOT) for instruction in steps)
    issue = max(len(steps) / _ISSUE_WIDTH, divisions * _DIVIDER_CYCLES) / sum(map(len, visits))
    if chain.cycles < max(2, 1.05 * issue):
        return None
    if chain.others > 0.2 or min(chain.extrema, chain.additions) > 0.2:
        kind, what = "recurrence", "a recurrence: each pass needs the result of the one before"
        advice = "Work on several independent rows or systems in one loop, so that their chains overlap."
    elif chain.extrema > chain.additions:
        kind, what = "extremum", "a running minimum or maximum: each comparison waits for the one before"
        advice = (
            "Keep several partial results and combine them at the end, or use `omp simd reduction` with `min` or "
            "`max`. If few entries change between scans, update the result from those alone."
        )
    else:
        kind, what = "sum", "a chain of dependent additions"
        advice = (
            "Put several independent sums in one loop, so that their chains overlap and each keeps its order. "
            "If rounding may change, use several partial sums, or `omp simd reduction`."
        )
    if chain.stores > 0.5:
        advice += " The value goes through memory in every pass: keep it in a local scalar."
    return Attribution(
        Cause.DEPENDENCE_CHAIN,
        kind,
        loop.source.place,
        loop.costs,
        f"The {loop.name} is {what}.",
        advice,
        (
            f"In the traces each pass must wait about {chain.cycles:.0f} cycles for the one before, at usual "
            f"latencies. Its instructions could all start in {issue:.1f}.",
        ),
        frozenset({"unroll-and-jam", "fuse", "interchange", "scalar-replacement", "simd"})
        | {"fuse-statements", "jam-statements", "count", "split-sum"},
    )
