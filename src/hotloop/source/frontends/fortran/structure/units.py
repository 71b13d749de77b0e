"""The outline of a file: program units and the constructs in them, with statements still as text."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from hotloop.source.frontends.fortran.lexical.keywords import NAME, classify, closing
from hotloop.source.frontends.fortran.lexical.statements import Statement
from hotloop.source.frontends.fortran.semantics.declarations import (
    TYPE_KEYWORDS,
    Declarations,
    Entity,
    type_end,
)

_PREFIX = re.compile(r"recursive|non_recursive|pure|impure|elemental|module|attributes\([\w,]*\)")
_PROCEDURE = re.compile(
    rf"(subroutine|function)({NAME})(\*\d+)?(?:\(([\w$,*&%()]*?)\))?((?:result|bind)\(.*)?"
)
_RESULT = re.compile(rf"result\(({NAME})\)")
PREFIX_KEYWORDS = frozenset(
    {
        "subroutine",
        "function",
        "recursive",
        "non_recursive",
        "pure",
        "impure",
        "elemental",
        "module",
        "attributes(",
    }
)


@dataclass(slots=True)
class Action:
    """One statement, and where in its text the keyword starts."""

    keyword: str
    start: int
    statement: Statement
    included: tuple[Statement, ...] = ()
    """Of an INCLUDE, the statements that may be statement functions."""


@dataclass(eq=False, slots=True)
class Construct:
    """Anything that an END closes. Each ELSE or CASE starts another part."""

    kind: str
    parts: list[tuple[Action, list[Item]]]
    last: Statement
    body: list[Item]
    """That of its latest part."""
    declarations: Declarations | None = None
    name: str = ""
    end_label: int = 0
    twins: list[tuple[Construct, int]] = field(default_factory=list)
    """Constructs opened in other cpp branches that share its END, and how much of `body` they do not share."""

    @property
    def opening(self) -> Action:
        return self.parts[0][0]


Item = Action | Construct


@dataclass(eq=False, slots=True)
class Unit:
    """A program, a module, a procedure, or a fragment with nothing around it."""

    kind: str
    name: str
    declarations: Declarations
    construct: Construct
    arguments: tuple[str, ...] = ()
    result: str = ""
    entries: list[str] = field(default_factory=list)
    contained: dict[str, list[Unit]] = field(default_factory=dict)
    """More than one of a name where cpp branches differ."""
    interfaces: dict[str, Unit] = field(default_factory=dict)
    past_contains: bool = False
    has_loops: bool = False
    jump_targets: set[int] = field(default_factory=set)
    ancestors: tuple[str, ...] = ()
    """Of a submodule: its module, and its parent if it has one."""
    separate: bool = False
    """Declared in a module and defined in a submodule."""
    label: str = ""
    """Its name in C, under BIND(C). Empty also where an expression gives that."""

    @property
    def prefixes(self) -> set[str]:
        heading = procedure_heading(self.construct.opening.statement.text)
        return set(heading.prefixes if heading else ())

    @property
    def may_be_pure(self) -> bool:
        """Of a procedure. One that begins with MODULE PROCEDURE has its prefixes elsewhere."""
        prefixes = {"pure"} if self.kind == "procedure" else self.prefixes
        return "impure" not in prefixes and bool(prefixes & {"pure", "elemental"})

    def specification(self, exact: bool) -> Unit:
        """Drop all that a USE statement cannot see, since modules are kept for a whole survey."""
        self.construct.body.clear()
        for unit in (*self.interfaces.values(), *(unit for same in self.contained.values() for unit in same)):
            unit.specification(exact)
            if not (exact or unit.result or unit.separate):
                unit.declarations.entities.clear()
        return self


class Heading(NamedTuple):
    kind: str
    name: str
    arguments: tuple[str, ...] = ()
    result: str = ""
    type: str = ""
    prefixes: tuple[str, ...] = ()

    def declare(self, into: Declarations, line: int) -> None:
        into.mark(list(self.arguments), "dummy")
        if self.result:
            into.add(self.result, Entity(self.type, "", frozenset({"result"}), "", None, into.file, line))


def procedure_heading(text: str) -> Heading | None:
    """None unless this is a SUBROUTINE or FUNCTION statement."""
    at, kind, prefixes = 0, "", []
    while not (found := _PROCEDURE.fullmatch(text, at)):
        if prefix := _PREFIX.match(text, at):
            prefixes.append(prefix[0])
            at = prefix.end()
        elif not kind and (keyword := classify(text, at)[0]) in TYPE_KEYWORDS:
            end = type_end(text, at, keyword)
            kind, at = text[at:end], end
        else:
            return None
    arguments = tuple(name for name in (found[4] or "").split(",") if name)
    if found[1] == "subroutine":
        return None if kind else Heading("subroutine", found[2], arguments, prefixes=tuple(prefixes))
    if (kind and found[4] is None) or any(name[0].isdigit() for name in arguments):
        return None
    result = _RESULT.search(found[5] or "")
    kind += found[3] or ""
    return Heading("function", found[2], arguments, result[1] if result else found[2], kind, tuple(prefixes))


def after_brackets(action: Action) -> int:
    """Where the text goes on after the brackets that a keyword such as `if(` opens."""
    return closing(action.statement.text, action.start + len(action.keyword) - 1)
