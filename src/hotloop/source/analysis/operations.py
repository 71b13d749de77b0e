"""What the arithmetic in an expression costs, and under which conditions each part of it is done."""

import re
from collections.abc import Iterator

from hotloop.source.analysis.dependence.mentions import expressions_of
from hotloop.source.ir.editing import constants_in, descendants
from hotloop.source.ir.expressions import Call, Expression, Kind, Literal, Operation, Reference, Storage
from hotloop.source.ir.loops import Loop, Node, walk
from hotloop.source.ir.ranges import identity

FLOATING = Kind.REAL, Kind.COMPLEX
DIVISION, FUNCTION, POWER = 4.0, 20.0, 50.0
"""Rough cycles, where iterations overlap."""
_TYPICAL_TRIPS = 20
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?)(?:_\w+|[ful]*)")
_ROOTS = frozenset({"sqrt", "sqrtf", "sqrtl", "dsqrt"})
_BOUNDED = re.compile(r"d?(sin|cos|atan|tanh|erfc?|cbrt)[fl]?")
_DOMAINS = ("sqrt", ">=", 0), ("log|log2|log10", ">", 0), ("exp", "<", 88)
_POWERS = frozenset({"pow", "powf", "powl"})
_OVER_ARRAYS = frozenset({"sum", "product", "maxval", "minval", "norm2", "dot_product"})
_APPROXIMATED = """exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh
    acosh atanh erf erfc erfc_scaled gamma tgamma log_gamma cbrt hypot pow j0 j1 jn y0 y1 yn bessel_j0 bessel_j1
    bessel_y0 bessel_y1 sind cosd tand arg polar"""
_SPELLINGS = frozenset(
    form.format(name)
    for name in _APPROXIMATED.split()
    for form in ("{}", "{}f", "{}l", "d{}", "a{}", "c{}", "c{}f", "c{}l", "cd{}", "z{}")
)


def operands_of(value: Expression) -> tuple[Expression, ...]:
    if isinstance(value, Operation):
        return () if value.operator == "address" else value.operands
    return value.arguments if isinstance(value, Call) else ()


def guarded_operands(value: Expression) -> Iterator[tuple[Expression, tuple[Expression, ...]]]:
    """Each operand, with the operand that decides whether it is evaluated."""
    chooses = isinstance(value, Operation) and value.operator in ("?:", "&&", "||")
    operands = operands_of(value)
    return ((it, operands[:1] * (chooses and at > 0)) for at, it in enumerate(operands))


def unconverted(value: Expression) -> Expression:
    """Without a conversion that the text does not show."""
    if isinstance(value, Operation) and value.operator == "cast":
        (inner,) = value.operands
        if value.implicit or (value.span and value.span == inner.span):
            return inner
    return value


def is_power(value: object) -> bool:
    if isinstance(value, Call):
        return value.intrinsic and value.name in _POWERS and len(value.arguments) == 2
    return isinstance(value, Operation) and value.operator == "**"


def is_division(value: object) -> bool:
    return isinstance(value, Operation) and value.operator == "/" and value.type.kind in FLOATING


def is_approximated(value: object) -> bool:
    """A library works it out, and a compiler that knows the arguments may get other last bits."""
    if isinstance(value, Operation) and value.operator == "**":
        exponent = value.operands[1]
        return not (exponent.type.kind is Kind.INTEGER and isinstance(exponent, Literal))
    return isinstance(value, Call) and value.intrinsic and value.name in _SPELLINGS


def sweeps_an_array(value: object) -> bool:
    return isinstance(value, Call) and value.intrinsic and value.name in _OVER_ARRAYS


def number_in(text: str) -> float | None:
    """If it is one as C or Fortran writes them, in lower case."""
    number = _NUMBER.fullmatch(text)
    return float(number[1].replace("d", "e")) if number else None


def fixed_value(value: Expression) -> float | None:
    """Of a number, or a quotient of numbers, that is the same in every configuration."""
    if isinstance(value, Literal):
        return None if any(constants_in(value)) else number_in(str(value.value))
    if not isinstance(value, Operation):
        return None
    numbers = [it for it in map(fixed_value, value.operands) if it is not None]
    if len(numbers) < len(value.operands):
        return None
    if value.operator == "cast" and value.type.kind is Kind.REAL:
        return numbers[0]
    if value.operator == "neg":
        return -numbers[0]
    return numbers[0] / numbers[1] if is_division(value) and numbers[1] else None


