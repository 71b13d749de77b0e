"""Describes each variable from its uses: whether its address escapes, and what its pointee may overlap."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property

from hotloop.source.analysis.effects.references import ADDRESS
from hotloop.source.frontends.c.lexical.inactive_branches import InactiveBranches
from hotloop.source.frontends.c.lexical.specifiers import specifier
from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import clang
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.libclang.parser import TranslationUnit
from hotloop.source.frontends.c.lowering import library
from hotloop.source.frontends.c.lowering.types import Types, decayed, is_reference, is_special
from hotloop.source.frontends.configuration import may_lose_restrict
from hotloop.source.ir.expressions import Kind, Pointee, Storage, Variable

_RESTRICT = "restrict|__restrict|__restrict__"
_STATEMENTS = frozenset({kinds.COMPOUND, kinds.IF, kinds.WHILE, kinds.FOR, kinds.DO})


class _Use(Enum):
    READ = auto()
    WRITE = auto()
    ESCAPE = auto()


class Variables:
    def __init__(self, unit: TranslationUnit, types: Types, exact: bool, inactive: InactiveBranches) -> None:
        self._inactive = inactive
        self._unit = unit
        self._types = types
        self._exact = exact
        self._specifiers: dict[int, str] = {}
        self._uses: dict[int, list[Cursor]] = {}
        self._known: dict[tuple[int, int], Variable] = {}
        self._keys: dict[int, str] = {}
        self._homes: dict[int, tuple[str, int] | None] = {}
        self._namesakes: Counter[str] = Counter()
        self.thread_private: set[str] = set()
        self.some_code_lost = False
        """A parse error may have hidden uses."""

    def note_use(self, name: Cursor, declaration: Cursor) -> None:
        """Every use of a variable must be noted before the variable is asked for."""
        self._uses.setdefault(declaration.identity, []).append(name)

    def uses(self, declaration: Cursor) -> list[Cursor]:
        return self._uses.get(declaration.identity, [])

    def of(self, declaration: Cursor, file: int) -> Variable:
        """As seen from a routine in `file`."""
        key = (declaration.identity, file)
        if key not in self._known:
            self._known[key] = self._describe(declaration.definition or declaration, file)
        return self._known[key]

    def home(self, declaration: Cursor) -> tuple[str, int] | None:
        """The file and line that declare a variable or a field. None in a system header."""
        if declaration.identity not in self._homes:
            file, offset = declaration.place
            is_users = file and not declaration.in_system_header
            self._homes[declaration.identity] = (
                (str(self._unit.path(file)), self._unit.line(file, offset)) if is_users else None
            )
        return self._homes[declaration.identity]

    def specifier(self, declaration: Cursor) -> str:
        if self._exact and declaration.identity not in self._specifiers:
            data = self._unit.contents(declaration.extent.file)
            self._specifiers[declaration.identity] = specifier(declaration, data)
        return self._specifiers.get(declaration.identity, "")

    def is_restricted(self, declaration: Cursor) -> bool:
        """In every configuration."""
        if not (
            clang.isRestrictQualifiedType(declaration.canonical_type)
            or re.search(r"\[[^]]*restrict", self._types.of(declaration.type).spelling)
        ):
            return False
        if not (self._exact and self._may_lose_restrict):
            return True
        file, start, end, *_ = declaration.extent
        name = re.escape(declaration.name)
        written = re.search(
            rf"\b({_RESTRICT})\s+(?:const\s+)?{name}\b|\b{name}\s*\[\s*({_RESTRICT})\b",
            self._unit.contents(file)[start:end].decode("latin-1"),
        )
        return written is not None and not self._is_macro(written[1] or written[2])

    def _is_macro(self, word: str) -> bool:
        """In any branch."""
        definition = re.compile(rb"#\s*define\s+%b\b" % word.encode())
        return any(map(definition.search, self._user_texts))

    @cached_property
    def _user_texts(self) -> list[bytes]:
        return [*map(self._unit.contents, self._unit.user_files()), self._unit.macros.options]

    @cached_property
    def _may_lose_restrict(self) -> bool:
        return b"restrict" in self._unit.macros.options or may_lose_restrict(self._user_texts)

    def _describe(self, declaration: Cursor, file: int) -> Variable:
        type_ = self._types.of(declaration.type)
        constant = bool(clang.isConstQualifiedType(declaration.canonical_type)) or type_.reference
        if declaration.kind == kinds.PARAMETER and type_.kind is Kind.ARRAY:
            type_, constant = decayed(type_), False
        storage = self._storage(declaration)
        uses = self.uses(declaration)
        all_uses_seen = storage in (Storage.LOCAL, Storage.ARGUMENT) or (
            declaration.place[0] == self._unit.main
            and not self.some_code_lost
            and clang.getCursorLinkage(declaration.raw) != kinds.EXTERNAL_LINKAGE
            and (declaration.owner is None or declaration.owner.kind not in kinds.CLASSES)
        )
        is_array = type_.kind is Kind.ARRAY
        holds_address = is_array or type_.kind is Kind.POINTER
        is_lasting = self._exact and storage in (Storage.STATIC, Storage.THREAD)
        escapes = not type_.reference and (
            not all_uses_seen
            or (self._exact and self._inactive.exposes(declaration, is_lasting, holds_address))
            or (type_.kind is Kind.RECORD and _may_keep_own_address(declaration))
            or any(
                _use_of_place(use, is_array) is _Use.ESCAPE or _is_captured(use, declaration) for use in uses
            )
        )
        if type_.kind is Kind.POINTER and not type_.reference and not escapes:
            type_ = replace(
                type_, pointee=_pointee(declaration, self.is_restricted(declaration), storage, uses)
            )
        text = self._unit.text(file)
        declared = text.span(declaration) if declaration.extent.file == file else None
        is_shared = declared is None or storage in (Storage.STATIC, Storage.THREAD)
        home = self.home(declaration) if is_shared else None
        if declared and type_.kind is Kind.INTEGER and declaration.owner and declaration.owner.template:
            # Each instantiation has its own type, but all share the text.
            written = text.data[declared.start : declaration.place[1]].strip().decode(errors="replace")
            if re.fullmatch(r"[\w:<> ]+", written):
                type_ = replace(type_, spelling=written)
        key = self._unit.symbol(declaration) if is_lasting else self._key(declaration)
        written = self.specifier(declaration)
        return Variable(
            declaration.name, key, type_, storage, declared, escapes, constant, home, specifier=written
        )

    def _key(self, declaration: Cursor) -> str:
        if declaration.identity not in self._keys:
            self._namesakes[declaration.name] += 1
            self._keys[declaration.identity] = f"{declaration.name}#{self._namesakes[declaration.name]}"
        return self._keys[declaration.identity]

    def _storage(self, declaration: Cursor) -> Storage:
        if declaration.kind == kinds.PARAMETER:
            return Storage.ARGUMENT
        if clang.Cursor_hasVarDeclGlobalStorage(declaration.raw) != 1:
            return Storage.LOCAL
        if clang.getCursorTLSKind(declaration.raw) or declaration.name in self.thread_private:
            return Storage.THREAD
        return Storage.STATIC


def this_variable(function: Cursor, number: int) -> Variable:
    type_ = replace(
        ADDRESS, spelling=f"{function.owner.name if function.owner else 'void'} *", copyable=False
    )
    return Variable("this", f"this#{number}", type_, Storage.ARGUMENT, escapes=False, constant=True)


def _may_keep_own_address(declaration: Cursor) -> bool:
    """A constructor of the user's may hand out `this` without any use of the variable's name."""
    made = declaration.initialiser
    constructor = made.bare.referenced if made and made.bare.kind == kinds.CALL else None
    return not clang.isPODType(declaration.canonical_type) and not (
        constructor and constructor.in_system_header
    )


def _is_captured(use: Cursor, declaration: Cursor) -> bool:
    around = use.parent
    while around and around.kind != kinds.LAMBDA:
        around = around.parent
    return around is not None and not around.extent.start < declaration.place[1] < around.extent.end


def _use_of_place(place: Cursor, is_array: bool = False) -> _Use:
    """What the text around an lvalue does with it, or with a part of it."""
    parent = place.parent
    if parent is None:
        return _Use.ESCAPE
    if parent.kind == kinds.PARENTHESES:
        return _use_of_place(parent, is_array)
    if parent.kind == kinds.SIZE_OF or parent.kind in _STATEMENTS:
        return _Use.READ
    if is_array:
        element = parent.parent
        if parent.is_implicit and element and element.kind == kinds.SUBSCRIPT:
            return _use_of_part(element)
        return _Use.ESCAPE
    if parent.kind == kinds.MEMBER and parent.referenced:
        if parent.referenced.kind == kinds.FIELD:
            return _use_of_part(parent)
        return _use_by_call(parent.parent)
    if parent.kind == kinds.CALL:
        return _Use.READ if _lends_integer(place, parent) else _use_by_call(parent)
    if parent.is_implicit:
        # Loading a value drops `const`, whereas binding a constant reference adds it.
        if parent.canonical_type.kind in kinds.ARRAY_TYPES:
            return _Use.READ  # of a parameter that is declared as an array
        is_class = parent.canonical_type.kind == kinds.RECORD_TYPE
        still_a_place = clang.isConstQualifiedType(parent.canonical_type) or (
            is_class and parent.parent and parent.parent.kind in (kinds.CALL, kinds.MEMBER, kinds.VARIABLE)
        )
        return _use_of_place(parent) if still_a_place else _Use.READ
    is_store = parent.operator in ("=", "++", "--") or parent.kind == kinds.COMPOUND_ASSIGN
    if is_store and parent.operands[0] is place:
        # In C++ the result is the place again, and could be bound to a reference.
        holder = parent.parent
        bound = holder and (
            holder.operator == "&" or (holder.kind == kinds.VARIABLE and is_reference(holder.type))
        )
        return _Use.ESCAPE if bound else _Use.WRITE
    if parent.kind == kinds.CONDITIONAL:
        return _Use.READ if _use_of_place(parent) is _Use.READ else _Use.ESCAPE
    if parent.kind == kinds.VARIABLE and not is_reference(parent.type) and parent.initialiser is not place:
        return _Use.READ
    return (
        _Use.READ
        if parent.kind in kinds.CASTS and parent.canonical_type.kind == kinds.VOID_TYPE
        else _Use.ESCAPE
    )


def _use_of_part(part: Cursor) -> _Use:
    return _use_of_place(part, part.canonical_type.kind in kinds.ARRAY_TYPES)


def _lends_integer(place: Cursor, call: Cursor) -> bool:
    """Whether it is passed as `const int &` to a function that cannot hand it back."""
    given, result = place.canonical_type, call.canonical_type
    is_integer = given.kind in kinds.SIGNED_TYPES or given.kind in kinds.UNSIGNED_TYPES
    may_hold_it = result.kind in (kinds.POINTER_TYPE, kinds.RECORD_TYPE) or clang.isConstQualifiedType(result)
    return is_integer and bool(clang.isConstQualifiedType(given)) and not may_hold_it


def _use_by_call(call: Cursor | None) -> _Use:
    callee = call.referenced if call and call.kind == kinds.CALL else None
    if call is None or callee is None:
        return _Use.ESCAPE
    if library.is_mathematical(callee):
        # `std::max` returns one of its arguments, not a copy.
        return _use_of_place(call) if callee.name in ("min", "max", "clamp") else _Use.READ
    if (
        is_special(callee)
        and clang.CXXMethod_isDefaulted(callee.raw)
        and clang.isPODType(call.canonical_type)
    ):
        # A plain copy. An assignment gives back its left side.
        return _Use.READ if callee.kind == kinds.CONSTRUCTOR else _use_of_place(call)
    if container := library.container(callee):
        if callee.name in library.ELEMENT_METHODS:
            return _use_of_part(call) if container == "array" else _Use.READ
        if callee.name == "size":
            return _Use.READ
    return _Use.ESCAPE


def _pointee(declaration: Cursor, is_restricted: bool, storage: Storage, uses: list[Cursor]) -> Pointee:
    """For a pointer variable whose own address does not escape."""
    stores = [use for use in uses if _use_of_place(use) is _Use.WRITE]
    if is_restricted:
        if stores or storage not in (Storage.LOCAL, Storage.ARGUMENT):
            return Pointee.ANY
    else:
        values = [_stored_value(store) for store in stores]
        values += [declaration.initialiser] if declaration.initialiser else []
        if storage not in (Storage.LOCAL, Storage.STATIC) or not values:
            return Pointee.ANY
        if not all(value and library.allocates(value) for value in values):
            return Pointee.ANY
    # A pointer that is worked out from a `restrict` one may lawfully reach the same memory.
    return Pointee.OWNED if any(_is_copied(use) for use in uses if use not in stores) else Pointee.RESTRICT


def _stored_value(store: Cursor) -> Cursor | None:
    """The right side of `p = value;`, where the result goes nowhere else."""
    parent = store.parent
    if parent and parent.operator == "=" and parent.parent and parent.parent.kind in _STATEMENTS:
        return parent.operands[1]
    return None


def _is_copied(pointer: Cursor) -> bool:
    """Whether this use of a pointer's value may leave another pointer to the same memory."""
    parent = pointer.parent
    while parent and (parent.is_implicit or parent.kind == kinds.PARENTHESES):
        parent = parent.parent
    if parent is None:
        return True
    if parent.kind in (kinds.SUBSCRIPT, kinds.MEMBER) or (
        parent.kind == kinds.UNARY and parent.operator == "*"
    ):
        return _use_of_part(parent) is _Use.ESCAPE
    if parent.kind == kinds.CALL:
        return parent.referenced is None or library.library_name(parent.referenced) != "free"
    tested = parent.operator in ("!", "==", "!=", "&&", "||") or parent.kind == kinds.IF
    return not tested and parent.kind not in (kinds.DELETE, kinds.SIZE_OF)
