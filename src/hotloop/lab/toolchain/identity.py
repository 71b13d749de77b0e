"""Which compiler a path is, by what it says for `--version`."""

import os
import re
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hotloop.lab.compiler_calls.calls import C_SUFFIXES, FORTRAN_SUFFIXES
from hotloop.lab.toolchain.tools import ask

# In order: vendors' compilers that are built on LLVM also name clang or flang.
_FAMILIES = (
    ("cray", r"\bCray (clang|Fortran|C)\b"),  # Cray's build of gcc names it too, as its packager
    ("intel-classic", r"\((ICC|IFORT)\)"),
    ("intel", r"Intel\(R\)|\(IFX\)"),
    ("nvidia", r"^(nvc|nvc\+\+|nvfortran|pgcc|pgc\+\+|pgfortran) "),
    ("flang", r"\bflang(-new)? version"),
    ("clang", r"\bclang version"),
    ("gcc", r"Free Software Foundation"),
)
_RELEASE = re.compile(r"(?:[Vv]ersion |\s)(\d+(?:\.\d+)+)")

SUFFIXES = {
    "c": (".c",),
    "c++": tuple(sorted(C_SUFFIXES - {".c"})),
    "fortran": tuple(sorted(FORTRAN_SUFFIXES)),
}

DRIVER_NAMES = {
    "fortran": ("*fort*", "*flang*", "*ftn*", "*f9[05]*", "*f77*", "ifx*"),
    "c++": ("*++*", "*cxx*", "*CC", "icp[cx]*"),
    "c": ("*",),
}
"""Shell patterns that tell the language a compiler drives from its name. The first match counts."""


@dataclass(frozen=True)
class Compiler:
    path: str
    family: str
    """gcc, clang, flang, intel, intel-classic, nvidia, cray or unknown."""
    version: tuple[int, ...]

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def language(self) -> str:
        return driven_language(self.path)

    def llvm_tool(self, name: str) -> str | None:
        """The LLVM tool of this compiler's release: bitcode and profiles do not cross releases."""
        if not self.version:
            return None
        major = self.version[0]
        beside = Path(os.path.realpath(self.path)).with_name(name)
        for candidate in (f"{name}-{major}", str(beside), name):
            found = shutil.which(candidate)
            if found and re.search(rf"version {major}\.", ask([found, "--version"]).out):
                return found
        return str(beside) if os.access(beside, os.X_OK) else None


def driven_language(compiler: str) -> str:
    name = Path(os.path.basename(compiler))
    return next(language for language, names in DRIVER_NAMES.items() if any(map(name.match, names)))


def source_language(source: str | Path) -> str | None:
    suffix = os.path.splitext(source)[1]
    return next((language for language, suffixes in SUFFIXES.items() if suffix in suffixes), None)


def from_banner(path: str, banner: str) -> Compiler:
    family = next((name for name, mark in _FAMILIES if re.search(mark, banner, re.M)), "unknown")
    # gcc names its packager's release in brackets, before its own.
    release = _RELEASE.search(re.sub(r"\([^)]*\)", "", banner))
    return Compiler(path, family, tuple(map(int, release[1].split("."))) if release else ())


@cache
def identify(compiler: str) -> Compiler:
    answer = ask([compiler, "--version"])
    return from_banner(compiler, answer.out + answer.err if answer.ok else "")
