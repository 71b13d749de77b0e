"""What an object of a type holds, and whether a copy of it is just an equal value."""

from __future__ import annotations

from dataclasses import replace

from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import RawType, clang, string
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.lowering import types
from hotloop.source.ir.expressions import Kind
from hotloop.source.ir.objects import ValueType

SEQUENCES = frozenset({"vector", "array", "valarray", "deque", "list", "basic_string"})
_VALUES = dict.fromkeys((*SEQUENCES, "set", "complex"), 1) | dict.fromkeys(
    ("map", "unordered_map", "pair"), 2
)
"""The library's classes that hold values, with the number of template arguments that say of what."""


def is_constant(type_: RawType) -> bool:
    return bool(clang.isConstQualifiedType(type_))


class ValueTypes:
    def __init__(self, known: types.Types) -> None:
        self._types = known
        self._found: dict[str, ValueType] = {}

    def of(self, raw: RawType) -> ValueType:
        """Of what a pointer or a reference leads to."""
        raw = clang.getCanonicalType(raw)
        if raw.kind in (kinds.POINTER_TYPE, *kinds.REFERENCE_TYPES):
            raw = types.target(raw)
        return replace(self._held(raw), constant=is_constant(raw))

    def _held(self, raw: RawType) -> ValueType:
        raw = clang.getCanonicalType(raw)
        if raw.kind in kinds.ARRAY_TYPES:
            return self._held(types.target(raw))
        name = string(clang.getTypeSpelling(raw)).removeprefix("const ")
        if name not in self._found:
            # What a type finds that holds itself, as a tree does.
            self._found[name] = ValueType(name, frozenset({name}), frozenset(), False, False, False)
            self._found[name] = self._described(raw, name)
        return self._found[name]

    def _described(self, raw: RawType, name: str) -> ValueType:
        own = self._types.of(raw)
        if raw.kind != kinds.RECORD_TYPE:
            scalars = {(own.kind, own.size), (Kind.REAL, (own.size or 0) // 2)}
            scalars = scalars if own.kind is Kind.COMPLEX else {(own.kind, own.size)}
            plain = own.copyable and not own.volatile
            return ValueType(name, frozenset({name}), frozenset(scalars), plain, plain, False)
        record = types.class_of(raw)
        standard = types.standard_name(record)
        if record.in_system_header:
            count = _VALUES.get(standard) or max(clang.Type_getNumTemplateArguments(raw), 0)
            held = [it for n in range(count) if (it := clang.Type_getTemplateArgumentAsType(raw, n)).kind]
            plain = standard in _VALUES and not (standard == "vector" and held[0].kind == kinds.BOOL_TYPE)
        else:
            members, fields = types.members(record), types.fields(raw)
            held = [it.type for it in (*fields, *(it for it in members if it.kind == kinds.BASE))]
            plain = not (
                any(map(_runs_code, members)) or any(clang.CXXField_isMutable(it.raw) for it in fields)
            )
        inner = [self._held(it) for it in held]
        plain = plain and all(it.plain for it in inner)
        is_stream = standard.endswith("stream") or record.name == "_IO_FILE"
        is_inline = not record.in_system_header or standard in ("array", "pair", "complex")
        is_vector = plain and standard == "vector"
        flat = is_vector and self._types.of(held[0]).copyable
        return ValueType(
            name,
            frozenset({name}).union(*(it.parts for it in inner)),
            frozenset(scalar for it in inner for scalar in it.scalars),
            plain,
            plain or is_stream,
            flat,
            element=inner[0].name if flat or (is_vector and inner[0].element) else "",
            on_heap=frozenset(part for it in inner for part in (it.on_heap if is_inline else it.parts)),
        )


def _runs_code(member: Cursor) -> bool:
    return member.kind in kinds.FUNCTIONS and bool(
        clang.CXXMethod_isVirtual(member.raw)
        or (types.is_special(member) and not clang.CXXMethod_isDefaulted(member.raw))
    )
