"""Where the nodes of a routine, as it was read, lie in the text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from hotloop.source.emit.lexing import Lexeme, Lexical
from hotloop.source.emit.style import FileStyle
from hotloop.source.ir.editing import descendants
from hotloop.source.ir.expressions import Expression, Reference, Span, Variable
from hotloop.source.ir.loops import Block, Bounds, Branch, Directive, Loop, Node, Routine, children, walk
from hotloop.source.refusal import RefusalError

Statement = tuple[Node, ...]
"""The nodes that share one piece of text, as those of `int a = 1, b = 2;` or of a macro do."""
_NO_NODES = {"format", "data", "entry", "include"}


def bodies(node: Node) -> tuple[tuple[Node, ...], ...]:
    if isinstance(node, Branch):
        return tuple(arm.body for arm in node.arms)
    return (node.body,) if isinstance(node, Loop | Block) else ()


class Origins:
    def __init__(self, style: FileStyle, routine: Routine) -> None:
        self.style, self.routine = style, routine
        self._statements: dict[tuple[type, int], Statement] = {}
        self._extents: dict[int, tuple[int, int]] = {}
        self.parents: dict[int, Node] = {}
        self._index(routine.body, None)

    def _index(self, nodes: tuple[Node, ...], parent: Node | None) -> None:
        for node in nodes:
            for body in bodies(node):
                self._index(body, node)
            if parent:
                self.parents[id(node)] = parent
            spans = [node.span, *(it.span for it in getattr(node, "directives", ()))]
            inner = [self._extents[id(it)] for body in bodies(node) for it in body]
            extents = [(it.start, it.end) for it in spans] + [it for it in inner if it[0] < it[1]]
            self._extents[id(node)] = min(it[0] for it in extents), max(it[1] for it in extents)
        for statement in self.statements(nodes):
            first = statement[0]
            if first.span.start < first.span.end and not (parent and first.span is parent.span):
                self._statements[type(first), id(first.span)] = statement

    def statements(self, nodes: Sequence[Node]) -> list[Statement]:
        found: list[Statement] = []
        for node in nodes:
            start, end = self._extents[id(node)]
            if found and start < min(end, self.extent(found[-1])[1]):
                found[-1] += (node,)
            else:
                found.append((node,))
        return found

    def statement_of(self, node: Node) -> Statement | None:
        """The original statement that starts with the node that this one is, or is a copy of."""
        return self._statements.get((type(node), id(node.span)))

    def extent(self, nodes: Sequence[Node]) -> tuple[int, int]:
        """Of original nodes, with their directives."""
        extents = [self._extents[id(it)] for it in nodes]
        return min(it[0] for it in extents), max(it[1] for it in extents)

    def expressions(self, value: Expression) -> list[Expression]:
        """The original expressions that have its span."""
        return self._expressions.get(id(value.span), []) if value.span else []

    def as_written(self, part: object) -> Reference | None:
        """Of an element that a new array statement takes: the original reference, whose text has the section."""
        found = self.expressions(part) if isinstance(part, Reference) else ()
        return next((it for it in found if isinstance(it, Reference)), None)

    @cached_property
    def _expressions(self) -> dict[int, list[Expression]]:
        found = defaultdict(list)
        for part in descendants(self.routine.body):
            form = descendants(getattr(part, "form", None))
            for value in (it for it in (part, *form) if isinstance(it, Expression) and it.span):
                found[id(value.span)].append(value)
        return found

    def loop_with(self, bounds: Bounds) -> Loop | None:
        by_macro = (it for it in self.macro_loops if it.bounds == bounds)
        return self._loops.get(id(bounds)) or next(by_macro, None)

    @cached_property
    def macro_loops(self) -> list[Loop]:
        return [it for it in self._loops.values() if it.macro]

    def require_repeatable(self, loops: Iterable[Node]) -> None:
        """New text may say what the bounds of these loops say."""
        for loop in loops:
            if isinstance(loop, Loop) and loop.macro and loop.macro.hidden:
                raise RefusalError(
                    f"the patch would name what the macro {loop.macro.hidden} stands for today"
                )

    def macro_loops_with(self, value: Expression) -> Iterator[Loop]:
        """Those whose bounds it is a part of."""
        for loop in self.macro_loops if value.span else ():
            if any(getattr(it, "span", None) is value.span for it in descendants(loop.bounds)):
                yield loop

    def header_of(self, loop: Loop) -> str:
        return loop.macro.written if loop.macro else self.style.text_of(loop.header)

    @cached_property
    def _loops(self) -> dict[int, Loop]:
        return {
            id(it.bounds): it for it in walk(self.routine.body) if isinstance(it, Loop) and not it.implicit
        }

    def model_header(self, index: Variable) -> str:
        """The header of a loop over this index, or of any loop, for a new one to look like."""
        loops = sorted(
            self._loops.values(), key=lambda it: not (it.bounds and it.bounds.index.key == index.key)
        )
        return self.header_of(loops[0]) if loops else ""

    def directive_at(self, span: Span) -> Directive | None:
        directives = (it for node in walk(self.routine.body) for it in getattr(node, "directives", ()))
        return next((it for it in directives if it.span is span), None)

    def comments_above(self, node: Node) -> list[Lexeme]:
        """Without those at the end of the line of what comes before."""
        start = self._extents[id(node)][0]
        before = self.style.before(self.style.line_start(start) if self.style.starts_line(start) else start)
        return self.style.between(self.style.past_comments(before.end), start, Lexical.COMMENT)

    def require_plain(self, nodes: Sequence[Node]) -> None:
        """Text that has no node would be lost, or left as it is in a copy that differs."""
        style = self.style
        start, end = self.extent(nodes)
        style.require_editable(start, end)
        for line in style.between(style.line_start(start), end, Lexical.CONDITIONAL):
            what = " ".join(line.text.split()[:2]) if line.text[0] == "#" else "a `!$` statement"
            raise RefusalError(
                f"{what} at line {style.line_of(line.start)} makes the code depend on the build"
            )
        if style.fortran:
            loose = [it for it in style.between(start, end) if it.text.lower() in _NO_NODES]
            loose = [it for it in loose if style.starts_line(it.start) and not self._in_leaf(it, nodes)]
        else:
            loose = [it for it in self._loose(nodes, start, end) if it.text not in "{};"]
            loose += [it for it in style.between(start, end) if it.text == "static"]
        for token in loose:
            number = style.line_of(token.start)
            raise RefusalError(f"`{token.text}` at line {number} is no statement that can be moved or copied")

    def _in_leaf(self, token: Lexeme, nodes: Sequence[Node]) -> bool:
        leaves = (it.span for it in walk(tuple(nodes)) if not children(it))
        return any(it.start <= token.start < it.end for it in leaves)

    def _loose(self, nodes: Sequence[Node], start: int, end: int) -> list[Lexeme]:
        found = []
        for statement in self.statements(nodes):
            first, last = self.extent(statement)
            found += self.style.between(start, first)
            start = max(start, last)
            if (
                len(statement) == 1
                and isinstance(loop := statement[0], Loop)
                and loop.bounds
                and (loop.span.editable or loop.macro)
            ):
                found += self._loose(loop.body, loop.header.end, loop.span.end)
        return found + self.style.between(start, end)
