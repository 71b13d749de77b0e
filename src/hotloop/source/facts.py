"""Facts about memory that the source cannot show and one instrumented run can.

Facts about arrays have one form. Each of its touches carries a label, and within one execution of `scope`
no byte that is written under one label is read or written under another.
"""

import hashlib
from dataclasses import dataclass, field
from enum import Enum

from hotloop.source.ir.expressions import Expression, Reference, Span


class Separation(Enum):
    ARRAYS = "arrays"
    """An array overlaps no other. Labels are 0 and 1, or the arrays' starts where the two may be one."""
    ROWS = "rows"
    """The rows of `p[i][j]` or `a[i*n+j]` do not overlap. A label is a row's subscripts."""
    ITERATIONS = "iterations"
    """No index repeats in `a[idx[i]]`. A label is the values of loop indices."""
    TEAMS = "teams"
    """No other team works beside the loop's. It has no touches: one thread, of no outer team, must start it."""


@dataclass(frozen=True)
class Touch:
    reference: Reference
    """As the front end gave it."""
    writes: bool
    statement: Span
    """The statement that evaluates it, or the header of the loop whose bound it is."""
    label: tuple[Expression, ...]
    """Integers that can be evaluated wherever the reference is."""


@dataclass(frozen=True)
class Fact:
    separation: Separation
    file: str
    scope: Span
    """A loop, without its directives. A fact with no touches is true if the loop is reached."""
    sentence: str
    """For people, as a clause: `c does not overlap a or b`."""
    touches: tuple[Touch, ...] = field(default=(), compare=False)
    fused: int = 0
    """For a fact about two loops that are to be one, where the second starts."""

    @property
    def id(self) -> str:
        """The same in every reading of the file, and in every run on the same text."""
        digest = hashlib.sha256(f"{self.scope.start}:{self.fused}:{self.sentence}".encode()).hexdigest()[:8]
        return f"{self.file}:{self.scope.line}:{self.separation.value}:{digest}"
