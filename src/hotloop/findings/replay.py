"""Reads traces as instructions, each with the lines of the project that led to it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from hotloop.lab.profiling.call_paths import ProjectLine, SampledCode
from hotloop.lab.profiling.instructions import STACK_POINTER, Instruction, Opcode
from hotloop.lab.profiling.samples import Address, SampledThread, Stack, Trace


@dataclass(frozen=True, eq=False, slots=True)
class ProgramPoint:
    """One instruction, reached through one chain of calls."""

    address: Address
    callers: Stack
    instruction: Instruction
    lines: tuple[ProjectLine, ...]
    callee: str | None


class TracedStep(NamedTuple):
    point: ProgramPoint
    registers: tuple[int, ...]

    @property
    def memory_address(self) -> int | None:
        memory = self.point.instruction.memory
        return memory.address(self.registers) if memory else None


@dataclass(frozen=True, eq=False)
class Replay:
    process: int
    thread: int
    steps: Sequence[TracedStep]
    previous: "tuple[Replay, float] | None"
    """The thread's last trace, and the seconds that it ran since, if no other sample came between."""

    def jumps_back(self, index: int) -> bool:
        """Whether the step at an index was reached by a backward jump within its function."""
        source, target = self.steps[index - 1].point, self.steps[index].point
        return (
            index > 0
            and source.instruction.opcode is Opcode.JUMP
            and not source.instruction.callee
            and target.address <= source.address
            and target.callers == source.callers
        )


_Points = dict[Stack, dict[Address, ProgramPoint | None]]


def replays_of(threads: Sequence[SampledThread], code: SampledCode) -> list[Replay]:
    points: _Points = defaultdict(dict)
    replays: list[Replay] = []
    for number, thread in enumerate(threads):
        for trace in thread.traces:
            previous = (replays[-1], trace.gap / 1e9) if trace.gap else None
            replays.append(Replay(thread.process, number, list(_steps(trace, code, points)), previous))
    return replays


def _steps(trace: Trace, code: SampledCode, points: _Points) -> Iterator[TracedStep]:
    callers = tuple(filter(code.is_own, trace.stack[1:]))
    known = points[callers]
    frames: list[int] = []  # the stack pointer before each call that the trace has seen
    # `rep movs` traps once for each element.
    for address, registers in (next(same) for _, same in groupby(trace.steps, itemgetter(0))):
        while frames and registers[STACK_POINTER] >= frames[-1]:
            frames.pop()
            known = points[callers := callers[1:]]
        if address not in known:
            instruction = code.disassembly.at(address)
            lines = code.lines_of((address, *callers))
            known[address] = (
                ProgramPoint(address, callers, instruction, lines, code.callee_at(address))
                if instruction
                else None
            )
        if not (point := known[address]):
            continue
        yield TracedStep(point, registers)
        if point.instruction.opcode is Opcode.CALL:
            frames.append(registers[STACK_POINTER])
            known = points[callers := (address, *callers)]
        elif point.instruction.opcode is Opcode.RETURN and not frames:
            known = points[callers := callers[1:]]
