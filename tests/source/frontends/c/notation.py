"""A short notation for the loop model, so that a test can state what it expects in a line.

`^` follows a pointer (`^o` an owned one, `^r` a restricted one), `~` marks a loose subscript, `<...>` is
opaque, and braces hold effects, with `W:` before a write.
"""

from hotloop.source.frontends.c.reader import read_without_build
from hotloop.source.ir.expressions import Call, Field, Index, Literal, Operation, Pointee, Reference
from hotloop.source.ir.loops import Assign, Block, Branch, Declare, Evaluate, Jump, placed_loops

_FOLLOWS = {Pointee.ANY: "^", Pointee.OWNED: "^o", Pointee.RESTRICT: "^r"}


def read_text(folder, text, name="code.c"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_without_build(path, folder)


def loops_of(source, routine=None):
    return [it.loop for it in placed_loops(source) if routine in (None, it.routine.name)]


def quoted(source, span):
    return source.text[span.start : span.end].decode()


def _step(step):
    if isinstance(step, Index):
        return f"[{value(step.value)}{'~' if step.loose else ''}]"
    return f".{step.name}" if isinstance(step, Field) else _FOLLOWS[step.pointee]


def value(expression):
    if isinstance(expression, Reference):
        return expression.variable.name + "".join(map(_step, expression.path))
    if isinstance(expression, Literal):
        return str(expression.value)
    if isinstance(expression, Operation):
        operands = [value(operand) for operand in expression.operands]
        if len(operands) == 1:
            return f"{expression.operator}({operands[0]})"
        return f"({expression.operator.join(operands)})"
    effects = "unknown"
    if expression.effects is not None:
        effects = " ".join(
            sorted(("W:" if it.writes else "") + value(it.reference) for it in expression.effects)
        )
    return f"{expression.name if isinstance(expression, Call) else f'<{expression.text}>'}{{{effects}}}"


def statements(nodes):
    return "; ".join(map(_statement, nodes))


def _statement(node):
    if isinstance(node, Assign):
        return f"{value(node.target)} {node.operator}= {value(node.value)}"
    if isinstance(node, Declare):
        return f"let {node.variable.name}"
    if isinstance(node, Evaluate):
        return value(node.value)
    if isinstance(node, Jump):
        return node.kind
    if isinstance(node, Branch):
        arms = (
            f"{value(arm.condition) if arm.condition else 'else'}: {statements(arm.body)}"
            for arm in node.arms
        )
        return f"if [{' | '.join(arms)}]"
    return f"{'block' if isinstance(node, Block) else 'loop'} [{statements(node.body)}]"
