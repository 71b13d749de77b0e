"""The machine code of the functions that a run was seen in."""

import platform
import re
import shutil
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from hotloop.lab.profiling.instructions import Instruction, Opcode, parse_instruction
from hotloop.lab.profiling.samples import Address
from hotloop.lab.profiling.symbols import ElfLayout, layout_of
from hotloop.lab.toolchain.tools import ask

_NEAR = 16384
"""Bytes between two functions that cost less to disassemble than to start objdump again."""
_LONGEST_INSTRUCTION = 15
_TO_A_LIBRARY = re.compile(r"j\w+ .*<[^+]+@[^+]+>$")
_LINE = re.compile(r"^ *([0-9a-f]+):\t(.*?) *$", re.MULTILINE)


def can_disassemble() -> bool:
    return platform.machine() == "x86_64" and bool(shutil.which("objdump"))


class Disassembly:
    """Empty where `can_disassemble` is false. The binaries are read at once."""

    def __init__(self, addresses: Iterable[Address]) -> None:
        offsets = defaultdict(set)
        for binary, offset in addresses if can_disassemble() else ():
            offsets[binary].add(offset)
        self._layouts = {binary: layout_of(binary) for binary in offsets}
        self._lines = {
            binary: list(_listing(binary, self._layouts[binary], offsets[binary])) for binary in offsets
        }
        self._parsed: dict[tuple[str, int], Instruction] = {}

    def around(self, address: Address, before: int = 0, after: int = 0) -> list[Instruction]:
        """The instruction that holds an address, with its neighbours in the file."""
        lines = self._lines.get(address.binary, [])
        index = bisect_right(lines, address.offset, key=lambda line: line[0]) - 1
        if index < 0 or address.offset - lines[index][0] > _LONGEST_INSTRUCTION:
            return []
        numbers = range(max(index - before, 0), min(index + after + 1, len(lines)))
        return [self._instruction(address.binary, number) for number in numbers]

    def at(self, address: Address) -> Instruction | None:
        return next(iter(self.around(address)), None)

    def tail_calls(self, calls: Iterable[Address]) -> dict[Address, Address]:
        """By call, where its callee ends by jumping to a library. That leaves no frame of the callee's."""
        callees: dict[str, dict[Address, str]] = defaultdict(dict)
        for address in calls:
            if (call := self.at(address)) and call.opcode is Opcode.CALL and call.callee:
                callees[address.binary][address] = call.callee
        found: dict[Address, Address] = {}
        for binary, named in callees.items():
            layout, wanted = self._layouts[binary], set(named.values())
            starts = (layout.offset_of(start) or 0 for start, _, name in layout.functions if name in wanted)
            jumps = {}
            for offset, text in _listing(binary, layout, starts):
                if _TO_A_LIBRARY.match(text) and (
                    function := layout.function_at(layout.address_of(offset) or 0)
                ):
                    jumps[function[2]] = Address(binary, offset)
            found |= {address: jumps[name] for address, name in named.items() if name in jumps}
        return found

    def _instruction(self, binary: str, number: int) -> Instruction:
        if (binary, number) not in self._parsed:
            lines = self._lines[binary]
            following = lines[min(number + 1, len(lines) - 1)][0]
            instruction, layout = parse_instruction(lines[number][1], following), self._layouts[binary]
            if instruction.opcode is Opcode.JUMP and instruction.callee:
                function = layout.function_at(layout.address_of(lines[number][0]) or 0)
                if function and function[2] == instruction.callee:  # a loop that starts where it does
                    instruction = replace(instruction, callee=None)
            self._parsed[binary, number] = instruction
        return self._parsed[binary, number]


def _listing(binary: str, layout: ElfLayout, offsets: Iterable[int]) -> Iterator[tuple[int, str]]:
    """(offset, text), in order."""
    addresses = filter(None, map(layout.address_of, offsets))
    spans: list[list[int]] = []
    for start, end, _ in sorted(set(filter(None, map(layout.function_at, addresses)))):
        if spans and start - spans[-1][1] < _NEAR:
            spans[-1][1] = max(end, spans[-1][1])
        else:
            spans.append([start, end])
    for start, end in spans:
        limits = f"--start-address={start}", f"--stop-address={end}"
        answer = ask(["objdump", "-d", "-w", "-M", "intel", "--no-show-raw-insn", *limits, binary])
        shift = (layout.offset_of(start) or 0) - start
        yield from ((int(address, 16) + shift, text) for address, text in _LINE.findall(answer.out))
