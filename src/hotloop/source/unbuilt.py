"""Reads files that come with no build, as gcc or gfortran with OpenMP would see them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hotloop.errors import InputError
from hotloop.source.analysis.project import linked
from hotloop.source.compilation import Compilation
from hotloop.source.frontends.c.libclang.options import C_SUFFIXES, CXX_SUFFIXES, HEADER_SUFFIXES, OPENMP_4_5
from hotloop.source.frontends.c.reader import read_without_build
from hotloop.source.frontends.fortran.lexical.forms import (
    FIXED_SUFFIXES,
    FREE_SUFFIXES,
    guess_form,
    normalised,
)
from hotloop.source.frontends.fortran.reader import read as read_fortran
from hotloop.source.ir.loops import SourceFile


def _is_fortran(path: Path) -> bool:
    return path.suffix.lower() in FIXED_SUFFIXES | FREE_SUFFIXES


def is_source(path: Path) -> bool:
    return _is_fortran(path) or path.suffix in C_SUFFIXES | CXX_SUFFIXES | HEADER_SUFFIXES


def _fortran_call(path: Path) -> Compilation:
    form = guess_form(normalised(path.read_bytes()), path.suffix)
    options = ("-ffree-form",) if not form.fixed else ("-ffixed-line-length-none",) * (form.width > 72)
    return Compilation(path.resolve(), path.resolve().parent, "gfortran", options, openmp=OPENMP_4_5)


def read_unbuilt(paths: Sequence[Path], root: Path | None = None) -> list[SourceFile]:
    """With the effects of the calls between them."""
    return linked(parse_unbuilt(paths, root))


def parse_unbuilt(paths: Sequence[Path], root: Path | None = None) -> list[SourceFile]:
    """Files are named from `root`, or else as they are given. Fortran files see each other's modules."""
    for path in paths:
        if not is_source(path):
            raise InputError(f"{path}: not a C, C++ or Fortran source file, going by its name")
    folders = list(dict.fromkeys(path.parent for path in paths if path.suffix in HEADER_SUFFIXES))
    fortran = list(filter(_is_fortran, paths))
    sources = dict(zip(fortran, read_fortran(list(map(_fortran_call, fortran)), Path("/")), strict=True))
    for path in paths:
        if path not in sources:
            sources[path] = read_without_build(path, path.resolve().parent, folders)
    return [_named(sources[path], str(path.relative_to(root) if root else path)) for path in paths]


def _named(source: SourceFile, name: str) -> SourceFile:
    diagnostics = (replace(it, file=name) if it.file == source.file else it for it in source.diagnostics)
    return replace(source, file=name, diagnostics=tuple(diagnostics))
