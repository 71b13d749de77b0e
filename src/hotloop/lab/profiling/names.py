"""Turns the linker's names for functions into the programmer's."""

import re
import shutil
import subprocess
from collections.abc import Collection
from functools import cache

from hotloop.lab.toolchain.installed import newest_tool

_OUTLINED = re.compile(r"\._omp_fn\.|\.omp_outlined|\.\.omp_par")
_FORTRAN_FILE = re.compile(r"\.(f|for|ftn|f\d\d)$", re.IGNORECASE)
_OPERATOR = re.compile(r"\boperator( new| delete|\(\)|\[\]|<<|>>|[-+*/<>=!]=?)")
_GFORTRAN_MODULE = re.compile(r"__(\w+?)_MOD_(\w+)")


def is_outlined(symbol: str | None) -> bool:
    """Whether this is the body of an OpenMP region, made into a function by the compiler."""
    return bool(symbol and _OUTLINED.search(symbol))


def readable(symbols: Collection[str]) -> dict[str, str]:
    """Outlined regions and clones (`.constprop.0`, `.cold`) take the name of the function they came from."""
    stems = {symbol: re.sub(r"(?<=\w)[.@].*", "", symbol) for symbol in symbols}
    demangled = _demangled(sorted({stem for stem in stems.values() if stem.startswith("_Z")}))
    return {symbol: demangled.get(stem) or _fortran(stem) for symbol, stem in stems.items()}


def as_written(name: str, file: str | None) -> str:
    """Without the underscore that the linker's name has for a Fortran routine outside any module."""
    return name.removesuffix("_") if file and _FORTRAN_FILE.search(file) and "::" not in name else name


@cache
def plain_name(name: str) -> str:
    """A readable name without template arguments and inline namespaces."""
    operator = _OPERATOR.search(name)
    scope = name[: operator.start()] if operator else name
    while (shorter := re.sub(r"<[^<>]*>", "", scope)) != scope:
        scope = shorter
    if "<" in scope:  # the operator was within a template's arguments
        return plain_name(name.replace("operator", "", 1)) if operator else scope
    return re.sub(r"__cxx11::|__1::|\[abi:\w+\]", "", scope) + (operator[0] if operator else "")


def _demangled(symbols: list[str]) -> dict[str, str]:
    tool = shutil.which("c++filt") or newest_tool("llvm-cxxfilt")
    if not symbols or not tool:
        return {}
    done = subprocess.run(
        [tool, "--no-params"], input="\n".join(symbols), capture_output=True, text=True, errors="replace"
    )
    return dict(zip(symbols, done.stdout.splitlines(), strict=False))


def _fortran(symbol: str) -> str:
    if symbol in ("MAIN__", "_QQmain"):
        return "main"
    if found := _GFORTRAN_MODULE.fullmatch(symbol):
        return "::".join(found.groups())
    if re.fullmatch(r"_Q([MSF][a-z0-9_]*)*P[a-z0-9_]+", symbol):  # flang marks each scope with a capital
        return "::".join(re.findall(r"[a-z0-9_]+", symbol[2:]))
    return symbol
