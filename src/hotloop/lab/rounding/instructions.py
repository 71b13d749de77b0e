"""The floating-point instructions and the calls of maths routines in object code, as objdump shows them."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hotloop.errors import MissingToolError
from hotloop.lab.toolchain.tools import ask


class Arithmetic(Enum):
    ADD = auto()
    """Or a subtraction."""
    HORIZONTAL_ADD = auto()
    """It adds lanes of one vector, as ends a sum that was split among them."""
    FUSED = auto()
    FUSED_COMPLEX = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    ROOT = auto()
    SCALAR_CALL = auto()
    """Of a routine that has vector versions."""
    VECTOR_CALL = auto()
    EXPANDABLE_CALL = auto()
    """Of a routine that compilers replace at times with code that rounds otherwise."""


FUSED = frozenset({Arithmetic.FUSED, Arithmetic.FUSED_COMPLEX})
ADDITIONS = FUSED | {Arithmetic.ADD, Arithmetic.HORIZONTAL_ADD}
CALLS = frozenset({Arithmetic.SCALAR_CALL, Arithmetic.VECTOR_CALL, Arithmetic.EXPANDABLE_CALL})

# For x86, then Arm and RISC-V, then POWER.
_MNEMONICS = {
    Arithmetic.FUSED_COMPLEX: r"vfm(addsub|subadd)\w+|vfc?maddc[ps]h|fcmla",
    Arithmetic.FUSED: r"vfn?m(add|sub)\w+|fn?m(add|sub|la|ls|ad|sb)(s|\.[sd])?|x[sv]n?m(add|sub)[am][sd]p",
    Arithmetic.HORIZONTAL_ADD: r"v?h(add|sub)p[sd]|v?dpp[sd]|fadd[pv]|vfredusum\.vs",
    Arithmetic.ADD: r"v?(add|sub|addsub)[sp][sdh]|f(add|sub|subr|adda|cadd)(s|\.[sd])?|x[sv](add|sub)[sd]p",
    Arithmetic.MULTIPLY: r"v?mul[sp][sdh]|fn?mul(s|\.[sd])?|x[sv]mul[sd]p",
    Arithmetic.DIVIDE: r"v?(div|rcp\d*)[sp][sdh]|f(divr?|recpe)(s|\.[sd])?|x[sv](div|re)[sd]p",
    Arithmetic.ROOT: r"v?r?sqrt\d*[sp][sdh]|fr?sqrte?(s|\.[sd])?|x[sv]r?sqrte?[sd]p",
}
# glibc's sincos gives the bits of sin and cos, so calling it in their place is no change.
_ROUTINES = {
    # The vector ABI (libmvec, SLEEF, Arm), Intel's SVML, AMD's libraries, IBM's MASS and NVIDIA's own.
    Arithmetic.VECTOR_CALL: r"_ZGV[a-z][NM](\d+|x)\w*?_(__)?{0}(_finite)?|__svml_\w+|(amd_|__)vr[sd][\da]\w+"
    r"|armpl_s?v\w+|Sleef_\w+|{0}[df][24](_P\d+)?|__[fpr][sd]_[a-z\d]+_([248]|16)m?\w*",
    Arithmetic.EXPANDABLE_CALL: r"(__)?c?pow[fl]?(_finite)?|__powi[sdxt]f2|__div[sdxt]c3"
    r"|_gfortran_(matmul|m?sum|m?product|norm2|pow)_[rc]\d+\w*"
    r"|_FortranA(Matmul(Transpose)?(Direct)?|(Matmul(Transpose)?|(Cpp)?(Sum|Product|DotProduct))(Real|Complex)\w*\d"
    r"|(Sum|Product|Norm2)Dim|Norm2_\d+)",
    Arithmetic.SCALAR_CALL: r"(__)?{0}(_finite)?",
}
_ELEMENTARY = r"(a?(sin|cos|tan)h?|sincos|atan2|exp(2|10|m1)?|log(2|10|1p)?|pow|cbrt|erfc?|hypot)f?"
_FUNCTION = re.compile(r"^([0-9a-f]+) <(.+)> \(File Offset: (\w+)\):$", re.M)
_INSTRUCTION = re.compile(r"^\s*([0-9a-f]+):\s+(?:(?:bnd|notrack|addr32) )?(\S+)(.*)", re.M)
_TARGET = re.compile(r"(?:<|plt_call\.)([\w$]+)(?:@[^>+]*)?>|^\t([\w$]+)(?:-0x4)?$")
_REGISTER = re.compile(r"%([xyz])mm(\d+)")
_LANE_MOVE = re.compile(r"v?(extract[fi]|unpckh|p?shuf|perm|movhlps|movshdup|psrldq|p?align)")
_PADDING = ("nop", "data16", "cs", "xchg", "int3")


class FloatOperation(NamedTuple):
    kind: Arithmetic
    name: str
    """A routine's, or an instruction's with the width of its registers."""


@dataclass(frozen=True)
class MachineFunction:
    operations: Mapping[int, FloatOperation]
    """By offset in the file."""
    digest: int
    """Of all its instructions, without their operands."""


@dataclass(frozen=True)
class ObjectCode:
    functions: Mapping[str, MachineFunction]
    """Those with any operation, by symbol."""
    libraries: frozenset[str]

    @property
    def operations(self) -> frozenset[FloatOperation]:
        return frozenset(
            each for function in self.functions.values() for each in function.operations.values()
        )


def disassemble(binary: Path) -> ObjectCode:
    """A program, a shared library or an object file. Code for another processor, such as a GPU, counts as none."""
    if _processor_of(binary) != _processor_of(Path(sys.executable)):
        return ObjectCode({}, frozenset())
    listing = ask(["objdump", "-dprwF", "--no-show-raw-insn", binary], timeout=3600)
    if not listing.ok:
        raise MissingToolError(
            f"GNU objdump is needed to see whether a change alters rounding, and it failed: {listing.err.strip()}\n"
            "Put binutils as new as the compiler on PATH."
        )
    head, *parts = _FUNCTION.split(listing.out)
    functions = {}
    for address, symbol, offset, text in zip(*(parts[start::4] for start in range(4)), strict=True):
        # With -w, an object file's relocation follows its instruction on one line.
        instructions = _INSTRUCTION.findall(re.sub(r"\t(?=[0-9a-f]+: R_)", "\n", text))
        shift = int(offset, 16) - int(address, 16)
        operations = {place + shift: operation for place, operation in _operations(instructions)}
        if operations and "@plt" not in symbol and not symbol.startswith(".plt"):
            while symbol in functions:  # static functions of several files
                symbol += "'"
            digest = hash(tuple(name for _, name, _ in instructions if not name.startswith(_PADDING)))
            functions[symbol] = MachineFunction(operations, digest)
    return ObjectCode(functions, frozenset(re.findall(r"^\s+NEEDED\s+(\S+)", head, re.M)))


def _processor_of(binary: Path) -> str | None:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    with binary.open("rb") as stream:
        try:
            return str(ELFFile(stream)["e_machine"]).replace("EM_386", "EM_X86_64")
        except ELFError:
            return None


@cache
def _instruction_kind(mnemonic: str) -> Arithmetic | None:
    return next((kind for kind, names in _MNEMONICS.items() if re.fullmatch(names, mnemonic)), None)


@cache
def _routine_kind(symbol: str) -> Arithmetic | None:
    patterns = ((kind, names.replace("{0}", _ELEMENTARY)) for kind, names in _ROUTINES.items())
    return next((kind for kind, names in patterns if re.fullmatch(names, symbol)), None)


def _operations(instructions: list[tuple[str, str, str]]) -> Iterator[tuple[int, FloatOperation]]:
    vectors: dict[str, str] = {}
    """For each x86 register, which vector it holds lanes of: the place that computed or loaded that."""
    shuffled: set[str] = set()
    for place, mnemonic, operands in instructions:
        kind = _instruction_kind(mnemonic)
        if kind is None and "mm" not in operands.partition("<")[0]:
            target = _TARGET.search(operands) if "<" in operands or mnemonic.startswith("R_") else None
            if target and (kind := _routine_kind(routine := target[1] or target[2])):
                yield int(place, 16), FloatOperation(kind, routine)
            continue
        found = _REGISTER.findall(operands)
        registers = [number for _, number in found]
        sources = registers[:-1] if mnemonic.startswith("v") or "mov" in mnemonic else registers
        held = {vectors.get(register, register) for register in sources}
        if kind is Arithmetic.ADD and len(sources) == 2 and len(held) == 1 and shuffled & set(sources):
            kind = Arithmetic.HORIZONTAL_ADD if len(set(sources)) == 2 else kind
        if kind:
            # The digits of vfmadd213pd tell only which register is written over.
            name = re.sub(r"\d{3}", "", mnemonic) + max((width for width, _ in found), default="")
            yield int(place, 16), FloatOperation(kind, name)
        if registers and not operands.rstrip().endswith(")"):
            moves_lanes = bool(_LANE_MOVE.match(mnemonic))
            if moves_lanes and not mnemonic.startswith("v"):
                held = {vectors.get(registers[0], registers[0])}
            is_copy = (moves_lanes or "mov" in mnemonic) and len(held) == 1
            is_shuffled = is_copy and (moves_lanes or sources[0] in shuffled)
            vectors[registers[-1]] = held.pop() if is_copy else f"at {place}"
            (shuffled.add if is_shuffled else shuffled.discard)(registers[-1])
