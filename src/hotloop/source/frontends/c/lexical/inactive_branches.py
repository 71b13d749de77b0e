"""What the `#if` branches that this build skips would do to the variables of the code that it compiles."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.libclang.parser import TranslationUnit
from hotloop.source.frontends.configuration import statements_of

_DECLARATION = re.compile(r"\s*(?!return\b|else\b)[\w:]+(?:<.*>)?(?:\s+\w|\s*\(?\s*[*&])", re.DOTALL)
_POINTER = re.compile(r"(?:^[\w:<>\s]+|,\s*)\(?[*&][*&\s]*(?:\w+\s+)*(\w+)\s*(?=$|[=,\[]|\)\s*\[)")
_ARGUMENTS = re.compile(r"\((?![*&]\s*\w+\s*\)\s*\[)[^()]*\)")
_ALLOCATION = re.compile(r"=.*\b(?:[mc]alloc|aligned_alloc|new)\b", re.DOTALL)
_ASSIGNED = re.compile(r"(?:^|[(),]|\belse)\s*(\w+)\s*[-+]?=(?!=)")
_VALUE = r"(?<![=!<>])=\s*(?:\([^()]*\*[^()]*\)\s*)?"
_COPIED = re.compile(rf"{_VALUE}(\w+)\b(?!\s*(?:[\[(.]|->))")
_ADDRESSED = re.compile(rf"(?:{_VALUE}&|&\s*\w+\s*=)\s*(\w+)")
_FUNCTION_HEADING = re.compile(r"\)[\w\s]*$")


@dataclass(frozen=True)
class _Branch:
    file: int
    start: int
    home: tuple[int, int] | None
    """The extent of the function that it stands in."""
    pointers: frozenset[str]
    """The names that it declares as pointers or references, to anything but new memory."""
    moved: frozenset[str]
    """The names that it assigns, or whose value it copies."""
    addressed: frozenset[str]

    def reaches(self, file: int, offset: int) -> bool:
        return self.home is not None and file == self.file and self.home[0] <= offset < self.home[1]


class InactiveBranches:
    def __init__(self, unit: TranslationUnit, functions: Sequence[Cursor]) -> None:
        self._unit, self._functions = unit, functions

    def exposes(self, declaration: Cursor, is_lasting: bool, holds_address: bool) -> bool:
        """Another build may point at this variable, or give this pointer or array another value or name."""
        name = declaration.name
        return any(
            name in it.addressed or (holds_address and (name in it.moved or name in it.pointers))
            for it in self._branches
            if is_lasting or it.reaches(*declaration.place)
        )

    def rival(self, use: Cursor, declaration: Cursor) -> str:
        """The place of a declaration that would make this name a pointer, where nothing else allows for that."""
        for it in self._branches:
            if declaration.name in it.pointers and self._replaces(it, use, declaration):
                return f"{self._unit.path(it.file).name}:{self._unit.line(it.file, it.start)}"
        return ""

    def _replaces(self, branch: _Branch, use: Cursor, declaration: Cursor) -> bool:
        is_pointer = declaration.canonical_type.kind == kinds.POINTER_TYPE
        if branch.home:
            is_own = branch.reaches(*declaration.place)
            is_pointer |= declaration.kind == kinds.PARAMETER
            hides = declaration.kind != kinds.FIELD and branch.reaches(*use.place)
            return hides and not (is_own and is_pointer)
        is_local = declaration.owner is not None and declaration.owner.kind in kinds.FUNCTIONS
        return not (is_pointer or is_local)

    @cached_property
    def _branches(self) -> list[_Branch]:
        return [
            self._read(file, start, end)
            for file in self._unit.user_files()
            for start, end in self._unit.skipped(file)
        ]

    def _read(self, file: int, start: int, end: int) -> _Branch:
        code = statements_of(self._unit.contents(file))[start:end]
        ahead = sorted(
            (it.extent.start, it.extent.end)
            for it in self._functions
            if code.strip() and it.extent.file == file and start < it.extent.end
        )
        # A branch may hold another heading for the function that follows it.
        heading = re.split(r"[;{}]", code.rstrip().removesuffix("{"))[-1]
        is_heading = bool(_FUNCTION_HEADING.search(heading))
        home = ahead[0] if ahead and (ahead[0][0] < start or is_heading) else None
        statements = re.split(r"[;{}]", code)
        declarations = (
            _without_arguments(it)
            for it in (statements if home else _outside_functions(code))
            if _DECLARATION.match(it) and not _ALLOCATION.search(it)
        )
        moved = [name for it in statements for name in (*_ASSIGNED.findall(it), *_COPIED.findall(it))]
        parameters = re.findall(r"\w+", heading) if is_heading else []
        return _Branch(
            file,
            start,
            home,
            frozenset(name for it in declarations for name in _POINTER.findall(it)),
            frozenset(moved + parameters),
            frozenset(_ADDRESSED.findall(code)),
        )


def _without_arguments(statement: str) -> str:
    while (shorter := _ARGUMENTS.sub("@", statement)) != statement:
        statement = shorter
    return statement


def _outside_functions(code: str) -> Iterator[str]:
    """The statements at file scope and in classes."""
    depth = 0
    for statement, closer in re.findall(r"([^;{}]*)([;{}]|$)", code):
        if closer == "{" and (depth or _FUNCTION_HEADING.search(statement)):
            depth += 1
        elif closer == "}" and depth:
            depth -= 1
        elif not depth:
            yield statement
