"""Fortran's types in the loop model's terms, with kinds numbered in bytes as nearly all compilers do."""

from dataclasses import dataclass
from functools import cache

from hotloop.source.ir.expressions import Kind, Type

UNKNOWN = Type()
CHARACTER = Type(Kind.RECORD, None, "character")
WHOLE_ARRAY = Type(Kind.ARRAY)
_KINDS = {"integer": Kind.INTEGER, "real": Kind.REAL, "complex": Kind.COMPLEX, "logical": Kind.LOGICAL}
_WIDTH = {Kind.INTEGER: 1, Kind.REAL: 2, Kind.COMPLEX: 3}

KIND_CONSTANTS = {
    **{f"int{8 * size}": size for size in (1, 2, 4, 8)},
    **{f"c_int{8 * size}_t": size for size in (1, 2, 4, 8)},
    **{f"real{8 * size}": size for size in (2, 4, 8, 16)},
    **dict.fromkeys(("c_signed_char", "c_bool", "c_char"), 1),
    **dict.fromkeys(("c_int", "c_float", "c_float_complex"), 4),
    **dict.fromkeys(("c_long", "c_long_long", "c_size_t", "c_intptr_t", "c_double", "c_double_complex"), 8),
    **dict.fromkeys(("c_long_double", "c_float128"), 16),
    "c_short": 2,
}
"""Those of `iso_fortran_env` and `iso_c_binding`."""


@dataclass(frozen=True, slots=True)
class DefaultKinds:
    """What flags such as `-fdefault-real-8` change."""

    integer: int = 4
    real: int = 4
    double: int = 8


@cache
def numeric(base: str, kind: int | None) -> Type:
    """`base` is `integer`, `real`, `complex` or `logical`. `kind` is None if it could not be worked out."""
    size = None if kind is None else 16 if kind == 10 else kind
    if size and base == "complex":
        size *= 2
    return Type(_KINDS[base], size, base if kind is None else f"{base}({kind})")


INTEGER = numeric("integer", 4)
LOGICAL = numeric("logical", 4)


def kind_of(value: Type) -> int | None:
    return value.size and value.size // (2 if value.kind is Kind.COMPLEX else 1)


def is_derived(value: Type) -> bool:
    return value.kind is Kind.RECORD and value is not CHARACTER


def promoted(left: Type, right: Type) -> Type:
    """The type of an arithmetic result."""
    if _WIDTH.get(left.kind, 1.5) < _WIDTH.get(right.kind, 1.5):
        left, right = right, left
    if right.kind in (Kind.REAL, Kind.COMPLEX, left.kind) and (kind_of(right) or 0) > (kind_of(left) or 99):
        return numeric(left.kind.value, kind_of(right))
    return left
