"""An outline's units and constructs to the routines, loops and branches of the loop model."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from hotloop.source.frontends.fortran.lexical.keywords import FortranSyntaxError, classify, closing
from hotloop.source.frontends.fortran.lexical.statements import Statement
from hotloop.source.frontends.fortran.lowering.actions import (
    LoweringContext,
    define_statement_function,
    lower_action,
    unknown,
)
from hotloop.source.frontends.fortran.lowering.constructors import new_bounds, new_loop
from hotloop.source.frontends.fortran.lowering.constructs import (
    Association,
    block_head,
    unresolved_names,
    with_own_indices,
)
from hotloop.source.frontends.fortran.lowering.directives import closes, governs_loop, read_directive
from hotloop.source.frontends.fortran.lowering.expressions import Parser
from hotloop.source.frontends.fortran.lowering.fast_scan import scan_calls
from hotloop.source.frontends.fortran.lowering.sections import ONE
from hotloop.source.frontends.fortran.semantics.datatypes import LOGICAL, UNKNOWN, is_derived
from hotloop.source.frontends.fortran.semantics.intrinsics import integer_value
from hotloop.source.frontends.fortran.semantics.scopes import Scope, Surroundings
from hotloop.source.frontends.fortran.semantics.symbols import Data
from hotloop.source.frontends.fortran.structure.nesting import is_executable
from hotloop.source.frontends.fortran.structure.outline import Outline
from hotloop.source.frontends.fortran.structure.units import Action, Construct, Item, Unit, after_brackets
from hotloop.source.ir.expressions import Expression, Kind, Opaque, Operation, Reference, Span
from hotloop.source.ir.loops import Arm, Block, Bounds, Branch, Directive, Evaluate, Jump, Loop, Node, Routine

_DO = re.compile(r"do\d*,?")
_ANY_CASE = Opaque("case", UNKNOWN, None, ())


def unit_scope(unit: Unit, host: Scope | None, around: Surroundings) -> Scope:
    if unit.ancestors:
        host = around.module(":".join(unit.ancestors))
    if unit.kind == "procedure" and host and (interface := _interface(unit.name, host)):
        unit.declarations.include(interface.declarations)
        unit.arguments, unit.result = interface.arguments, interface.result
    return Scope(unit.declarations, host, around, unit)


def _interface(name: str, scope: Scope) -> Unit | None:
    found = scope.unit.interfaces.get(name) if scope.unit else None
    return found or (_interface(name, scope.host) if scope.host else None)


def _doubt_about_calls(unit: Unit, scope: Scope) -> str:
    """What a call does that no statement of the body shows."""
    if unit.entries or "*" in unit.arguments:
        return "has several entries or alternate returns"
    if not all(isinstance(scope.lookup(name), Data) for name in unit.arguments):
        return "takes a procedure as an argument"
    for name, entity in unit.declarations.entities.items():
        is_dummy, is_reset = "dummy" in entity.attributes, "intent(out)" in entity.attributes
        if is_reset and ("allocatable" in entity.attributes or entity.type.startswith(("type", "class"))):
            return f"resets {name} on entry"
        data = scope.lookup(name) if not is_dummy and entity.type.startswith(("type", "class")) else None
        if isinstance(data, Data) and is_derived(data.type) and not (data.record and data.record.is_plain()):
            return f"has a variable, {name}, whose type may have a final procedure"
    return ""


class Lowering:
    def __init__(self, outline: Outline, around: Surroundings) -> None:
        self.text, self.around = outline.text, around
        self.problems: list[tuple[int, str]] = []
        self._targets: set[int] = set()
        self._plain_bounds: dict[tuple[Scope, str], Bounds] = {}
        """A routine repeats its loop headers, and in a survey those without brackets have no spans."""

    def routines(self, unit: Unit, host: Scope | None = None) -> Iterator[Routine]:
        scope = unit_scope(unit, host, self.around)
        is_procedure = unit.kind in ("subroutine", "function", "procedure")
        if is_procedure or unit.kind == "program" or (unit.kind != "duplicate" and is_executable(unit)):
            self._targets = unit.jump_targets
            context = LoweringContext(
                self.text, scope, self.around.exact, weighed=self.around.exact or not unit.has_loops
            )
            body = self._items(self._after_statement_functions(unit.construct.body, context), context)
            dummies = (scope.lookup(name) for name in unit.arguments if name != "*" and context.exact)
            result = scope.lookup(unit.result) if unit.result and context.exact else None
            yield Routine(
                unit.name,
                self.text.span(unit.construct.opening.statement, unit.construct.last),
                body,
                tuple(dummy.variable for dummy in dummies if isinstance(dummy, Data)),
                symbols=tuple((host.prefix if host else "") + name for name in (unit.name, *unit.entries)),
                kind="function" if unit.result else "subroutine" if is_procedure else unit.kind,
                label=unit.label or (f"{unit.name}_" if is_procedure and not host else ""),
                hosted=frozenset(scope.hosted),
                pure=context.exact and is_procedure and unit.may_be_pure,
                doubt=_doubt_about_calls(unit, scope) if context.exact else "",
                result=result.variable if isinstance(result, Data) else None,
                meaning=scope.meaning if context.exact else None,
            )
        for units in unit.contained.values():
            for contained in units:
                yield from self.routines(contained, scope)

    def _after_statement_functions(self, items: list[Item], context: LoweringContext) -> list[Item]:
        kept: list[Item] = []
        for at, item in enumerate(items):
            if isinstance(item, Construct):
                return kept + items[at:]
            try:
                if item.included and context.exact:
                    kept += [item] * (not all(define_statement_function(it, context) for it in item.included))
                elif item.keyword in ("#", "!", "entry", "include"):
                    kept.append(item)
                elif item.keyword != "=" or not define_statement_function(item.statement, context):
                    return kept + items[at:]
            except FortranSyntaxError:
                return kept + items[at:]
        return kept

    def _items(self, items: list[Item], context: LoweringContext) -> tuple[Node, ...]:
        nodes: list[Node] = []
        for item in items:
            statement = item.statement if isinstance(item, Action) else item.opening.statement
            span = self.text.span(statement, statement)
            if statement.label in self._targets:
                nodes.append(Jump("label", span))
            if isinstance(item, Construct):
                self._construct(item, span, context, nodes)
            elif item.keyword == "!":
                _add_directive(read_directive(statement, self.text), nodes)
            elif item.keyword == "entry":
                nodes.append(Jump("label", span))
            elif item.keyword == "#":
                if context.exact:
                    nodes.append(unknown("a cpp condition that only the compiler can decide", span))
            elif item.keyword != "label":
                try:
                    if node := self._action(item, span, context):
                        _add_statement(node, nodes)
                except FortranSyntaxError as error:
                    self.problems.append((statement.line, str(error)))
                    nodes.append(unknown("unreadable", span))
        return tuple(nodes)

    def _action(self, action: Action, span: Span, context: LoweringContext) -> Node | None:
        if action.keyword not in ("if(", "where(", "forall("):
            return lower_action(action, span, context)
        statement, end = action.statement, after_brackets(action)
        keyword, start = classify(statement.text, end)

        def inside(context: LoweringContext) -> tuple[Node, ...]:
            if keyword:
                node = self._action(Action(keyword, start, statement), span, context)
                return (node,) if node else ()
            if statement.text[end : end + 1].isdigit():
                return (Jump("goto", span),)
            if self.text.preprocessed and end < len(statement.text):
                return (unknown("macro", span),)
            raise FortranSyntaxError("no statement follows this condition")

        if action.keyword == "forall(":
            return self._concurrent(action, action.start + len("forall("), inside, span, context)
        body = inside(context._replace(masked=True) if action.keyword == "where(" else context)
        return Branch((Arm(self._condition(action, span, context), body),), span, action.keyword[:-1])

    def _condition(self, action: Action, span: Span, context: LoweringContext) -> Expression | None:
        """What stands in the brackets after the keyword, if there are any."""
        text, start = action.statement.text, action.start + len(action.keyword.rstrip("("))
        if not text.startswith("(", start):
            return None
        try:
            if context.scans_fast and (
                calls := scan_calls(text[start : closing(text, start)], context.scope)
            ):
                return calls
            parser = context.parser(action.statement, start + 1)
            value = parser.expression()
            parser.expect(")")
            return context.vouched(parser, value, span)
        except FortranSyntaxError as error:
            self.problems.append((action.statement.line, str(error)))
            return unknown("unreadable", span).value

    def _construct(
        self, construct: Construct, opening: Span, context: LoweringContext, nodes: list[Node]
    ) -> None:
        action, kind = construct.opening, construct.kind
        span = self.text.span(action.statement, construct.last)
        if kind == "do":
            nodes.append(self._loop(construct, opening, span, context, nodes))
        elif kind in ("if", "where"):
            context = context._replace(masked=True) if kind == "where" else context
            arms = (
                Arm(self._condition(part, opening, context), self._items(body, context))
                for part, body in construct.parts
            )
            nodes.append(Branch(tuple(arms), span, kind))
        elif action.keyword == "selectcase(":
            selector = self._condition(action, opening, context) or _ANY_CASE
            test = Operation("==", (selector, _ANY_CASE), LOGICAL)
            cases = (
                Arm(None if "default" in part.statement.text[:11] else test, self._items(body, context))
                for part, body in construct.parts[1:]
            )
            nodes += (Evaluate(selector, opening), Branch(tuple(cases), span, "switch"))
        elif kind == "select":
            guards = (
                Arm(_ANY_CASE, self._items(body, self._opened(construct, opening, context, part)[1]))
                for part, body in construct.parts[1:]
            )
            nodes += (unknown("select", opening), Branch(tuple(guards), span, "switch"))
        elif kind == "forall":
            start = action.start + len("forall(")
            nodes.append(self._concurrent(action, start, partial(self._items, construct.body), span, context))
        else:
            head, context = self._opened(construct, opening, context)
            nodes.append(Block((*head, *self._items(construct.body, context)), span))

    def _opened(
        self, construct: Construct, opening: Span, context: LoweringContext, guard: Action | None = None
    ) -> tuple[tuple[Node, ...], LoweringContext]:
        """What a construct with names of its own does first, and the context inside it."""
        head: tuple[Node, ...] = (unknown(construct.kind, opening),)
        scope = context.scope
        try:
            if construct.declarations:
                scope = scope.nested(construct.declarations, opening.start if context.exact else opening.line)
                head = block_head(construct.declarations, scope, opening) if context.exact else head
            elif construct.kind == "associate" and context.exact:
                association = Association(construct.opening, opening, context)
                head, scope = association.head, association.scope
            elif construct.kind in ("associate", "select"):
                scope = unresolved_names(construct.opening, context, guard)
        except FortranSyntaxError as error:
            self.problems.append((construct.opening.statement.line, str(error)))
        return head, context._replace(scope=scope)

    def _loop(
        self, construct: Construct, header: Span, span: Span, context: LoweringContext, before: list[Node]
    ) -> Loop:
        action = construct.opening
        statement, text = action.statement, action.statement.text
        if action.start:
            header = self._from_keyword(header, statement, action.start)
        context = LoweringContext(
            self.text, context.scope, context.exact, construct.name, True, context.indices
        )
        keyword = _DO.match(text, action.start)
        assert keyword
        start = keyword.end()
        if text.startswith("concurrent(", start):
            start += len("concurrent(")
            outer = self._concurrent(action, start, partial(self._items, construct.body), span, context)
            return replace(outer, header=header, implicit=False, directives=_take_directives(before))
        control: tuple[Node, ...] = ()
        written = context.scope, text[start:]
        bounds = self._plain_bounds.get(written)
        try:
            if bounds is None and start < len(text):
                bounds, control = _loop_control(context.parser(statement, start), header, context)
                if bounds and not context.exact and "(" not in text:
                    self._plain_bounds[written] = bounds
        except FortranSyntaxError as error:
            self.problems.append((statement.line, str(error)))
        if bounds and context.exact:
            context = context._replace(indices=context.indices | {bounds.index.key})
        body = self._items(construct.body, context)
        return new_loop(bounds, body, span, header, control, _take_directives(before))

    def _from_keyword(self, span: Span, statement: Statement, start: int) -> Span:
        place = statement.places()[start]
        keyword = self.text.between(place >> 20, place & 0xFFFFF, place >> 20, place & 0xFFFFF)
        return replace(span, start=keyword.start, line=keyword.line)

    def _concurrent(
        self,
        action: Action,
        start: int,
        inside: Callable[[LoweringContext], tuple[Node, ...]],
        span: Span,
        context: LoweringContext,
    ) -> Loop:
        """The loops of a FORALL or a DO CONCURRENT, the first index outermost."""
        statement, kind = action.statement, "forall" if action.keyword == "forall(" else "concurrent"
        typed = statement.text.find("::", start)
        start = typed + 2 if statement.text.startswith("integer", start) and typed > 0 else start
        ranges: list[Bounds | None] = []
        mask: Expression | None = None
        try:
            if context.exact:
                context = with_own_indices(statement.text[start:], span, context)._replace(
                    masked=kind == "forall"
                )
            parser = context.parser(statement, start)
            while mask is None and (not ranges or parser.take(",")):
                if parser.tokens[parser.at + 1] == "=":
                    ranges.append(_bounds(parser, ":"))
                else:
                    mask = parser.expression()
            parser.expect(")")
            doubt = (
                "it lists the locality of variables"
                if kind == "concurrent" and parser.tokens[parser.at]
                else parser.doubt
            )
        except FortranSyntaxError as error:
            self.problems.append((statement.line, doubt := str(error)))
        body, control = inside(context), () if mask is None or context.exact else (Evaluate(mask, span),)
        if context.exact:
            ranges = [it and replace(it, declares=True) for it in ranges]
            body = body if mask is None else (Branch((Arm(mask, body),), span),)
            body = (unknown(kind, span, doubt), *body) if doubt else body
        for bounds in ranges[:0:-1]:
            body = (new_loop(bounds, body, span, span, implicit=True, kind=kind),)
        return new_loop(ranges[0] if ranges else None, body, span, span, control, implicit=True, kind=kind)


def _loop_control(
    parser: Parser, header: Span, context: LoweringContext
) -> tuple[Bounds | None, tuple[Node, ...]]:
    if parser.tokens[:2] == ["while", "("]:
        parser.at = 1
        test = context.vouched(parser, parser.expression(), header)
        parser.expect("")
        return None, (Evaluate(test, header),)
    bounds = _bounds(parser, ",")
    parser.expect("")
    if context.exact and (parser.doubt or not bounds):
        return None, (unknown("the header of a loop", header, parser.doubt),)
    return bounds, ()


def _bounds(parser: Parser, separator: str) -> Bounds | None:
    index = parser.operand()
    parser.expect("=")
    first = parser.expression()
    parser.expect(separator)
    limit = parser.expression()
    step = parser.expression() if parser.take(separator) else ONE
    if not isinstance(index, Reference):
        return None
    if index.path or {it.type.kind for it in (index, first, limit, step)} != {Kind.INTEGER}:
        parser.doubt = parser.doubt or "its index or a bound is no plain integer"
    return new_bounds(index.variable, first, ">=" if (integer_value(step) or 1) < 0 else "<=", limit, step)


def _lone_directive(node: Node) -> Directive | None:
    return node.directives[0] if type(node) is Block and not node.body and len(node.directives) == 1 else None


def _take_directives(before: list[Node]) -> tuple[Directive, ...]:
    """Remove the directives that stand before a loop and govern it."""
    taken: list[Directive] = []
    while before and (directive := _lone_directive(before[-1])) and governs_loop(directive):
        taken.insert(0, directive)
        before.pop()
    return tuple(taken)


def _add_statement(node: Node, nodes: list[Node]) -> None:
    """ATOMIC needs no END directive, unless it captures."""
    opener = _lone_directive(nodes[-1]) if nodes else None
    if opener and opener.words[:1] == ("atomic",) and not any(it.name == "capture" for it in opener.clauses):
        nodes[-1] = Block(
            (node,), replace(opener.span, end=node.span.end, end_line=node.span.end_line), (opener,)
        )
    else:
        nodes.append(node)


def _add_directive(directive: Directive, nodes: list[Node]) -> None:
    """An END directive joins its loop, or gathers its region into a block. Any other stands alone for now."""
    if directive.words[:1] == ("end",):
        last = nodes[-1] if nodes else None
        if isinstance(last, Loop) and any(closes(directive, opener) for opener in last.directives):
            nodes[-1] = replace(last, directives=(*last.directives, directive))
            return
        if (
            directive.words == ("end", "atomic")
            and isinstance(last, Block)
            and last.body
            and any(it.words[:1] == ("atomic",) for it in last.directives)
        ):
            nodes[-1] = replace(
                last, span=replace(last.span, end=directive.span.end, end_line=directive.span.end_line)
            )
            return
        for at in range(len(nodes) - 1, -1, -1):
            opener = _lone_directive(nodes[at])
            if opener and closes(directive, opener):
                span = replace(opener.span, end=directive.span.end, end_line=directive.span.end_line)
                nodes[at:] = [Block(tuple(nodes[at + 1 :]), span, (opener,))]
                return
    nodes.append(Block((), directive.span, (directive,)))
