"""What a name stands for, once its declarations have been looked up."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from hotloop.source.analysis.effects.summaries import Summary
from hotloop.source.frontends.fortran.semantics.datatypes import UNKNOWN, DefaultKinds
from hotloop.source.ir.expressions import Doubt, Expression, Index, Step, Type, Variable


@dataclass(slots=True)
class Data:
    """A variable, a named constant or a component."""

    variable: Variable
    type: Type
    """Of an element."""
    rank: int = 0
    path: tuple[Step, ...] = ()
    """From `variable` to the data, before any subscript."""
    record: DerivedType | None = None
    value: int | None = None
    declared: bool = True
    dummy: bool = False
    sure: bool = True
    """False if it may share storage in a way that `path` does not tell."""
    rival: str = ""
    """The place of a skipped cpp branch that declares it otherwise."""
    common: tuple[str, str] | None = None
    """Its COMMON block, and how the scope that puts it there lays that out."""
    shape: tuple[tuple[Expression | None, Expression | None], ...] = ()
    view: bool = False
    """ASSOCIATE made it from a section: its subscripts go into the ranges of `path`."""


@dataclass(slots=True)
class Procedure:
    symbols: tuple[str, ...] = ()
    """The routines that a call may reach, as `Routine.symbols` names them."""
    type: Type = UNKNOWN
    scalar: bool | None = True
    """As for a call."""
    summary: Summary | None = None
    """What a statement function does, or what the interface of a PURE procedure allows."""
    doubt: Doubt | None = None
    """Set if `symbols` may not be all that a call can reach."""
    is_constructor: bool = False
    label: str = ""
    """As for a call."""
    own: Procedure | None = None
    """Of a binding: what it is for an object of just the declared type."""
    binding: frozenset[str] = frozenset()
    """Its attributes."""


Symbol = Data | Procedure


class DerivedType(Protocol):
    def member(self, name: str) -> Symbol | None: ...

    def is_plain(self) -> bool: ...


class Names(Protocol):
    """The scope that an expression is read in."""

    defaults: DefaultKinds
    scalars: dict[str, Expression]
    """The meaning of each token seen so far that stands alone."""
    subscripts: dict[tuple[str, ...], tuple[Index, ...]]
    """The meaning of each list of subscripts seen so far that holds no bracket and no range."""

    def lookup(self, name: str) -> Symbol: ...

    def might_be_array(self, name: str) -> bool: ...

    def imports(self, name: str) -> bool: ...

    def assume_array(self, name: str, rank: int) -> Data: ...
