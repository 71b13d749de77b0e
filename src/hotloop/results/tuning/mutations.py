"""What `mutations` finds."""

from dataclasses import dataclass

from hotloop.results.tuning.changes import Change, Refusal
from hotloop.source.ir.loops import Diagnostic


@dataclass(frozen=True)
class ListedChange(Change):
    diff: str = ""
    """For `patch -p1` in the folder that was given, or in the current one for single files."""


@dataclass(frozen=True)
class Mutations:
    mutations: tuple[ListedChange, ...]
    """Every legal change, profitable or not."""
    refused: tuple[Refusal, ...]
    diagnostics: tuple[Diagnostic, ...]
    """What could not be read."""
