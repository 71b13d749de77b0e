"""Error exits: branches that only print a fixed message and stop the program.

Whichever iteration comes to one first, the output is the same, so it does not fix the order of iterations.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from hotloop.source.analysis.dependence.mentions import Mention, parts, parts_of
from hotloop.source.analysis.effects.trees import with_calls
from hotloop.source.ir.expressions import Call, Kind, Opaque, Span
from hotloop.source.ir.loops import Block, Branch, Evaluate, Jump, Loop, Node, Routine, SourceFile

_MESSAGE = re.compile(
    r"f?printf|f?puts|f?flush|<(write|print|flush)>|std::(.*::)?operator<<|mpi_abort", re.IGNORECASE
)
_STREAMS = ("stderr", "stdout", "cerr", "cout", "?")
_FIXED_STOP = re.compile(rb"""(?is).*stop\s*(?:\d+|'[^']*'|"[^"]*")?""")


class ExitPlaces:
    """Names each error exit after its line, and tells apart those that share one."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def new(self, source: SourceFile, span: Span) -> str:
        self._seen[place := f"{source.file}:{span.line}"] += 1
        return place if self._seen[place] == 1 else f"{place} (exit {self._seen[place]})"


def with_error_exits(nodes: tuple[Node, ...], source: SourceFile, places: ExitPlaces) -> tuple[Node, ...]:
    def marked(node: Node) -> Node:
        if isinstance(node, Block | Loop):
            return replace(node, body=with_error_exits(node.body, source, places))
        if not isinstance(node, Branch):
            return node
        return replace(node, arms=tuple(replace(it, body=arm(it.body)) for it in node.arms))

    def arm(body: tuple[Node, ...]) -> tuple[Node, ...]:
        if not _only_fails(body, source, ()):
            return with_error_exits(body, source, places)
        *messages, stop = with_calls(body, lambda call: replace(call, effects=(), doubt=None))
        assert isinstance(stop, Jump)
        return (*messages, replace(stop, error_exit=places.new(source, stop.span)))

    return tuple(map(marked, nodes))


def always_fails(routine: Routine, source: SourceFile) -> bool:
    """It prints only fixed text and its arguments, and stops."""
    return not routine.doubt and _only_fails(routine.body, source, {it.key for it in routine.arguments})


def failing_call(call: Call, source: SourceFile, places: ExitPlaces) -> Call | None:
    """A call of such a routine as an error exit, if its arguments are fixed."""
    if not call.span or any(part for argument in call.arguments for part in parts(argument)):
        return None
    return replace(call, effects=(), exits=frozenset({places.new(source, call.span)}))


def _only_fails(body: tuple[Node, ...], source: SourceFile, given: Collection[str]) -> bool:
    *messages, stop = body or (None,)
    if not (
        isinstance(stop, Jump) and stop.kind == "stop" and all(isinstance(it, Evaluate) for it in messages)
    ):
        return False
    # The model keeps no value for Fortran's STOP.
    if source.language.is_fortran and not _FIXED_STOP.fullmatch(source.text, stop.span.start, stop.span.end):
        return False
    found = [part for node in body for part in parts_of(node)]
    units = [
        it.arguments[0]
        for it in found
        if isinstance(it, Call) and it.name in ("<write>", "<flush>") and it.arguments
    ]

    def is_fixed(part: Mention | Call | Opaque) -> bool:
        if not isinstance(part, Mention):
            return isinstance(part, Call) and bool(_MESSAGE.fullmatch(part.name))
        place = part.reference
        is_unit = any(place is it for it in units) and place.type.kind is Kind.INTEGER and not place.path
        return is_unit or place.variable.name in _STREAMS or place.variable.key in given

    return all(map(is_fixed, found))
