"""Chooses a file's dialect, and writes the file with its changes."""

from collections.abc import Iterable, Sequence

from hotloop.source.loops import Language, SourceFile
from hotloop.source.printing.c import C
from hotloop.source.printing.dialect import Dialect
from hotloop.source.printing.edits import Edit, apply_edits


def dialect_of(source: SourceFile, options: Sequence[str] = ()) -> Dialect | None:
    return C(source, options) if source.language in (Language.C, Language.CXX) else None


def rewritten(source: SourceFile, edits: Iterable[Edit]) -> bytes:
    return apply_edits(source.text, edits)