def is_constant(value: Expression) -> bool:
    """The compiler works it out."""
    if isinstance(value, Reference):
        is_lasting = value.variable.storage not in (Storage.LOCAL, Storage.ARGUMENT)
        return value.variable.constant and is_lasting and not value.path
    is_arithmetic = isinstance(value, Operation) or (isinstance(value, Call) and value.intrinsic)
    operands = operands_of(value)
    return isinstance(value, Literal) or (
        is_arithmetic and bool(operands) and all(map(is_constant, operands))
    )


def own_cycles(value: Expression) -> float:
    """Without its operands."""
    if is_constant(value):
        return 0.0
    if is_approximated(value):
        squares = is_power(value) and fixed_value(operands_of(value)[1]) in (0, 1, 2)
        return 0.5 if squares else POWER if is_power(value) else FUNCTION
    if isinstance(value, Call) and (not value.intrinsic or sweeps_an_array(value)):
        return FUNCTION
    return DIVISION if is_division(value) or (isinstance(value, Call) and value.name in _ROOTS) else 0.3


def costly_parts(value: Expression) -> Iterator[Expression]:
    """Its calls, divisions and roots, outer ones first."""
    if own_cycles(value) >= DIVISION:
        yield value
    for operand in operands_of(value):
        yield from costly_parts(operand)


def may_raise(value: Expression) -> bool:
    """It is a call or a division that raises a floating-point exception for some finite operands."""
    if is_division(value):
        return not is_constant(operands_of(value)[1])
    return own_cycles(value) >= DIVISION and not (isinstance(value, Call) and _BOUNDED.fullmatch(value.name))


def domain_of(value: Expression) -> tuple[Expression, str, int] | None:
    """How an operand of one that `may_raise` must compare with a number, if that is all that it needs."""
    if is_division(value):
        return unconverted(operands_of(value)[1]), "!=", 0
    if isinstance(value, Call) and value.intrinsic and value.type.kind is Kind.REAL:
        for names, comparison, number in _DOMAINS:
            if re.fullmatch(f"[ad]?({names})[fl]?", value.name):
                return unconverted(value.arguments[0]), comparison, number
    return None


def is_distance(value: Expression) -> bool:
    """The root of a sum of real squares, whose operand is never negative."""

    def is_squares(part: Expression) -> bool:
        operands = operands_of(part)
        if part.type.kind is not Kind.REAL or len(operands) != 2:
            return False
        if is_power(part):
            return fixed_value(operands[1]) == 2
        operator = part.operator if isinstance(part, Operation) else ""
        if operator == "*":
            return identity(operands[0]) == identity(operands[1])
        return operator == "+" and all(map(is_squares, operands))

    return (
        isinstance(value, Call)
        and value.intrinsic
        and value.name in _ROOTS
        and is_squares(value.arguments[0])
    )


def cycles_of(value: Expression) -> float:
    return own_cycles(value) + sum(map(cycles_of, operands_of(value)))


def repeats(loop: Loop) -> float:
    ends = (loop.bounds.first, loop.bounds.limit) if loop.bounds else ()
    numbers = [it.value for it in ends if isinstance(it, Literal) and isinstance(it.value, int)]
    return max(1, abs(numbers[1] - numbers[0])) if len(numbers) == 2 else _TYPICAL_TRIPS


def weighted(node: Node, times: float = 1.0) -> Iterator[tuple[Node, float]]:
    """Each statement in it, with a guess at how often that runs."""
    yield node, times
    inner = times * repeats(node) if isinstance(node, Loop) else times
    for arm in getattr(node, "arms", (node,)):
        for child in getattr(arm, "body", ()):
            yield from weighted(child, inner)


def share_of(root: Node, saved: list[tuple[Node, float]]) -> float:
    """The part of the root's time that so many cycles in each of these statements are."""
    weights = {id(node): (node, times) for node, times in weighted(root)}
    total = sum(times * (0.5 + sum(map(cycles_of, expressions_of(it)))) for it, times in weights.values())
    return min(0.9, sum(weights[id(node)][1] * cycles for node, cycles in saved) / total)


def values_in(nodes: tuple[Node, ...]) -> Iterator[Expression]:
    """Every expression at any depth."""
    for node in walk(nodes):
        yield from (it for it in descendants(expressions_of(node)) if isinstance(it, Expression))
