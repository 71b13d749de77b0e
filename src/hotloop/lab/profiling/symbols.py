"""Turns addresses in a binary into functions and lines, inlined calls included."""

import os
import re
import struct
import subprocess
from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from hotloop.lab.toolchain.installed import newest_tool


@dataclass(frozen=True)
class Frame:
    symbol: str | None
    """As the linker spells it."""
    path: str | None = None
    line: int = 0


@dataclass(frozen=True)
class SourcePosition:
    symbol: str | None = None
    """The function in the symbol table that holds the instruction."""
    frames: tuple[Frame, ...] = ()
    """From debug information, if there is any: the instruction's line, then the calls inlined around it."""


@dataclass(frozen=True)
class ElfLayout:
    functions: Sequence[tuple[int, int, str]] = ()
    """(start, end, name), by address."""
    segments: Sequence[tuple[int, int, int]] = ()
    """(offset in the file, address, size)."""
    has_lines: bool = False

    def address_of(self, offset: int) -> int | None:
        return next((offset - at + to for at, to, size in self.segments if 0 <= offset - at < size), None)

    def offset_of(self, address: int) -> int | None:
        return next((address - to + at for at, to, size in self.segments if 0 <= address - to < size), None)

    def function_at(self, address: int) -> tuple[int, int, str] | None:
        index = bisect_right(self.functions, address, key=lambda function: function[0]) - 1
        return self.functions[index] if index >= 0 and address < self.functions[index][1] else None


def layout_of(binary: str) -> ElfLayout:
    """Empty for a binary that is gone or unreadable."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with open(binary, "rb") as stream:
            elf = ELFFile(stream)
            loads = [segment.header for segment in elf.iter_segments("PT_LOAD")]
            return ElfLayout(
                _function_table(elf),
                [(load.p_offset, load.p_vaddr, load.p_filesz) for load in loads],
                any(elf.has_section(name) for name in (".debug_line", ".zdebug_line")),
            )
    except (OSError, ELFError):
        return ElfLayout()


def symbolise(binary: str, offsets: Collection[int]) -> dict[int, SourcePosition]:
    """What is at each offset in the file. A binary that is gone or unreadable yields empty sites."""
    layout = layout_of(binary)
    addresses = {offset: address for offset in offsets if (address := layout.address_of(offset)) is not None}
    frames = _debug_frames(binary, sorted(addresses.values())) if layout.has_lines else {}
    sites = dict.fromkeys(offsets, SourcePosition())
    for offset, address in addresses.items():
        function = layout.function_at(address)
        sites[offset] = SourcePosition(function[2] if function else None, frames.get(address, ()))
    return sites


def functions_of(binary: str) -> list[tuple[int, str]]:
    """The address and symbol of each function. A binary that is gone, stripped or unreadable has none."""
    return [(start, symbol) for start, _, symbol in layout_of(binary).functions]


def function_offsets(binary: str) -> list[int]:
    """Where each function begins in the file, if it has debugging information."""
    layout = layout_of(binary)
    starts = (layout.offset_of(start) for start, _, _ in layout.functions if layout.has_lines)
    return [offset for offset in starts if offset is not None]


def _function_table(elf: Any) -> list[tuple[int, int, str]]:
    """(start, end, name), sorted. Unpacked here because pyelftools takes 0.1 s over libc's symbols alone."""
    table = next(elf.iter_sections("SHT_SYMTAB"), None) or next(elf.iter_sections("SHT_DYNSYM"), None)
    if table is None or elf.elfclass != 64:
        return []
    names = table.stringtable.data()
    layout = ("<" if elf.little_endian else ">") + "IBBHQQ"
    functions = [
        (start, start + size, names[name : names.index(0, name)].decode(errors="replace"))
        for name, kind, _, section, start, size in struct.iter_unpack(layout, table.data())
        if kind & 0xF == 2 and section and size  # STT_FUNC, and defined here
    ]
    # Of several names for one function, the last is used: malloc rather than __libc_malloc.
    return sorted(functions, key=lambda function: (function[0], -len(function[2])))


def _symbolisers() -> list[list[str]]:
    """LLVM's first: it is faster, and reads whatever DWARF the clang beside it writes."""
    options = {"llvm-symbolizer": ["--output-style=GNU", "--no-demangle"], "addr2line": []}
    return [[tool, *options[name]] for name in options if (tool := newest_tool(name))]


def _debug_frames(binary: str, addresses: Sequence[int]) -> dict[int, tuple[Frame, ...]]:
    for command in _symbolisers():
        done = subprocess.run(
            [*command, "-a", "-f", "-i", "-e", binary],
            input="".join(f"{address:#x}\n" for address in addresses).encode(),
            capture_output=True,
            env={**os.environ, "DEBUGINFOD_URLS": "", "LLVM_SYMBOLIZER_OPTS": ""},
        )
        frames = _parse_frames(os.fsdecode(done.stdout))
        if any(frame.line for chain in frames.values() for frame in chain):
            return frames
    return {}


def _parse_frames(output: str) -> dict[int, tuple[Frame, ...]]:
    """Each address is echoed, followed by two lines a frame: its function, and `path:line`."""
    _, *parts = re.split(r"^(0x[0-9a-f]+)\n", output, flags=re.MULTILINE)
    frames = {}
    for address, text in zip(parts[::2], parts[1::2], strict=True):
        chain = []
        for symbol, path, line in re.findall(r"(.*)\n(.*):(\d+|\?)(?: \(discriminator \d+\))?\n", text):
            known = path not in ("", "??")
            number = int(line) if known and line != "?" else 0
            chain.append(Frame(None if symbol in ("", "??") else symbol, path if known else None, number))
        frames[int(address, 16)] = tuple(chain)
    return frames
