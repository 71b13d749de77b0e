"""Makes the IR's variable of a declared name: its storage, its shape, and what may overlap it."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from hotloop.source.frontends.fortran.lexical.keywords import FortranSyntaxError, split_list
from hotloop.source.frontends.fortran.lowering.constructors import new_variable
from hotloop.source.frontends.fortran.lowering.expressions import Parser, constant_value
from hotloop.source.frontends.fortran.semantics.datatypes import WHOLE_ARRAY
from hotloop.source.frontends.fortran.semantics.declarations import Entity
from hotloop.source.frontends.fortran.semantics.symbols import Data
from hotloop.source.ir.expressions import (
    Expression,
    Field,
    Follow,
    Kind,
    Literal,
    Pointee,
    Step,
    Storage,
    Type,
)

if TYPE_CHECKING:
    from hotloop.source.frontends.fortran.semantics.scopes import Scope

_POINTER = Type(Kind.POINTER, 8)
_READ_UNSEEN = frozenset({"target", "result", "namelist"})
_DUMMY_ARRAY = (Follow(Pointee.RESTRICT),)
UNDECLARED = Entity()
_SIMPLE_BOUND = re.compile(r"-?\w+(?:[-+*]\w+)*")


class DataObjects:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._layouts: dict[str, str] = {}

    def declare(self, name: str, entity: Entity) -> Data:
        scope, attributes = self._scope, entity.attributes
        element, record = scope.type_of(entity.type or scope.implicit_type(name))
        if "volatile" in attributes or "asynchronous" in attributes:
            element = replace(element, volatile=True)
        rank = _rank(entity.shape)
        storage = self._storage(entity)
        path: tuple[Step, ...] = ()
        if "pointer" in attributes:
            path = (Follow(Pointee.ANY, inquiry="associated"),)
        elif "allocatable" in attributes:
            # A pointer may lead into an allocatable that is a TARGET.
            path = (Follow(Pointee.ANY if "target" in attributes else Pointee.OWNED, inquiry="allocated"),)
        elif "cray" in attributes or attributes >= {"target", "dummy"}:
            path = (Follow(Pointee.ANY),)
        elif rank and storage is Storage.ARGUMENT:
            path = _DUMMY_ARRAY
        constant = "parameter" in attributes
        escapes = storage is not Storage.LOCAL or not _READ_UNSEEN.isdisjoint(attributes)
        if not escapes and scope.unit and scope.unit.contained:
            escapes = True
            scope.hosted.add(scope.prefix + name)
        whole = _POINTER if path else WHOLE_ARRAY if rank else element
        if rank and scope.around.exact and "parameter" not in attributes:
            count = self._elements(entity.shape)
            size = whole.size if path else count and element.size and count * element.size
            whole = replace(whole, elements=count, size=size)
        home = (entity.file, entity.line) if entity.line else None
        reach = "target" in attributes, "optional" in attributes
        variable = new_variable(
            name, scope.prefix + name, whole, storage, None, escapes, constant, home, *reach
        )
        data = Data(variable, element, rank, path, record, dummy="dummy" in attributes)
        if constant and not rank and element.kind is Kind.INTEGER and entity.value:
            data.value = constant_value(entity.value, scope)
        if scope.around.exact:
            # A Cray pointer may lead to any variable, TARGET or not.
            data.sure = "cray" not in attributes and "incomplete" not in scope.declarations.blanket
            data.shape = self._shape(entity) if rank else ()
            if "macro bounds" in attributes:
                data.shape = tuple(_with_named_bounds(name, entity.shape, data.shape))
            specifier = entity.type or f"implicit {scope.implicit_type(name)}"
            is_copy = (
                "value" in attributes
                and "target" not in attributes
                and not (scope.unit and scope.unit.contained)
            )
            data.variable = replace(
                variable,
                specifier=specifier,
                assumed_size=entity.shape.endswith("*"),
                shape=data.shape,
                escapes=escapes and not is_copy,
            )
            if constant:
                data.variable = replace(data.variable, definition=entity.value)
            if entity.common is not None:
                data.common = entity.common, self._layout(entity.common)
                data.variable = replace(data.variable, key=f"/{entity.common}/{data.common[1]}/{name}")
            if self._is_overlaid(entity):
                data.variable = new_variable(
                    name, "equivalence", Type(Kind.RECORD), Storage.STATIC, home=home
                )
                data.path = (Field(scope.prefix + name, overlaid=True),)
        return data

    def _shape(self, entity: Entity) -> tuple[tuple[Expression | None, Expression | None], ...]:
        is_deferred = not entity.attributes.isdisjoint(("allocatable", "pointer"))
        try:
            return () if is_deferred else Parser(entity.shape, 0, self._scope, None, exact=True).shape()
        except FortranSyntaxError:
            return ()

    def _layout(self, block: str) -> str:
        """The same in two scopes only if they give a COMMON block the same members."""
        if block not in self._layouts:
            members = []
            for name in self._scope.declarations.commons.get(block, ()):
                entity = self._scope.declarations.entity(name) or UNDECLARED
                element = self._scope.type_of(written := entity.type or self._scope.implicit_type(name))[0]
                count = entity.shape and (self._elements(entity.shape), entity.shape)
                members.append((name, element.spelling if element.size else written, count))
            self._layouts[block] = f"{zlib.crc32(repr(members).encode()):x}"
        return self._layouts[block]

    def _elements(self, shape: str) -> int | None:
        count = 1
        for extent in shape.split(","):
            bounds = [
                constant_value(it, self._scope) for it in extent.split(":") if _SIMPLE_BOUND.fullmatch(it)
            ]
            if len(bounds) != extent.count(":") + 1 or None in bounds:
                return None
            first, last = [1, *(it or 0 for it in bounds)][-2:]
            count *= max(last - first + 1, 0)
        return count

    def _storage(self, entity: Entity) -> Storage:
        attributes = entity.attributes
        if "dummy" in attributes:
            return Storage.ARGUMENT
        if entity.common is not None:
            return Storage.THREAD if self._scope.declarations.entity(f"/{entity.common}") else Storage.STATIC
        if "threadprivate" in attributes:
            return Storage.THREAD
        saved = (
            entity.value
            or attributes & {"save", "data", "static"}
            or "save" in self._scope.declarations.blanket
        )
        saved = saved or (self._scope.around.saves_all and "result" not in attributes)
        in_module = self._scope.unit and self._scope.unit.kind in ("module", "submodule")
        return Storage.STATIC if saved or in_module else Storage.LOCAL

    def _is_overlaid(self, entity: Entity) -> bool:
        """An EQUIVALENCE may run past its partner's end into the rest of a COMMON block."""
        return "equivalence" in entity.attributes or entity.common in self._equivalenced_blocks

    @cached_property
    def _equivalenced_blocks(self) -> set[str]:
        declarations = self._scope.declarations
        if "equivalence" not in declarations.blanket:
            return set()
        names = (name for entities in (declarations.entities, *declarations.included) for name in entities)
        entities = (declarations.entity(name) or UNDECLARED for name in names)
        return {
            each.common for each in entities if each.common is not None and "equivalence" in each.attributes
        }


def _with_named_bounds(
    array: str, written: str, shape: tuple[tuple[Expression | None, Expression | None], ...]
) -> Iterator[tuple[Expression | None, Expression | None]]:
    """A macro may have written any of its numbers, so each goes by the inquiry that gives it."""

    def named(bound: Expression | None, inquiry: str) -> Expression | None:
        return replace(bound, name=inquiry, form=None) if isinstance(bound, Literal) else bound

    for number, ((low, high), text) in enumerate(zip(shape, split_list(written), strict=False), start=1):
        low = named(low, f"lbound({array},{number})") if ":" in text else low
        yield low, named(high, f"ubound({array},{number})")


def _rank(shape: str) -> int:
    try:
        return len(split_list(shape)) if shape else 0
    except FortranSyntaxError:
        return 1
