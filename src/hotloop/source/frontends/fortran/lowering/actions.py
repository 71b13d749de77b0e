"""Single statements to nodes of the loop model."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from hotloop.source.analysis.effects.dummies import statement_function
from hotloop.source.analysis.effects.libraries import INPUT_OR_OUTPUT
from hotloop.source.analysis.effects.summaries import Summary
from hotloop.source.frontends.fortran.lexical.keywords import NAME, FortranSyntaxError, closing
from hotloop.source.frontends.fortran.lexical.statements import Statement, Text
from hotloop.source.frontends.fortran.lexical.tokens import is_name
from hotloop.source.frontends.fortran.lowering.allocation import allocation, reallocation
from hotloop.source.frontends.fortran.lowering.constructors import new_assign, new_call
from hotloop.source.frontends.fortran.lowering.effects import reads
from hotloop.source.frontends.fortran.lowering.expressions import Parser
from hotloop.source.frontends.fortran.lowering.fast_scan import NO_CALL, scan_calls
from hotloop.source.frontends.fortran.lowering.sections import ONE, SWEEPS, in_loops
from hotloop.source.frontends.fortran.semantics.datatypes import CHARACTER, INTEGER, UNKNOWN, is_derived
from hotloop.source.frontends.fortran.semantics.scopes import Scope
from hotloop.source.frontends.fortran.semantics.symbols import Data, Procedure, Symbol
from hotloop.source.frontends.fortran.structure.units import Action
from hotloop.source.ir.expressions import (
    Call,
    Doubt,
    Expression,
    Literal,
    Opaque,
    Operation,
    Reference,
    Span,
)
from hotloop.source.ir.loops import Assign, Bounds, Evaluate, Jump, Loop, Node

_TRANSFERS = frozenset({"read", "write", "print", "accept", "type", "encode(", "decode(", "rewrite("})
_FILE_ACTIONS = frozenset({"open(", "close(", "inquire(", "rewind", "backspace", "endfile", "flush"})
_JUMPS = {"goto": "goto", "return": "return", "stop": "stop", "errorstop": "stop"}
_STATEMENT_FUNCTION = re.compile(rf"({NAME})\(((?:{NAME},?)*)\)=")
_CALL = re.compile(rf"call({NAME})(?:\((.*)\))?")
_TRANSFER = re.compile(r"[a-z]+(\([^()]*\)),?(.*)")
ZERO = Literal(0, INTEGER)


class LoweringContext(NamedTuple):
    """Where a statement stands."""

    text: Text
    scope: Scope
    exact: bool
    loop: str | None = None
    """The name of the innermost DO around it, empty if that has none."""
    weighed: bool = True
    """Its assignments are parsed even outside loops: those of a routine without loops are its callers' work."""
    indices: frozenset[str] = frozenset()
    """The keys of the indices of the loops around it, which nothing in those loops may change."""
    masked: bool = False
    """It stands in a WHERE or a FORALL."""

    @property
    def scans_fast(self) -> bool:
        return self.loop is None and not self.exact

    def parser(self, statement: Statement, start: int) -> Parser:
        place = (self.text, statement) if self.exact or self.loop is not None else None
        return Parser(statement.text, start, self.scope, place, self.exact)

    def vouched(self, parser: Parser, value: Expression, span: Span) -> Expression:
        """The value, unless a rewrite must not trust it."""
        return unknown("a condition", span, parser.doubt).value if parser.doubt and self.exact else value


def unknown(text: str, span: Span, reason: str = "", remedy: str = "") -> Evaluate:
    return Evaluate(Opaque(text, UNKNOWN, span, None, Doubt(reason, remedy) if reason else None), span)


def lower_action(action: Action, span: Span, context: LoweringContext) -> Node | None:
    keyword, start, text = action.keyword, action.start, action.statement.text
    if keyword == "=":
        if not context.weighed and (calls := scan_calls(text[start:], context.scope)):
            return Evaluate(calls, span)
        return _assignment(action, span, context)
    if keyword == "call":
        return (context.scans_fast and _scanned_call(text, start, span, context)) or _call(
            action, span, context
        )
    if keyword == "continue":
        # It counts as a statement, but would only hide a perfect nest from a rewrite.
        return None if context.exact else Evaluate(Opaque("continue", UNKNOWN, None, ()), span)
    if keyword in _JUMPS:
        return Jump(_JUMPS[keyword], span)
    if keyword in ("exit", "cycle"):
        own = text[start + len(keyword) :] in ("", context.loop)
        return Jump("goto" if not own else "break" if keyword == "exit" else "continue", span)
    if keyword in _TRANSFERS or keyword in _FILE_ACTIONS:
        listed = _TRANSFER.match(text, start) if context.scans_fast else None
        if listed and (calls := scan_calls(f"{listed[1]}{',' * bool(listed[2])}{listed[2]}", context.scope)):
            return Evaluate(calls, span)
        return _transfer(action, span, context)
    if keyword == "include":
        doubt = Doubt("it is an included file of statements", "put them in a routine")
        return Evaluate(new_call(text, (), UNKNOWN, span, doubt=doubt), span)
    if keyword in ("allocate(", "deallocate(") and context.exact and "::" not in text:
        return Evaluate(
            allocation(keyword[:-1], context.parser(action.statement, start + len(keyword)), span), span
        )
    if keyword == "=>":
        return unknown("=>", span, "it makes a pointer point elsewhere", "use ASSOCIATE or subscripts")
    if keyword.endswith("("):
        closing(text, start + len(keyword) - 1)
    return unknown(keyword.rstrip("("), span)


