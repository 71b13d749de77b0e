"""Reads C and C++ files into the loop model."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from hotloop.errors import InputError
from hotloop.source.compilation import Compilation
from hotloop.source.frontends.c.error_recovery.damaged_routines import is_missing_header
from hotloop.source.frontends.c.error_recovery.dropped_loops import with_lost_loops
from hotloop.source.frontends.c.error_recovery.missing_headers import guessed_declarations, unknown_names
from hotloop.source.frontends.c.libclang.header_trimming import Abridgement
from hotloop.source.frontends.c.libclang.options import (
    OPENMP_4_5,
    clang_arguments,
    language_of,
    split_options,
)
from hotloop.source.frontends.c.libclang.parser import TranslationUnit
from hotloop.source.frontends.c.libclang.predefined_macros import compiler_test, disguise_for
from hotloop.source.frontends.c.lowering.functions import Functions
from hotloop.source.frontends.c.lowering.instantiations import mentions
from hotloop.source.ir.loops import Diagnostic, Routine, SourceFile

_MOST_DIAGNOSTICS = 10
# A header with more errors than this is beyond guessing.
_MOST_HEADER_ERRORS = 200
_CXX_IN_HEADER = re.compile(rb"^\s*(?:template\s*<|namespace\b|class\s+\w)|\bstd::", re.MULTILINE)
# Generated code has sums of thousands of terms, and each term is a level of the tree.
_DEEPEST_RECURSION = 20_000


def read(compilation: Compilation, root: Path) -> tuple[SourceFile, ...]:
    """The compiled file, then each header under `root` that defines a routine of use to it.

    A file that libclang cannot read comes back with no routines, and a diagnostic that says so.
    """
    root = root.resolve()
    text = _contents(compilation.source)
    try:
        return _with_headers(compilation, root)
    except (InputError, RecursionError) as error:
        name = os.path.relpath(compilation.source, root)
        cause = "an expression is nested too deeply" if isinstance(error, RecursionError) else error
        problem = Diagnostic(name, 1, f"this file gets no source changes: {cause}")
        return (SourceFile(name, language_of(compilation), text, (), (problem,)),)


def _with_headers(compilation: Compilation, root: Path) -> tuple[SourceFile, ...]:
    with _parsed(compilation) as (unit, functions):
        if missing := next(filter(is_missing_header, functions.doubts.errors), None):
            functions.doubts.doubt_all(f"code that was read without a header ({missing.message})")
        files = [_main_file(compilation, root, unit, functions)]
        for file, written in functions.by_file().items():
            if file and file != unit.main and unit.path(file).is_relative_to(root):
                routines = tuple(map(functions.routine, written))
                name = os.path.relpath(unit.path(file), root)
                files.append(SourceFile(name, files[0].language, unit.contents(file), routines))
        handles = [
            unit.main,
            *(
                it
                for it in functions.by_file()
                if it and it != unit.main and unit.path(it).is_relative_to(root)
            ),
        ]
        texts = {unit.path(it): unit.contents(it) for it in unit.user_files()}
        return tuple(
            replace(
                functions.configuration.marked(it),
                reread=partial(_reread, compilation, root, texts, unit.path(handle)),
            )
            for it, handle in zip(files, handles, strict=True)
        )


def _reread(
    compilation: Compilation,
    root: Path,
    texts: Mapping[Path, bytes],
    path: Path,
    changed: Mapping[bytes, bytes],
    names: frozenset[str],
) -> SourceFile:
    """`texts` are the files as they were first read, since a build's folder changes."""
    edited = {file: changed.get(text, text) for file, text in texts.items()}
    with _parsed(compilation, edited=edited) as (unit, functions):
        written = (
            it for file, own in functions.by_file().items() if file and unit.path(file) == path for it in own
        )
        routines = tuple(functions.routine(it) for it in written if it.name in names)
        return SourceFile(
            path.name, language_of(compilation), edited[path], routines, _diagnostics(unit, functions, root)
        )


def read_abridged(compilation: Compilation, root: Path, abridgement: Abridgement) -> SourceFile:
    """The compiled file alone, for counting."""
    with _parsed(compilation, abridgement) as (unit, functions):
        return _main_file(compilation, root.resolve(), unit, functions, abridgement)


def read_without_build(
    path: Path, root: Path, include_folders: Sequence[Path] = (), abridgement: Abridgement | None = None
) -> SourceFile:
    """One file, source or header, as gcc with OpenMP would see it. Missing headers lose no loop."""
    source = path.resolve()
    options = [f"-I{folder.resolve()}" for folder in include_folders]
    if source.suffix == ".h" and not _CXX_IN_HEADER.search(_contents(source)):
        options += ["-x", "c"]
    compilation = Compilation(source, source.parent, "gcc", tuple(options), openmp=OPENMP_4_5)
    with _parsed(compilation, abridgement) as (unit, functions):
        file = _main_file(compilation, root.resolve(), unit, functions, abridgement, guessing=True)
        if functions.doubts.errors:
            file = replace(file, routines=with_lost_loops(file.routines, unit.text(unit.main)))
        if abridgement:
            return file
        texts = {unit.path(it): unit.contents(it) for it in unit.user_files()} | {source: file.text}
        return replace(
            functions.configuration.marked(file),
            reread=partial(_reread, compilation, root.resolve(), texts, source),
        )


