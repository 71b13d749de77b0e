"""Reads C and C++ files into the loop model."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from hotloop.errors import InputError
from hotloop.source.c.doubts import is_missing_header
from hotloop.source.c.functions import Functions
from hotloop.source.c.options import OPENMP_4_5, clang_arguments, language_of, split_options
from hotloop.source.c.parsing import Unit
from hotloop.source.compilation import Compilation
from hotloop.source.loops import Diagnostic, Loop, SourceFile, walk

_MOST_DIAGNOSTICS = 10
_CXX_IN_HEADER = re.compile(rb"^\s*(?:template\s*<|namespace\b|class\s+\w)|\bstd::", re.MULTILINE)


def read(compilation: Compilation, root: Path) -> tuple[SourceFile, ...]:
    """The compiled file, then each header under `root` that has a loop in a routine."""
    return _read(compilation, root, with_build=True)


def read_without_build(path: Path, root: Path, include_folders: Sequence[Path] = ()) -> SourceFile:
    """One file, source or header, as an OpenMP build with no other options would see it."""
    source = path.resolve()
    options = [f"-I{folder.resolve()}" for folder in include_folders]
    if source.suffix == ".h" and not _CXX_IN_HEADER.search(_contents(source)):
        options += ["-x", "c"]
    compilation = Compilation(source, source.parent, "gcc", tuple(options), openmp=OPENMP_4_5)
    return _read(compilation, root, with_build=False)[0]


def _contents(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def _read(compilation: Compilation, root: Path, with_build: bool) -> tuple[SourceFile, ...]:
    _contents(compilation.source)
    root = root.resolve()
    with closing(Unit(compilation.source, clang_arguments(compilation), {})) as unit:
        for name, value in split_options(compilation.options):
            if name == "-D":
                unit.macros.define_option(value)
        functions = Functions(unit)
        missing = next(filter(is_missing_header, functions.doubts.errors), None)
        if missing and with_build:
            functions.doubts.doubt_all(f"code that was read without a header ({missing.message})")
        by_file = functions.by_file()
        headers = [
            file
            for file in by_file
            if with_build and file and file != unit.main and unit.path(file).is_relative_to(root)
        ]
        files = []
        for file in (unit.main, *headers):
            routines = tuple(map(functions.routine, by_file.get(file, ())))
            if file == unit.main or any(
                isinstance(node, Loop) for one in routines for node in walk(one.body)
            ):
                diagnostics = _diagnostics(unit, functions, root) if file == unit.main else ()
                name = os.path.relpath(unit.path(file), root)
                files.append(
                    SourceFile(name, language_of(compilation), unit.contents(file), routines, diagnostics)
                )
        return tuple(files)


def _diagnostics(unit: Unit, functions: Functions, root: Path) -> tuple[Diagnostic, ...]:
    errors = sorted(functions.doubts.errors, key=lambda error: not is_missing_header(error))
    found = []
    for number, error in enumerate(errors[:_MOST_DIAGNOSTICS], start=1):
        file = error.file or unit.main
        more = (
            f" (and {len(errors) - number} more errors)" if number == _MOST_DIAGNOSTICS < len(errors) else ""
        )
        line = unit.text(file).line(error.offset if error.file else 0)
        found.append(Diagnostic(os.path.relpath(unit.path(file), root), line, error.message + more))
    return tuple(found)
