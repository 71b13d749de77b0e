"""Whether the uses of a C++ object would compile, and mean the same, if it were `const`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import clang
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.libclang.parser import TranslationUnit
from hotloop.source.frontends.c.lowering import types
from hotloop.source.frontends.c.objects.value_types import SEQUENCES, is_constant

_ELEMENTS = frozenset({"operator[]", "at", "front", "back"})
_READERS = {"accumulate": 2, "inner_product": 3, "count": 2, "equal": 3, "copy": 2}
"""Algorithms, with how many of their first arguments are iterators that they only read through."""


class Constness:
    def __init__(self, unit: TranslationUnit, uses: Callable[[Cursor], Sequence[Cursor]]) -> None:
        self._unit, self._uses = unit, uses

    def never_changed(self, declaration: Cursor) -> bool:
        return all(map(self._only_read, self._uses(declaration)))

    def _only_read(self, place: Cursor) -> bool:
        parent, type_ = place.parent, place.canonical_type
        if is_constant(type_):
            return True
        if parent is None or parent.kind == kinds.SIZE_OF:
            return parent is not None
        if parent.kind == kinds.PARENTHESES:
            return self._only_read(parent)
        if parent.is_implicit:
            return self._converted(place, parent)
        if parent.kind == kinds.MEMBER and (member := parent.referenced):
            if member.kind == kinds.FIELD:
                return self._only_read(parent)
            return parent.parent is not None and self._called(parent.parent, member)
        if parent.kind == kinds.CALL and (callee := parent.referenced) and callee.kind == kinds.METHOD:
            is_operator = callee.name in ("operator[]", "operator()")
            return is_operator and parent.arguments[0] is place and self._called(parent, callee)
        if parent.kind == kinds.RANGE_FOR and parent.children[-2] is place:
            item = parent.children[0]
            is_known = type_.kind in kinds.ARRAY_TYPES or types.standard_name(types.class_of(type_))
            is_read = item.kind == kinds.VARIABLE and (
                not types.is_reference(item.type) or self.never_changed(item)
            )
            return bool(is_known) and is_read
        if parent.kind == kinds.LIST:  # It is shown as it is written, without its loads.
            return type_.kind not in (kinds.RECORD_TYPE, *kinds.ARRAY_TYPES)
        return parent.kind == kinds.CONDITIONAL and self._only_read(parent)

    def _converted(self, place: Cursor, conversion: Cursor) -> bool:
        """Of a scalar, it is a load or the binding of a constant reference."""
        if place.canonical_type.kind in kinds.ARRAY_TYPES:
            element = conversion.parent
            if element and element.kind == kinds.SUBSCRIPT:
                return self._only_read(element)
            return _read_through(conversion)
        return place.canonical_type.kind != kinds.RECORD_TYPE or self._only_read(conversion)

    def _called(self, call: Cursor, method: Cursor) -> bool:
        """Of a method that is not `const`, or the object would have been converted first."""
        if method.in_system_header:
            if types.standard_name(method.owner) not in SEQUENCES:
                return method.name == "at" and self._only_read(call)
            if method.name in _ELEMENTS:
                return self._only_read(call)
            return method.name in ("begin", "end", "data") and _read_through(call)
        return (
            self._has_constant_twin(method)
            and types.is_reference(clang.getCursorResultType(method.raw))
            and self._only_read(call)
        )

    def _has_constant_twin(self, method: Cursor) -> bool:
        def words(function: Cursor) -> list[list[bytes]]:
            own = function.definition or function
            parts = [it for it in own.children if it.kind in (kinds.PARAMETER, kinds.COMPOUND)]
            return [
                self._unit.contents(it.extent.file)[it.extent.start : it.extent.end].split() for it in parts
            ]

        twins = (it for it in types.members(method.owner) if it.name == method.name) if method.owner else ()
        return bool((method.definition or method).body) and any(
            clang.CXXMethod_isConst(it.raw) and words(it) == words(method) for it in twins
        )


def _read_through(pointer: Cursor) -> bool:
    """It becomes a pointer to constants, or goes straight to an algorithm that only reads."""
    while (parent := pointer.parent) and (parent.is_implicit or _is_library_copy(parent)):
        pointer = parent
        if parent.canonical_type.kind == kinds.POINTER_TYPE and is_constant(
            types.target(parent.canonical_type)
        ):
            return True
    if parent is None or parent.kind != kinds.CALL:
        return False
    if (
        types.standard_name(parent.referenced) in ("max_element", "min_element")
        and len(parent.arguments) == 2
    ):
        return _is_loaded(parent)
    count = _READERS.get(types.standard_name(parent.referenced), 0)
    takes_function = len(parent.arguments) > count + 1
    return not takes_function and any(it is pointer for it in parent.arguments[:count])


def _is_loaded(iterator: Cursor) -> bool:
    """As in `*iterator + 1`."""
    while iterator.parent and iterator.parent.is_implicit:
        iterator = iterator.parent
    element = iterator.parent
    if element is None or not (element.name == "operator*" or element.operator == "*"):
        return False
    is_scalar = element.canonical_type.kind != kinds.RECORD_TYPE
    return is_scalar and element.parent is not None and element.parent.is_implicit


def _is_library_copy(cursor: Cursor) -> bool:
    callee = cursor.referenced if cursor.kind == kinds.CALL else None
    return callee is not None and callee.in_system_header and types.is_special(callee)
