"""The edits that turn the text of a routine, as it was read, into that of a changed one.

A statement that stays in its place is edited there. Where statements come, go or move, their stretch of the
body is written again, from copies of the old text as far as there is any.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

from hotloop.source.emit.c import CStyle
from hotloop.source.emit.directives import directive_edits
from hotloop.source.emit.edits import Edit, edit
from hotloop.source.emit.lexing import Lexeme, Lexical
from hotloop.source.emit.lines import (
    LinePrinter,
    Nodes,
    NotInPlaceError,
    is_copy,
    is_scope,
    shares_its_macro,
    unwrapped,
)
from hotloop.source.emit.origins import bodies
from hotloop.source.ir.expressions import Expression, Span
from hotloop.source.ir.loops import (
    Assign,
    Block,
    Branch,
    Declare,
    Directive,
    Evaluate,
    Jump,
    Loop,
    Node,
    walk,
)
from hotloop.source.refusal import RefusalError

_WIDEST_INDENTATION = 8
"""More than this lines a body up with a header in the middle of a line."""


def _expressions(node: Node) -> tuple[Expression | None, ...]:
    if isinstance(node, Branch):
        return tuple(arm.condition for arm in node.arms)
    if isinstance(node, Assign):
        return node.target, node.value
    return (node.value,) if isinstance(node, Declare | Evaluate | Jump) else ()


def _keeps_directives(old: Node, new: Node) -> bool:
    spans = [[id(it.span) for it in node.directives] if isinstance(node, Loop) else [] for node in (old, new)]
    return bool(spans[0]) and spans[0] == spans[1]


class StatementPrinter(LinePrinter):
    def edits(self) -> list[Edit]:
        return self._body_edits(self._origins.routine.body, self._routine.body, None)

    # In place

    def _body_edits(self, old: Nodes, new: Nodes, parent: Node | None) -> list[Edit]:
        if len(old) == len(new) and all(
            is_copy(a, b) or a.span.start == b.span.start for a, b in zip(old, new, strict=True)
        ):
            return [it for a, b in zip(old, new, strict=True) for it in self._slot_edits(a, b, old, parent)]
        if self._style.fortran and not self._moving and (edits := self._stretch_edits(old, new, parent)):
            return edits
        head = next(
            (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a is not b), min(len(old), len(new))
        )
        most = min(len(old), len(new)) - head
        tail = next((n for n in range(most) if old[-1 - n] is not new[-1 - n]), most)
        if head + tail == len(old):  # New statements go beside an old one.
            head, tail = (head, tail - 1) if tail else (max(head - 1, 0), tail)
        starts = [0, *accumulate(map(len, self._origins.statements(old)))]  # `double a, b;` stays whole.
        head, tail = (
            max(it for it in starts if it <= head),
            max(len(old) - it for it in starts if len(old) - it <= tail),
        )
        return self._replacement(old[head : len(old) - tail], new[head : len(new) - tail], old, parent)

    def _stretch_edits(self, old: Nodes, new: Nodes, parent: Node | None) -> list[Edit]:
        """Where statements come and go between others that stay. Empty unless one stays as it is."""
        places = {(type(it), id(it.span)): n for n, it in enumerate(old)}
        pairs = [(places[key], n) for n, it in enumerate(new) if (key := (type(it), id(it.span))) in places]
        if not any(old[a] is new[b] for a, b in pairs) or any(a[0] >= b[0] for a, b in pairwise(pairs)):
            return []
        said, edits = set(self._said), list[Edit]()
        try:
            for (a, b), (x, y) in pairwise([(-1, -1), *pairs, (len(old), len(new))]):
                if gone := old[a + 1 : x]:
                    edits += self._replacement(gone, new[b + 1 : y], old, parent)
                elif added := new[b + 1 : y]:
                    edits.append(self._insertion(added, old, x, parent))
                edits += self._slot_edits(old[x], new[y], old, parent) if x < len(old) else ()
        except NotInPlaceError:
            self._said = said
            return []
        return edits

    def _insertion(self, new: Nodes, siblings: Nodes, at: int, parent: Node | None) -> Edit:
        """Before the statement at this place and its comments, or after the last."""
        style, origins = self._style, self._origins
        beside = siblings[min(at, len(siblings) - 1)]
        start, end = origins.extent((beside,))
        start = min([start, *(it.start for it in origins.comments_above(beside))])
        is_inside = parent and (parent.span is beside.span or isinstance(parent, Block))
        is_tied = 0 < at < len(siblings) and origins.extent(siblings[:at])[1] > start
        if is_inside or is_tied or self._shares_its_end(beside, parent) or not style.starts_line(start):
            raise NotInPlaceError
        edge = start if at < len(siblings) else end
        if style.after(end).text == ";" or self._is_configured(edge, parent):
            raise NotInPlaceError
        self._unit = self._indentation(siblings, parent)
        statement = next(
            (it for it in walk((beside,)) if not (isinstance(it, Block) and it.directives)), beside
        )
        self._moving += 1
        try:
            text = self._lines(new, style.indent_at(statement.span.start))
        finally:
            self._moving -= 1
        if at < len(siblings):
            return edit(style.line_start(start), style.line_start(start), text + style.newline)
        return edit(style.past_comments(end), style.past_comments(end), style.newline + text)

    def _is_configured(self, offset: int, parent: Node | None) -> bool:
        """A condition of the preprocessor's may hold this place, and not all of the statement around it."""
        around = (parent or self._origins.routine).span
        return bool(self._style.between(around.start, offset, Lexical.CONDITIONAL)) and bool(
            self._style.between(offset, around.end, Lexical.CONDITIONAL)
        )

    def _slot_edits(self, old: Node, new: Node, siblings: Nodes, parent: Node | None) -> list[Edit]:
        said = set(self._said)
        try:
            return [*self._comment_edits(old, new), *self._node_edits(old, new)]
        except NotInPlaceError:
            self._said = said
            return self._replacement((old,), (new,), siblings, parent)

    def _comment_edits(self, old: Node, new: Node) -> list[Edit]:
        """A new comment goes above the statement's directives."""
        if not new.comment:
            return []
        style, start = self._style, self._origins.extent((old,))[0]
        lines = style.comment(new.comment, style.indent_at(old.span.start))
        at = style.line_start(start)
        return [edit(at, at, "".join(it + style.newline for it in lines))] * style.starts_line(start)

    def _node_edits(self, old: Node, new: Node) -> list[Edit]:
        labelled = self._moving and bodies(old) and self._style.is_labelled(old.span.start, old.span.end)
        if not is_copy(old, new) or labelled or (self._moving and self._names_its_loop(old)):
            raise NotInPlaceError
        if old is new:
            return []
        pairs = _expressions(old), _expressions(new)
        shapes = [
            (getattr(it, "operator", ""), [bool(value) for value in _expressions(it)]) for it in (old, new)
        ]
        if shapes[0] != shapes[1]:
            raise NotInPlaceError
        self._values.gap = self._gap(old)
        edits = [
            it for a, b in zip(*pairs, strict=True) if a and b for it in self._values.edits(a, b, old.span)
        ]
        # In a macro's arguments, the edit of an index may lie inside that of a whole element.
        edits = [
            a for a in edits if not any(a.collides(b) and b.end - b.start > a.end - a.start for b in edits)
        ]
        if isinstance(old, Declare) and isinstance(new, Declare) and old.variable.name != new.variable.name:
            edits.append(self._new_name(old, new))
        if isinstance(old, Loop) and isinstance(new, Loop):
            edits += self._header_edits(old, new)
            edits += (
                it for a, b in zip(old.control, new.control, strict=True) for it in self._node_edits(a, b)
            )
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
        if len(old.control) != len(new.control) or old.implicit != new.implicit:
            raise NotInPlaceError
        a, b = old.bounds, new.bounds
        if a is b or not (a and b) or (old.macro and a == b):
            return []
        if old.macro or (self._style.fortran and b.declares and not a.declares):
            raise NotInPlaceError
        place = self._style.control_span(old)
        if old.implicit:
            pairs = zip((a.first, a.limit, a.step), (b.first, b.limit, b.step), strict=True)
            return [it for x, y in pairs if x.span for it in self._values.edits(x, y, old.span)]
        if place is None and self._style.fortran and old.header.editable:
            raise NotInPlaceError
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
            raise NotInPlaceError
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
        if shares_its_macro(old):
            raise NotInPlaceError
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
        first = self._first_code(old).span.start
        indent = style.indent_at(first) if style.starts_line(first) or not parent else outer + self._unit
        if new and new[0].span.start == old[0].span.start:
            self._said.update(it.start for it in origins.comments_above(old[0]))
        else:
            start = min([start, *(it.start for it in origins.comments_above(old[0]))])
        whole = len(old) == len(siblings)
        if whole and len(new) == 1 and is_scope(new[0]) and isinstance(parent, Loop) and not style.fortran:
            new = unwrapped(new[0])
        edits = []
        if len(old) == len(new) == 1 and _keeps_directives(old[0], new[0]) and not style.fortran:
            # They stay in place, where another change can edit them too.
            assert isinstance(old[0], Loop) and isinstance(new[0], Loop)
            edits = [*self._comment_edits(old[0], new[0]), *self._directive_edits(old[0], new[0])]
            start, new = old[0].span.start, (replace(new[0], directives=(), comment=""),)
        bare = isinstance(style, CStyle) and whole and parent and self._code_before(start).text != "{"
        braces = bare and not self._is_single(new)
        on_header = braces and isinstance(parent, Loop) and parent.bounds is not None
        self._moving += 1
        try:
            text = self._lines(new, indent + self._unit * bool(braces and not on_header))
        finally:
            self._moving -= 1
        text = self._with_lost_comments(text, start, end, indent)
        if isinstance(parent, Block) and parent.directives and old[0] is siblings[0]:
            text = self._under_directive(text, indent)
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
            raise NotInPlaceError
        if shares_its_macro(old[0]):
            raise NotInPlaceError
        own = {id(it) for it in old}
        for statement in origins.statements(siblings):
            if 0 < sum(id(it) in own for it in statement) < len(statement):
                line = statement[0].span.line
                raise RefusalError(f"a label or a macro ties the statements at line {line} together")
        if parent and not (parent.span.editable or getattr(parent, "macro", None)):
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
            if style.fortran and after.text == ";":
                end, after = after.end, style.after(after.end)
            if "\n" not in style.text[end : after.start] and after.kind is not Lexical.COMMENT:
                text += style.newline + outer.removesuffix(style.text[end : after.start])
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

    def _indentation(self, nodes: Nodes, parent: Node | None) -> str:
        indent_at = self._style.indent_at
        for node in (*walk(nodes), parent or nodes[0]):
            for body in bodies(node):
                outer, inner = (
                    indent_at(it.span.start)
                    for it in (self._first_code((node,)), self._first_code(body or (node,)))
                )
                if inner.startswith(outer) and 0 < len(inner) - len(outer) <= _WIDEST_INDENTATION:
                    return inner[len(outer) :]
        return "\t" if "\t" in indent_at(nodes[0].span.start) else "  "
