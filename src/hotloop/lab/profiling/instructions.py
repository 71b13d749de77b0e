"""One x86-64 instruction, as objdump prints it in Intel's syntax, and what it does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

_OLD_REGISTERS = ("ax", "cx", "dx", "bx", "sp", "bp", "si", "di")
GENERAL_REGISTERS = {
    **{
        name: number
        for number, stem in enumerate(_OLD_REGISTERS)
        for name in (f"r{stem}", f"e{stem}", stem, f"{stem.removesuffix('x')}l")
    },
    **{f"r{number}{size}": number for number in range(8, 16) for size in ("", "d", "w", "b")},
}
"""By the numbers that encode them. Vector register n is FIRST_VECTOR + n."""
STACK_POINTER, FIRST_VECTOR = 4, 16

_PREFIXES = {"lock", "rep", "repz", "repnz", "notrack", "bnd", "data16", "cs", "ds", "{evex}", "{vex}"}
_WIDTHS = {
    "BYTE": 1,
    "WORD": 2,
    "DWORD": 4,
    "QWORD": 8,
    "TBYTE": 10,
    "XMMWORD": 16,
    "YMMWORD": 32,
    "ZMMWORD": 64,
}
_MEMORY = re.compile(r"(\w+) (?:PTR|BCST) (?:\w\w:)?\[(.*)\]")
_VECTOR = re.compile(r"([xyz])mm(\d+)")


class Opcode(Enum):
    """The first five are floating-point arithmetic."""

    ADD = auto()
    MULTIPLY = auto()
    FUSED = auto()
    DIVIDE = auto()
    ROOT = auto()
    INTEGER_DIVIDE = auto()
    MOVE = auto()
    COMPARE = auto()
    JUMP = auto()
    CALL = auto()
    RETURN = auto()
    NOTHING = auto()
    OTHER = auto()


_OPCODES = {
    Opcode.ADD: r"v?(add|sub|addsub|hadd|min|max)[sp][sd]|fi?(add|subr?)p?",
    Opcode.MULTIPLY: r"v?mul[sp][sd]|fi?mulp?",
    Opcode.FUSED: r"vfn?m(add|sub)\w+",
    Opcode.DIVIDE: r"v?div[sp][sd]|fi?divr?p?",
    Opcode.ROOT: r"v?sqrt[sp][sd]|fsqrt",
    Opcode.INTEGER_DIVIDE: r"i?div",
    Opcode.MOVE: r"v?(mov|p?unpck|p?shuf|perm|p?broadcast|p?insr|p?extr|insert|extract|p?gather)\w*|stos",
    Opcode.COMPARE: r"cmp|test|bt|v?u?comis[sd]|v?ptest",
    Opcode.JUMP: r"j\w+",
    Opcode.CALL: r"call",
    Opcode.RETURN: r"ret",
    Opcode.NOTHING: r"nop|prefetch\w*|endbr64",
}
FLOATING = frozenset({Opcode.ADD, Opcode.MULTIPLY, Opcode.FUSED, Opcode.DIVIDE, Opcode.ROOT})


@dataclass(frozen=True, slots=True)
class MemoryOperand:
    width: int
    terms: tuple[tuple[int, int], ...]
    """(register, factor). A vector of indices is left out."""
    displacement: int
    is_written: bool

    def address(self, registers: Sequence[int]) -> int:
        return (self.displacement + sum(registers[number] * factor for number, factor in self.terms)) % 2**64

    @property
    def is_spill(self) -> bool:
        """At a fixed place in the routine's own frame."""
        return self.terms == ((STACK_POINTER, 1),)


@dataclass(frozen=True, slots=True)
class Instruction:
    mnemonic: str
    opcode: Opcode
    lanes: int
    """How many numbers floating-point arithmetic works on. 0 for any other instruction."""
    is_vector: bool
    """Arithmetic on several numbers or integers at once."""
    written: int | None
    """The register that it sets."""
    read: tuple[int, ...]
    """Registers whose values it uses, apart from those of an address."""
    memory: MemoryOperand | None
    callee: str | None
    """The symbol that it calls or jumps to."""
    is_atomic: bool
    repeats: bool
    """`rep movs` and its kin."""


def parse_instruction(text: str, next_address: int) -> Instruction:
    named = re.search(r"<([^+<>]+)>$", text)
    words = re.split(r"[#<]", text)[0].split()
    prefixes = _PREFIXES.intersection(words)
    mnemonic, *rest = [word for word in words if word not in prefixes] or ["nop"]
    operands = " ".join(rest).split(",") if rest else []
    opcode = next((it for it, form in _OPCODES.items() if re.fullmatch(form, mnemonic)), Opcode.OTHER)
    only_reads = opcode in (Opcode.COMPARE, Opcode.JUMP, Opcode.CALL, Opcode.INTEGER_DIVIDE) or bool(
        re.fullmatch(r"push|f(?!i?st)\w+", mnemonic)
    )
    registers = list(map(_register, operands))
    written = registers[0] if registers and not only_reads else None
    overwrites = (
        (opcode in (Opcode.MOVE, Opcode.ROOT) and not re.match(r"mov[hl]|p?unpck|shuf|p?ins", mnemonic))
        or mnemonic.startswith(("cvt", "lea", "pop"))
        or (mnemonic.startswith("v") and opcode is not Opcode.FUSED)
    )
    read = tuple(it for it in registers[int(overwrites and not only_reads) :] if it is not None)
    if "xor" in mnemonic and len(set(read)) == 1 and None not in registers:
        read = ()
    memory = None
    for position, operand in enumerate(operands):
        if opcode is not Opcode.NOTHING and (found := _MEMORY.match(operand)):
            memory = _memory(found[1], found[2], position == 0 and not only_reads, next_address)
    lanes = _lanes(mnemonic, operands[0] if operands else "") if opcode in FLOATING else 0
    return Instruction(
        mnemonic,
        opcode,
        lanes,
        lanes > 1 or bool(re.match(r"v?p(add|sub|mul|madd|min|max|cmp|s[lr][la])", mnemonic)),
        written,
        read,
        memory,
        named[1] if named and opcode in (Opcode.CALL, Opcode.JUMP) else None,
        "lock" in prefixes or (mnemonic == "xchg" and memory is not None),
        "rep" in prefixes and opcode is Opcode.MOVE,
    )


def _register(operand: str) -> int | None:
    vector = _VECTOR.match(operand)
    return FIRST_VECTOR + int(vector[2]) if vector else GENERAL_REGISTERS.get(operand)


def _lanes(mnemonic: str, target: str) -> int:
    vector = _VECTOR.match(target)
    if not vector or mnemonic[-2] != "p":
        return 1
    return {"x": 16, "y": 32, "z": 64}[vector[1]] // (4 if mnemonic[-1] == "s" else 8)


def _memory(size: str, sum_of: str, is_written: bool, next_address: int) -> MemoryOperand:
    terms, displacement = [], 0
    for sign, word, factor in re.findall(r"([+-]?)(\w+)(?:\*(\d))?", sum_of):
        if word in GENERAL_REGISTERS:
            terms.append((GENERAL_REGISTERS[word], int(factor or 1)))
        elif word == "rip":
            displacement += next_address
        elif word.startswith("0x"):
            displacement += int(sign + word, 16)
    return MemoryOperand(_WIDTHS.get(size, 8), tuple(terms), displacement, is_written)
