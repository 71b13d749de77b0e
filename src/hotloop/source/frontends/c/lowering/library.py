"""What the front end knows of the C and C++ standard libraries and of OpenMP's run-time calls."""

from __future__ import annotations

from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.bindings import clang
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.lowering.types import standard_name

# Left out: frexp, modf, remquo and sincos write through an argument, and lgamma sets `signgam`.
_REAL_FUNCTIONS = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs
    fdim floor fma fmax fmin fmod hypot ilogb j0 j1 jn ldexp llrint llround log log10 log1p log2 logb lrint
    lround nearbyint nextafter pow remainder rint round scalbn sin sinh sqrt tan tanh tgamma trunc y0 y1 yn
    cabs cacos carg casin catan ccos ccosh cexp cimag clog conj cpow creal csin csinh csqrt ctan ctanh
    huge_val inf
"""
_OTHER_FUNCTIONS = """
    abs labs llabs isnan isinf isinf_sign isfinite isnormal signbit fpclassify min max clamp real imag norm
    arg polar expect popcount popcountl popcountll clz clzl clzll ctz ctzl ctzll
"""
MATHEMATICS = frozenset(
    [name + suffix for name in _REAL_FUNCTIONS.split() for suffix in ("", "f", "l")]
    + _OTHER_FUNCTIONS.split()
)
# A failed assertion ends the program, so no result depends on which iteration reaches it first.
_WITHOUT_EFFECT = frozenset({"__assert_fail", "__assert_rtn", "__builtin_prefetch", "__builtin_unreachable"})
_ENDINGS = frozenset({"exit", "_exit", "_Exit", "quick_exit", "abort"})
_ALLOCATORS = frozenset({"malloc", "calloc", "aligned_alloc", "memalign", "valloc", "_mm_malloc"})
_CONTAINERS = frozenset({"vector", "array", "valarray", "unique_ptr"})
ELEMENT_METHODS = frozenset({"operator[]", "at", "front", "operator*"})
POINTER_METHODS = frozenset({"data", "get", "operator->"})


def library_name(function: Cursor) -> str:
    """The name of a free function that the system declares, and nothing for one of the user's."""
    if function.kind != kinds.FUNCTION:
        return ""
    definition = function.definition
    if function.name.startswith("__builtin_"):
        return function.name
    first = Cursor(clang.getCanonicalCursor(function.raw))
    declared_by_system = function.in_system_header or first.in_system_header
    return function.name if declared_by_system and (not definition or definition.in_system_header) else ""


def is_mathematical(function: Cursor) -> bool:
    if function.kind == kinds.METHOD:
        return standard_name(function.owner) == "numeric_limits"
    return library_name(function).removeprefix("__builtin_") in MATHEMATICS


def has_no_effect(function: Cursor) -> bool:
    return library_name(function) in _WITHOUT_EFFECT


def ends_program(call: Cursor) -> bool:
    return (
        call.kind == kinds.CALL and call.referenced is not None and library_name(call.referenced) in _ENDINGS
    )


def allocates(expression: Cursor) -> bool:
    """Whether a pointer's value is fresh memory or null."""
    expression = expression.bare
    while expression.kind in kinds.CASTS and expression.operands:
        expression = expression.operands[-1].bare
    if expression.kind == kinds.NEW:
        # Placement `new` returns memory that it was given.
        return not any(operand.canonical_type.kind == kinds.POINTER_TYPE for operand in expression.operands)
    if expression.kind == kinds.CALL:
        return expression.referenced is not None and library_name(expression.referenced) in _ALLOCATORS
    if expression.kind == kinds.INTEGER:
        return expression.constant() == 0
    return expression.kind in (kinds.NULL_POINTER, kinds.GNU_NULL)


def container(method: Cursor) -> str:
    """The standard container that a method belongs to, if it is one whose elements are plain memory."""
    return container_class(method.owner) if method.kind == kinds.METHOD and method.owner else ""


def container_class(record: Cursor) -> str:
    name = standard_name(record)
    if name not in _CONTAINERS:
        return ""
    element = clang.getCanonicalType(clang.Type_getTemplateArgumentAsType(record.canonical_type, 0))
    return "" if name == "vector" and element.kind == kinds.BOOL_TYPE else name
