"""The stack of open units and constructs. Each cpp branch starts from the stack as it was at its `#if`."""

from __future__ import annotations

from dataclasses import dataclass, field

from hotloop.source.frontends.fortran.lexical.keywords import FortranSyntaxError
from hotloop.source.frontends.fortran.lexical.statements import Statement
from hotloop.source.frontends.fortran.semantics.declarations import Declarations
from hotloop.source.frontends.fortran.structure.units import Construct, Item, Unit

Frame = Unit | Construct


@dataclass(slots=True)
class _OpenConditional:
    before: list[Frame]
    dead: bool
    """Under `#if 0`, where text need not be Fortran."""
    first_line: int
    after: list[tuple[list[Frame], Statement]] = field(default_factory=list)
    """The stack and the last statement at the end of each branch so far."""


class Nesting:
    def __init__(self) -> None:
        self.problems: list[tuple[int, str]] = []
        self.excused: set[int] = set()
        """Lines that may be prose, whose errors are not reported."""
        self._stack: list[Frame] = []
        self._conditionals: list[_OpenConditional] = []
        self._previous = Statement("", 0, [(1, 0, "")])

    def _body(self) -> list[Item]:
        top = self._stack[-1]
        return top.construct.body if isinstance(top, Unit) else top.body

    def _declarations(self) -> Declarations:
        own = self._stack[-1].declarations
        return own or next(frame.declarations for frame in reversed(self._stack) if frame.declarations)

    def _start_conditional(self, marker: Statement) -> None:
        self._conditionals.append(_OpenConditional(list(self._stack), marker.text == "#if0", marker.line))

    def _end_branch(self, marker: Statement) -> None:
        conditional = self._conditionals[-1]
        if conditional.dead:
            self.excused.update(range(conditional.first_line, marker.line))
        conditional.after.append((self._stack, self._previous))
        self._stack, conditional.dead = list(conditional.before), False
        if marker.text == "#else":
            return
        self._conditionals.pop()
        stacks = [stack for stack, _ in conditional.after]
        self._stack = max(stacks, key=lambda stack: len(set(stack) ^ set(conditional.before)))
        for stack, last in conditional.after:
            if stack is not self._stack:
                self._pair_up([frame for frame in stack if frame not in conditional.before], last)

    def _pair_up(self, opened: list[Frame], last: Statement) -> None:
        """What another branch left open shares its END with what the chosen branch did."""
        chosen = list(self._stack)
        for frame in reversed(opened):
            construct = construct_of(frame)
            construct.last = last
            if chosen and chosen[-1].kind == frame.kind:
                match = chosen.pop()
                if isinstance(match, Unit) and isinstance(frame, Unit):
                    match.declarations.include(frame.declarations)
                    match.entries.append(frame.name)
                    frame.kind = frame.kind if any(map(_is_executable, construct.body)) else "duplicate"
                elif frame.kind == "do":
                    construct_of(match).twins.append((construct, len(construct_of(match).body)))

    def _innermost(self, kinds: tuple[str, ...], word: str) -> Frame:
        """The open construct that a statement belongs to. Those inside it were left unclosed."""
        for at in range(len(self._stack) - 1, -1, -1):
            frame = self._stack[at]
            if frame.kind in kinds:
                self._unwind(at + 1)
                return frame
            if isinstance(frame, Unit):
                break
        raise FortranSyntaxError(f"{word.upper()} has no {kinds[0].upper()} to belong to")

    def _end_labelled_loops(self, statement: Statement) -> None:
        for at in range(len(self._stack) - 1, -1, -1):
            frame = self._stack[at]
            if isinstance(frame, Unit):
                break
            if frame.end_label == statement.label:
                self._unwind(at + 1)
                self._close(statement)

    def _close(self, last: Statement) -> None:
        construct = construct_of(self._stack.pop())
        construct.last = last
        for twin, unshared in construct.twins:
            twin.last = last
            twin.body += construct.body[unshared:]
        construct.twins = []

    def _unwind(self, depth: int) -> None:
        while len(self._stack) > depth:
            frame = self._stack[-1]
            if frame.kind != "fragment":
                line = construct_of(frame).opening.statement.line
                self.problems.append((line, f"this {frame.kind.upper()} is never closed"))
            self._close(self._previous)


def construct_of(frame: Frame) -> Construct:
    return frame.construct if isinstance(frame, Unit) else frame


def _is_executable(item: Item) -> bool:
    return isinstance(item, Construct) or item.keyword not in ("#", "!")


def is_executable(unit: Unit) -> bool:
    return any(map(_is_executable, unit.construct.body))
