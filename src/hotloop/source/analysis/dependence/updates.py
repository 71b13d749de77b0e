"""Recognises updates such as `s += x` and `m = max(m, x)`, whose order matters to rounding at most."""

from collections.abc import Iterator, Sequence

from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.ir.expressions import Call, Expression, Index, Kind, Literal, Operation, Reference
from hotloop.source.ir.loops import Arm, Assign, Branch, Declare, Node, walk

_OPERATORS = {"+": "+", "-": "+", "*": "*", "&": "&", "|": "|", "^": "^"}
_EXTREMES = {
    **dict.fromkeys(("max", "fmax", "fmaxf", "dmax1", "amax1", "max0"), "max"),
    **dict.fromkeys(("min", "fmin", "fminf", "dmin1", "amin1", "min0"), "min"),
}


def same_value(a: Expression, b: Expression) -> bool:
    """Equal but for their places in the text."""
    if isinstance(a, Literal) and isinstance(b, Literal):
        if a.form or b.form:
            return bool(a.form and b.form and same_value(a.form, b.form))
        return (a.value, a.name) == (b.value, b.name)
    if isinstance(a, Call) and isinstance(b, Call):
        alike = (a.name, a.keywords, len(a.arguments)) == (b.name, b.keywords, len(b.arguments))
        return alike and a.intrinsic and b.intrinsic and all(map(same_value, a.arguments, b.arguments))
    if isinstance(a, Operation) and isinstance(b, Operation):
        alike = a.operator == b.operator and len(a.operands) == len(b.operands)
        return alike and all(map(same_value, a.operands, b.operands))
    if isinstance(a, Reference) and isinstance(b, Reference):
        if a.variable.key != b.variable.key or len(a.path) != len(b.path):
            return False
        return all(
            same_value(x.value, y.value) if isinstance(x, Index) and isinstance(y, Index) else x == y
            for x, y in zip(a.path, b.path, strict=True)
        )
    return False


def update_of(assign: Assign) -> tuple[str, Reference | None]:
    """The operator, or "" if it is no update; and the target's own mention on the right, if any."""
    target, value = assign.target, assign.value
    exact = target.type.kind is Kind.INTEGER and value.type.kind is Kind.INTEGER
    if not (exact or target.type.kind is Kind.REAL):
        return "", None
    if assign.operator:
        return _OPERATORS.get(assign.operator, ""), None
    if isinstance(value, Operation) and value.operator == "?:" and same_value(value.operands[2], target):
        return _selection(value.operands[0], target, value.operands[1])
    operator, operands = "", list[Expression]()
    if isinstance(value, Operation) and value.operator in _OPERATORS:
        operator = _OPERATORS[value.operator]
        operands = list(_operands(value, operator))
    elif isinstance(value, Call) and value.intrinsic:
        operator = _EXTREMES.get(value.name.lower().rpartition(":")[2], "")
        operands = list(value.arguments)
    own = next((it for it in operands if isinstance(it, Reference) and same_value(it, target)), None)
    return (operator, own) if operator and own else ("", None)


def extreme_of(branch: Branch) -> tuple[Assign, str, Reference] | None:
    """For `if (x > m) m = x`: the assignment, `max` or `min`, and the target's mention in the condition."""
    match branch.arms:
        case [Arm(condition, (Assign(operator="") as assign,))] if condition and branch.kind == "if":
            operator, own = _selection(condition, assign.target, assign.value)
            return (assign, operator, own) if own else None
    return None


def _selection(test: Expression, target: Reference, value: Expression) -> tuple[str, Reference | None]:
    """For a target that takes the value where the test holds."""
    types = {(it.type.kind, it.type.size, it.type.signed) for it in (target, value)}
    if isinstance(test, Operation) and test.operator in (">", ">=", "<", "<=") and len(types) == 1:
        left, right = test.operands
        for own, other, rising in ((right, left, ">"), (left, right, "<")):
            if isinstance(own, Reference) and same_value(own, target) and same_value(other, value):
                return "max" if test.operator[0] == rising else "min", own
    return "", None


def keeps_bits(assign: Assign, operator: str, nest: Sequence[Node], fortran: bool) -> bool:
    """Whether an update gives the same bits in any order.

    A comparison cannot tell 0 from -0, so the first of them wins. `fmax` and Fortran's MAX may return either.
    """
    target, value = assign.target, assign.value
    if target.type.kind is Kind.INTEGER or operator not in ("max", "min"):
        return target.type.kind is Kind.INTEGER
    if isinstance(value, Call) and value.name.lower().rpartition(":")[2] in _EXTREMES:
        if fortran or value.name.startswith("f"):
            return True
        # `std::max` passes over a NaN only in its second argument.
        return (
            len(value.arguments) == 2
            and same_value(value.arguments[0], target)
            and _is_magnitude(value.arguments[1], nest)
        )
    is_choice = isinstance(value, Operation) and value.operator == "?:"
    return _is_magnitude(value.operands[1] if is_choice and isinstance(value, Operation) else value, nest)


def _is_magnitude(value: Expression, nest: Sequence[Node]) -> bool:
    """It is never below 0, and never -0."""
    if isinstance(value, Literal):
        return not value.name and not value.form and not str(value.value).startswith("-")
    if isinstance(value, Call):
        is_root = value.name.endswith(("sqrt", "sqrtf")) and _is_magnitude(value.arguments[0], nest)
        return value.intrinsic and (is_root or value.name.endswith(("abs", "absf", "hypot")))
    if isinstance(value, Operation):
        first, last = value.operands[0], value.operands[-1]
        is_square = (value.operator == "*" and same_value(first, last)) or (
            value.operator == "**" and same_value(last, Literal(2))
        )
        keeps_sign = value.operator in ("+", "*", "/", "cast")
        return is_square or (keeps_sign and all(_is_magnitude(it, nest) for it in value.operands))
    if not isinstance(value, Reference) or value.path or value.variable.escapes:
        return False
    key, nodes = value.variable.key, list(walk(tuple(nest)))
    given = [it.value for it in nodes if isinstance(it, Declare) and it.variable.key == key and it.value]
    assigned = [
        it.value
        for it in nodes
        if isinstance(it, Assign) and it.target.variable.key == key and not it.operator
    ]
    writes = sum(it.writes and it.reference.variable.key == key for it in mentions(tuple(nest)))
    return (
        bool(given or assigned)
        and writes == len(assigned)
        and all(_is_magnitude(it, ()) for it in given + assigned)
    )


def _operands(value: Expression, operator: str) -> Iterator[Expression]:
    if isinstance(value, Operation) and _OPERATORS.get(value.operator) == operator:
        for operand in value.operands[:1] if value.operator == "-" else value.operands:
            yield from _operands(operand, operator)
    else:
        yield value
