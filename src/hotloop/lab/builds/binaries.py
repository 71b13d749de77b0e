"""What an ELF file will do when it runs, apart from its debugging information and build id."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from hotloop.lab.toolchain.tools import ask
from hotloop.lab.workspace.places import as_the_drivers
from hotloop.lab.workspace.trees import File

_POSITION_INDEPENDENT_EXECUTABLE = 0x8000000


@dataclass(frozen=True)
class Binary:
    digest: str
    is_static: bool
    """No library can be preloaded into it."""


def is_elf(path: str | Path) -> bool:
    with open(path, "rb") as stream:
        return stream.read(4) == b"\x7fELF"


@lru_cache(maxsize=4096)
def read_binary(content: Path) -> Binary | None:
    """None unless the stored file is an executable or a shared library."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.constants import SH_FLAGS
    from elftools.elf.elffile import ELFFile

    with content.open("rb") as stream:
        try:
            elf = ELFFile(stream)
            if elf["e_type"] not in ("ET_EXEC", "ET_DYN"):
                return None
            digest = hashlib.sha256()
            sections = [
                section for section in elf.iter_sections() if section["sh_flags"] & SH_FLAGS.SHF_ALLOC
            ]
            for section in sections:
                digest.update(repr((section.name, section["sh_addr"], section["sh_size"])).encode())
                if section["sh_type"] != "SHT_NOBITS" and section.name != ".note.gnu.build-id":
                    digest.update(as_the_drivers(section.data()))
            is_program = elf["e_type"] == "ET_EXEC" or any(
                tag["d_val"] & _POSITION_INDEPENDENT_EXECUTABLE
                for segment in elf.iter_segments("PT_DYNAMIC")
                for tag in segment.iter_tags("DT_FLAGS_1")
            )
            is_static = is_program and not any(elf.iter_segments("PT_INTERP"))
        except ELFError:
            return None
    return Binary(digest.hexdigest() if sections else content.name, is_static)


def built_binaries(products: Mapping[str, File]) -> dict[str, Binary]:
    """The programs and shared libraries among what a build wrote."""
    elves = {name: file for name, file in products.items() if file.is_elf and name[-2:] != ".o"}
    found = {name: read_binary(file.content) for name, file in elves.items() if "/CMakeFiles/" not in name}
    return {name: binary for name, binary in found.items() if binary}


def exported_functions(binary: Path) -> frozenset[str]:
    """Those that it defines for other binaries to call, apart from weak ones such as C++'s inline functions."""
    listing = ask(["nm", "--dynamic", "--defined-only", binary]).out
    return frozenset(re.findall(r" T (\S+)", listing)) - {"_init", "_fini"}
