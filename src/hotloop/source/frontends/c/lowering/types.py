"""Turns clang's types into the model's."""

from __future__ import annotations

from dataclasses import replace

from hotloop.source.analysis.effects.references import ADDRESS, OFFSET
from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import FieldVisitor, RawCursor, RawType, clang, string
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.ir.expressions import Kind, Literal, Type


def _collect_field(field: RawCursor, found: list[Cursor]) -> int:
    found.append(Cursor(field))
    return 1


def fields(record: RawType) -> list[Cursor]:
    found: list[Cursor] = []
    clang.Type_visitFields(record, FieldVisitor(_collect_field), found)
    return found


def standard_name(declaration: Cursor | None) -> str:
    """The name of something in namespace `std`, and nothing for all else."""
    if declaration is None or not declaration.in_system_header:
        return ""
    owner = declaration.owner
    while owner and owner.kind in kinds.NAMESPACES:
        if owner.name == "std":
            return declaration.name
        owner = owner.owner
    return ""


def class_of(type_: RawType) -> Cursor:
    return Cursor(clang.getTypeDeclaration(clang.getCanonicalType(type_)))


def members(record: Cursor) -> list[Cursor]:
    """libclang shows no members in an instantiated class, so those of its template stand in."""
    written = [child for child in record.children if child.kind < 40 or child.kind == kinds.BASE]
    template = record.template
    return written or ((template.definition or template).children if template else [])


def is_reference(type_: RawType) -> bool:
    return clang.getCanonicalType(type_).kind in kinds.REFERENCE_TYPES


def target(type_: RawType) -> RawType:
    """What a pointer or reference leads to, or an array's element."""
    is_array = type_.kind in kinds.ARRAY_TYPES
    found: RawType = clang.getArrayElementType(type_) if is_array else clang.getPointeeType(type_)
    return found


def extent(array: RawType) -> Literal | None:
    return Literal(clang.getArraySize(array), OFFSET) if array.kind == kinds.FIXED_ARRAY_TYPE else None


def decayed(type_: Type) -> Type:
    return replace(ADDRESS, spelling=type_.spelling) if type_.kind is Kind.ARRAY else type_


class Types:
    """The types of one translation unit."""

    def __init__(self) -> None:
        self._known: dict[int, Type] = {}

    def of(self, raw: RawType) -> Type:
        if not raw.kind:
            return Type()
        if raw.identity not in self._known:
            self._known[raw.identity] = self._convert(raw)
        return self._known[raw.identity]

    def _convert(self, raw: RawType) -> Type:
        canonical = clang.getCanonicalType(raw)
        kind = canonical.kind
        plain = Type(
            spelling=string(clang.getTypeSpelling(raw)),
            volatile=bool(clang.isVolatileQualifiedType(canonical)),
        )
        if kind in kinds.REFERENCE_TYPES:
            return replace(plain, kind=Kind.POINTER, size=ADDRESS.size, copyable=False, reference=True)
        if kind == kinds.ATOMIC_TYPE:
            value = self.of(clang.Type_getValueType(canonical))
            return replace(value, spelling=plain.spelling, volatile=True, copyable=False)
        if kind == kinds.ENUM_TYPE:
            value = self.of(clang.getEnumDeclIntegerType(class_of(canonical).raw))
            return replace(value, spelling=plain.spelling, volatile=plain.volatile)
        if kind in kinds.ARRAY_TYPES:
            element, count = self.of(target(canonical)), clang.getArraySize(canonical)
            size = element.size * count if element.size and count >= 0 else None
            volatile = plain.volatile or element.volatile
            return replace(plain, kind=Kind.ARRAY, size=size, volatile=volatile, copyable=element.copyable)
        model_kind = _simple_kind(kind)
        if model_kind is Kind.UNKNOWN:
            return replace(plain, copyable=False)
        size = clang.Type_getSizeOf(canonical)
        sized = replace(plain, kind=model_kind, size=size if size >= 0 else None)
        if model_kind is not Kind.RECORD:
            return replace(sized, signed=kind not in kinds.UNSIGNED_TYPES and kind != kinds.BOOL_TYPE)
        name = standard_name(class_of(canonical))
        if name == "complex":
            return replace(sized, kind=Kind.COMPLEX)
        if name.startswith("atomic"):
            return replace(sized, volatile=True, copyable=False)
        return replace(sized, copyable=size >= 0 and self._copies_as_bytes(canonical))

    def _copies_as_bytes(self, record: RawType) -> bool:
        """Also means that nothing happens when an object of the class ends."""
        for member in members(class_of(record)):
            if member.kind == kinds.BASE and not self.of(member.type).copyable:
                return False
            if member.kind in kinds.FUNCTIONS and (
                clang.CXXMethod_isVirtual(member.raw)
                or (is_special(member) and not clang.CXXMethod_isDefaulted(member.raw))
            ):
                return False
        return all(self.of(field.type).copyable for field in fields(record))


def is_special(method: Cursor) -> bool:
    """Whether it copies, moves or destroys an object."""
    return method.kind == kinds.DESTRUCTOR or bool(
        clang.CXXConstructor_isCopyConstructor(method.raw)
        or clang.CXXConstructor_isMoveConstructor(method.raw)
        or clang.CXXMethod_isCopyAssignmentOperator(method.raw)
        or clang.CXXMethod_isMoveAssignmentOperator(method.raw)
    )


def _simple_kind(kind: int) -> Kind:
    if kind in kinds.SIGNED_TYPES or kind in kinds.UNSIGNED_TYPES:
        return Kind.INTEGER
    if kind in kinds.REAL_TYPES:
        return Kind.REAL
    return {
        kinds.BOOL_TYPE: Kind.LOGICAL,
        kinds.COMPLEX_TYPE: Kind.COMPLEX,
        kinds.POINTER_TYPE: Kind.POINTER,
        kinds.NULL_TYPE: Kind.POINTER,
        kinds.RECORD_TYPE: Kind.RECORD,
    }.get(kind, Kind.UNKNOWN)


def computes_defaults(type_: RawType) -> bool:
    """Whether members that a list of initial values leaves out may be set by code, at any depth."""
    if type_.kind in kinds.ARRAY_TYPES:
        return computes_defaults(target(type_))
    if (
        type_.kind != kinds.RECORD_TYPE
        or clang.isPODType(type_)
        or standard_name(class_of(type_)) == "complex"
    ):
        return False
    own = members(class_of(type_))
    defaults = (operand for member in own if member.kind == kinds.FIELD for operand in member.operands)
    parts = [it.canonical_type for it in (*fields(type_), *(it for it in own if it.kind == kinds.BASE))]
    return (
        any(it.kind == kinds.CONSTRUCTOR and not clang.CXXMethod_isDefaulted(it.raw) for it in own)
        or any(
            part.kind in (kinds.CALL, kinds.NEW) or it.constant() is None
            for it in defaults
            for part in it.descendants()
        )
        or any(map(computes_defaults, parts))
    )
