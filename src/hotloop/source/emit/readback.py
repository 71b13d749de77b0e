"""Checks that emitted text, read by the front end, is the routine that was meant."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from hotloop.source.analysis.dependence.mentions import expressions_of
from hotloop.source.emit.implicit_names import with_names_introduced
from hotloop.source.emit.origins import Origins
from hotloop.source.frontends.fortran.lowering.sections import in_loops, is_range
from hotloop.source.ir.editing import read_of, substituted
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Field,
    Index,
    Kind,
    Literal,
    Opaque,
    Operation,
    Reference,
)
from hotloop.source.ir.loops import (
    Assign,
    Block,
    Bounds,
    Branch,
    Declare,
    Evaluate,
    Jump,
    Loop,
    Node,
    Routine,
    walk,
)

_Sum = dict[tuple[str, ...], int]
_Scope = dict[str, str]
"""The keys of the variables that are declared around a statement, by name."""
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
    "min": min,
    "max": max,
    "%": lambda a, b: b and abs(a) % abs(b) * (1 if a > 0 else -1),
}
_BLANK_OR_LENGTH = re.compile(r"\s|\[.*?\]")
"""The front end expands the macros in the length of a section."""
_WHOLE = Kind.INTEGER, Kind.LOGICAL


@dataclass(frozen=True)
class _Item:
    """One statement, header or end in a routine, without what differs between equal programs."""

    line: int
    what: str
    values: tuple[Expression, ...] = ()
    hidden: frozenset[str] = frozenset()
    implied: tuple[Expression, ...] = ()
    """The bounds of an array statement. They follow from its text and from declarations, which may change."""


def difference(origins: Origins, meant: Routine, found: Routine, text: bytes) -> str:
    """Empty if they are the same. `found` was read from `text`."""
    meant = with_names_introduced(origins.style.source, meant)
    for a, b in zip_longest(_items_of(meant), _items_of(found)):
        if a is None or b is None or (a.what, a.hidden, len(a.values)) != (b.what, b.hidden, len(b.values)):
            return f"`{a.what if a else 'the end'}` reads back as `{b.what if b else 'the end'}`" + _at(a)
        edited = [it for it in zip(a.values, b.values, strict=True) if not _same_text(origins, *it, text)]
        for x, y in edited and [*edited, *zip(a.implied, b.implied, strict=False)]:
            if _normal(x) != _normal(y):
                return f"`{_normal(x)}` reads back as `{_normal(y)}`" + _at(a)
    return ""


def _at(item: _Item | None) -> str:
    return f" (line {item.line})" if item else ""


def _same_text(origins: Origins, meant: Expression, found: Expression, text: bytes) -> bool:
    """How far a front end sees through a local pointer depends on the statements around it."""
    if not (meant.span and found.span and any(it is meant for it in origins.expressions(meant))):
        return False
    old = origins.style.source.text[meant.span.start : meant.span.end]
    return meant.span.editable and old.split() == text[found.span.start : found.span.end].split()


def _items_of(routine: Routine) -> Iterator[_Item]:
    local = {it.variable.key for it in walk(routine.body) if isinstance(it, Declare)}

    def item(node: Node, what: str, scope: _Scope, *values: Expression | None) -> _Item:
        present = tuple(it for it in values if it is not None)
        variables = (it.variable for value in present for it in _references(value))
        hidden = (
            it.name for it in variables if scope.get(it.name, "" if it.key in local else it.key) != it.key
        )
        return _Item(node.span.line, what, present, frozenset(hidden))

    def header(loop: Loop, bounds: Bounds, scope: _Scope) -> Iterator[_Item]:
        """In the three parts that a `for` without a start has too."""
        index, first = read_of(bounds.index), bounds.first
        if not (isinstance(first, Reference) and first.variable.key == index.variable.key):
            yield item(loop, "=", scope, index, first)
        yield item(loop, "evaluate", scope, Operation(bounds.comparison, (index, bounds.limit)))
        yield item(loop, "+=", scope, index, bounds.step)

    def visit(nodes: tuple[Node, ...], scope: _Scope, parent: Node | None) -> Iterator[_Item]:
        scope = dict(scope)
        declarations = {it.span for it in nodes if isinstance(it, Declare) and it.span.start < it.span.end}
        for node in map(_as_lowered, nodes):
            if isinstance(node, Evaluate) and node.span in declarations:
                continue  # What a type holds: an extent, or the operand of `__typeof__`.
            directives = getattr(node, "directives", ())
            for it in directives:
                clauses = sorted(
                    f"{c.name}({_BLANK_OR_LENGTH.sub('', c.argument.lower())})" for c in it.clauses
                )
                yield _Item(it.span.line, " ".join([it.family, *it.words, *clauses]))
            if isinstance(node, Declare):
                scope[node.variable.name] = node.variable.key
                # The value of a named constant shows where it is used.
                if node.value and not (node.variable.constant and isinstance(node.value, Literal)):
                    yield item(node, "=", scope, read_of(node.variable), node.value)
            elif isinstance(node, Assign):
                yield item(node, f"{node.operator}=", scope, node.target, node.value)
            elif isinstance(node, Block):
                yield from visit(node.body, scope, node)
                yield from [_Item(node.span.line, "end")] * bool(directives)
            elif isinstance(node, Branch):
                for arm in node.arms:
                    yield item(node, "if", scope, arm.condition)
                    yield from visit(arm.body, scope, node)
                yield _Item(node.span.line, "end if")
            elif isinstance(node, Loop) and node.kind in ("elemental", "array"):
                *loops, assign = walk((replace(node, control=()),))
                assert isinstance(assign, Assign)
                rank = len(loops)
                for loop in loops if assign.target.variable.key in local else ():
                    if isinstance(loop, Loop) and loop.bounds and _sweeps_whole(loop.bounds, assign):
                        assign, loops = (
                            _from_zero(assign, loop.bounds),
                            [it for it in loops if it is not loop],
                        )
                own = item(node, f"array assignment of rank {rank}", scope, assign.target, assign.value)
                yield replace(own, implied=tuple(it for loop in loops for it in expressions_of(loop)))
            elif isinstance(node, Loop):
                bounds = node.bounds
                inner = scope | {bounds.index.name: bounds.index.key} if bounds and bounds.declares else scope
                yield _Item(node.span.line, "loop")
                yield from header(node, bounds, inner) if bounds else ()
                yield from visit(node.control + node.body, inner, node)
                yield _Item(node.span.line, "end loop")
            elif isinstance(node, Jump):
                yield item(node, node.kind, scope, node.value)
            elif not (_opens(node, parent)):
                yield item(node, "evaluate", scope, getattr(node, "value", None))

    return visit(routine.body, {}, None)


def _as_lowered(node: Node) -> Node:
    """A new assignment to a Fortran section, in the loops that the front end puts around one."""
    steps = node.target.path if isinstance(node, Assign) and node.span.start == node.span.end else ()
    is_section = any(isinstance(it, Index) and is_range(it.value) for it in steps)
    return in_loops(node, (), False) if isinstance(node, Assign) and is_section else node


def _sweeps_whole(bounds: Bounds, assign: Assign) -> bool:
    """They stand for a `:` in its target, so the text leaves them out."""
    swept = (it.value for it in assign.target.path if isinstance(it, Index) and it.whole)
    return any(isinstance(it, Reference) and it.variable == bounds.index for it in swept)


def _from_zero(assign: Assign, bounds: Bounds) -> Assign:
    """With its index counted from 0, since a front end knows the bounds of some arrays and not of others."""

    def moved(part: object) -> Operation | None:
        is_index = isinstance(part, Reference) and part.variable == bounds.index
        return Operation("+", (read_of(bounds.index), bounds.first), bounds.index.type) if is_index else None

    return substituted(assign, moved)


def _opens(node: Node, parent: Node | None) -> bool:
    """A front end may stand for the first line of a construct by an opaque statement."""
    opaque = isinstance(node, Evaluate) and isinstance(node.value, Opaque)
    return (
        opaque
        and isinstance(parent, Block)
        and not parent.directives
        and node.span.start == parent.span.start
    )


def _references(value: Expression) -> Iterator[Reference]:
    if isinstance(value, Reference):
        yield value
        inner = tuple(step.value for step in value.path if isinstance(step, Index))
    else:
        inner = value.operands if isinstance(value, Operation) else getattr(value, "arguments", ())
    for part in inner:
        yield from _references(part)


def _normal(value: Expression) -> str:
    """Integer arithmetic is multiplied out. All else keeps its order, on which rounding depends."""
    terms = _sum(value)
    return (
        "+".join(
            "*".join([str(factor)] * (factor != 1 or not names) + list(names))
            for names, factor in sorted(terms.items())
        )
        or "0"
    )


def _sum(value: Expression) -> _Sum:
    if (
        isinstance(value, Literal)
        and isinstance(value.value, int | float)
        and float(value.value).is_integer()
    ):
        return {(): int(value.value)} if value.value else {}
    if (
        isinstance(value, Call)
        and value.intrinsic
        and value.arguments[:1]
        and value.type.kind is Kind.INTEGER
    ):
        name = {"mod": "%", "int": "cast"}.get(value.name, value.name)
        arguments = value.arguments[:1] if name == "cast" else value.arguments
        value = Operation(name, arguments, value.type) if name in (*_FOLDS, "cast") else value
    if isinstance(value, Call) and value.name == "size" and len(value.arguments) == 1:
        array = next(_references(value), None)  # A front end may or may not fold this.
        if (
            array
            and array.variable.type.elements
            and all(it.whole for it in array.path if isinstance(it, Index))
        ):
            return {(): array.variable.type.elements}
    if not isinstance(value, Operation):
        return {(_atom(value),): 1}
    name, operands = value.operator, value.operands
    whole = all(it.type.kind in _WHOLE for it in operands)
    if name == "address" and value.type.kind is not Kind.POINTER:
        return _sum(operands[0])
    if name == "cast" and ((whole and value.type.kind in _WHOLE) or isinstance(operands[0], Literal)):
        return _sum(operands[0])
    is_null_test = (
        (value.type.kind, operands[0].type.kind) == (Kind.LOGICAL, Kind.POINTER) if operands else False
    )
    if name == "cast" and (value.type.kind is Kind.POINTER or is_null_test):
        return _sum(operands[0])
    if name == "+" and isinstance(start := operands[0], Operation) and start.operator == "address":
        element = start.operands[0]
        if isinstance(element, Reference) and element.path and isinstance(last := element.path[-1], Index):
            moved = Index(Operation("+", (last.value, operands[1]), last.value.type))
            return _sum(replace(start, operands=(replace(element, path=(*element.path[:-1], moved)),)))
    if whole and name in ("+", "-", "neg", "*"):
        return _arithmetic(name, [_sum(it) for it in operands])
    parts = list(map(_normal, operands))
    if name == "?:" and whole:
        for sign, extreme in (("<", "min"), (">", "max")):
            if parts[0] == f"{sign}({parts[1]},{parts[2]})":
                name, parts = extreme, parts[1:]
                break
    numbers = [int(it) for it in parts if it.lstrip("-").isdigit()]
    if name == "==" and parts[0] == parts[1] and all(isinstance(it, Literal) for it in operands):
        return {(): 1}
    if name in _FOLDS and len(numbers) == len(parts) == 2:
        return _sum(Literal(int(_FOLDS[name](*numbers))))
    if name == "?:" and parts[0] in ("0", "1"):
        return _sum(operands[1 if parts[0] == "1" else 2])
    kind = f"{value.type.kind.value}{value.type.size}" if name == "cast" else ""
    return {(f"{name}{kind}({','.join(parts)})",): 1}


def _arithmetic(name: str, sums: list[_Sum]) -> _Sum:
    if name == "*":
        terms = [(tuple(sorted(a + b)), x * y) for a, x in sums[0].items() for b, y in sums[1].items()]
    else:
        sign = 1 if name == "+" else -1
        terms = [
            *(it for own in sums[:-1] for it in own.items()),
            *((a, sign * x) for a, x in sums[-1].items()),
        ]
    total: _Sum = {}
    for names, factor in terms:
        total[names] = total.get(names, 0) + factor
    return {names: factor for names, factor in total.items() if factor}


def _atom(value: Literal | Reference | Call | Opaque) -> str:
    if isinstance(value, Reference):
        steps = (
            ("" if it.whole else f"[{_normal(it.value)}]")
            if isinstance(it, Index)
            else f".{it.name}"
            if isinstance(it, Field)
            else ""
            for it in value.path
        )
        precision = (
            f":{value.type.size}" if value.type.kind in (Kind.REAL, Kind.COMPLEX) and not value.path else ""
        )
        return value.variable.name + "".join(steps) + precision
    if isinstance(value, Call):
        return f"{value.name}({','.join(map(_normal, value.arguments))})"
    if isinstance(value, Opaque) and value.text in ("allocate", "deallocate"):
        parts = filter(None, (*value.operands, value.source, value.status))
        return f"{value.text}({','.join(map(_normal, parts))})"
    if isinstance(value, Opaque) and value.implied_do:
        return f"do({','.join(_normal(it) for own in value.implied_do for it in own)})"
    return repr(value.value) if isinstance(value, Literal) else "".join(value.text.split())[:100]
