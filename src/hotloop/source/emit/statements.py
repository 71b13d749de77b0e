"""The edits that turn the text of a routine, as it was read, into that of a changed one.

A statement that stays in its place is edited there. Where statements come, go or move, their stretch of the
body is written again, from copies of the old text as far as there is any.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from hotloop.source.emit.c import CStyle
from hotloop.source.emit.directives import directive_edits, wording
from hotloop.source.emit.edits import Edit, apply_edits, edit
from hotloop.source.emit.expressions import ExpressionPrinter
from hotloop.source.emit.lexing import Lexeme, Lexical
from hotloop.source.emit.origins import Origins, Statement, bodies
from hotloop.source.ir.expressions import Expression, Opaque, Span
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


class _NotInPlaceError(Exception):
    """The old text of a statement cannot be edited into the new, so the statement is printed anew."""


def _expressions(node: Node) -> tuple[Expression | None, ...]:
    if isinstance(node, Branch):
        return tuple(arm.condition for arm in node.arms)
    if isinstance(node, Assign):
        return node.target, node.value
    return (node.value,) if isinstance(node, Declare | Evaluate | Jump) else ()


def _is_copy(old: Node, new: Node) -> bool:
    return type(old) is type(new) and old.span is new.span


def _keeps_directives(old: Node, new: Node) -> bool:
    spans = [[id(it.span) for it in node.directives] if isinstance(node, Loop) else [] for node in (old, new)]
    return bool(spans[0]) and spans[0] == spans[1]


def _is_scope(node: Node) -> bool:
    return isinstance(node, Block) and not node.directives and node.span.start == node.span.end


class StatementPrinter:
    def __init__(self, origins: Origins, routine: Routine) -> None:
        self._origins, self._style, self._routine = origins, origins.style, routine
        self._values = ExpressionPrinter(origins)
        self._said: set[int] = set()
        """The starts of the comments that have been written. Of several copies, only the first has them."""
        self._unit = "  "
        self._moving = 0
        """More than 0 while text is written that may come to stand twice."""

    def edits(self) -> list[Edit]:
        return self._body_edits(self._origins.routine.body, self._routine.body, None)

    # In place

    def _body_edits(self, old: Nodes, new: Nodes, parent: Node | None) -> list[Edit]:
        if len(old) == len(new) and all(
            _is_copy(a, b) or a.span.start == b.span.start for a, b in zip(old, new, strict=True)
        ):
            return [it for a, b in zip(old, new, strict=True) for it in self._slot_edits(a, b, old, parent)]
        head = next(
            (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a is not b), min(len(old), len(new))
        )
        most = min(len(old), len(new)) - head
        tail = next((n for n in range(most) if old[-1 - n] is not new[-1 - n]), most)
        if head + tail == len(old):  # New statements go beside an old one.
            head, tail = (head, tail - 1) if tail else (max(head - 1, 0), tail)
        return self._replacement(old[head : len(old) - tail], new[head : len(new) - tail], old, parent)

    def _slot_edits(self, old: Node, new: Node, siblings: Nodes, parent: Node | None) -> list[Edit]:
        said = set(self._said)
        try:
            return self._node_edits(old, new)
        except _NotInPlaceError:
            self._said = said
            return self._replacement((old,), (new,), siblings, parent)

    def _node_edits(self, old: Node, new: Node) -> list[Edit]:
        labelled = self._moving and bodies(old) and self._style.is_labelled(old.span.start, old.span.end)
        if not _is_copy(old, new) or labelled or (self._moving and self._names_its_loop(old)):
            raise _NotInPlaceError
        if old is new:
            return []
        pairs = _expressions(old), _expressions(new)
        shapes = [
            (getattr(it, "operator", ""), [bool(value) for value in _expressions(it)]) for it in (old, new)
        ]
        if shapes[0] != shapes[1]:
            raise _NotInPlaceError
        self._values.gap = self._gap(old)
        edits = [
            it for a, b in zip(*pairs, strict=True) if a and b for it in self._values.edits(a, b, old.span)
        ]
        if isinstance(old, Declare) and isinstance(new, Declare) and old.variable.name != new.variable.name:
            edits.append(self._new_name(old, new))
        if isinstance(old, Loop) and isinstance(new, Loop):
            edits += self._header_edits(old, new)
        if isinstance(old, Loop | Block) and isinstance(new, Loop | Block):
            edits += self._directive_edits(old, new)
        for a, b in zip(bodies(old), bodies(new), strict=True):
            edits += self._body_edits(a, b, old)
        return edits

    def _names_its_loop(self, node: Node) -> bool:
        """As `cycle rows` does. A loop that is printed anew has no name."""
        named = isinstance(node, Jump) and node.kind in ("break", "continue") and self._style.fortran
        return named and self._style.text_of(node.span).rstrip()[-4:].lower() not in ("ycle", "exit")

    def _new_name(self, old: Declare, new: Declare) -> Edit:
        span = old.variable.declared or old.span
        name = next(
            (it for it in self._style.between(span.start, span.end) if it.text == old.variable.name), None
        )
        if name is None or not old.span.editable:
            raise RefusalError(f"a macro declares {old.variable.name}")
        return edit(name.start, name.end, new.variable.name)

    def _header_edits(self, old: Loop, new: Loop) -> list[Edit]:
        if old.control is not new.control or old.implicit != new.implicit:
            raise _NotInPlaceError
        a, b = old.bounds, new.bounds
        if a is b or not (a and b):
            return []
        place = self._style.control_span(old)
        if old.implicit:
            pairs = zip((a.first, a.limit, a.step), (b.first, b.limit, b.step), strict=True)
            return [it for x, y in pairs if x.span for it in self._values.edits(x, y, old.span)]
        if place is None and self._style.fortran and old.header.editable:
            raise _NotInPlaceError
        if place is None:
            raise RefusalError(f"a macro writes the header of the {a.index.name} loop")
        self._style.require_editable(*place)
        return [edit(*place, self._control(b))]

    def _directive_edits(self, old: Loop | Block, new: Loop | Block) -> Iterator[Edit]:
        style = self._style
        origins = {id(it.span): it for it in old.directives}
        if isinstance(old, Block) and (
            len(old.directives) != len(new.directives)
            or not origins.keys() >= {id(it.span) for it in new.directives}
        ):
            raise _NotInPlaceError
        for directive in new.directives:
            if origin := origins.pop(id(directive.span), None):
                yield from directive_edits(origin, directive, style)
                if isinstance(old, Block) and style.fortran and old.body and origin.words != directive.words:
                    end = Span(
                        style.line_start(old.span.end), old.span.end, old.span.end_line, old.span.end_line
                    )
                    yield from directive_edits(
                        replace(origin, clauses=(), span=end), replace(directive, clauses=()), style
                    )
            else:
                yield self._new_directive(old, directive)
        for gone in origins.values():
            if not gone.span.editable or not style.starts_line(gone.span.start):
                raise RefusalError(f"a macro writes the directive at line {gone.span.line}")
            yield edit(style.line_start(gone.span.start) - len(style.newline), gone.span.end, "")

    def _new_directive(self, old: Node, directive: Directive) -> Edit:
        style, start = self._style, old.span.start
        indent = style.indent_at(start)
        line = self._directive(directive, indent)
        if style.fortran and self._shares_its_end(old, self._origins.parents.get(id(old))):
            raise RefusalError("the loop ends at the same label as the loop around it")
        if style.fortran and style.text[style.line_start(start) : start].strip()[:1].isdigit():
            raise RefusalError("the DO statement has a label of its own")
        if directive.words[:1] == ("end",):
            end = style.past_comments(old.span.end)
            return edit(end, end, style.newline + line)
        if style.starts_line(start):
            return edit(style.line_start(start), style.line_start(start), line + style.newline)
        return edit(start, start, style.newline + line + style.newline + indent)

    def _shares_its_end(self, node: Node, parent: Node | None) -> bool:
        return self._style.fortran and isinstance(parent, Loop) and parent.span.end == node.span.end

    # Stretches that are written again

    def _replacement(self, old: Nodes, new: Nodes, siblings: Nodes, parent: Node | None) -> list[Edit]:
        style, origins = self._style, self._origins
        self._require_replaceable(old, siblings, parent)
        start, end = origins.extent(old)
        end = style.past_comments(end)
        if not self._moving:
            self._unit = self._indentation(old, parent)
        outer = style.indent_at(parent.span.start if parent else origins.routine.span.start)
        first = min(
            (it.span.start for it in walk(old) if not (isinstance(it, Block) and it.directives)),
            default=start,
        )
        indent = style.indent_at(first) if style.starts_line(first) or not parent else outer + self._unit
        if new and new[0].span.start == old[0].span.start:
            self._said.update(it.start for it in origins.comments_above(old[0]))
        else:
            start = min([start, *(it.start for it in origins.comments_above(old[0]))])
        whole = len(old) == len(siblings)
        if whole and len(new) == 1 and _is_scope(new[0]) and isinstance(parent, Loop) and not style.fortran:
            new = bodies(new[0])[0]
        edits = []
        if len(old) == len(new) == 1 and _keeps_directives(old[0], new[0]) and not style.fortran:
            # They stay in place, where another change can edit them too.
            assert isinstance(old[0], Loop) and isinstance(new[0], Loop)
            edits, start = list(self._directive_edits(old[0], new[0])), old[0].span.start
            new = (replace(new[0], directives=()),)
        bare = isinstance(style, CStyle) and whole and parent and self._code_before(start).text != "{"
        braces = bare and not self._is_single(new)
        on_header = braces and isinstance(parent, Loop) and parent.bounds is not None
        self._moving += 1
        try:
            text = self._lines(new, indent + self._unit * bool(braces and not on_header))
        finally:
            self._moving -= 1
        text = self._with_lost_comments(text, start, end, indent)
        if on_header and isinstance(parent, Loop) and isinstance(style, CStyle):
            edits.append(edit(parent.header.end, parent.header.end, style.opening_brace(outer)))
            text += f"{style.newline}{outer}}}"
        elif braces:
            text = style.scope(text, indent)
        return [*edits, self._on_own_lines(start, end, text, outer)]

    def _require_replaceable(self, old: Nodes, siblings: Nodes, parent: Node | None) -> None:
        origins = self._origins
        if not old or (parent and old[0].span is parent.span) or self._shares_its_end(old[-1], parent):
            if isinstance(parent, Loop) and any(
                isinstance(it, Jump) and it.kind == "label" for it in walk(parent.body)
            ):
                raise RefusalError("the loop ends at a label that is jumped to")
            raise _NotInPlaceError
        own = {id(it) for it in old}
        for statement in origins.statements(siblings):
            if 0 < sum(id(it) in own for it in statement) < len(statement):
                line = statement[0].span.line
                raise RefusalError(f"a label or a macro ties the statements at line {line} together")
        if parent and not parent.span.editable:
            raise RefusalError(f"a macro writes the code at line {parent.span.line}")
        origins.require_plain(old)

    def _code_before(self, offset: int) -> Lexeme:
        while (found := self._style.before(offset)).kind is not Lexical.CODE:
            offset = found.start
        return found

    def _on_own_lines(self, start: int, end: int, text: str, outer: str) -> Edit:
        style = self._style
        after = style.after(end)
        if after.text and "\n" not in style.text[end : after.start]:
            after = style.after(after.end) if style.fortran and after.text == ";" else after
            if "\n" not in style.text[end : after.start]:
                end, text = after.start, text + style.newline + outer
        if not style.starts_line(start):
            return edit(len(style.text[:start].rstrip(" \t")), end, style.newline + text)
        return edit(style.line_start(start) - len(style.newline) * (not text), end, text)

    def _with_lost_comments(self, text: str, start: int, end: int, indent: str) -> str:
        """Those that belong to no statement that is left go first. A copy need not have them."""
        comments = () if self._moving else self._style.between(start, end, Lexical.COMMENT)
        lost = [
            self._comment(it, indent) for it in comments if it.text.partition("\n")[0].strip() not in text
        ]
        return self._style.newline.join([*lost, text])

    def _comment(self, comment: Lexeme, indent: str) -> str:
        style = self._style
        self._said.add(comment.start)
        if style.fortran and comment.start == style.line_start(comment.start):
            return comment.text
        return indent + style.reindented(comment.text, style.indent_at(comment.start), indent)

    def _indentation(self, nodes: Nodes, parent: Node | None) -> str:
        indent_at = self._style.indent_at
        for node in (*walk(nodes), parent or nodes[0]):
            for body in bodies(node):
                outer, inner = (indent_at(it.span.start) for it in (node, body[0] if body else node))
                if inner.startswith(outer) and inner != outer:
                    return inner[len(outer) :]
        return "\t" if "\t" in indent_at(nodes[0].span.start) else "  "

    # Whole lines

    def _lines(self, nodes: Nodes, indent: str) -> str:
        lines: list[str] = []
        while nodes:
            origin = self._origins.statement_of(nodes[0]) or ()
            if len(origin) > len(nodes) or not all(map(_is_copy, origin, nodes)):
                if not isinstance(nodes[0], Declare):
                    raise RefusalError(f"the statements at line {origin[0].span.line} cannot be separated")
                origin = ()
            count = len(origin) or 1
            if origin:
                lines += self._comments(origin[0], indent)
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
        except _NotInPlaceError:
            self._said = said
            return style.newline.join(self._printed(it, indent) for it in new)
        moved = (replace(it, start=it.start - start, end=it.end - start) for it in edits)
        text = apply_edits(style.source.text[start:end], moved).decode("latin-1")
        at_margin = style.after(start).kind is Lexical.DIRECTIVE and start == style.line_start(start)
        first = next((it for it in walk(old) if not (isinstance(it, Block) and it.directives)), old[0])
        text = indent * (not at_margin) + style.reindented(text, style.indent_at(first.span.start), indent)
        return (
            self._directed(new[0].directives, text, indent) if directed and isinstance(new[0], Loop) else text
        )

    def _printed(self, node: Node, indent: str) -> str:
        style, operand, inner = self._style, self._values.operand, indent + self._unit
        if isinstance(node, Loop) and node.bounds and not node.implicit:
            if style.fortran and node.bounds.declares:
                return self._printed(_with_declared_indices(node), indent)
            control, body = self._control(node.bounds), self._body(node.body, inner)
            return self._directed(
                node.directives, style.loop(control, body, indent, self._is_single(node.body)), indent
            )
        if isinstance(node, Branch) and node.kind == "if":
            self._values.gap = self._gap(node)
            tests = [operand(arm.condition) if arm.condition else None for arm in node.arms]
            arms = list(zip(tests, (self._body(arm.body, inner) for arm in node.arms), strict=True))
            single = len(arms) == 1 and [type(it) for it in node.arms[0].body] == [Assign]
            text = style.branch(arms, indent, single and self._is_single(node.arms[0].body))
            return style.newline.join([*style.comment(node.comment, indent), text])
        if isinstance(node, Block) and (node.directives or _is_scope(node)):
            return self._block(node, indent)
        if isinstance(node, Assign):
            return indent + style.statement(f"{operand(node.target)} {node.operator}= {operand(node.value)}")
        if isinstance(node, Jump) and node.kind in ("break", "continue"):
            word = {"break": "exit", "continue": "cycle"}[node.kind] if style.fortran else node.kind
            return indent + style.statement(style.cased(word))
        if isinstance(node, Evaluate) and node.span.start == node.span.end:
            if isinstance(node.value, Opaque):
                return ""
            return indent + style.statement(style.cased("call ") * style.fortran + operand(node.value))
        raise RefusalError(f"the statement at line {node.span.line} cannot be written anew")

    def _block(self, block: Block, indent: str) -> str:
        style = self._style
        if style.fortran and block.directives:
            ends = tuple(
                replace(it, words=("end", *it.words), clauses=(), span=it.span.anchor)
                for it in block.directives
            )
            return self._directed(
                block.directives + ends * bool(block.body), self._lines(block.body, indent), indent
            )
        if block.directives and (not block.body or self._is_single(block.body)):
            return self._directed(block.directives, self._lines(block.body, indent), indent)
        return self._directed(
            block.directives, style.scope(self._lines(block.body, indent + self._unit), indent), indent
        )

    def _body(self, nodes: Nodes, indent: str) -> str:
        unwrapped = len(nodes) == 1 and _is_scope(nodes[0]) and not self._style.fortran
        return self._lines(bodies(nodes[0])[0] if unwrapped else nodes, indent)

    def _is_single(self, nodes: Nodes) -> bool:
        """In C, it needs no braces, and takes no `else` that follows it."""
        if len(nodes) != 1 or not (nodes[0].span.editable or nodes[0].span.start == nodes[0].span.end):
            return False
        return isinstance(nodes[0], Assign | Evaluate | Loop)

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
        return replace(node, bounds=replace(node.bounds, declares=False), body=body)

    inner = undeclaring(loop)
    return Block((*declared, inner), loop.span.anchor)
