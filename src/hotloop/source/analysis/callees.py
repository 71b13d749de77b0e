"""The one routine that a call reaches, and its statements in a form that another routine can hold."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from hotloop.source.analysis.effects.references import with_subscripts
from hotloop.source.emit.expressions import ExpressionPrinter
from hotloop.source.emit.files import style_of
from hotloop.source.emit.origins import Origins
from hotloop.source.ir.editing import copied, read_of
from hotloop.source.ir.expressions import Call, Expression, Literal, Opaque, Operation, Reference, Span
from hotloop.source.ir.loops import (
    Arm,
    Assign,
    Block,
    Branch,
    Declare,
    Evaluate,
    Jump,
    Loop,
    Node,
    Routine,
    walk,
)
from hotloop.source.ir.program import Program, Reading
from hotloop.source.refusal import RefusalError

Nodes = tuple[Node, ...]
NOWHERE = Span(0, 0, 0, 0, editable=False)
_MOST_STATEMENTS = 40
_WORD = re.compile(r"(?<![\w.])[A-Za-z_]\w*|(?<=[A-Za-z_\])]\.)\w+")
_STANDARD_MACROS = {"I", "complex", "imaginary", "errno", "noreturn", "EOF", "NAN", "INFINITY", "M_PI", "M_E"}
"""Those of C's headers that a file without these headers might take for a variable's name."""
_OF_PATHS = "-I", "-J", "-M", "-W"


@dataclass(frozen=True, eq=False)
class Inlinable:
    reading: Reading
    routine: Routine

    @cached_property
    def origins(self) -> Origins:
        return Origins(style_of(self.reading.source, self.reading.options), self.routine)

    @cached_property
    def body(self) -> Nodes:
        """Without spans, and with assignments to the result in the place of `return`."""
        return self._statements(self._without_returns(self.routine.body))

    def _without_returns(self, nodes: Nodes) -> Nodes:
        at = next((n for n, it in enumerate(nodes) if _returns(it)), None)
        if at is None:
            return nodes
        before, node, rest = nodes[:at], nodes[at], nodes[at + 1 :]
        result = self.routine.result
        if isinstance(node, Jump):
            if node.value and not result:
                raise self._tied(node.span)
            return (
                (*before, Assign(read_of(result), node.value, node.span)) if node.value and result else before
            )
        if isinstance(node, Branch):
            arms = node.arms + (Arm(None, ()),) * bool(node.arms[-1].condition)
            goes_on = [not (it.body and isinstance(it.body[-1], Jump)) for it in arms]
            if sum(goes_on) <= 1 or not rest:
                new = (
                    replace(arm, body=self._without_returns(arm.body + copied(rest) * on))
                    for arm, on in zip(arms, goes_on, strict=True)
                )
                return (*before, replace(node, arms=tuple(it for it in new if it.condition or it.body)))
        raise RefusalError(f"{self.routine.name} returns from the middle of its body")

    def _statements(self, nodes: Nodes) -> Nodes:
        return tuple(map(self._statement, nodes))

    def _statement(self, node: Node) -> Node:
        moved, fortran = self._expression, self.origins.style.fortran
        match node:
            case Assign(target=target, value=value):
                place = moved(target)
                assert isinstance(place, Reference)
                return replace(node, target=place, value=moved(value), span=NOWHERE)
            case Declare(value=value):
                return replace(node, value=value and moved(value), span=NOWHERE)
            case Evaluate(value=Call() as value):
                return Evaluate(moved(value), NOWHERE)
            case Branch(kind="if", arms=arms):
                new = (Arm(it.condition and moved(it.condition), self._statements(it.body)) for it in arms)
                return Branch(tuple(new), NOWHERE)
            case Block(directives=(), body=body) if not fortran:
                return Block(self._statements(body), NOWHERE)
            case Loop(bounds=own, directives=(), implicit=False, kind="") if own and own.comparison != "!=":
                own = replace(own, first=moved(own.first), limit=moved(own.limit), step=moved(own.step))
                return Loop(own, self._statements(node.body), NOWHERE, NOWHERE)
        raise self._tied(node.span)

    def _tied(self, span: Span) -> RefusalError:
        return RefusalError(f"line {span.line} of {self.routine.name} cannot be written in another routine")

    def _expression(self, value: Expression) -> Expression:
        """A macro or an accessor leaves words in the text that the IR does not have."""
        new, span, style = without_text(value, self.origins), value.span, self.origins.style
        if span and not style.fortran:
            written = " ".join(it.text for it in style.between(span.start, span.end)).replace(" . ", ".")
            if words_in(written) - Counter(["static_cast"] * 9) != words_in(printed(new, self.origins)):
                raise self._tied(span)
        return new


def _returns(node: Node) -> bool:
    return any(isinstance(it, Jump) and it.kind == "return" for it in walk((node,)))


def words_in(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text))


def printed(value: Expression, origins: Origins) -> str:
    return ExpressionPrinter(origins).operand(value)


def without_text(value: Expression, origins: Origins) -> Expression:
    """It is printed anew, with its numbers and names spelled as they were."""
    span, style = value.span, origins.style
    if isinstance(value, Opaque) or (span and not span.editable):
        where = f"line {span.line}" if span else "a value"
        raise RefusalError(f"{where} of {origins.routine.name} cannot be written in another routine")
    text = " ".join(style.text_of(span).split()) if span else ""
    if isinstance(value, Reference):
        return replace(with_subscripts(value, lambda it: without_text(it, origins)), span=None)
    if isinstance(value, Literal):
        form = value.form and without_text(replace(value.form, span=span), origins)
        is_telling = not style.fortran or ("_" in text and "&" not in text)
        return replace(value, span=None, form=form, written=text * is_telling or value.written)
    if isinstance(value, Operation):
        implicit = value.operator == "cast" and span is not None and span == value.operands[0].span
        operands = tuple(without_text(it, origins) for it in value.operands)
        return replace(value, operands=operands, span=None, implicit=implicit or value.implicit)
    arguments = tuple(without_text(it, origins) for it in value.arguments)
    name = "" if style.fortran else text.partition("(")[0].strip()
    return replace(value, arguments=arguments, span=None, written=name or value.written)


def callee_of(program: Program, caller: Reading, call: Call) -> Inlinable:
    """Raises `RefusalError` unless the call reaches one small routine, whose body tells all that it does."""
    symbols = call.symbols or (call.name,) * caller.source.language.is_fortran
    if len(symbols) != 1 or (call.doubt and call.effects is None):
        raise RefusalError(f"the call of {call.name} is not understood well enough to be replaced")
    found = _definitions(program.original, symbols[0])
    found = [it for it in found if it.reading.compilation is caller.compilation] or found
    if not found:
        raise RefusalError(f"the source of {call.name} is not among the files that take time")
    callee, routine = found[0], found[0].routine
    places = {(it.reading.source.file, it.routine.span) for it in found}
    is_near = callee.reading.source.file == caller.source.file
    if len(places) > 1 or not (is_near or _is_only_here(program.original, routine.name)):
        raise RefusalError(f"the build defines {call.name} more than once")
    if routine.doubt or routine.this or routine.instantiated:
        raise RefusalError(f"{call.name} {routine.doubt or 'is a member function or a template'}")
    if callee.reading.source.language.is_fortran != caller.source.language.is_fortran or any(
        options_of(it.reading) != options_of(caller) for it in found
    ):
        raise RefusalError(f"{call.name} is compiled with other options than its caller")
    if sum(1 for _ in walk(routine.body)) > _MOST_STATEMENTS:
        raise RefusalError(f"{call.name} is too long to be copied")
    text = callee.origins.style.text_of(routine.span)
    if caller.source.language.is_fortran and (macros := macros_in(program, caller, text)):
        raise RefusalError(f"{call.name} uses the macro {min(macros)}")
    return callee


def macros_in(program: Program, reading: Reading, text: str) -> set[str]:
    """Fortran's front end reads declarations after the preprocessor, so only their text shows a macro.

    In C and C++ it also gives the names of variables that would be macros in another file.
    """
    given = {it[2:].partition("=")[0] for it in reading.options if it.startswith("-D")}
    given |= set() if reading.source.language.is_fortran else _STANDARD_MACROS
    return words_in(text).keys() & (given | _defined(program.texts))


@lru_cache(maxsize=4)
def _defined(texts: frozenset[bytes]) -> set[str]:
    return {it.decode() for text in texts for it in re.findall(rb"#[ \t]*define[ \t]+(\w+)", text)}


def options_of(reading: Reading) -> set[str]:
    return {it for it in reading.options if not it.startswith(_OF_PATHS)}


@lru_cache(maxsize=64)
def _definitions(program: Program, symbol: str) -> list[Inlinable]:
    return [
        Inlinable(reading, routine)
        for reading in program.readings
        for routine in reading.source.routines
        if symbol in routine.symbols
    ]


@lru_cache(maxsize=64)
def _is_only_here(program: Program, name: str) -> bool:
    own = re.escape(name.rpartition(":")[2].encode())
    heading = re.compile(rb"(?i:\b(?:subroutine|function)\s+%b\b)|\b%b\s*\([^;{}()]*\)\s*\{" % (own, own))
    return not any(map(heading.search, program.unread))
