"""Recognises updates such as `s += x` and `m = max(m, x)`, whose order matters to rounding at most."""

from collections.abc import Iterator

from hotloop.source.ir.expressions import Call, Expression, Index, Kind, Literal, Operation, Reference
from hotloop.source.ir.loops import Arm, Assign, Branch

_OPERATORS = {"+": "+", "-": "+", "*": "*", "&": "&", "|": "|", "^": "^"}
_EXTREMES = {
    **dict.fromkeys(("max", "fmax", "fmaxf", "dmax1", "amax1", "max0"), "max"),
    **dict.fromkeys(("min", "fmin", "fminf", "dmin1", "amin1", "min0"), "min"),
}


def same_value(a: Expression, b: Expression) -> bool:
    """Equal but for their places in the text."""
    if isinstance(a, Literal) and isinstance(b, Literal):
        return a.value == b.value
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
        case [
            Arm(Operation(">" | ">=" | "<" | "<=" as sign, (left, right)), (Assign(operator="") as assign,))
        ]:
            types = {(it.type.kind, it.type.size, it.type.signed) for it in (assign.target, assign.value)}
            for own, other, rising in ((right, left, ">"), (left, right, "<")):
                alike = same_value(own, assign.target) and same_value(other, assign.value) and len(types) == 1
                if alike and isinstance(own, Reference):
                    return assign, "max" if sign[0] == rising else "min", own
    return None


def _operands(value: Expression, operator: str) -> Iterator[Expression]:
    if isinstance(value, Operation) and _OPERATORS.get(value.operator) == operator:
        for operand in value.operands[:1] if value.operator == "-" else value.operands:
            yield from _operands(operand, operator)
    else:
        yield value
