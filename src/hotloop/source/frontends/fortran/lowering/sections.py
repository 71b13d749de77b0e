"""Array sections, and the loops over single elements that an array assignment stands for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeGuard

from hotloop.source.analysis.dependence.updates import same_value
from hotloop.source.analysis.effects.references import is_numeral, without_spans
from hotloop.source.frontends.fortran.semantics import intrinsics
from hotloop.source.frontends.fortran.semantics.datatypes import INTEGER, WHOLE_ARRAY
from hotloop.source.frontends.fortran.semantics.symbols import Data
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Index,
    Kind,
    Literal,
    Opaque,
    Operation,
    Reference,
    Span,
    Step,
    Variable,
)
from hotloop.source.ir.loops import Assign, Bounds, Loop, Node

ONE = Literal(1, INTEGER)
SWEEPS = tuple(Variable(f"section{n}", f"section {n}", INTEGER, escapes=False) for n in range(16))
"""The indices of an array statement's implicit loops, the contiguous one first."""


def is_range(value: Expression) -> TypeGuard[Operation]:
    return isinstance(value, Operation) and value.operator == ":"


def new_range(first: Expression, last: Expression, step: Expression = ONE) -> Operation:
    return Operation(":", (first, last, step), INTEGER)


def inquired(array: Expression) -> Expression:
    """The argument of an inquiry, whose elements are not read."""
    if not isinstance(array, Reference):
        return array
    path = array.path
    while path and isinstance(last := path[-1], Index) and last.whole and not _is_subscripted(array):
        path = path[:-1]
    whole = replace(array, path=path, type=WHOLE_ARRAY) if path != array.path else array
    return Operation("address", (whole,), array.type, array.span)


def _is_subscripted(array: Reference) -> bool:
    """`a(:, :)` is a section, whose bounds start at 1 whatever those of `a` are."""
    return any(isinstance(it, Index) and (it.value.span or not it.whole) for it in _last_part(array.path))


def _last_part(path: tuple[Step, ...]) -> tuple[Step, ...]:
    start = max((n + 1 for n, step in enumerate(path) if not isinstance(step, Index)), default=0)
    return path[start:]


def _bound(array: Data, holder: Reference, dimension: int, side: int) -> Expression:
    """The lower (0) or upper (1) bound of one of the dimensions, which count from 0."""
    declared = array.shape[dimension][side] if dimension < len(array.shape) else None
    if isinstance(declared, Literal):
        return declared
    arguments = Operation("address", (without_spans(holder),), WHOLE_ARRAY), Literal(dimension + 1, INTEGER)
    return Call(("lbound", "ubound")[side], arguments, INTEGER, None, (), True)


def every_element(array: Data, holder: Reference) -> tuple[Index, ...]:
    return tuple(section(array, holder, n, (None, None), None) for n in reversed(range(array.rank)))


def section(
    array: Data, holder: Reference, dimension: int, written: Sequence[Expression | None], span: Span | None
) -> Index:
    """From its first, last and step, each of which may be left out."""
    first, last, step = (*written, None)[:3]
    if array.view and not last:
        last = Call("size", (inquired(holder), Literal(dimension + 1, INTEGER)), INTEGER, None, (), True)
    first, last = (it or _bound(array, holder, dimension, side) for side, it in enumerate((first, last)))
    return Index(replace(new_range(first, last, step or ONE), span=span), whole=not any(written))


def _arithmetic(operator: str, left: Expression, right: Expression) -> Expression:
    if is_numeral(right) and right.value == (0 if operator in "+-" else 1):
        return left
    if operator in "+-" and is_numeral(left) and is_numeral(right):
        return Literal(int(left.value) + int(right.value) * (1 if operator == "+" else -1), INTEGER)
    if operator == "+" and is_numeral(right) and int(right.value) < 0:
        operator, right = "-", Literal(-int(right.value), INTEGER)
    return Operation(operator, (left, right), INTEGER)


def counterpart(position: Expression, ours: Operation, theirs: Operation) -> Expression:
    """The subscript in `theirs` that goes with one in `ours`."""
    (first, _, step), (other_first, _, other_step) = (
        [without_spans(part) for part in it.operands] for it in (ours, theirs)
    )
    if same_value(step, other_step):
        same_start = same_value(first, other_first)
        return position if same_start else _arithmetic("+", position, _arithmetic("-", other_first, first))
    done = _arithmetic("/", _arithmetic("-", position, first), step)
    return _arithmetic("+", other_first, _arithmetic("*", done, other_step))


