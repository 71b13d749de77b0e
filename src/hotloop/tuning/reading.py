"""Reads the sources of a build the way its compiler saw them."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from hotloop.lab.bench import Bench, Variant
from hotloop.lab.compiling.calls import C_SUFFIXES
from hotloop.lab.toolchain.compilations import compilations
from hotloop.source.compilation import Compilation
from hotloop.source.loops import SourceFile


@dataclass(frozen=True)
class Readings:
    files: Sequence[SourceFile]
    compilations: Mapping[str, Sequence[Compilation]]
    """By file, in the order of that file's readings."""


def read_sources(bench: Bench, variant: Variant, wanted: Collection[str] | None = None) -> Readings:
    """Each of the user's files among `wanted`, once for every compiler call that read it."""
    from hotloop.source.c.reading import read

    bench.show(variant)
    root = bench.root
    paths = None if wanted is None else {os.path.join(root, name) for name in wanted}
    calls = [call for call, used in variant.build.calls.items() if paths is None or used & paths]
    calls.sort(key=lambda call: (call.folder, call.arguments))  # a parallel build's order varies
    files: list[SourceFile] = []
    by_file: dict[str, list[Compilation]] = defaultdict(list)
    for compilation in dict.fromkeys(compilations(calls)):
        if compilation.source.suffix not in C_SUFFIXES or not compilation.source.is_file():
            continue
        for source in read(compilation, root):
            if (wanted is None or source.file in wanted) and bench.source(source.file) == source.text:
                files.append(source)
                by_file[source.file].append(compilation)
    return Readings(files, by_file)