def define_statement_function(statement: Statement, context: LoweringContext) -> bool:
    """Whether this, ahead of all executable statements, only looks like an assignment to an array."""
    found = _STATEMENT_FUNCTION.match(statement.text)
    if not found:
        return False
    scope = context.scope
    symbol = scope.lookup(found[1])
    if type(symbol) is not Data or symbol.rank or (not symbol.declared and scope.incomplete):
        return False
    parser = Parser(statement.text, found.end(), scope, None, context.exact)
    value = parser.expression()
    parser.expect("")
    dummies = [scope.lookup(name) for name in found[2].split(",") if name]
    parameters = tuple(it.variable for it in dummies if isinstance(it, Data))
    summary = statement_function(parameters, value) if context.exact and not parser.doubt else None
    if not context.exact and not parser.doubt and (read := reads([value])) is not None:
        own = (it for it in read if it.reference.variable not in parameters)
        summary = None if any(it.reference.path for it in read) else Summary(parameters, tuple(own))
    doubt = None if summary else Doubt(parser.doubt or "it is a statement function that calls a function")
    scope.define(found[1], Procedure((symbol.variable.key,), symbol.type, True, summary, doubt))
    return True


def _assignment(action: Action, span: Span, context: LoweringContext) -> Node:
    parser = context.parser(action.statement, action.start)
    name, following = parser.tokens[:2]
    symbol = context.scope.lookup(name)
    if type(symbol) is not Data:
        return unknown("assignment", span)
    if following == "(" and not symbol.rank and symbol.type is not CHARACTER:
        symbol = context.scope.assume_array(name, 1)
    parser.sweep = len(SWEEPS)
    if following == "=" and not symbol.rank:
        target = parser.operand()
    else:
        parser.at = 1
        target = parser.reference(symbol, 0)
    parser.sweep = rank = min(parser.rank, len(SWEEPS))
    record, is_whole = parser.record, parser.tokens[parser.at - 1] != ")"
    parser.expect("=")
    value = parser.expression()
    parser.expect("")
    if not isinstance(target, Reference):
        return unknown("assignment", span)
    if not context.exact:
        node: Node = new_assign(target, value, span)
        for index in SWEEPS[:rank]:
            limit = Opaque("extent", INTEGER, None, reads(parser.upper_bounds))
            node = Loop(
                Bounds(index, ZERO, "<=", limit, ONE, declares=True), (node,), span, span, implicit=True
            )
        return node
    if parser.doubt:
        return unknown("an assignment", span, parser.doubt)
    if is_derived(target.type) or is_derived(value.type):
        is_copy = record and record.is_plain() and value.type.spelling == target.type.spelling
        if not is_copy or context.scope.find("assignment(=)"):
            return unknown(
                "an assignment", span, "it may call a procedure or allocate", "assign the components"
            )
    control = reallocation(target, value, span) if is_whole and not context.masked else ()
    if control and not rank:
        return unknown("an assignment", span, "it may allocate a string anew", "assign to `(:)`")
    if value.type.kind is not target.type.kind:
        value = Operation("cast", (value,), target.type, value.span)
    return in_loops(Assign(target, value, span), control, context.masked)


def _scanned_call(text: str, start: int, span: Span, context: LoweringContext) -> Node | None:
    found = _CALL.fullmatch(text, start)
    inner = found and (scan_calls(found[2], context.scope) if found[2] else NO_CALL)
    if not found or not inner:
        return None
    return Evaluate(
        new_call(found[1], (inner,), UNKNOWN, span, symbols=_callees(context.scope.find(found[1]))), span
    )


def _callees(symbol: Symbol | None) -> tuple[str, ...]:
    if isinstance(symbol, Data):
        return (symbol.variable.key,) if symbol.dummy else ()
    return symbol.symbols if symbol else ()


def _call(action: Action, span: Span, context: LoweringContext) -> Node:
    parser = context.parser(action.statement, action.start + len("call"))
    tokens = parser.tokens
    name = tokens[0]
    if not is_name(name):
        raise FortranSyntaxError("CALL needs the name of a subroutine")
    symbol = context.scope.find(name)
    if tokens[1] in ("%", "[") or (type(symbol) is Data and symbol.rank and "%" in tokens):
        value = parser.operand()
        parser.expect("")
        if isinstance(value, Call):
            return Evaluate(value, span)
        last = len(tokens) - tokens[::-1].index("%")
        return Evaluate(new_call(f"%{tokens[last]}", (), UNKNOWN, span), span)
    parser.at = 1
    if tokens[1] == "<":  # CUDA Fortran's <<<grid, block>>>
        parser.at = max(at for at, token in enumerate(tokens) if token in ("<", ">")) + 1
    arguments, keywords = parser.arguments(whole_arrays=True) if tokens[parser.at] == "(" else ((), [])
    if tokens[parser.at] == "%":
        return unknown("call", span)
    parser.expect("")
    procedure = (
        replace(symbol, type=UNKNOWN) if isinstance(symbol, Procedure) else Procedure(_callees(symbol))
    )
    return Evaluate(parser.called(name, procedure, arguments, keywords, span), span)


def _transfer(action: Action, span: Span, context: LoweringContext) -> Node:
    """Input and output is a call of `<write>` and the like, a name that no routine can have."""
    keyword = action.keyword.rstrip("(")
    parser = context.parser(action.statement, action.start + len(keyword))
    items = []
    if keyword != "print" and parser.take("("):
        items = parser.items(")")
        parser.take(",")
    items += parser.items("")
    return Evaluate(new_call(f"<{keyword}>", tuple(items), UNKNOWN, span, doubt=INPUT_OR_OUTPUT), span)
