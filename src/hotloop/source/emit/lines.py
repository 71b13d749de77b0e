"""Statements as whole lines: copies of their old text where they have any, and else printed anew."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from hotloop.source.emit.c import CStyle
from hotloop.source.emit.directives import directive_edits, wording
from hotloop.source.emit.edits import Edit, apply_edits
from hotloop.source.emit.expressions import ExpressionPrinter
from hotloop.source.emit.lexing import Lexeme, Lexical
from hotloop.source.emit.origins import Origins, Statement, bodies
from hotloop.source.ir.editing import substituted
from hotloop.source.ir.expressions import Call, Opaque
from hotloop.source.ir.loops import (
    Assign,
    Block,
    Bounds,
    Branch,
    Declare,
    Directive,
    Evaluate,
    Jump,
    Loop,
    Node,
    Routine,
    walk,
)
from hotloop.source.refusal import RefusalError

Nodes = tuple[Node, ...]


class NotInPlaceError(Exception):
    """The old text of a statement cannot be edited into the new, so the statement is printed anew."""


def is_copy(old: Node, new: Node) -> bool:
    return type(old) is type(new) and old.span is new.span


def shares_its_macro(node: Node) -> bool:
    """Of an original loop: it has no text but that of the loop around it."""
    return isinstance(node, Loop) and node.macro is not None and node.macro.depth > 0


def is_scope(node: Node) -> bool:
    return isinstance(node, Block) and not node.directives and node.span.start == node.span.end


def unwrapped(scope: Node) -> Nodes:
    """The statements of a scope that needs no braces of its own."""
    (body,) = bodies(scope)
    return (replace(body[0], comment=scope.comment), *body[1:]) if scope.comment else body


class LinePrinter(ABC):
    def __init__(self, origins: Origins, routine: Routine) -> None:
        self._origins, self._style, self._routine = origins, origins.style, routine
        self._values = ExpressionPrinter(origins)
        self._said: set[int] = set()
        """The starts of the comments that have been written. Of several copies, only the first has them."""
        self._unit = "  "
        self._moving = 0
        """More than 0 while text is written that may come to stand twice."""

    @abstractmethod
    def _node_edits(self, old: Node, new: Node) -> list[Edit]:
        """What turns the text of a statement into that of its copy. Raises `NotInPlaceError`."""

    def _comment(self, comment: Lexeme, indent: str) -> str:
        style = self._style
        self._said.add(comment.start)
        if style.fortran and comment.start == style.line_start(comment.start):
            return comment.text
        return indent + style.reindented(comment.text, style.indent_at(comment.start), indent)

    def _lines(self, nodes: Nodes, indent: str) -> str:
        lines: list[str] = []
        while nodes:
            origin = self._origins.statement_of(nodes[0]) or ()
            if len(origin) > len(nodes) or not all(map(is_copy, origin, nodes)):
                if not isinstance(nodes[0], Declare):
                    raise RefusalError(f"the statements at line {origin[0].span.line} cannot be separated")
                origin = ()
            count = len(origin) or 1
            lines += self._comments(origin[0], indent) if origin else ()
            lines += self._style.comment(nodes[0].comment, indent)
            if origin:
                lines.append(self._copy(origin, nodes[:count], indent))
            elif isinstance(nodes[0], Declare):
                run = next(
                    groupby(nodes, lambda it: isinstance(it, Declare) and not self._origins.statement_of(it))
                )
                declared = [it for it in run[1] if isinstance(it, Declare)] if run[0] else [nodes[0]]
                count = len(declared)
                lines += (indent + it for it in self._style.declaration(declared, self._values.operand))
            else:
                lines.append(self._printed(nodes[0], indent))
            nodes = nodes[count:]
        return self._style.newline.join(filter(None, lines))

    def _comments(self, node: Node, indent: str) -> list[str]:
        """Those above a statement, and above the loops that started with it and are gone."""
        found = self._origins.comments_above(node)
        parent = self._origins.parents.get(id(node))
        while (
            parent
            and bodies(parent)[0][:1] == (node,)
            and not any(it.span is parent.span for it in walk(self._routine.body))
        ):
            found = self._origins.comments_above(parent) + found
            node, parent = parent, self._origins.parents.get(id(parent))
        return [self._comment(it, indent) for it in found if it.start not in self._said]

    def _copy(self, old: Statement, new: Nodes, indent: str) -> str:
        style, said = self._style, set(self._said)
        if shares_its_macro(old[0]):
            return self._printed(new[0], indent)
        start, end = self._origins.extent(old)
        if end not in self._said:
            self._said.add(end)
            end = style.past_comments(end)
        try:
            directed = (
                isinstance(old[0], Loop)
                and isinstance(new[0], Loop)
                and len(old) == 1
                and old[0].directives is not new[0].directives
            )
            if isinstance(old[0], Loop) and isinstance(new[0], Loop) and directed:
                start, end = old[0].span.start, min(end, style.past_comments(old[0].span.end))
                edits = self._node_edits(old[0], replace(new[0], directives=old[0].directives))
            else:
                edits = [it for a, b in zip(old, new, strict=True) for it in self._node_edits(a, b)]
        except NotInPlaceError:
            self._said = said
            return style.newline.join(self._printed(it, indent) for it in new)
        moved = (replace(it, start=it.start - start, end=it.end - start) for it in edits)
        text = apply_edits(style.source.text[start:end], moved).decode("latin-1")
        at_margin = style.after(start).kind is Lexical.DIRECTIVE and start == style.line_start(start)
        first = self._first_code(old)
        text = indent * (not at_margin) + style.reindented(text, style.indent_at(first.span.start), indent)
        return (
            self._directed(new[0].directives, text, indent) if directed and isinstance(new[0], Loop) else text
        )

    def _first_code(self, nodes: Nodes) -> Node:
        """What shows how far they are indented, since directives may stand at the margin."""
        text = self._style.text
        code = (
            it
            for it in walk(nodes)
            if not (isinstance(it, Block) and it.directives) or text[it.span.start] == "{"
        )
        return next(code, nodes[0])

    def _printed(self, node: Node, indent: str) -> str:
        style, operand, inner = self._style, self._values.operand, indent + self._unit
        if isinstance(node, Loop) and node.bounds and not node.implicit:
            if style.fortran and node.bounds.declares:
                return self._printed(_with_declared_indices(node), indent)
            return self._directed(node.directives, self._loop(node.bounds, node.body, indent), indent)
        if isinstance(node, Loop) and node.kind == "elemental" and node.span.start == node.span.end:
            *_, assign = walk(node.body)
            return self._printed(substituted(assign, self._origins.as_written), indent)
        if isinstance(node, Branch) and node.kind == "if":
            self._values.gap = self._gap(node)
            tests = [operand(arm.condition) if arm.condition else None for arm in node.arms]
            arms = list(zip(tests, (self._body(arm.body, inner) for arm in node.arms), strict=True))
            simple = ([Assign], [Evaluate])[: 1 + style.fortran]
            single = len(arms) == 1 and [type(it) for it in node.arms[0].body] in simple
            return style.branch(arms, indent, single and self._is_single(node.arms[0].body))
        if isinstance(node, Block) and (node.directives or is_scope(node)):
            return self._block(node, indent)
        if isinstance(node, Assign):
            return indent + style.statement(f"{operand(node.target)} {node.operator}= {operand(node.value)}")
        if isinstance(node, Jump) and node.kind in ("break", "continue"):
            word = {"break": "exit", "continue": "cycle"}[node.kind] if style.fortran else node.kind
            return indent + style.statement(style.cased(word))
        if isinstance(node, Jump) and node.kind == "stop" and node.span.start == node.span.end:
            return indent + style.statement(style.cased("error stop") if style.fortran else "abort()")
        if isinstance(node, Evaluate) and node.span.start == node.span.end:
            if isinstance(node.value, Opaque):
                return indent + self._memory_statement(node.value) if node.value.operands else ""
            if isinstance(node.value, Call) and node.value.name in ("<print>", "<write>"):
                return indent + self._output_statement(node.value)
            return indent + style.statement(style.cased("call ") * style.fortran + operand(node.value))
        raise RefusalError(f"the statement at line {node.span.line} cannot be written anew")

    def _loop(self, bounds: Bounds, nodes: Nodes, indent: str) -> str:
        style, origin, single = self._style, self._origins.loop_with(bounds), self._is_single(nodes)
        if origin and origin.macro and isinstance(style, CStyle):
            body = self._body(nodes, indent + self._unit)
            return style.headed(indent + origin.macro.alone, body, indent, single)
        return style.loop(self._control(bounds), self._body(nodes, indent + self._unit), indent, single)

    def _memory_statement(self, value: Opaque) -> str:
        operands = list(map(self._values.operand, value.operands))
        options = ("source", value.source), ("stat", value.status)
        operands += (f"{self._style.cased(name)}={self._values.operand(it)}" for name, it in options if it)
        if value.text == "=>":
            return " => ".join(operands)
        return f"{self._style.cased(value.text)}({', '.join(operands)})"

    def _output_statement(self, call: Call) -> str:
        """Formatted, and with no other specifier."""
        arguments = list(map(self._values.operand, call.arguments))
        if call.name == "<print>":
            return f"{self._style.cased('print')} {', '.join(arguments)}"
        unit, layout, *items = arguments
        return f"{self._style.cased('write')}({unit}, {layout}) {', '.join(items)}"

    def _block(self, block: Block, indent: str) -> str:
        style = self._style
        if style.fortran and block.directives:
            ends = tuple(
                Directive(
                    it.family,
                    ("end", *it.words),
                    tuple(name for name in it.clauses if name.name == "critical"),
                    it.span.anchor,
                )
                for it in block.directives
            )
            return self._directed(
                block.directives + ends * bool(block.body),
                self._under_directive(self._lines(block.body, indent), indent),
                indent,
            )
        if block.directives and (not block.body or self._is_single(block.body)):
            return self._directed(block.directives, self._lines(block.body, indent), indent)
        return self._directed(
            block.directives, style.scope(self._lines(block.body, indent + self._unit), indent), indent
        )

    def _under_directive(self, text: str, indent: str) -> str:
        """OpenMP 5.1 takes a BLOCK right after a directive for the whole of its construct."""
        style = self._style
        code = (
            it
            for line in text.split("\n")
            if line[:1] in " \t" or not style.fixed
            for it in style.lexed(line)
        )
        first = next((it.text.lower() for it in code if it.kind is not Lexical.COMMENT), "")
        return (
            indent + style.cased("continue") + style.newline + text
            if style.fortran and first == "block"
            else text
        )

    def _body(self, nodes: Nodes, indent: str) -> str:
        is_wrapped = len(nodes) == 1 and is_scope(nodes[0]) and not self._style.fortran
        return self._lines(unwrapped(nodes[0]) if is_wrapped else nodes, indent)

    def _is_single(self, nodes: Nodes) -> bool:
        """In C, it needs no braces, and takes no `else` that follows it."""
        if len(nodes) != 1 or not isinstance(node := nodes[0], Assign | Evaluate | Loop):
            return False
        return node.span.editable or node.span.start == node.span.end or bool(getattr(node, "macro", None))

    def _directed(self, directives: Sequence[Directive], text: str, indent: str) -> str:
        before, after = (
            [self._directive(it, indent) for it in directives if (it.words[:1] == ("end",)) is ends]
            for ends in (False, True)
        )
        return self._style.newline.join(filter(None, [*before, text, *after]))

    def _directive(self, directive: Directive, indent: str) -> str:
        style, span = self._style, directive.span
        origin = self._origins.directive_at(span)
        if origin is None:
            return style.directive_line(wording(directive), indent)
        edits = (
            replace(it, start=it.start - span.start, end=it.end - span.start)
            for it in directive_edits(origin, directive, style)
        )
        text = apply_edits(style.source.text[span.start : style.past_comments(span.end)], edits).decode(
            "latin-1"
        )
        return indent * bool(style.indent_at(span.start)) + text

    def _control(self, bounds: Bounds) -> str:
        origin = self._origins.loop_with(bounds)
        if origin and (place := self._style.control_span(origin)):
            return self._style.text[place[0] : place[1]]
        if origin and origin.macro:
            return origin.macro.written.partition("(")[2][:-1].strip()
        by_macro = (it for it in self._origins.macro_loops if it.bounds and it.bounds.index == bounds.index)
        self._origins.require_repeatable(by_macro)
        if origin and not origin.header.editable:
            raise RefusalError(f"a macro writes the header of the {bounds.index.name} loop")
        model = self._origins.model_header(bounds.index)
        self._values.gap = " " if " = " in model or not model else ""
        return self._style.control(bounds, self._values.operand, self._values.gap)

    def _gap(self, node: Node) -> str:
        """What goes around new operators: nothing, if the statement has a subscript like `i+1` or no blanks."""
        span = node.header if isinstance(node, Loop) else node.span
        text = self._style.text_of(span).partition("\n")[0]
        tokens = self._style.between(span.start, span.start + len(text))
        tight = any(
            b.text in "+-" and a.end == b.start and a.text.isidentifier() for a, b in pairwise(tokens)
        )
        return "" if tight or ("=" in text and " =" not in text and "= " not in text) else " "


def _with_declared_indices(loop: Loop) -> Block:
    """Fortran's loops cannot declare their indices, so one BLOCK does that for a perfect nest of them."""
    declared: list[Node] = []

    def undeclaring(node: Node) -> Node:
        if not (isinstance(node, Loop) and node.bounds and node.bounds.declares and not node.implicit):
            return node
        declared.append(Declare(node.bounds.index, None, node.span.anchor))
        body = tuple(map(undeclaring, node.body)) if len(node.body) == 1 else node.body
        return replace(node, bounds=replace(node.bounds, declares=False), body=body, comment="")

    inner = undeclaring(loop)
    return Block((*declared, inner), loop.span.anchor)