def _contents(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


@contextmanager
def _parsed(
    compilation: Compilation,
    abridgement: Abridgement | None = None,
    guesses: bytes = b"",
    edited: Mapping[Path, bytes] | None = None,
) -> Iterator[tuple[TranslationUnit, Functions]]:
    if not edited:
        _contents(compilation.source)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _DEEPEST_RECURSION))
    disguise = disguise_for(compilation)
    arguments = clang_arguments(compilation) + (disguise.arguments if disguise else [])
    guessed: dict[Path, bytes] = {}
    if guesses:
        header = compilation.source.with_name("hotloop-guesses.h")
        guessed[header] = guesses
        arguments += ["-include", str(header)]
    # Renaming ahead saves a parse, but system headers must stay as they are.
    ahead = disguise if "-isystem" not in arguments else None

    def first_texts() -> tuple[dict[Path, bytes], dict[Path, bytes]]:
        texts = abridgement.texts() if abridgement else dict(edited or {})
        return texts, guessed | {path: ahead.renamed(text) for path, text in texts.items() if ahead}

    abridged, replaced = first_texts()
    appended = b""
    while True:
        with closing(TranslationUnit(compilation.source, arguments, replaced, abridged)) as unit:
            texts = {unit.path(file): unit.contents(file) for file in unit.user_files()}
            renamed = {path: disguise.renamed(texts[path]) for path in texts.keys() - replaced if disguise}
            if fresh := {path: text for path, text in renamed.items() if text != texts[path]}:
                replaced |= fresh
                continue
            if not abridgement and not appended and (appended := mentions(unit)):
                main = unit.path(unit.main)
                replaced[main] = replaced.get(main, unit.contents(unit.main)) + appended
                continue
            for name, value in split_options(compilation.options):
                if name == "-D":
                    unit.macros.define_option(value)
            functions = Functions(unit, exact=abridgement is None)
            if (
                abridgement
                and abridged
                and abridgement.restore(functions.undeclared() | unknown_names(functions.doubts.errors))
            ):
                abridged, replaced = first_texts()
                continue
            if not disguise and (macro := next(filter(None, map(compiler_test, texts.values())), None)):
                functions.doubts.doubt_all(
                    f"code that tests {macro}, whose value under this compiler is unknown"
                )
            yield unit, functions
            return


def _main_file(
    compilation: Compilation,
    root: Path,
    unit: TranslationUnit,
    functions: Functions,
    abridgement: Abridgement | None = None,
    guessing: bool = False,
) -> SourceFile:
    written = functions.by_file().get(unit.main, [])
    errors = functions.doubts.errors
    is_worth_it = len(errors) < _MOST_HEADER_ERRORS or any(error.file == unit.main for error in errors)
    guesses = guessed_declarations(unit, errors) if guessing and is_worth_it else b""
    if guesses:
        routines = [functions.routine(one) for one in written if not functions.doubt(one)]
        routines += _guessed_routines(
            compilation, abridgement, guesses, functions.doubts.first_reason(), routines
        )
    else:
        routines = [functions.routine(one) for one in written]
    name = os.path.relpath(compilation.source, root)
    diagnostics = _diagnostics(unit, functions, root)
    return SourceFile(name, language_of(compilation), unit.contents(unit.main), tuple(routines), diagnostics)


def _guessed_routines(
    compilation: Compilation,
    abridgement: Abridgement | None,
    guesses: bytes,
    reason: str,
    sound: list[Routine],
) -> list[Routine]:
    """The routines that are not among the sound ones."""
    with _parsed(compilation, abridgement, guesses) as (unit, functions):
        functions.doubts.doubt_all(reason)
        known = {routine.span.end for routine in sound}
        written = functions.by_file().get(unit.main, [])
        return [functions.routine(one) for one in written if one.cursor.extent.end not in known]


def _diagnostics(unit: TranslationUnit, functions: Functions, root: Path) -> tuple[Diagnostic, ...]:
    errors = sorted(functions.doubts.errors, key=lambda error: not is_missing_header(error))
    found = []
    for number, error in enumerate(errors[:_MOST_DIAGNOSTICS], start=1):
        file = error.file or unit.main
        more = (
            f" (and {len(errors) - number} more errors)" if number == _MOST_DIAGNOSTICS < len(errors) else ""
        )
        line = unit.line(file, error.offset if error.file else 0)
        found.append(Diagnostic(os.path.relpath(unit.path(file), root), line, error.message + more))
    return tuple(found)
