"""The memory that an expression reads, for the parts of a statement that the model keeps only as `Opaque`."""

from collections.abc import Iterable, Iterator

from hotloop.source.analysis.effects.accesses import accesses
from hotloop.source.ir.expressions import Access, Call, Expression, Index, Literal, Operation, Reference


def reads(expressions: Iterable[Expression]) -> tuple[Access, ...] | None:
    """None if they call something whose effects are not known."""
    found = list(_accesses(expressions))
    return tuple(filter(None, found)) if all(found) else None


def _accesses(expressions: Iterable[Expression]) -> Iterator[Access | None]:
    for expression in expressions:
        if isinstance(expression, Operation) and expression.operator == "address":
            yield from accesses([expression]) or ()
        elif isinstance(expression, Reference):
            yield Access(expression, False)
            yield from _accesses(step.value for step in expression.path if isinstance(step, Index))
        elif isinstance(expression, Operation):
            yield from _accesses(expression.operands)
        elif not isinstance(expression, Literal):
            yield from (None,) if expression.effects is None else expression.effects
            yield from _accesses(expression.arguments if isinstance(expression, Call) else ())
