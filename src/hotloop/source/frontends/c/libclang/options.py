"""Turns a compiler call into arguments for libclang."""

from __future__ import annotations

import platform
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

from hotloop.errors import InputError
from hotloop.source.compilation import Compilation
from hotloop.source.frontends.c.libclang.parser import TranslationUnit
from hotloop.source.ir.loops import Language

OPENMP_4_5 = 201511
C_SUFFIXES = frozenset({".c", ".i"})
CXX_SUFFIXES = frozenset({".C", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".CPP", ".CC", ".ii"})
HEADER_SUFFIXES = frozenset({".h", ".H", ".hh", ".hpp", ".hxx", ".h++", ".tcc", ".tpp", ".ipp", ".inl"})

_PATH_OPTIONS = ("-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot=", "--sysroot", "-I")
_VALUE_OPTIONS = (*_PATH_OPTIONS, "-include", "-imacros", "-D", "-U", "-x")
# Options that change what the text means, or which macros are defined.
_MEANINGFUL = re.compile(
    r"-(std=.*|ansi|O[0-3sgz]?|Ofast|m32|m64|pthread|nostdinc(\+\+)?|stdlib=.*|trigraphs"
    r"|m(no-)?(avx|sse|ssse|fma|bmi|f16c)[\w.]*|march=.*"
    r"|f(no-)?((un)?signed-char|short-enums|short-wchar|fast-math|finite-math-only|exceptions|rtti|char8_t"
    r"|ms-extensions|gnu89-inline|pic|PIC|pie|PIE|pack-struct.*))"
)
_STANDARDS = {
    Language.C: ((199901, "gnu99"), (201112, "gnu11"), (201710, "gnu17"), (202000, "gnu2x")),
    Language.CXX: (
        *((199711, "gnu++98"), (201103, "gnu++11"), (201402, "gnu++14"), (201703, "gnu++17")),
        *((201704, "gnu++20"), (202003, "gnu++2b"), (202303, "gnu++2c")),
    ),
}
_ALWAYS = (
    "-w",
    "-ferror-limit=0",
    # What gcc accepts with a warning, and clang would not.
    *(
        f"-Wno-{name}"
        for name in ("implicit-function-declaration", "implicit-int", "int-conversion", "register")
    ),
    *(f"-Wno-{name}" for name in ("incompatible-function-pointer-types", "c++11-narrowing", "return-type")),
    "-Wno-reserved-user-defined-literal",
    # gcc's headers give this attribute arguments that clang does not know.
    "-D__malloc__(...)=__malloc__",
)


def split_options(options: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each option with its value, whether that was joined to it or not."""
    words = iter(options)
    for word in words:
        if word.startswith("-Wp,"):
            yield from split_options(word.split(",")[1:])
        elif name := next((name for name in _VALUE_OPTIONS if word.startswith(name)), None):
            yield name, word.removeprefix(name) or next(words, "")
        else:
            yield word, ""


def language_of(compilation: Compilation) -> Language:
    named = [value for name, value in split_options(compilation.options) if name == "-x"]
    if named and named[-1] != "none":
        return Language.CXX if "++" in named[-1] else Language.C
    is_cxx_driver = re.search(r"\+\+|cxx|CC|icp[cx]", Path(compilation.compiler).name)
    return Language.C if compilation.source.suffix in C_SUFFIXES and not is_cxx_driver else Language.CXX


def clang_arguments(compilation: Compilation) -> list[str]:
    """OpenMP stays off, since libclang hides the bodies of its regions."""
    language = language_of(compilation)
    arguments = ["-x", language.value, *_ALWAYS, *_dialect(compilation, language)]
    if compilation.openmp:
        arguments.append(f"-D_OPENMP={compilation.openmp}")
    for name, value in split_options(compilation.options):
        if name in _PATH_OPTIONS:
            arguments += [name.rstrip("="), str(compilation.folder / value)]
        elif name in ("-include", "-imacros"):
            path = compilation.folder / value
            arguments += [name, str(path) if path.exists() else value]
        elif name in ("-D", "-U"):
            arguments.append(name + value)
        elif _MEANINGFUL.fullmatch(name) and _is_known(name, language):
            arguments.append(name)
    if compilation.system_includes:
        arguments.append("-nostdinc")
    for folder in compilation.system_includes or built_in_headers():
        arguments += ["-isystem" if compilation.system_includes else "-idirafter", folder]
    return arguments


def _dialect(compilation: Compilation, language: Language) -> list[str]:
    """The compiler's own, which may be newer than libclang's default. A `-std` that libclang knows overrides it."""
    standard = compilation.standard or 0
    arguments = [f"-std={name}" for first, name in _STANDARDS[language] if standard >= first][-1:]
    if language is Language.CXX and standard >= 202002:
        # libstdc++ hides <expected> from a compiler that claims less.
        arguments += ["-U__cpp_concepts", "-D__cpp_concepts=202002L"]
    if platform.machine() == "x86_64":
        arguments.append("-D_Float128=__float128")
    return arguments


@cache
def _is_known(option: str, language: Language) -> bool:
    """libclang reads nothing at all under a standard or a processor that is newer than itself."""
    if not option.startswith(("-std=", "-m")):
        return True
    empty = Path("/empty")
    try:
        with closing(TranslationUnit(empty, ["-x", language.value, option], {empty: b""}, {})) as unit:
            return not unit.errors()
    except InputError:
        return False


@cache
def built_in_headers() -> tuple[str, ...]:
    """The folder of stddef.h and omp.h, which the libclang wheel lacks: the newest gcc's, or else clang's."""
    prefixes = [
        Path(found).resolve().parent.parent for name in ("gcc", "clang") if (found := shutil.which(name))
    ]
    for pattern in ("lib*/gcc/*/*/include/stddef.h", "lib*/clang/*/include/stddef.h"):
        for prefix in (*prefixes, Path("/usr")):
            if headers := list(prefix.glob(pattern)):
                newest = max(headers, key=lambda path: [int(n) for n in re.findall(r"\d+", path.parts[-3])])
                return (str(newest.parent),)
    return ()
