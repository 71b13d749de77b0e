"""Walks a routine's statements once, and tallies operations, array references and calls for each loop."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from hotloop.source.ir.expressions import Call, Expression, Field, Index, Kind, Literal, Operation, Reference
from hotloop.source.ir.loops import Assign, Block, Branch, Declare, Directive, Evaluate, Jump, Loop, Node
from hotloop.surveying.metrics import (
    ArrayUse,
    LoopTally,
    calls_library,
    is_multiplied_out,
    is_transfer,
    weight,
)

_ARITHMETIC = frozenset({"+", "-", "*", "/", "**"})
_OFFSETS = re.compile(r"[-+]\d+(?![*/])|[()]")
_REAL, _COMPLEX, _INTEGER, _UNKNOWN = Kind.REAL, Kind.COMPLEX, Kind.INTEGER, Kind.UNKNOWN
_UNKNOWN_SIZE = 8
_LONGEST_TEXT = 400
"""Each partial sum of a long statement has a text, so longer ones are replaced by their numbers."""


@dataclass(slots=True)
class CountedLoop:
    loop: Loop
    path: tuple[int, ...]
    parent: int | None
    guards: int
    directives: tuple[Directive, ...]
    tally: LoopTally = field(default_factory=LoopTally)
    inner: int = 0
    """How many of the loops that follow it in the list lie inside it."""


CountedCall = tuple[Call, int, int | None, int]
"""With its line, the innermost loop around it, and its guards."""
CountedReference = tuple[Reference, ArrayUse, int, bool]
"""With the innermost loop around it, and whether it writes."""


class OperationCounter:
    """An expression's text, which `_value` returns, is what makes two of them the same."""

    def __init__(self, body: tuple[Node, ...], shares_loops: bool) -> None:
        """`shares_loops`: a DO that two cpp branches open has two loops, and the same ones inside both."""
        self.loops: list[CountedLoop] = []
        self.calls: dict[tuple[str, int, int | None], CountedCall] = {}
        self.references: list[CountedReference] = []
        self.tally = LoopTally()
        """Of the loop that is being walked, and in the end of the whole routine."""
        self._loop: int | None = None
        self._path: tuple[int, ...] = ()
        self._siblings = 0
        self._guards = 0
        self._line = 0
        self._indices: list[str] = []
        self._names: list[str] = []
        """The scalars met so far in this statement."""
        self._long_texts: dict[str, int] = {}
        self._abridged: list[str] = []
        """The long texts met so far in this statement."""
        self._lookups = 0
        """Rises with each array or function reference, which shows whether a subscript held one."""
        self._uses: dict[str, ArrayUse] = {}
        self._known: dict[tuple[int, ...], tuple[ArrayUse, int]] = {}
        self._seen: dict[int, LoopTally] | None = {} if shares_loops else None
        self._nodes(body)
        self.tally.close()

    def _nodes(self, nodes: tuple[Node, ...], around: tuple[Directive, ...] = ()) -> None:
        tally = self.tally
        for node in nodes:
            self._line = node.span.line
            self._names.clear()
            if type(node) is Assign:
                tally.statements += 1
                self._assignment(node)
            elif type(node) is Evaluate:
                # An empty span marks a front end's remark, which is not in the text.
                tally.statements += node.span.end > node.span.start
                self._value(node.value)
            elif type(node) is Branch:
                self._branch(node)
            elif type(node) is Loop:
                if node.implicit:
                    self._implicit_loop(node)
                else:
                    self._written_loop(node, around + node.directives)
            elif type(node) is Block:
                self._nodes(node.body, around + node.directives)
            elif type(node) is Jump or type(node) is Declare:
                counts = node.kind != "label" if type(node) is Jump else node.value is not None
                tally.statements += counts
                tally.exits += counts and type(node) is Jump
                if node.value is not None:
                    self._value(node.value)
                    if type(node) is Declare and node.variable.type.kind in (_INTEGER, Kind.POINTER):
                        tally.addressing.update(self._names)
                        self._note_fetch(node.variable.name, node.value)

    def _branch(self, branch: Branch) -> None:
        self.tally.statements += len(branch.arms)
        self.tally.branches += len(branch.arms)
        for arm in branch.arms:
            if arm.condition is not None:
                self._value(arm.condition)
            self._guards += 1
            self._nodes(arm.body)
            self._guards -= 1

    def _assignment(self, node: Assign) -> None:
        target, tally = node.target, self.tally
        self._abridged.clear()
        value = " ".join([self._value(node.value), *self._abridged])
        if target.type.kind is _INTEGER or target.type.kind is Kind.POINTER:
            tally.addressing.update(self._names)
            if not target.path:
                self._note_fetch(target.variable.name, node.value)
        self._names.clear()
        place = self._reference(target, writes=True) if target.path else target.variable.name
        if node.operator:
            self._reference(target, writes=False)
            self._count(f"({place}{node.operator}{value})", node.operator, target, node.value)
        accumulates = node.operator or (place in value and (target.path or place in re.split(r"\W", value)))
        if accumulates and self._indices and self._indices[-1] not in self._names:
            tally.reductions += target.type.kind in (_REAL, _COMPLEX)

    def _note_fetch(self, name: str, value: Expression) -> None:
        if type(value) is Reference and any(type(step) is Index for step in value.path):
            self.tally.fetched.add(name)

    def _header(self, loop: Loop) -> None:
        if loop.bounds:
            for bound in (loop.bounds.first, loop.bounds.limit, loop.bounds.step):
                self._value(bound)
            self.tally.addressing.update(self._names)
            self.tally.bounding.update(self._names)
        statements = self.tally.statements
        self._nodes(loop.control)
        self.tally.statements = statements

    def _implicit_loop(self, loop: Loop) -> None:
        tally = self.tally
        beside = tally.height, tally.variable_height
        tally.height = tally.variable_height = 0
        self._header(loop)
        self._nodes(loop.body)
        tally.height = max(beside[0], tally.height + 1)
        tally.variable_height = max(beside[1], tally.variable_height + 1)

    def _written_loop(self, loop: Loop, directives: tuple[Directive, ...]) -> None:
        outer = self.tally, self._loop, self._path, self._siblings + 1, self._guards
        if self._seen is not None and loop.header.start in self._seen:
            self.tally.absorb(self._seen[loop.header.start])
            self._siblings += 1
            return
        counted = CountedLoop(loop, (*self._path, self._siblings), self._loop, self._guards, directives)
        number = len(self.loops)
        self.loops.append(counted)
        self.tally, self._loop, self._path, self._siblings, self._guards = (
            counted.tally,
            number,
            counted.path,
            0,
            0,
        )
        self._header(loop)
        self._indices.append(loop.bounds.index.name if loop.bounds else "")
        self._nodes(loop.body)
        self._indices.pop()
        counted.inner = len(self.loops) - number - 1
        counted.tally.close(loop)
        self.tally, self._loop, self._path, self._siblings, self._guards = outer
        self.tally.absorb(counted.tally)
        if self._seen is not None:
            self._seen[loop.header.start] = counted.tally

    def _value(self, expression: Expression) -> str:
        if type(expression) is Reference:
            if expression.path:
                return self._reference(expression, writes=False)
            name = expression.variable.name
            self._names.append(name)
            return name
        if type(expression) is Operation:
            operator, operands = expression.operator, expression.operands
            if operator in _ARITHMETIC and len(operands) == 2:
                left, right = operands
                text = f"({self._value(left)}{operator}{self._value(right)})"
                if len(text) > _LONGEST_TEXT:
                    self._abridged.append(text)
                    text = f"#{self._long_texts.setdefault(text, len(self._long_texts))}"
                self._count(text, operator, left, right)
                return text
            if operator == "address" and type(operands[0]) is Reference:
                return "&" + self._reference(operands[0], writes=None)
            return f"{operator}({','.join([self._value(operand) for operand in operands])})"
        if isinstance(expression, Literal):
            return str(expression.value)
        if isinstance(expression, Call):
            return self._call(expression)
        for access in getattr(expression, "effects", None) or ():
            self._reference(access.reference, access.writes)
        return getattr(expression, "text", "")

    def _count(self, text: str, operator: str, left: Expression, right: Expression) -> None:
        kinds = (left.type.kind, right.type.kind)
        if (_REAL in kinds or _COMPLEX in kinds) and operator in _ARITHMETIC:
            self._note_operation(text, 1)
            if operator == "/" or (operator == "**" and right.type.kind is not _INTEGER):
                self.tally.costly.add(text)
                if operator == "**" and not is_multiplied_out(right):
                    self.tally.library.add(text)
        else:
            self.tally.integer_operations += 1

    def _note_operation(self, text: str, cost: int) -> None:
        self.tally.operations[text] = cost
        if not self._guards:
            self.tally.unguarded.add(text)

    def _call(self, call: Call) -> str:
        self._lookups += 1
        text = f"{call.name}({','.join([self._value(argument) for argument in call.arguments])})"
        tally = self.tally
        if call.intrinsic:
            if cost := weight(call):
                self._note_operation(text, cost)
                if cost > len(call.arguments) + 1:
                    tally.costly.add(text)
                elif calls_library(call):
                    tally.library.add(text)
        elif is_transfer(call.name):
            tally.io += 1
        else:
            line = call.span.line if call.span else self._line
            if (call.name, line, self._loop) not in self.calls:
                tally.calls += 1
                self.calls[call.name, line, self._loop] = call, line, self._loop, self._guards
        return text

    def _subscript(self, value: Expression) -> tuple[str, str]:
        """Its text, and its text without the constants that are added to it."""
        if type(value) is Operation and value.operator in ("+", "-") and len(value.operands) == 2:
            left, right = value.operands
            if type(left) is Literal and value.operator == "+":
                left, right = right, left
            if type(right) is Literal:
                text, base = self._subscript(left)
                return f"{text}{value.operator}{right.value}", base
        text = self._value(value)
        return text, text

    def _reference(self, reference: Reference, writes: bool | None) -> str:
        """`writes` is None where only its address is taken."""
        path = reference.path
        # A front end that shares the steps of like references lets them be worked out once.
        identity = (id(reference.variable), *map(id, path))
        if known := self._known.get(identity):
            use, integer_operations = known
            self._names += use.names
            self.tally.integer_operations += integer_operations
        else:
            array, subscripts = reference.variable.name, []
            lookups, names, before = self._lookups, len(self._names), self.tally.integer_operations
            for step in path:
                if type(step) is Index:
                    subscripts.append(self._subscript(step.value))
                elif type(step) is Field and step.name != "substring":
                    array = f"{array}%{step.name}"
            if not subscripts:
                self._names.append(array)
                return array
            text = f"{array}[{';'.join([subscript[0] for subscript in subscripts])}]"
            indirect = self._lookups != lookups
            if text not in self._uses:
                self._uses[text] = _use(reference, array, text, subscripts, indirect, self._names[names:])
            use = self._uses[text]
            if not indirect:
                self._known[identity] = use, self.tally.integer_operations - before
        self._lookups += 1
        if self._loop is not None:
            self.tally.addressing |= use.names
            if self.tally.fetched and not use.indirect and not use.names.isdisjoint(self.tally.fetched):
                self.tally.gathered.add(use)
            if writes is not None:
                self.references.append((reference, use, self._loop, writes))
                if use.size:
                    (self.tally.stores if writes else self.tally.loads).add(use)
        return use.keys[0]


def _use(
    reference: Reference,
    array: str,
    text: str,
    subscripts: list[tuple[str, str]],
    indirect: bool,
    names: list[str],
) -> ArrayUse:
    slower = [subscript[0] for subscript in subscripts[:-1]]
    row = f"{array}[{';'.join(slower)}"
    if slower:
        slower[-1] = subscripts[-2][1]
    numeric = reference.type.kind in (_REAL, _INTEGER, _COMPLEX, _UNKNOWN)
    keys = text, row, f"{array}[{';'.join(slower)}"
    centre = _OFFSETS.sub("", text) if "+" in text or "-" in text else text
    size = (reference.type.size or _UNKNOWN_SIZE) if numeric else 0
    return ArrayUse(array, keys, centre, len(subscripts), size, indirect, frozenset(names))
