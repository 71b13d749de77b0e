"""Reads the sources of a build the way its compiler saw them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hotloop.lab.bench import Bench, Variant
from hotloop.lab.builds.generated_sources import Origin
from hotloop.lab.builds.records import Build
from hotloop.lab.compiler_calls.calls import C_SUFFIXES, FORTRAN_SUFFIXES, CompilerCall, is_source_text
from hotloop.lab.toolchain.compilations import compilations
from hotloop.source.analysis.effects.linking import definition_of
from hotloop.source.analysis.project import has_loops, linked
from hotloop.source.compilation import Compilation
from hotloop.source.frontends.fortran.lexical.forms import FIXED_SUFFIXES
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import SourceFile
from hotloop.source.ir.program import UnreadSources


@dataclass(frozen=True)
class CompiledSources:
    files: Sequence[SourceFile]
    compilations: Mapping[str, Sequence[Compilation]]
    """By file, in the order of that file's readings."""


def read_sources(
    bench: Bench,
    variant: Variant,
    wanted: Collection[str] | None = None,
    hot: Callable[[str, Span], bool] = lambda _file, _span: False,
) -> CompiledSources:
    """Each of the user's files among `wanted`, once for every compiler call that read it.

    Of the routines without loops, only those that are `hot` are made ready to be changed.
    """
    bench.show(variant)
    root, used, origins = bench.root, variant.build.calls, variant.build.origins
    paths = None if wanted is None else {os.path.join(root, name) for name in wanted}
    calls = sorted(used, key=lambda call: (call.folder, call.arguments))  # a parallel build's order varies
    needed = [call for call in calls if paths is None or used[call] & paths]
    c_files = _CFiles(bench, calls, variant.build)
    readings = [reading for call in needed for reading in c_files.read(call)]
    if _compiling(needed, FORTRAN_SUFFIXES, origins):
        readings += _read_fortran(
            _compiling(calls, FORTRAN_SUFFIXES, origins), root
        )  # any may define a module

    # The copy for a parameter costs its caller's time, so a callee that must change may itself be cold.
    copying = {
        it.symbol: it.name.rpartition("::")[2]
        for source, _ in readings
        for routine in source.routines
        for it in routine.objects.callees
        if it.copies and hot(source.file, it.span)
    }
    defined = {symbol for source, _ in readings for it in source.routines for symbol in it.symbols}
    for name in sorted({name for symbol, name in copying.items() if symbol not in defined}):
        readings += c_files.compiled_with(definition_of(name), in_headers=False)
    given_copies = {
        (source.file, it.span)
        for source, _ in readings
        for it in source.routines
        if copying.keys() & it.symbols
    }

    def is_needed(file: str, span: Span) -> bool:
        return (file, span) in given_copies or hot(file, span)

    def is_wanted(source: SourceFile) -> bool:
        is_of_use = os.path.splitext(source.file)[1] in C_SUFFIXES | FORTRAN_SUFFIXES or any(
            has_loops(it) or is_needed(source.file, it.span) for it in source.routines
        )
        return (
            (wanted is None or source.file in wanted or any(file == source.file for file, _ in given_copies))
            and is_of_use
            and bench.source(source.file) == source.text
        )

    readings = list({id(it[0]): it for it in readings}.values())
    sources = linked([source for source, _ in readings], is_wanted, c_files.holding, is_needed)
    files: list[SourceFile] = []
    by_file: dict[str, list[Compilation]] = defaultdict(list)
    for source, (_, compilation) in zip(sources, readings, strict=True):
        if is_wanted(source):
            files.append(source)
            by_file[source.file].append(compilation)
    return CompiledSources(files, by_file)


def unread_sources(bench: Bench, variant: Variant, readings: CompiledSources) -> UnreadSources:
    """The text of the project's other source files that the build reads, or that use its Fortran modules."""
    paths = {path for path in variant.build.read_by_compilers if is_source_text(path)}
    names = {os.path.relpath(it, bench.root) for it in paths if Path(it).is_relative_to(bench.root)}
    names |= set(_users_of_modules(bench, readings))
    texts = {
        name: text
        for name in sorted(names - {it.file for it in readings.files})
        if (text := bench.source(name))
    }
    return UnreadSources(texts, _includers(variant.build, bench.root))


def _includers(build: Build, root: Path) -> dict[str, list[Compilation]]:
    found: dict[str, list[Compilation]] = defaultdict(list)
    for call, read in build.calls.items():
        own = _compiling([call], C_SUFFIXES, build.origins)
        for path in {*map(Path, read if own else ())} - {*call.sources, *(it.source for it in own)}:
            if path.is_relative_to(root):
                found[str(path.relative_to(root))] += own
    return dict(found)


