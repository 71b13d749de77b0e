"""Lengths that double or halve from stage to stage, as in an FFT, a wavelet transform or a tree of sums.

Such a length is 1 and 2 in two of its stages. That is a guess from the syntax, and a patch tests it.
"""

from hotloop.source.analysis.operations import operands_of, unconverted
from hotloop.source.ir.editing import numeral
from hotloop.source.ir.expressions import Call, Expression, Kind, Operation, Reference
from hotloop.source.ir.loops import Assign, Declare, Routine, walk

_SCALINGS = {("*", 2), ("/", 2), ("<<", 1), (">>", 1)}
_SHIFTS = "ishft", "shiftl", "lshift"
_DEEPEST = 4


def is_scaled(value: Expression) -> bool:
    """It is twice or half its first operand."""
    if not (isinstance(value, Operation) and value.type.kind is Kind.INTEGER and len(value.operands) == 2):
        return False
    return (value.operator, numeral(unconverted(value.operands[1]))) in _SCALINGS


def doubles(routine: Routine, value: Expression, within: tuple[str, ...] = ()) -> bool:
    """`within` has the keys of the variables whose values it is part of."""
    value = unconverted(value)
    operands = [unconverted(it) for it in operands_of(value)]
    if isinstance(value, Reference):
        return not value.path and _is_doubled(routine, value.variable.key, within)
    if isinstance(value, Call):
        return value.intrinsic and value.name in _SHIFTS and numeral(operands[0]) == 1
    if not isinstance(value, Operation) or len(operands) != 2:
        return False
    if (value.operator, numeral(operands[0])) in (("<<", 1), ("**", 2)):
        return True
    if value.operator == "*" and numeral(operands[0]) == 2:
        scaled = operands[1]
    elif is_scaled(value):
        scaled = operands[0]
    else:
        return value.operator == ">>" and numeral(operands[1]) is None
    is_itself = isinstance(scaled, Reference) and scaled.variable.key in within
    return is_itself or doubles(routine, scaled, within)


def _is_doubled(routine: Routine, key: str, within: tuple[str, ...]) -> bool:
    if key in within or len(within) >= _DEEPEST:
        return False
    for node in walk(routine.body):
        if isinstance(node, Assign) and not node.target.path and node.target.variable.key == key:
            if (node.operator, numeral(unconverted(node.value))) in _SCALINGS:
                return True
            value = None if node.operator else node.value
        else:
            value = node.value if isinstance(node, Declare) and node.variable.key == key else None
        if value and doubles(routine, value, (*within, key)):
            return True
    return False
