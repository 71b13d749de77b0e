"""What a statement just before a Fortran nest can find out about the arrays that the nest uses."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from hotloop.source.chains import tied_to
from hotloop.source.dependence.flow import Flow
from hotloop.source.dependence.mentions import calls
from hotloop.source.expressions import (
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Pointee,
    Reference,
    Storage,
)
from hotloop.source.loops import Loop, PlacedLoop

INQUIRIES = ("all", "lbound", "ubound", "max", "min", "storage_size", "transfer")
"""The intrinsics that such a statement needs, and that therefore name nothing else in it."""

_NUMBERS = (Kind.INTEGER, Kind.REAL, Kind.COMPLEX, Kind.LOGICAL)
_DESIGNATOR = re.compile(r"((?:\w+(?:\([\w,]+\))?%)*(\w+))(?:\([^%]*\))?")
_CONTINUATION = re.compile(r"&[ \t]*(?:![^\n]*)?\r?\n[ \t]*&?|\r?\n {5}[^\s0]")
_ONLY_PURE = re.compile(r"\b(?:pure|elemental|simple|procedure)\b|\bdo[\s\d,]*concurrent\b", re.IGNORECASE)
_CONSTRUCT_NAME = re.compile(r"[ \t]*(?:[A-Za-z]\w*[ \t]*:[ \t]*)?")


@dataclass(frozen=True)
class Whole:
    """An array, or a scalar with rank 0, that C_LOC may be asked about."""

    designator: str
    rank: int


class Entry:
    def __init__(self, placed: PlacedLoop, flow: Flow) -> None:
        self._placed = placed
        self._flow = flow
        chain = (*placed.ancestors, placed.loop)
        self._chain = chain[: tied_to(chain) + 1]

    def _text(self, start: int, end: int) -> str:
        return self._placed.source.text[start:end].decode("latin-1")

    @cached_property
    def offset(self) -> int | None:
        """The start of the line before which the statement goes. None if there is no such place."""
        loop, routine = self._chain[-1], self._placed.routine
        assert isinstance(loop, Loop)
        spans = [loop.span, *(it.span for it in loop.directives)]
        first = min(it.start for it in spans)
        line = self._placed.source.text.rfind(b"\n", 0, first) + 1
        if not all(it.editable for it in spans) or not _CONSTRUCT_NAME.fullmatch(self._text(line, first)):
            return None
        head = re.sub(r"![^\n]*", "", self._text(routine.span.start, line)).lstrip()
        headers = [self._text(it.header.start, it.header.end) for it in self._chain if isinstance(it, Loop)]
        if any(map(_ONLY_PURE.search, [_CONTINUATION.sub(" ", head).partition("\n")[0], *headers])):
            return None
        # Pointer assignments are among the statements of unknown effects.
        return None if any(it.effects is None for it in calls((loop,))) else line

    def whole(self, reference: Reference) -> Whole | None:
        """What the reference lies in throughout the nest."""
        variable, path, span = reference.variable, reference.path, reference.span
        rank = len(list(takewhile(lambda step: isinstance(step, Index), reversed(path))))
        leading = path[: len(path) - rank]
        fields = [step.name for step in leading if isinstance(step, Field)]
        is_known = variable.type.bounded and variable.storage is not Storage.THREAD
        is_target = variable.target or Follow(Pointee.ANY) in path
        if self.offset is None or not (is_known and is_target and span and span.editable):
            return None
        if reference.type.kind not in _NUMBERS:
            return None
        if not all(self._is_steady(step.value) for step in leading if isinstance(step, Index)):
            return None
        written = "".join(_CONTINUATION.sub("", self._text(span.start, span.end)).lower().split())
        found = _DESIGNATOR.fullmatch(written)
        if not found or found[1].count("%") != len(fields) or fields[-1:] not in ([], [found[2]]):
            return None
        is_hidden = any(word in INQUIRIES for word in re.findall(r"(?<![%\w])\w+", found[1]))
        return None if is_hidden else Whole(found[1], rank)

    def _is_steady(self, subscript: Expression) -> bool:
        if isinstance(subscript, Reference) and not subscript.path:
            return subscript.variable.key not in self._flow.summary(self._chain[-1]).changed
        return isinstance(subscript, Literal)
