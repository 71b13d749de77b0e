"""The intrinsic functions: the types of their results, and their values where kinds and bounds need them."""

from collections.abc import Sequence
from functools import reduce

from hotloop.source.frontends.fortran.semantics.datatypes import (
    CHARACTER,
    INTEGER,
    LOGICAL,
    UNKNOWN,
    DefaultKinds,
    kind_of,
    numeric,
    promoted,
)
from hotloop.source.ir.expressions import Call, Expression, Kind, Literal, Type

_RESULTS = {
    "first": """acos acosh aint anint asin asinh atan atan2 atanh bessel_j0 bessel_j1 bessel_y0 bessel_y1 conjg
        cos cosh cosd sind tand erf erfc erfc_scaled exp fraction gamma hypot log log10 log_gamma nearest rrspacing
        scale set_exponent sign sin sinh spacing sqrt tan tanh merge alog alog10 amod amax1 amin1 ccos cexp
        clog csin csqrt dabs dacos dasin datan datan2 dcos dcosh ddim dexp dint dlog dlog10 dmax1 dmin1 dmod dnint
        dsign dsin dsinh dsqrt dtan dtanh derf derfc dgamma dconjg cdexp cdlog cdsqrt zexp zlog zsqrt
        iabs idim isign max0 min0 iand ior ieor not ishft ishftc ibclr ibset ibits shiftl shiftr shifta and or
        xor lshift rshift sum product maxval minval norm2 cshift eoshift pack unpack reshape spread transpose""",
    "widest": "max min mod modulo dim dot_product matmul",
    "magnitude": "abs cabs cdabs zabs aimag imag dimag",
    "real": "real float sngl amax0 amin0",
    "double": "dble dfloat dreal dprod",
    "complex": "cmplx",
    "double complex": "dcmplx",
    "integer": """int nint ifix idint idnint floor ceiling max1 min1 count maxloc minloc findloc exponent ichar
        iachar index scan verify len_trim popcnt leadz trailz""",
    "logical": "all any btest lge lgt lle llt isnan logical",
    "character": "char achar trim adjustl adjustr repeat",
    "other": "transfer",
    "integer inquiry": """size shape lbound ubound len kind digits precision radix range bit_size maxexponent
        minexponent rank loc sizeof storage_size selected_real_kind selected_int_kind""",
    "first inquiry": "epsilon huge tiny",
    "logical inquiry": "allocated associated present is_contiguous",
}
RESULT = {name: result for result, names in _RESULTS.items() for name in names.split()}


_REDUCTIONS = frozenset({"sum", "product", "maxval", "minval", "norm2", "count", "all", "any"})
_OF_WHOLE_ARRAYS = _REDUCTIONS | frozenset(
    "cshift eoshift pack unpack reshape spread transpose dot_product matmul maxloc minloc findloc transfer "  # noqa: SIM905
    "trim repeat".split()
)


def is_elemental(name: str) -> bool:
    return name not in _OF_WHOLE_ARRAYS and not is_inquiry(name)


def gives_scalar(call: Call) -> bool:
    """Of a function that is not elemental. False where that would take the ranks of its arguments."""
    if call.name in _REDUCTIONS:
        return all(it.type.kind is Kind.LOGICAL for it in call.arguments[1:])
    if call.name in ("lbound", "ubound"):
        return len(call.arguments) == 2 and "kind" not in call.keywords
    return call.name in ("dot_product", "trim", "repeat") or (is_inquiry(call.name) and call.name != "shape")


def is_inquiry(name: str) -> bool:
    """It looks at its argument's type or shape, not at its value."""
    return RESULT[name].endswith("inquiry")


def result_type(name: str, arguments: Sequence[Expression], defaults: DefaultKinds) -> Type:
    rule, first = RESULT[name].removesuffix(" inquiry"), arguments[0].type
    if rule == "first":
        return first
    if rule == "widest":
        return reduce(promoted, (argument.type for argument in arguments))
    if rule == "magnitude":
        return numeric("real", kind_of(first)) if first.kind is Kind.COMPLEX else first
    if rule == "real" and len(arguments) == 1:
        return numeric("real", kind_of(first) if first.kind is Kind.COMPLEX else defaults.real)
    if rule == "real" or (rule == "complex" and len(arguments) > 1 and arguments[-1].type is INTEGER):
        kind = integer_value(arguments[-1])
        return numeric(rule, kind if kind in (4, 8, 10, 16) else defaults.real)
    if rule.startswith("double"):
        return numeric("real" if rule == "double" else "complex", defaults.double)
    if rule == "complex":
        return numeric(rule, defaults.real)
    return {"integer": INTEGER, "logical": LOGICAL, "character": CHARACTER}.get(rule, UNKNOWN)


def integer_value(expression: Expression) -> int | None:
    return expression.value if type(expression) is Literal and type(expression.value) is int else None


def folded(name: str, arguments: Sequence[Expression], keywords: Sequence[str]) -> int | None:
    """The value of a function that picks a kind."""
    if name == "kind":
        return kind_of(arguments[0].type)
    if name == "precision":
        return {4: 6, 8: 15, 16: 33}.get(kind_of(arguments[0].type) or 0)
    values = [integer_value(argument) for argument in arguments]
    if not name.startswith("selected") or values[0] is None:
        return None
    if name == "selected_int_kind":
        return next((kind for kind, most in ((1, 2), (2, 4), (4, 9), (8, 18)) if values[0] <= most), 16)
    positional = len(values) - len(keywords)
    given = dict(zip(("p", "r")[:positional] + tuple(keywords), values, strict=False))
    digits, exponent = given.get("p") or 0, given.get("r") or 0
    return 4 if digits <= 6 and exponent <= 37 else 8 if digits <= 15 and exponent <= 307 else 16