def _users_of_modules(bench: Bench, readings: CompiledSources) -> Iterator[str]:
    """Another build may compile them, so a change to an interface must suit them too."""
    symbols = (it for source in readings.files for own in source.routines for it in own.symbols)
    modules = {re.escape(it.partition("::")[0].encode()) for it in symbols if "::" in it}
    if not (modules and any(it.language.is_fortran for it in readings.files)):
        return
    use = re.compile(rb"^[ \t]*use\b[ \t:]*(?:%b)\b" % b"|".join(modules), re.IGNORECASE | re.MULTILINE)
    for path in bench.workspace.pristine.tree:
        name = os.path.relpath(path, bench.workspace.top)
        if os.path.splitext(name)[1] in FORTRAN_SUFFIXES and use.search(bench.source(name) or b""):
            yield name


class _CFiles:
    """Parses a C or C++ file only when it is hot, or may define what hot code calls."""

    def __init__(self, bench: Bench, calls: Sequence[CompilerCall], build: Build) -> None:
        self._bench, self._calls, self._build = bench, calls, build
        self._texts: dict[Path, bytes] = {}
        self._readings: dict[Compilation, tuple[SourceFile, ...]] = {}

    def _read(self, compilation: Compilation) -> tuple[SourceFile, ...]:
        from hotloop.source.frontends.c.reader import read

        if compilation not in self._readings:
            self._bench.budget.check()
            self._readings[compilation] = read(compilation, self._bench.root)
        return self._readings[compilation]

    def read(self, call: CompilerCall) -> list[tuple[SourceFile, Compilation]]:
        return [
            (source, it)
            for it in _compiling([call], C_SUFFIXES, self._build.origins)
            for source in self._read(it)
        ]

    def holding(self, pattern: re.Pattern[bytes], in_headers: bool) -> Iterator[SourceFile]:
        return (source for source, _ in self.compiled_with(pattern, in_headers))

    def compiled_with(
        self, pattern: re.Pattern[bytes], in_headers: bool
    ) -> Iterator[tuple[SourceFile, Compilation]]:
        for call in self._calls:
            for compilation in _compiling([call], C_SUFFIXES, self._build.origins):
                read = map(Path, self._build.calls[call] if in_headers else ())
                headers = (
                    it for it in read if it not in call.sources and it.is_relative_to(self._bench.root)
                )
                if any(pattern.search(self._text(it)) for it in (compilation.source, *headers)):
                    yield from ((it, compilation) for it in self._read(compilation))

    def _text(self, path: Path) -> bytes:
        if path not in self._texts:
            self._texts[path] = path.read_bytes() if is_source_text(path.name) and path.is_file() else b""
        return self._texts[path]


def unchangeable_sources(bench: Bench) -> list[str]:
    """Notes on what the build compiles that is neither a file of the project nor traced to one."""
    build, base = bench.original.build, bench.workspace.sandbox(0).copy.base
    sources = {source for call in build.calls for source in call.sources} - build.origins.keys()
    foreign = sorted(it for it in sources if bench.source(os.path.relpath(it, bench.root)) is None)
    # A tool that copies the user's files, as f2py does, also compiles wrappers of its own from elsewhere.
    outside = [it for it in foreign if not it.is_relative_to(base) and it.exists() and not build.origins]
    made = [it.name for it in foreign if it not in outside and (it.is_relative_to(base) or not it.exists())]
    notes = []
    if outside:
        notes.append(
            f"{_first_of(outside)} cannot be changed: the build reaches outside the private copy, by an "
            "absolute path or a link. Use relative paths, and set `root`."
        )
    if made:
        notes.append(
            f"{_first_of(made)} cannot be changed: the build generates such code, other than by copying or "
            "preprocessing one file of yours. Move hot loops to a file that is compiled as it stands."
        )
    return notes


def _first_of(sources: Sequence[str | Path]) -> str:
    return f"{sources[0]} and {len(sources) - 1} more sources" if sources[1:] else str(sources[0])


def _compiling(
    calls: Sequence[CompilerCall], suffixes: Collection[str], origins: Mapping[Path, Origin]
) -> list[Compilation]:
    found = dict.fromkeys(_of_origin(each, origins.get(each.source)) for each in compilations(calls))
    return [each for each in found if each.source.suffix in suffixes and each.source.is_file()]


def _of_origin(compilation: Compilation, origin: Origin | None) -> Compilation:
    """The call as it would be if it compiled the user's file itself."""
    if origin is None:
        return compilation
    options = compilation.options
    if origin.text != origin.copy and origin.path.suffix in FORTRAN_SUFFIXES:
        is_fixed = compilation.source.suffix.lower() in FIXED_SUFFIXES
        options = ("-cpp", "-ffixed-form" if is_fixed else "-ffree-form", *options)
    return replace(compilation, source=origin.path, options=options)


def _read_fortran(found: Sequence[Compilation], root: Path) -> Iterator[tuple[SourceFile, Compilation]]:
    from hotloop.source.frontends.fortran.reader import read

    return zip(read(found, root), found, strict=True)
