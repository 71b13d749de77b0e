"""Reads Fortran files into the loop model: as a build compiles them, or with no build and every cpp branch."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from hotloop.errors import InputError
from hotloop.source.compilation import Compilation
from hotloop.source.frontends.configuration import Configuration
from hotloop.source.frontends.fortran.lexical.dialect import Dialect, dialect_of
from hotloop.source.frontends.fortran.lexical.forms import Form, guess_form, normalised, other_forms
from hotloop.source.frontends.fortran.lexical.macros import Macros
from hotloop.source.frontends.fortran.lexical.preprocessor import Preprocessor
from hotloop.source.frontends.fortran.lexical.statements import Text, lines_of
from hotloop.source.frontends.fortran.lowering.routines import Lowering, unit_scope
from hotloop.source.frontends.fortran.semantics import intrinsics
from hotloop.source.frontends.fortran.semantics.declarations import Declarations
from hotloop.source.frontends.fortran.semantics.inactive_declarations import declaring, unit_at
from hotloop.source.frontends.fortran.semantics.scopes import Scope, Surroundings
from hotloop.source.frontends.fortran.structure.module_index import Catalogue, Lookup, modules_in
from hotloop.source.frontends.fortran.structure.nesting import is_executable
from hotloop.source.frontends.fortran.structure.outline import Included, Outline
from hotloop.source.frontends.fortran.structure.units import Action, Construct, Unit
from hotloop.source.ir.loops import Diagnostic, Language, SourceFile

_MOST_DIAGNOSTICS = 20
_CPP_LINE = re.compile(r"\n[ \t]*#")
_NO_BUILD = Dialect()


@dataclass(frozen=True, slots=True)
class _Header:
    included: Included
    macros: Macros
    lookups: frozenset[Lookup]


@dataclass
class Reader:
    """Reads the files of one project, in any order, and each module or included file only once."""

    root: Path
    catalogue: Catalogue
    dialects: dict[str, Dialect] = field(default_factory=dict)
    """How the build compiles each file that defines a module."""
    lookups: set[Lookup] = field(default_factory=set)
    """What the latest file asked for, which tells when it must be read again."""
    _modules: dict[tuple[str, str], Scope | None] = field(default_factory=dict)
    _module_units: dict[str, dict[str, Unit]] = field(default_factory=dict)
    _headers: dict[tuple[str, bool], _Header] = field(default_factory=dict)
    _including: list[str] = field(default_factory=list)
    _edited: Mapping[str, bytes] = field(default_factory=dict)

    def with_files(self, edited: Mapping[str, bytes]) -> Reader:
        """One that finds this text in these files."""
        units = {file: it for file, it in self._module_units.items() if file not in edited}
        return replace(self, _modules={}, _module_units=units, _edited=edited)

    def read(self, file: str, content: bytes, dialect: Dialect = _NO_BUILD) -> SourceFile:
        self.lookups = set()
        content = _in_utf8(content)
        text = normalised(content)
        guess = dialect.form or guess_form(text, Path(file).suffix)
        macros = dict(dialect.macros)
        best = self._read_as(guess, file, content, text, dialect, macros)
        # The guess may be wrong. The right form leaves far fewer errors than a wrong one.
        for form in () if dialect.form else other_forms(guess, text, len(best.diagnostics)):
            other = self._read_as(form, file, content, text, dialect, dict(dialect.macros))
            if len(other.diagnostics) * 2 < len(best.diagnostics) and _size(other) >= _size(best):
                best = other
        if dialect.exact:
            included = (it for kind, _, _, it in self.lookups if kind == "include" and it)
            texts = [content, *((self._text(it) or "").encode("latin-1") for it in included)]
            best = Configuration(texts, macros.__contains__, intrinsics.RESULT, True, dialect.openmp).marked(
                best
            )
        return _with_few_diagnostics(best)

    def _read_as(
        self, form: Form, file: str, content: bytes, text: str, dialect: Dialect, macros: Macros
    ) -> SourceFile:
        outline = self._outline(file, text, form, dialect, macros)
        lowering = Lowering(outline, self._surroundings(file, dialect))
        routines = [routine for unit in outline.units for routine in lowering.routines(unit)]
        problems = dict(sorted(outline.problems + lowering.problems, reverse=True))
        return SourceFile(
            file,
            Language.FIXED_FORTRAN if form.fixed else Language.FORTRAN,
            content,
            tuple(sorted(routines, key=lambda routine: routine.span.start)),
            tuple(
                Diagnostic(file, line, problems[line]) for line in sorted(problems.keys() - outline.excused)
            ),
        )

    def _outline(self, file: str, content: str, form: Form, dialect: Dialect, macros: Macros) -> Outline:
        headers: dict[str, Included | None] = {}

        def header(name: str, known: Macros) -> None:
            headers[name] = self._included(name, file, form, dialect, known)

        def include(name: str) -> Included | None:
            return headers[name] if name in headers else self._included(name, file, form, dialect, {})

        lines, preprocessed = lines_of(content), None
        cpp = Preprocessor(macros, dialect.exact, header)
        if (macros and dialect.cpp) or lines[0].lstrip()[:1] == "#" or _CPP_LINE.search(content):
            preprocessed = cpp.run(lines, form.fixed)
        text = Text(lines, form, preprocessed)
        text.split(dialect.openmp)
        outline = Outline(file, text, include)
        for line, branch in declaring(cpp.skipped):
            rival = _as_included(self._outline(file, branch, form, dialect, dict(macros))).declarations
            for record in list(rival.types.values()):
                rival.included.append(record.entities)
            unit = unit_at(line, outline.units)
            (unit.declarations if unit else outline).rivals.append((f"{file}:{line}", rival))
        return outline

    def _surroundings(self, file: str, dialect: Dialect) -> Surroundings:
        return Surroundings(
            lambda name: self._module(name, file), dialect.defaults, dialect.exact, dialect.saves_all
        )

    def _find(self, kind: str, name: str, asker: str) -> str | None:
        found = self.catalogue.find(kind, name, asker)
        self.lookups.add((kind, name, asker, found))
        return found

    def _text(self, file: str) -> str | None:
        try:
            return normalised(_in_utf8(self._edited.get(file) or (self.root / file).read_bytes()))
        except OSError:
            return None

    def _module(self, name: str, asker: str) -> Scope | None:
        file = self._find("module", name, asker)
        if file is None:
            return None
        if (file, name) not in self._modules:
            self._modules[file, name] = None  # Modules that use each other end here.
            asked, self.lookups = self.lookups, set()
            dialect = self.dialects.get(file, _NO_BUILD)
            if unit := self._units_of(file, dialect).get(name):
                self._modules[file, name] = unit_scope(unit, None, self._surroundings(file, dialect))
            self.lookups = asked
        return self._modules[file, name]

    def _units_of(self, file: str, dialect: Dialect) -> dict[str, Unit]:
        if file not in self._module_units:
            text = self._text(file) or ""
            form = dialect.form or guess_form(text, Path(file).suffix)
            units = self._outline(file, text, form, dialect, dict(dialect.macros)).units
            self._module_units[file] = {
                ":".join((*unit.ancestors[:1], unit.name)): unit.specification(dialect.exact)
                for unit in units
                if unit.kind in ("module", "submodule")
            }
        return self._module_units[file]

    def _included(
        self, name: str, asker: str, form: Form, dialect: Dialect, macros: Macros
    ) -> Included | None:
        file = (
            _on_path(name, self.root, asker, dialect) if dialect.exact else self._find("include", name, asker)
        )
        self.lookups.add(("include", name, asker, file))
        if file is None or file in self._including:
            return None
        # In a build, the includer's macros decide what the file says, so it cannot be shared.
        header = None if dialect.exact else self._headers.get((file, form.fixed))
        if header is None and (text := self._text(file)) is not None:
            asked, self.lookups = self.lookups, set()
            self._including.append(file)
            own = macros if dialect.exact else {}
            form = form if dialect.exact or not form.fixed else guess_form(text, ".f")
            try:
                outline = self._outline(file, text, form, dialect, own)
            finally:
                self._including.pop()
                asked, self.lookups = self.lookups, asked
            header = self._headers[file, form.fixed] = _Header(_as_included(outline), own, frozenset(asked))
        if header is None:
            return None
        self.lookups |= header.lookups
        macros |= header.macros
        return header.included


def _as_included(outline: Outline) -> Included:
    declarations = Declarations(outline.file, rivals=list(outline.rivals))
    loose = [
        unit for unit in outline.units if unit.kind == "fragment" or unit.construct.opening.keyword == ""
    ]
    for unit in loose:
        declarations.include(unit.declarations)
    declarations.flatten()
    if outline.problems:
        declarations.blanket.add("incomplete")
    items = [
        it
        for unit in loose
        for it in unit.construct.body
        if isinstance(it, Construct) or it.keyword not in "#!"
    ]
    assignments = tuple(it.statement for it in items if isinstance(it, Action) and it.keyword == "=")
    return Included(
        declarations, any(map(is_executable, loose)), assignments if len(assignments) == len(items) else ()
    )


def _on_path(name: str, root: Path, asker: str, dialect: Dialect) -> str | None:
    for folder in ((root / asker).parent, *dialect.include_folders):
        if (folder / name).is_file():
            return _named_from(root, folder / name)
    return None


def _named_from(root: Path, path: Path) -> str:
    path = Path(os.path.normpath(path))
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _in_utf8(content: bytes) -> bytes:
    """No compiler reads UTF-16, so no rewrite needs its bytes; a survey can still read it."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace").encode()
    return content


