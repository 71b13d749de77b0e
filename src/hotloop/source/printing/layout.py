"""Where the pieces of an original nest lie in the text, and how it is indented."""

import re

from hotloop.source.ir.loops import Loop, Node
from hotloop.source.nests import Level, Run, levels
from hotloop.source.printing.dialect import Dialect, Shell
from hotloop.source.printing.edits import UnfitError

CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(?:if|el|endif|define|undef|include)", re.MULTILINE)


class Layout:
    def __init__(self, nest: Level, dialect: Dialect) -> None:
        self._dialect = dialect
        self.shells: dict[int, Shell] = {}
        """By the identity of their loops."""
        self.leads: dict[int, str] = {id(nest.loop): ""}
        """The comments, directives and white space before each item, by its first node."""
        self.extents: dict[Run, tuple[int, int]] = {}
        self._measure(nest)
        self.unit = self._indentation(nest)

    def gap(self, run: Run) -> str:
        """What this run puts around the operators in its subscripts."""
        start, end = self.extents[run]
        tight = re.search(r"[\[(,]\w+[-+]\w+[\]),]", self._dialect.text[start:end])
        return "" if tight else self._dialect.gap(run.loops[-1])

    def _measure(self, level: Level) -> None:
        extents = []
        for item in level.body:
            if isinstance(item, Level):
                self._measure(item)
                extents.append((item.loop.span.start, self.shells[id(item.loop)].end))
            else:
                # A `switch` is its selector and then the whole statement.
                first = min(node.span.start for node in item.nodes)
                self.extents[item] = first, self._dialect.end_of(item.nodes[-1])
                extents.append(self.extents[item])
        shell = self.shells[id(level.loop)] = self._dialect.shell(level.loop, extents[-1][1])
        done = shell.body_start
        for item, (start, end) in zip(level.body, extents, strict=True):
            if start < done or end > shell.end:
                raise UnfitError("a macro writes part of the nest")
            lead = self.leads[id(first_node(item))] = self._dialect.text[done:start]
            if isinstance(item, Level) and CONDITIONAL.search(lead) and not item.loop.directives:
                raise UnfitError("the preprocessor chooses between lines of the nest")
            done = end

    def _indentation(self, nest: Level) -> str:
        for level in levels((nest,)):
            outer = self._dialect.indent_at(level.loop.span.start)
            inner = self._dialect.indent_at(first_node(level.body[0]).span.start)
            if inner.startswith(outer) and inner != outer:
                return inner[len(outer) :]
        return "\t" if "\t" in self._dialect.indent_at(nest.loop.span.start) else "  "


def shell_below(level: Level) -> Loop:
    return next(it.shell for it in levels((level,)) if it.shell)


def first_node(item: Level | Run) -> Node:
    return item.nodes[0] if isinstance(item, Run) else shell_below(item)
