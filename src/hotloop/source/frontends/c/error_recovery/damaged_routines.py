"""Decides which routines a parse error makes untrustworthy, and marks their loops."""

from __future__ import annotations

import re
from dataclasses import replace

from hotloop.source.frontends.c.libclang.cursors import Cursor
from hotloop.source.frontends.c.libclang.parser import ParseError, TranslationUnit
from hotloop.source.ir.expressions import Opaque, Span
from hotloop.source.ir.loops import Arm, Block, Branch, Evaluate, Loop, Node

_MISSING_HEADER = re.compile(r"'.*' file not found")

# g++ takes `double (*a)[n] = (double (*)[n])p`. clang objects, but keeps the variable and all its uses.
_SAME_VARYING_TYPE = re.compile(
    r"cannot initialize a variable of type '[^']*\(\*[\w ]*\)(\[[^']*)'.* of type '[^']*\(\*\)\1'"
)


class Doubts:
    """After an error clang drops statements in silence, so a routine that holds one may do anything.

    An error between routines may have spoilt any declaration, and casts doubt on all of them. Errors in
    system headers do not: they are the real compiler's built-ins, and a use of one is an error of its own.
    """

    def __init__(self, unit: TranslationUnit, functions: list[Cursor]) -> None:
        self._unit = unit
        self.errors = list(filter(_matters, unit.errors()))
        self._general = next(
            (
                self._reason(error)
                for error in self.errors
                if not self._is_about_setup(error)
                and not any(_holds(one.body or one, error) for one in functions)
            ),
            None,
        )

    def doubt_all(self, reason: str) -> None:
        self._general = reason

    def first_reason(self) -> str:
        return self._reason(self.errors[0])

    def about(self, function: Cursor) -> str | None:
        own = (self._reason(error) for error in self.errors if _holds(function.body or function, error))
        return next(own, self._general)

    def _is_about_setup(self, error: ParseError) -> bool:
        """A missing header or an `#error` spoils nothing by itself; what it leaves undeclared does."""
        before = self._unit.contents(error.file)[max(0, error.offset - 20) : error.offset + 5]
        return is_missing_header(error) or re.search(rb"#\s*error$", before) is not None

    def _reason(self, error: ParseError) -> str:
        if not error.file:
            return f"code that was read with an error ({error.message})"
        place = f"{self._unit.path(error.file).name}:{self._unit.line(error.file, error.offset)}"
        return f"code that was read with an error ({place}: {error.message})"


def _matters(error: ParseError) -> bool:
    return is_missing_header(error) or not (error.in_system_header or _SAME_VARYING_TYPE.match(error.message))


def is_missing_header(error: ParseError) -> bool:
    return _MISSING_HEADER.match(error.message) is not None


def _holds(cursor: Cursor, error: ParseError) -> bool:
    extent = cursor.extent
    return extent.file == error.file and extent.start <= error.offset <= extent.end


def distrusted(nodes: tuple[Node, ...], reason: str) -> tuple[Node, ...]:
    """Ends each loop, and each block under a directive, with a statement of unknown effects and no text."""

    def closed(body: tuple[Node, ...], span: Span) -> tuple[Node, ...]:
        end = Span(span.end, span.end, span.end_line, span.end_line, editable=False)
        return (*distrusted(body, reason), Evaluate(Opaque(reason, span=end), end))

    def marked(node: Node) -> Node:
        if isinstance(node, Loop) or (isinstance(node, Block) and node.directives and node.body):
            return replace(node, body=closed(node.body, node.span))
        if isinstance(node, Block):
            return replace(node, body=distrusted(node.body, reason))
        if isinstance(node, Branch):
            return replace(
                node, arms=tuple(Arm(arm.condition, distrusted(arm.body, reason)) for arm in node.arms)
            )
        return node

    return tuple(map(marked, nodes))
