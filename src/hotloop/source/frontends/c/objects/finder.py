"""Gathers what a function does with whole objects."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from hotloop.source.frontends.c.lexical.text import TokenText
from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import clang
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.libclang.parser import TranslationUnit
from hotloop.source.frontends.c.lowering import library, types
from hotloop.source.frontends.c.lowering.calls import qualified_name
from hotloop.source.frontends.c.lowering.variables import Variables
from hotloop.source.frontends.c.objects.constness import Constness
from hotloop.source.frontends.c.objects.heap import Heap, is_statement
from hotloop.source.frontends.c.objects.prototypes import prototype_of
from hotloop.source.frontends.c.objects.streams import leaves_width, output_of
from hotloop.source.frontends.c.objects.value_types import ValueTypes, is_constant
from hotloop.source.ir.expressions import Storage, Variable
from hotloop.source.ir.objects import Copy, Declarator, LocalVector, NamedFunction, Objects, ValueType

_LARGE_RECORD = 128
"""Bytes from which a record that owns nothing is worth passing by reference."""
_ELEMENTS = frozenset({"operator[]", "at", "front", "back"})
_SHRINKING = frozenset({"clear", "erase", "pop_back", "resize", "assign", "swap"})


class ObjectFinder:
    """For one translation unit."""

    def __init__(self, unit: TranslationUnit, known: types.Types, variables: Variables) -> None:
        self._unit, self._types, self._variables = unit, known, variables
        self._values, self._heap = ValueTypes(known), Heap(unit)
        self._constness = Constness(unit, variables.uses)

    def of(self, function: Cursor, text: TokenText, this: Variable | None) -> Objects:
        cursors = [it for it in function.descendants() if it.extent.file == text.file]
        calls = [it for it in cursors if it.kind == kinds.CALL]
        declared = [
            (it, variable)
            for it in cursors
            if it.kind == kinds.VARIABLE or (it.kind == kinds.PARAMETER and it.parent is function)
            if it.canonical_type.kind in (kinds.RECORD_TYPE, kinds.POINTER_TYPE)
            if (variable := self._variables.of(it, text.file)).storage in (Storage.LOCAL, Storage.ARGUMENT)
        ]
        records = [it for it in declared if it[0].canonical_type.kind == kinds.RECORD_TYPE]
        pointers = (
            self._heap.pointer(it, variable, self._variables.uses(it), text)
            for it, variable in declared
            if it.kind == kinds.VARIABLE and it.canonical_type.kind == kinds.POINTER_TYPE
        )
        return Objects(
            tuple(self._callees(cursors, text)),
            tuple(
                text.span(it) for it in calls if self._hides_code(it) or _uses_foreign_lambda(it, function)
            ),
            tuple(self._spelled(function, cursors, this).items()),
            tuple(filter(None, (self._copy(function, *it, text) for it in records))),
            tuple(filter(None, (self._vector(*it, text) for it in records))),
            tuple(filter(None, pointers)),
            tuple(filter(None, (output_of(it, text) for it in calls))),
            self._heap.wrapper(function),
            any(map(leaves_width, calls)),
            prototype_of(self._unit, function, self._prototypes.get(function.identity, ()), text),
        )

    def _callees(self, cursors: Sequence[Cursor], text: TokenText) -> Iterator[NamedFunction]:
        for it in cursors:
            named = it.referenced if it.kind in (kinds.CALL, kinds.NAME) else None
            if not named or named.kind not in kinds.FUNCTIONS or clang.CXXMethod_isDefaulted(named.raw):
                continue
            if named.owner and "lambda" in named.owner.name:
                continue  # Its body is among the cursors.
            is_library = named.in_system_header or bool(library.library_name(named))
            copies = it.kind == kinds.CALL and not is_library and any(map(self._copied_from, it.arguments))
            symbol = "" if is_library else self._unit.symbol(named)
            yield NamedFunction(qualified_name(named), symbol, text.span(it), is_library, copies)

    def _hides_code(self, call: Cursor) -> bool:
        callee = call.referenced
        if callee is None or callee.kind not in kinds.FUNCTIONS:
            return bool(call.operands)
        if callee.in_system_header:
            given = (
                types.class_of(it.type)
                for it in call.arguments
                if it.canonical_type.kind == kinds.RECORD_TYPE
            )
            return types.standard_name(callee.owner) == "function" or any(map(_is_functor, given))
        makes_object = call.canonical_type.kind == kinds.RECORD_TYPE and not types.is_reference(
            clang.getCursorResultType(callee.raw)
        )
        is_users = makes_object and not types.class_of(call.type).in_system_header
        ends_in_code = is_users and not (
            self._types.of(call.type).copyable or self._values.of(call.type).plain
        )
        return ends_in_code or bool(clang.CXXMethod_isVirtual(callee.raw))

    def _spelled(
        self, function: Cursor, cursors: Iterable[Cursor], this: Variable | None
    ) -> dict[str, ValueType]:
        found: dict[str, ValueType] = {}
        for it in cursors:
            named = it.referenced if it.kind == kinds.NAME else None
            for own in (it, named) if named else (it,) * (it.kind in _TYPED):
                if (
                    own.canonical_type.kind in _HOLDERS
                    and (name := self._types.of(own.type).spelling) not in found
                ):
                    found[name] = self._values.of(own.type)
        if this and function.owner and function.owner.canonical_type.kind == kinds.RECORD_TYPE:
            found[this.type.spelling] = self._values.of(function.owner.type)
        return found

    def _is_large(self, value: Cursor) -> bool:
        if value.canonical_type.kind != kinds.RECORD_TYPE:
            return False
        type_ = self._types.of(value.type)
        return self._values.of(value.type).plain and (
            not type_.copyable or (type_.size or 0) >= _LARGE_RECORD
        )

    def _copied_from(self, value: Cursor) -> Cursor | None:
        """The original, if this constructs a copy of a large object."""
        value = value.bare
        made = value.referenced if value.kind == kinds.CALL else None
        is_copy = made and clang.CXXConstructor_isCopyConstructor(made.raw) and self._is_large(value)
        return value.arguments[0] if is_copy and value.arguments else None

    def _copy(
        self, function: Cursor, declaration: Cursor, variable: Variable, text: TokenText
    ) -> Copy | None:
        around, span = declaration.parent, text.span(declaration)
        if not (around and span.editable and self._is_large(declaration)):
            return None
        own, origin, member = [declaration], None, ""
        if declaration.kind == kinds.PARAMETER:
            if function.kind not in (kinds.FUNCTION, kinds.METHOD) or clang.CXXMethod_isVirtual(function.raw):
                return None
            number = [it for it in function.children if it.kind == kinds.PARAMETER].index(declaration)
            for prototype in self._prototypes.get(function.identity, ()):
                own.append([it for it in prototype.children if it.kind == kinds.PARAMETER][number])
        else:
            original = around.children[-2] if around.kind == kinds.RANGE_FOR else None
            if around.kind == kinds.DECLARATIONS and len(around.children) == 1 and declaration.initialiser:
                original, around = self._copied_from(declaration.initialiser), around.parent
            elif not (declaration.initialiser and self._copied_from(declaration.initialiser)):
                return None
            root = original and _root_of(original)
            if not (root and around and around.kind in (kinds.COMPOUND, kinds.RANGE_FOR)):
                return None
            origin = self._variables.of(root, text.file) if root.kind != kinds.FIELD else None
            is_object = root.canonical_type.kind in (kinds.RECORD_TYPE, *kinds.ARRAY_TYPES)
            if not (origin or is_object):
                return None
            member = "" if origin else root.name
        if not self._constness.never_changed(declaration):
            return None
        declarators = (
            Declarator(
                self._unit.contents(it.extent.file),
                it.extent.start,
                it.place[1] if it.name else it.extent.end,
            )
            for it in own
        )
        scope = text.between(span.end, text.cover(around)[1])
        return Copy(variable, span, tuple(dict.fromkeys(declarators)), scope, origin, member)

    @cached_property
    def _prototypes(self) -> dict[int, list[Cursor]]:
        found, waiting = defaultdict(list), list(self._unit.declarations)
        for it in waiting:
            if it.kind in kinds.CLASSES | kinds.NAMESPACES or it.kind == kinds.FRIEND:
                waiting += it.children
            elif it.kind in kinds.FUNCTIONS and not clang.isCursorDefinition(it.raw):
                found[it.identity].append(it)
        return found

    def _vector(self, declaration: Cursor, variable: Variable, text: TokenText) -> LocalVector | None:
        statement, made = declaration.parent, declaration.initialiser and declaration.initialiser.bare
        block = statement and statement.parent
        if not (statement and made and block and block.kind == kinds.COMPOUND):
            return None
        if not self._values.of(declaration.type).element:
            return None
        methods, passed, given_away, appends, shrinks = set(), False, False, [], []
        for use in self._variables.uses(declaration):
            holder = use.holder
            call = holder.parent if holder.kind == kinds.MEMBER else holder
            if holder.kind == kinds.MEMBER or (
                holder.name == "operator[]" and holder.arguments[0].bare is use
            ):
                methods.add(holder.name)
                shrinks += [text.span(use)] * (holder.name in _SHRINKING)
                if call and holder.name in ("push_back", "emplace_back") and is_statement(call):
                    appends.append(text.statement_span(call))
            elif holder.kind != kinds.RANGE_FOR:
                passed = True
                is_read = use.parent and use.parent.is_implicit and is_constant(use.parent.canonical_type)
                shrinks += [text.span(use)] * (not is_read and holder.kind != kinds.RETURN)
            is_returned = holder.kind == kinds.RETURN or (
                holder.kind == kinds.CALL
                and self._values.of(holder.type).element
                and holder.holder.kind == kinds.RETURN
            )
            given_away |= is_returned or holder.name in ("move", "swap")
        form, arguments = self._construction(made, declaration, text)
        element = clang.Type_getSizeOf(clang.Type_getTemplateArgumentAsType(declaration.canonical_type, 0))
        return LocalVector(
            *(variable, text.statement_span(statement), declaration.place[1], form),
            arguments=tuple(map(text.span, arguments)),
            element=element,
            methods=frozenset(methods),
            passed=passed,
            given_away=given_away,
            appends=tuple(appends),
            shrinks=tuple(shrinks),
            scope=text.between(text.cover(statement)[1], text.cover(block)[1]),
        )

    def _construction(self, made: Cursor, declaration: Cursor, text: TokenText) -> tuple[str, list[Cursor]]:
        constructor = made.referenced if made.kind == kinds.CALL else None
        if not constructor or constructor.kind != kinds.CONSTRUCTOR:
            return "other", []
        given = [
            it for it in made.arguments if it.extent.file == text.file and it.extent.start < it.extent.end
        ]
        after = text.token_at(declaration.place[1]) + 1
        opening = text.word(after + (text.word(after) == b"="))
        if not given:
            return "empty", []
        if self._copied_from(made):
            return "copied", given
        if opening == b"{":
            items = next((it for it in given[0].descendants() if it.kind == kinds.LIST), None)
            return ("listed", items.operands) if items and len(given) == 1 else ("other", [])
        is_count = given[0].canonical_type.kind in (*kinds.SIGNED_TYPES, *kinds.UNSIGNED_TYPES)
        if text.word(after) != b"(" or not is_count or is_constant(declaration.canonical_type):
            return "other", []
        return {1: "sized", 2: "filled"}.get(len(given), "other"), given


_TYPED = frozenset({kinds.MEMBER, kinds.CALL, kinds.VARIABLE, kinds.PARAMETER})
_HOLDERS = frozenset({kinds.RECORD_TYPE, kinds.POINTER_TYPE, *kinds.REFERENCE_TYPES, *kinds.ARRAY_TYPES})


def _uses_foreign_lambda(call: Cursor, function: Cursor) -> bool:
    """It calls one that is written in another function, or hands that to the library."""
    records = (
        types.class_of(it.type) for it in call.arguments if it.canonical_type.kind == kinds.RECORD_TYPE
    )
    file, start, end, *_ = function.extent
    return any(
        "lambda" in it.name and not (it.place[0] == file and start <= it.place[1] < end) for it in records
    )


def _is_functor(record: Cursor) -> bool:
    is_users = not record.in_system_header and "lambda" not in record.name
    return types.standard_name(record) == "function" or (
        is_users and any(it.name == "operator()" for it in types.members(record))
    )


def _root_of(place: Cursor) -> Cursor | None:
    """The variable, or the member of `this`, in which a place lies or to which it belongs."""
    place = place.bare
    named = place.referenced
    if place.kind == kinds.NAME or (place.kind == kinds.MEMBER and not place.operands):
        return named if named and named.kind in (kinds.VARIABLE, kinds.PARAMETER, kinds.FIELD) else None
    if place.kind == kinds.CALL and not (named and library.container(named) and named.name in _ELEMENTS):
        return None
    if place.kind not in (kinds.MEMBER, kinds.CALL, kinds.SUBSCRIPT):
        return None
    base = place.operands[0].bare
    if base.kind == kinds.THIS:
        return named
    leads_elsewhere = base.canonical_type.kind == kinds.POINTER_TYPE or (
        place.kind == kinds.MEMBER and named and types.is_reference(named.type)
    )
    return None if leads_elsewhere else _root_of(base)
