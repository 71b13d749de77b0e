"""Reads the sources of a build the way its compiler saw them."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hotloop.lab.bench import Bench, Variant
from hotloop.lab.compiling.calls import C_SUFFIXES, FORTRAN_SUFFIXES, CompilerCall
from hotloop.lab.toolchain.compilations import compilations
from hotloop.source.compilation import Compilation
from hotloop.source.ir.loops import SourceFile


@dataclass(frozen=True)
class Readings:
    files: Sequence[SourceFile]
    compilations: Mapping[str, Sequence[Compilation]]
    """By file, in the order of that file's readings."""


def read_sources(bench: Bench, variant: Variant, wanted: Collection[str] | None = None) -> Readings:
    """Each of the user's files among `wanted`, once for every compiler call that read it."""
    bench.show(variant)
    root, used = bench.root, variant.build.calls
    paths = None if wanted is None else {os.path.join(root, name) for name in wanted}
    calls = sorted(used, key=lambda call: (call.folder, call.arguments))  # a parallel build's order varies
    needed = [call for call in calls if paths is None or used[call] & paths]
    readings = []
    for reading in _read_c(_compiling(needed, C_SUFFIXES), root):
        bench.budget.check()
        readings.append(reading)
    if _compiling(needed, FORTRAN_SUFFIXES):
        readings += _read_fortran(_compiling(calls, FORTRAN_SUFFIXES), root)  # any may define a module

    files: list[SourceFile] = []
    by_file: dict[str, list[Compilation]] = defaultdict(list)
    for source, compilation in readings:
        if (wanted is None or source.file in wanted) and bench.source(source.file) == source.text:
            files.append(source)
            by_file[source.file].append(compilation)
    return Readings(files, by_file)


def _compiling(calls: Sequence[CompilerCall], suffixes: Collection[str]) -> list[Compilation]:
    found = dict.fromkeys(compilations(calls))
    return [each for each in found if each.source.suffix in suffixes and each.source.is_file()]


def _read_c(found: Sequence[Compilation], root: Path) -> Iterator[tuple[SourceFile, Compilation]]:
    for compilation in found:
        from hotloop.source.frontends.c.reading import read

        yield from ((source, compilation) for source in read(compilation, root))


def _read_fortran(found: Sequence[Compilation], root: Path) -> Iterator[tuple[SourceFile, Compilation]]:
    from hotloop.source.frontends.fortran.reading import read

    return zip(read(found, root), found, strict=True)
