"""Recorded compiler calls as the source front ends need them."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.toolchain.identity import source_language
from hotloop.lab.toolchain.tools import ask
from hotloop.source.compilation import Compilation

_EMPTY_SOURCE = {"c": "empty.c", "c++": "empty.cc", "fortran": "empty.F90"}
_OPENMP = re.compile(r"-(f|q|fi)openmp(=.*)?|-mp(=.*)?|-homp")
_OPENMP_4_5 = 201511
# The options that move the compiler's own folders or macros. The project's -I and -D are not among them.
_TELLING = re.compile(
    r"-(f|q|fi|fno-)openmp.*|-mp(=.*)?|-h(no)?omp|-std(lib)?=.*|-nostd(lib)?inc.*|-m(32|64|x32|fma.*|no-fma.*|avx.*)"
    r"|-m(arch|cpu)=.*|--(sysroot|target|gcc-toolchain|gcc-install-dir)=.*"
)
_TELLING_WITH_VALUE = ("--sysroot", "-isysroot", "-target")


@dataclass(frozen=True)
class Builtins:
    """What a compiler brings to a file by itself."""

    includes: tuple[str, ...]
    macros: Mapping[str, str]


def builtins(call: CompilerCall, language: str) -> Builtins:
    options = call.options
    telling = [
        option
        for before, option in zip(("", *options), options, strict=False)
        if _TELLING.fullmatch(option) or option in _TELLING_WITH_VALUE or before in _TELLING_WITH_VALUE
    ]
    return _builtins(call.compiler, language, tuple(telling))


@cache
def _builtins(compiler: str, language: str, options: tuple[str, ...]) -> Builtins:
    with tempfile.TemporaryDirectory(prefix="hotloop-probe-") as scratch:
        source = Path(scratch) / _EMPTY_SOURCE[language]
        source.touch()
        answer = ask([compiler, *options, "-E", "-dM", "-v", source], Path(scratch))
    listing = re.search(r"^#include <\.\.\.> search starts here:\n(.*?)^End of", answer.err, re.M | re.S)
    folders = [os.path.realpath(line.strip()) for line in listing[1].splitlines()] if listing else []
    macros = dict(re.findall(r"^#define (\w+) ?(.*)$", answer.out, re.M))
    if not macros and any(map(_OPENMP.fullmatch, options)):
        macros = {"_OPENMP": str(_OPENMP_4_5)}  # a compiler that cannot list its macros
    return Builtins(tuple(dict.fromkeys(folders)), macros)


def compilations(calls: Sequence[CompilerCall]) -> tuple[Compilation, ...]:
    """One for each C, C++ or Fortran source of each call."""
    found = []
    for call in calls:
        for source in call.sources if call.compiles else ():
            if language := _language(call, source):
                own = builtins(call, language)
                openmp = re.match(r"\d+", own.macros.get("_OPENMP", ""))
                standard = own.macros.get("__cplusplus") or own.macros.get("__STDC_VERSION__")
                found.append(
                    Compilation(
                        source=source,
                        folder=call.folder,
                        compiler=call.compiler,
                        options=call.options,
                        system_includes=own.includes,
                        openmp=int(openmp[0]) if openmp else None,
                        standard=int(standard.rstrip("L")) if standard else None,
                    )
                )
    return tuple(dict.fromkeys(found))


def _language(call: CompilerCall, source: str | Path) -> str | None:
    if named := re.search(r"(?:^| )-x ?(c\+\+|c)(?: |$)", " ".join(call.options)):
        return named[1]
    language = source_language(source)
    # g++ and clang++ compile a .c file as C++.
    return "c++" if language == "c" and "++" in os.path.basename(call.compiler) else language
