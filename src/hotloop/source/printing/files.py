"""Chooses a file's dialect, and writes the file with its changes."""

from collections.abc import Iterable, Sequence

from hotloop.source.ir.loops import SourceFile
from hotloop.source.printing.c import C
from hotloop.source.printing.dialect import Dialect
from hotloop.source.printing.edits import Edit, apply_edits
from hotloop.source.printing.fortran import Fortran


def dialect_of(source: SourceFile, options: Sequence[str] = ()) -> Dialect:
    return (Fortran if source.language.is_fortran else C)(source, options)


def rewritten(source: SourceFile, edits: Iterable[Edit]) -> bytes:
    text = apply_edits(source.text, edits).decode("latin-1")
    return dialect_of(source).finished(text).encode("latin-1")
