"""What a compiler call's options say about how its Fortran is read."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from hotloop.source.compilation import Compilation
from hotloop.source.frontends.fortran.lexical.forms import FIXED_SUFFIXES, FREE, UNLIMITED, Form
from hotloop.source.frontends.fortran.lexical.macros import Macro, Macros, define
from hotloop.source.frontends.fortran.semantics.datatypes import DefaultKinds

_FIXED = ("-ffixed-form", "-fixed", "-Mfixed", "-qfixed", "-nofree", "-FI")
_FREE = ("-ffree-form", "-free", "-Mfree", "-Mfreeform", "-qfree", "-FR")
_WIDTH = re.compile(r"-ffixed-line-length[-=](\d+|none)|-(132|80|72)|-(?:extend[-_]source|Mextend)")
_DOUBLE_REALS = ("-fdefault-real-8", "-freal-4-real-8", "-r8", "-Mr8", "-autodouble", "-qrealsize=8")
_CPP = ("-cpp", "-fpp", "-Mpreprocess", "-qpreprocess", "f77-cpp-input", "f95-cpp-input")


@dataclass(frozen=True, slots=True)
class Dialect:
    """The defaults are a survey's: no build, every branch, and a form that is guessed."""

    exact: bool = False
    form: Form | None = None
    openmp: bool = True
    cpp: bool = False
    macros: tuple[tuple[str, Macro], ...] = ()
    include_folders: tuple[Path, ...] = ()
    defaults: DefaultKinds = field(default_factory=DefaultKinds)
    saves_all: bool = False
    """Every local variable keeps its value between calls."""


def dialect_of(compilation: Compilation) -> Dialect:
    suffix = compilation.source.suffix
    fixed, width = suffix.lower() in FIXED_SUFFIXES, 72
    macros = _predefined(compilation)
    folders = []
    options = iter(compilation.options)
    for option in options:
        flag = option[:2]
        if flag in ("-D", "-U", "-I"):
            value = option[2:] or next(options, "")
            if flag == "-I":
                folders.append(compilation.folder / value)
            elif flag == "-D":
                define(macros, value.replace("=", " ", 1) if "=" in value else f"{value} 1")
            else:
                macros.pop(value, None)
        elif option in _FIXED or option in _FREE:
            fixed = option in _FIXED
        elif found := _WIDTH.fullmatch(option):
            given = found[1] or found[2] or "132"
            width = UNLIMITED if given in ("none", "0") else int(given)
    given_options = set(compilation.options)
    cpp = suffix[1:2] == "F" or suffix == ".fpp" or not given_options.isdisjoint(_CPP)
    return Dialect(
        exact=True,
        form=Form(True, width) if fixed else FREE,
        openmp=compilation.openmp is not None,
        cpp=cpp,
        macros=tuple(macros.items()) if cpp else (),
        include_folders=(*folders, compilation.folder, *map(Path, compilation.system_includes)),
        defaults=_default_kinds(given_options),
        saves_all=not given_options.isdisjoint(("-fno-automatic", "-save", "-Msave", "-qsave")),
    )


def _predefined(compilation: Compilation) -> Macros:
    """A condition on any other name with two leading underscores is left undecided."""
    macros: Macros = {}
    if "gfortran" in Path(compilation.compiler).name:
        define(macros, "__GFORTRAN__ 1")
        define(macros, "_LANGUAGE_FORTRAN 1")
    if compilation.openmp is not None:
        define(macros, f"_OPENMP {compilation.openmp}")
    if "-fopenacc" in compilation.options:
        define(macros, "_OPENACC 201711")
    return macros


def _default_kinds(options: set[str]) -> DefaultKinds:
    widened = "-fdefault-real-8" in options and "-fdefault-double-8" not in options
    return DefaultKinds(
        integer=4 if options.isdisjoint(("-fdefault-integer-8", "-i8")) else 8,
        real=4 if options.isdisjoint(_DOUBLE_REALS) else 8,
        double=16 if widened else 8,
    )
