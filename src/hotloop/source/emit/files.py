"""A changed routine as edits to its file, and a file with its edits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from hotloop.source.emit.c import CStyle
from hotloop.source.emit.edits import Edit, apply_edits, edit
from hotloop.source.emit.fortran import FortranStyle
from hotloop.source.emit.implicit_names import with_names_introduced
from hotloop.source.emit.origins import Origins
from hotloop.source.emit.statements import StatementPrinter
from hotloop.source.emit.style import FileStyle
from hotloop.source.ir.expressions import Pointee
from hotloop.source.ir.loops import Routine, SourceFile
from hotloop.source.refusal import RefusalError


@dataclass(frozen=True)
class FileEdits:
    file: str
    edits: tuple[Edit, ...]
    source: SourceFile = field(compare=False, repr=False)


def style_of(source: SourceFile, options: Sequence[str] = ()) -> FileStyle:
    return (FortranStyle if source.language.is_fortran else CStyle)(source, options)


def routine_edits(origins: Origins, routine: Routine) -> list[Edit]:
    """Raises `RefusalError` where the text does not let the change be written."""
    routine = with_names_introduced(origins.style.source, routine)
    return [*_argument_edits(origins, routine), *StatementPrinter(origins, routine).edits()]


def rewritten(source: SourceFile, edits: Iterable[Edit]) -> bytes:
    text = apply_edits(source.text, edits).decode("latin-1")
    return style_of(source).finished(text).encode("latin-1")


def rewritten_files(changes: Iterable[FileEdits]) -> dict[str, tuple[bytes, bytes]]:
    """The old and the new text of each file."""
    by_file: dict[str, list[FileEdits]] = {}
    for it in changes:
        by_file.setdefault(it.file, []).append(it)
    return {
        file: (own[0].source.text, rewritten(own[0].source, (edit for it in own for edit in it.edits)))
        for file, own in by_file.items()
    }


def _argument_edits(origins: Origins, routine: Routine) -> Iterator[Edit]:
    style = origins.style
    for old, new in zip(origins.routine.arguments, routine.arguments, strict=False):
        if new.type.pointee is Pointee.RESTRICT is not old.type.pointee and isinstance(style, CStyle):
            span = old.declared
            tokens = style.between(span.start, span.end) if span and span.editable else []
            if [it.text for it in tokens[-2:]] != ["*", old.name]:
                raise RefusalError(f"{old.name} is not declared as a plain pointer")
            yield edit(tokens[-1].start, tokens[-1].start, "restrict " if style.has_c99 else "__restrict ")