def viewed(view: tuple[Step, ...], subscripts: Sequence[Index]) -> tuple[Step, ...]:
    """The path that subscripts, slowest first, pick from a section that ASSOCIATE has named."""
    given = iter(subscripts)

    def picked(step: Step) -> Step:
        if not (isinstance(step, Index) and is_range(part := step.value)):
            return step
        own, counted = next(given, step), new_range(ONE, ONE)
        if own.whole or own is step:
            return step
        if not is_range(own.value):
            return Index(counterpart(own.value, counted, part))
        first, last, stride = own.value.operands
        ends = (counterpart(it, counted, part) for it in (first, last))
        return Index(new_range(next(ends), next(ends), _arithmetic("*", stride, part.operands[2])))

    return tuple(map(picked, view))


def ranges(value: Expression) -> list[Operation]:
    """One for each dimension of a reference, the contiguous one first."""
    found = []
    for step in reversed(value.path) if isinstance(value, Reference) else ():
        if isinstance(step, Index) and is_range(step.value):
            found.append(step.value)
        elif isinstance(step, Index) and not is_scalar(step.value):
            found.append(new_range(ONE, Call("size", (inquired(step.value),), INTEGER, None, (), True)))
    return found


def is_scalar(value: Expression) -> bool:
    """False also where that is not known, as of most functions."""
    if isinstance(value, Reference):
        return value.type.kind is not Kind.ARRAY and not ranges(value)
    if isinstance(value, Operation):
        is_array = value.operator == ":" or value.type.spelling == "constructor"
        return value.operator == "address" or (not is_array and all(map(is_scalar, value.operands)))
    if isinstance(value, Call) and value.intrinsic and not intrinsics.is_elemental(value.name):
        return intrinsics.gives_scalar(value)
    if isinstance(value, Call):
        return value.scalar if value.scalar is not None else all(map(is_scalar, value.arguments))
    return value.type.spelling != "constructor"


def element(value: Expression, sweeps: Sequence[tuple[Reference, Operation]]) -> Expression:
    """What one iteration takes of a value. Parts that do not work element by element stay whole."""
    if isinstance(value, Operation) and value.operator not in ("address", "list"):
        return replace(value, operands=tuple(element(it, sweeps) for it in value.operands))
    if isinstance(value, Call) and value.intrinsic and intrinsics.is_elemental(value.name):
        return replace(value, arguments=tuple(element(it, sweeps) for it in value.arguments))
    if not isinstance(value, Reference) or len(ranges(value)) != len(sweeps):
        return value
    left = iter(sweeps)

    def picked(step: Step) -> Step:
        if not isinstance(step, Index) or is_scalar(step.value):
            return step
        index, swept = sweep = next(left)
        own = counterpart(index, swept, step.value) if is_range(step.value) else element(step.value, [sweep])
        return replace(step, value=own)

    return replace(value, path=tuple([picked(step) for step in reversed(value.path)][::-1]))


def _parts(value: Expression) -> Iterator[Expression]:
    yield value
    if isinstance(value, Reference):
        inner = tuple(step.value for step in value.path if isinstance(step, Index))
    else:
        inner = value.operands if isinstance(value, Operation) else getattr(value, "arguments", ())
    for part in inner:
        yield from _parts(part)


def in_loops(assign: Assign, control: tuple[Node, ...], masked: bool) -> Node:
    """An assignment to a scalar comes back as it is. `control` is done once, before the first element."""
    sections = ranges(assign.target)[: len(SWEEPS)]
    if not sections:
        return assign
    sweeps = [(Reference(index, (), INTEGER), it) for index, it in zip(SWEEPS, sections, strict=False)]
    target, value = element(assign.target, sweeps), element(assign.value, sweeps)
    assert isinstance(target, Reference)
    calls = any(
        isinstance(it, Opaque) or (isinstance(it, Call) and not it.intrinsic)
        for side in (target, value)
        for it in _parts(side)
    )
    is_elemental = is_scalar(target) and is_scalar(value) and not (calls or control or masked)
    node: Node = replace(assign, target=target, value=value)
    for index, swept in sweeps:
        first, last, step = map(without_spans, swept.operands)
        falls = (intrinsics.integer_value(step) or 0) < 0
        bounds = Bounds(index.variable, first, ">=" if falls else "<=", last, step, declares=True)
        kind = "elemental" if is_elemental else "array"
        node = Loop(bounds, (node,), assign.span, assign.span, implicit=True, kind=kind)
    assert isinstance(node, Loop)
    return replace(node, control=control)
