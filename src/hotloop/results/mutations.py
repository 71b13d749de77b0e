"""What `mutations` finds."""

from dataclasses import dataclass

from hotloop.results.changes import Change, Refusal
from hotloop.source.ir.loops import Diagnostic


@dataclass(frozen=True)
class Mutations:
    mutations: tuple[Change, ...]
    """Every legal change, profitable or not."""
    refused: tuple[Refusal, ...]
    diagnostics: tuple[Diagnostic, ...]
    """What could not be read."""