def _size(source: SourceFile) -> int:
    return sum(routine.kind != "fragment" for routine in source.routines)


def _with_few_diagnostics(source: SourceFile) -> SourceFile:
    left_out = source.diagnostics[_MOST_DIAGNOSTICS:]
    if len(left_out) < 2:
        return source
    summary = Diagnostic(source.file, left_out[0].line, f"{len(left_out)} more statements cannot be read")
    shown = (*source.diagnostics[:_MOST_DIAGNOSTICS], summary)
    return replace(source, diagnostics=shown)


def read(compilations: Sequence[Compilation], root: Path) -> tuple[SourceFile, ...]:
    """One reading for each compiler call, in order, with its own defines, source form and default kinds.

    Pass all of a build's Fortran calls: a module is looked for only among them.
    """
    root = root.resolve()
    reader = Reader(root, Catalogue())
    calls = []
    for compilation in compilations:
        file, dialect = _named_from(root, compilation.source), dialect_of(compilation)
        try:
            content = compilation.source.read_bytes()
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from None
        calls.append((file, content, dialect))
        if file not in reader.dialects:
            reader.dialects[file] = dialect
            reader.catalogue.add_modules(file, modules_in(content))

    def reread(
        file: str, content: bytes, dialect: Dialect, changed: Mapping[bytes, bytes], _names: frozenset[str]
    ) -> SourceFile:
        edited = {name: changed[text] for name, text, _ in calls if text in changed and name != file}
        own = reader.with_files(edited) if edited else reader
        return own.read(file, changed.get(content, content), dialect)

    return tuple(replace(reader.read(*call), reread=partial(reread, *call)) for call in calls)
