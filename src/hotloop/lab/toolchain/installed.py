"""What else this machine offers a program: other compilers, other allocators and huge pages."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from hotloop.lab.toolchain.identity import Compiler, identify
from hotloop.lab.toolchain.tools import ask

_SUITES = {
    "gcc": {"c": "gcc", "c++": r"g\+\+", "fortran": "gfortran"},
    "llvm": {"c": "clang", "c++": r"clang\+\+", "fortran": "flang(-new)?"},
    "intel": {"c": "icx", "c++": "icpx", "fortran": "ifx"},
}
_ALLOCATORS = {
    "jemalloc": "libjemalloc.so",
    "mimalloc": "libmimalloc.so",
    "tcmalloc": "libtcmalloc_minimal.so",
    "tbbmalloc": "libtbbmalloc_proxy.so",
}


def on_path(name: str) -> list[Path]:
    """The programs whose names match this pattern, with or without the release that distributions append."""
    listed = (path for folder in os.get_exec_path() for path in _listing(folder))
    return [path for path in listed if re.fullmatch(rf"{name}(-\d+)?", path.name) and shutil.which(path)]


def newest_tool(name: str) -> str | None:
    """Debian's llvm-19 has only `llvm-symbolizer-19`. A plain name is the user's choice, and comes first."""
    return shutil.which(name) or max(
        map(str, on_path(name)), key=lambda path: int(path.rpartition("-")[2]), default=None
    )


def other_compilers_for(used: Sequence[Compiler]) -> list[tuple[Compiler, ...]]:
    """From each suite on PATH that covers the build's languages, the newest compiler for each."""
    languages = sorted({compiler.language for compiler in used})
    releases = {(compiler.family, compiler.version) for compiler in used}
    found = []
    for suite in _SUITES.values():
        newest = []
        for language in languages:
            named = on_path(suite[language])
            if working := [compiler for path in named if (compiler := identify(str(path))).version]:
                newest.append(max(working, key=lambda compiler: compiler.version))
        if len(newest) == len(languages) and {(c.family, c.version) for c in newest} - releases:
            found.append(tuple(newest))
    return found


def allocators(env: Mapping[str, str]) -> dict[str, str]:
    """Each installed replacement for malloc, with its library's path."""
    ldconfig = shutil.which("ldconfig", path=f"{os.environ.get('PATH', '')}:/sbin:/usr/sbin")
    cached = re.findall(r"\((?:libc6,[^)]+)\) => (\S+)", ask([ldconfig, "-p"]).out) if ldconfig else []
    folders = env.get("LD_LIBRARY_PATH", "").split(":")
    if conda := env.get("CONDA_PREFIX"):  # activating an environment leaves LD_LIBRARY_PATH alone
        folders.append(f"{conda}/lib")
    libraries = [*(path for folder in folders for path in _listing(folder)), *map(Path, cached)]
    found: dict[str, str] = {}
    for name, stem in _ALLOCATORS.items():
        for path in libraries:
            if path.name.startswith(stem) and " " not in str(path):  # LD_PRELOAD splits at spaces
                found.setdefault(name, str(path))
    return found


def _listing(folder: str) -> list[Path]:
    try:
        return sorted(Path(folder).iterdir()) if os.path.isabs(folder) else []
    except OSError:
        return []


def glibc_release() -> tuple[int, ...]:
    """Empty with another C library."""
    try:
        return tuple(map(int, re.findall(r"\d+", os.confstr("CS_GNU_LIBC_VERSION") or "")))
    except (ValueError, OSError):
        return ()


def huge_pages_on_request() -> bool:
    """Whether Linux gives transparent huge pages to those who ask, and only to them."""
    try:
        return "[madvise]" in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text()
    except OSError:
        return False


def static_bytes(program: Path) -> int:
    """The size of a program's zero-filled static data, or 0 if it cannot be read."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with program.open("rb") as stream:
            return sum(
                part["p_memsz"] - part["p_filesz"] for part in ELFFile(stream).iter_segments("PT_LOAD")
            )
    except (OSError, ELFError):
        return 0
