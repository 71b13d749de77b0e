"""Turns statements into the model's, and attaches directives to what they govern."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hotloop.source.analysis.effects.accesses import accesses, is_stable
from hotloop.source.analysis.effects.references import UNKNOWN_SUBSCRIPT, address, extended
from hotloop.source.frontends.c.lexical.macros import Macros
from hotloop.source.frontends.c.lexical.pragmas import governs_loop, stands_alone
from hotloop.source.frontends.c.lexical.text import closing
from hotloop.source.frontends.c.libclang import kinds
from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.lowering import library, types
from hotloop.source.frontends.c.lowering.calls import assignment_operator
from hotloop.source.frontends.c.lowering.expressions import ExpressionLowering
from hotloop.source.frontends.c.lowering.loop_headers import counted
from hotloop.source.ir.editing import constants_in, descendants
from hotloop.source.ir.expressions import (
    Expression,
    Follow,
    Index,
    Kind,
    Literal,
    Opaque,
    Operation,
    Pointee,
    Reference,
    Span,
    Storage,
    Type,
)
from hotloop.source.ir.loops import (
    Arm,
    Assign,
    Block,
    Bounds,
    Branch,
    Declare,
    Directive,
    Evaluate,
    Jump,
    Loop,
    MacroHeader,
    Node,
    walk,
)

Nodes = tuple[Node, ...]
_JUMPS = {kinds.BREAK: "break", kinds.CONTINUE: "continue", kinds.GOTO: "goto", kinds.COMPUTED_GOTO: "goto"}
_ONE = Literal(1, Type(Kind.INTEGER, 4, "int"))


class Statements:
    """The statements of one routine. They must be converted in the order of the text."""

    def __init__(
        self,
        values: ExpressionLowering,
        directives: Iterable[Directive],
        returns_reference: bool = False,
        macros: Macros | None = None,
    ) -> None:
        self._macros = macros
        self._values = values
        self._text = values.text
        self._pending = deque(directives)
        self._returns_reference = returns_reference
        self._in_switch = False

    def body(self, cursor: Cursor) -> Nodes:
        """A statement without its braces, if it has any."""
        nodes = self._governed(cursor)
        if cursor.kind == kinds.COMPOUND and len(nodes) == 1 and isinstance(nodes[0], Block):
            return nodes if nodes[0].directives else nodes[0].body
        return nodes

    def _directives_before(self, offset: int) -> list[Directive]:
        found = []
        while self._pending and self._pending[0].span.start <= offset:
            found.append(self._pending.popleft())
        return found

    def _governed(self, cursor: Cursor) -> Nodes:
        directives = (
            self._directives_before(cursor.extent.start) if cursor.extent.file == self._text.file else []
        )
        nodes = self._convert(cursor)
        for directive in reversed(directives):
            last = nodes[-1] if nodes else None
            if stands_alone(directive):
                nodes = (Block((), directive.span, (directive,)), *nodes)
            elif isinstance(last, Loop) and governs_loop(directive):
                nodes = (*nodes[:-1], replace(last, directives=(directive, *last.directives)))
            elif isinstance(last, Block) and len(nodes) == 1 and not last.directives:
                nodes = (replace(last, directives=(directive,)),)
            else:
                nodes = (Block(nodes, self._text.statement_span(cursor), (directive,)),)
        return nodes

    def _convert(self, cursor: Cursor) -> Nodes:
        kind, children = cursor.kind, cursor.children
        span = self._text.statement_span(cursor)
        if kind in kinds.EXPRESSIONS:
            return self._expression(cursor, span)
        if kind in kinds.LOOPS and children:
            return self._loop(cursor, span)
        match kind:
            case kinds.COMPOUND:
                nodes = [node for child in children for node in self._governed(child)]
                nodes += [Block((), last.span, (last,)) for last in self._directives_before(span.end - 1)]
                return (Block(tuple(nodes), span),)
            case kinds.DECLARATIONS:
                return tuple(node for child in children for node in self._declaration(child, span))
            case kinds.IF if len(children) > 1:
                return self._if(cursor, span)
            case kinds.SWITCH if len(children) > 1:
                return self._switch(cursor, span)
            case kinds.RETURN:
                convert = self._values.bound if self._returns_reference else self._values.of
                return (Jump("return", span, convert(children[0]) if children else None),)
            case kinds.LABEL | kinds.CASE | kinds.DEFAULT if children:
                label = Jump("label", self._text.between(span.start, span.start, editable=False))
                return (label, *self._governed(children[-1]))
            case kinds.EMPTY:
                return ()
            case kinds.BREAK if self._in_switch:
                return ()
            case _ if kind in _JUMPS:
                return (Jump(_JUMPS[kind], span),)
            case kinds.UNEXPOSED_STATEMENT if len(children) == 1 and children[0].kind in (
                *kinds.LOOPS,
                kinds.EMPTY,
            ):
                # clang wraps a statement that has attributes, such as a loop under `#pragma unroll`.
                return self._governed(children[0])
        inner = [node for child in children if _is_statement(child) for node in self._governed(child)]
        unknown = Evaluate(self._values.unknown(cursor), span)
        return (Block((unknown, *inner), span),) if inner else (unknown,)

    def _expression(self, cursor: Cursor, span: Span) -> Nodes:
        values, bare = self._values, cursor.bare
        if bare.kind == kinds.THROW:
            return (Evaluate(values.unknown(bare), span), Jump("throw", span))
        if library.ends_program(bare):
            return (Jump("stop", span, values.of(bare.arguments[0]) if bare.arguments else None),)
        if bare.operator == ",":
            part = replace(span, editable=False)
            return tuple(node for operand in bare.operands for node in self._expression(operand, part))
        if bare.operator in ("++", "--"):
            return (Assign(values.place(bare.operands[0]), _ONE, span, bare.operator[0]),)
        if bare.operator == "=" or bare.kind == kinds.COMPOUND_ASSIGN:
            return self._assignment(bare.operands[0], bare.operator[:-1], bare.operands[1], span)
        if (operator := assignment_operator(values, bare)) is not None:
            return self._assignment(bare.arguments[0], operator, bare.arguments[1], span)
        return (Evaluate(values.of(cursor), span),)

    def _assignment(self, left: Cursor, operator: str, right: Cursor, span: Span) -> Nodes:
        target = self._values.place(left)
        if right.bare.operator == "=" and not operator:
            part = replace(span, editable=False)
            inner = self._expression(right, part)
            last = inner[-1]
            written = [node.target for node in inner if isinstance(node, Assign)]
            if isinstance(last, Assign) and all(
                is_stable(address(one), written) for one in (target, *written)
            ):
                same = (last.target.type.kind, last.target.type.size) == (target.type.kind, target.type.size)
                same = same and last.target.type.signed == target.type.signed
                value = last.target if same else Operation("cast", (last.target,), target.type)
                return (*inner, Assign(target, value, part))
        return (Assign(target, self._values.of(right), span, operator),)

    def _declaration(self, cursor: Cursor, span: Span) -> Nodes:
        if cursor.kind == kinds.UNEXPOSED_DECLARATION:
            return (Evaluate(self._values.unknown(cursor), span),)
        given = cursor.initialiser if cursor.kind == kinds.VARIABLE else None
        # The extents of a variable-length array are evaluated here, in a typedef too.
        extents = [self._values.of(operand) for operand in cursor.operands if operand is not given]
        nodes: list[Node] = [Evaluate(extent, span) for extent in extents if not isinstance(extent, Literal)]
        if cursor.kind != kinds.VARIABLE:
            return tuple(nodes)
        variable = self._values.variable(cursor)
        convert = self._values.bound if variable.type.reference else self._values.of
        value = convert(given) if given else None
        if variable.storage is not Storage.LOCAL:
            # It is set once, not each time, and outlives the block.
            is_constant = value is None or accesses([value]) == []
            return () if is_constant else (Evaluate(self._values.unknown(cursor), span),)
        has_cleanup = b"cleanup" in self._text.data[span.start : span.end] and any(
            child.kind in kinds.ATTRIBUTES for child in cursor.children
        )
        if has_cleanup or (variable.type.kind is Kind.RECORD and not variable.type.copyable):
            nodes.append(Evaluate(Opaque(f"the destructor of {variable.name}", span=span), span))
        return (*nodes, Declare(variable, value, span))

    def _header_end(self, cursor: Cursor) -> int | None:
        """Where the parentheses after a statement's keyword close, if they are written in the file."""
        text = self._text
        keyword = text.token_at(cursor.extent.start)
        if cursor.extent.file != text.file or text.word(keyword) not in (b"if", b"for", b"while", b"switch"):
            return None
        opening = keyword + 1 + (text.word(keyword + 1) == b"constexpr")
        return text.tokens[closing(text.tokens, opening)].end if text.word(opening) == b"(" else None

    def _part(self, cursor: Cursor) -> Nodes:
        """One part of a header."""
        if cursor.kind == kinds.VARIABLE:
            return self._declaration(cursor, self._text.span(cursor))
        if cursor.kind in kinds.EXPRESSIONS:
            return self._expression(cursor, self._text.span(cursor))
        return self._convert(cursor)

    def _if(self, cursor: Cursor, span: Span) -> Nodes:
        children, end = cursor.children, self._header_end(cursor)
        inside = [child for child in children[:-1] if end and child.extent.start < end]
        count = len(inside) or 1 + next(
            (n for n, child in enumerate(children) if child in cursor.operands), 0
        )
        before = tuple(node for child in children[: count - 1] for node in self._part(child))
        condition = self._values.of(children[count - 1])
        bodies = [self.body(child) for child in children[count:]]
        arms = [Arm(condition, bodies[0] if bodies else ())]
        if len(bodies) > 1 and children[-1].kind == kinds.IF and isinstance(bodies[1][0], Branch):
            arms += bodies[1][0].arms
        elif len(bodies) > 1:
            arms.append(Arm(None, bodies[1]))
        branch = Branch(tuple(arms), span)
        return (Block((*before, branch), span),) if before else (branch,)

    def _switch(self, cursor: Cursor, span: Span) -> Nodes:
        *header, body = cursor.children
        before = [node for child in header for node in self._part(child)]
        outer, self._in_switch = self._in_switch, True
        arms: list[list[Node]] = [[]]
        falls_through, is_open = False, False
        for child in body.children if body.kind == kinds.COMPOUND else [body]:
            if child.kind in (kinds.CASE, kinds.DEFAULT):
                falls_through |= is_open
                arms.append([])
            while child.kind in (kinds.CASE, kinds.DEFAULT) and child.children:
                child = child.children[-1]
            arms[-1] += self._governed(child)
            while child.kind == kinds.COMPOUND and child.children:
                child = child.children[-1]
            is_open = child.kind not in (*_JUMPS, kinds.RETURN)
        self._in_switch = outer
        # No arm is certain to run, and a `break` may cut any of them short.
        chosen = Opaque("case", Type(Kind.LOGICAL), effects=())
        cases = [Arm(chosen, tuple(arm)) for arm in arms if arm]
        groups: Sequence[Sequence[Arm]] = [[case] for case in cases] if falls_through else [cases]
        return (Block((*before, *(Branch(tuple(group), span, "switch") for group in groups if group)), span),)

    def _loop(self, cursor: Cursor, span: Span) -> Nodes:
        children = cursor.children
        inner, header = (
            (children[0], children[1:]) if cursor.kind == kinds.DO else (children[-1], children[:-1])
        )
        parts = (
            [self._range(cursor)] if cursor.kind == kinds.RANGE_FOR else [self._part(one) for one in header]
        )
        outer, self._in_switch = self._in_switch, False
        body = self.body(inner)
        self._in_switch = outer
        if cursor.kind == kinds.DO and _runs_once(parts, body):
            return (Block(body, span),)
        end = self._header_end(cursor)
        written = self._text.between(span.start, end or self._text.macro_uses.get(span.start, span.start + 2))
        if end is None and span.start in self._text.macro_uses:
            span, written = replace(span, editable=False), replace(written, editable=False)
        bounds = None
        if cursor.kind == kinds.FOR and len(header) == 3 and header[0].kind != kinds.VARIABLE:
            bounds = counted(self._values, parts[0], header[1], parts[2], body)
        control = () if bounds else tuple(node for part in parts for node in part)
        macro = self._macro_header(cursor, bounds) if bounds and not written.editable else None
        if macro:
            span, written = (replace(it, start=it.start + macro.depth) for it in (span, written))
        return (Loop(bounds, body, span, written, control, macro=macro),)

    def _macro_header(self, loop: Cursor, bounds: Bounds) -> MacroHeader | None:
        file, start = loop.extent.file, loop.extent.start
        if not self._macros or file != self._text.file or start not in self._text.macro_uses:
            return None
        use = self._text.data[start : self._text.macro_uses[start]]
        headers, depth = self._macros.loop_headers(use, (file, start)), 0
        while loop.parent and loop.parent.kind == kinds.FOR and loop.parent.extent.start == start:
            loop, depth = loop.parent, depth + 1
        if not depth < len(headers) <= len(use):
            return None
        alone, written = (it.decode("latin-1") for it in headers[depth])
        literals = (it for it in descendants(bounds) if isinstance(it, Literal))
        named = {it.name for literal in literals for it in constants_in(literal)}
        named.update(bounds.index.specifier.split())
        used = self._macros.used_in(headers[depth][1], (file, start))
        return MacroHeader(alone, written, depth, next((it for it in used if it not in named), ""))

    def _range(self, loop: Cursor) -> Nodes:
        """What the header of `for (x : range)` does."""
        values, span = self._values, self._text.span(loop.children[0])
        header = loop.children[:-1]
        if len(header) != 2 or header[0].kind != kinds.VARIABLE:
            return (Evaluate(values.unknown(loop), span),)
        variable, whole = values.variable(header[0]), values.of(header[1])
        container = library.container_class(types.class_of(header[1].type))
        item: Expression = values.unknown(header[1])
        if isinstance(whole, Reference) and (container or whole.type.kind is Kind.ARRAY):
            follow = (Follow(Pointee.OWNED),) if container in ("vector", "valarray") else ()
            type_ = (
                values.types.of(types.target(header[0].canonical_type))
                if variable.type.reference
                else variable.type
            )
            if type_.copyable or variable.type.reference:
                place = extended(whole, (*follow, Index(UNKNOWN_SUBSCRIPT)), type_)
                item = address(place) if variable.type.reference else place
        return (Declare(variable, item, span),)


def _is_statement(cursor: Cursor) -> bool:
    return kinds.UNEXPOSED_STATEMENT <= cursor.kind <= kinds.DECLARATIONS


def _runs_once(parts: list[Nodes], body: Nodes) -> bool:
    """`do { ... } while (0)` is how macros write a block."""
    match parts:
        case [(Evaluate(value=Literal(value=0)),)]:
            return not any(
                isinstance(node, Jump) and node.kind in ("break", "continue") for node in walk(body)
            )
    return False
