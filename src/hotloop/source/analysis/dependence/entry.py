"""What a statement just before a Fortran nest can find out about the arrays that the nest uses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from hotloop.source import openmp
from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.chains import tied_to
from hotloop.source.ir.expressions import (
    Expression,
    Field,
    Follow,
    Index,
    Kind,
    Literal,
    Pointee,
    Reference,
    Step,
    Storage,
)
from hotloop.source.ir.loops import Loop, PlacedLoop

INQUIRIES = ("allocated", "associated", "huge", "lbound", "ubound", "storage_size", "transfer")
"""The intrinsics that such a statement needs, and that therefore name nothing else in it."""

_NUMBERS = (Kind.INTEGER, Kind.REAL, Kind.COMPLEX, Kind.LOGICAL)
_DESIGNATOR = re.compile(r"((?:\w+(?:\([\w,]+\))?%)*\w+)(?:\([^%]*\))?")
_CONTINUATION = re.compile(r"&[ \t]*(?:![^\n]*)?\r?\n[ \t]*&?|\r?\n {5}[^\s0]")
_CONCURRENT = re.compile(r"\bdo[\s\d,]*concurrent\b", re.IGNORECASE)
_PRIVATISING = "private", "firstprivate", "lastprivate", "reduction", "linear"
_CONSTRUCT_NAME = re.compile(r"[ \t]*(?:[A-Za-z]\w*[ \t]*:[ \t]*)?")


@dataclass(frozen=True)
class Whole:
    """An array, or a scalar with rank 0."""

    designator: str
    rank: int
    is_target: bool
    guards: tuple[str, ...]
    """Conditions, to be tested in turn, without which there is no such array: the loop may never come to it."""


class Entry:
    def __init__(self, placed: PlacedLoop, flow: Flow) -> None:
        self._placed = placed
        self._flow = flow
        chain = (*placed.ancestors, placed.loop)
        self._chain = chain[: tied_to(chain) + 1]

    def _text(self, start: int, end: int) -> str:
        return self._placed.source.text[start:end].decode("latin-1")

    @cached_property
    def _loop(self) -> Loop:
        loop = self._chain[-1]
        assert isinstance(loop, Loop)
        return loop

    @cached_property
    def offset(self) -> int | None:
        """The start of the line before which the statement goes. None if there is no such place."""
        spans = [self._loop.span, *(it.span for it in self._loop.directives)]
        first = min(it.start for it in spans)
        line = self._placed.source.text.rfind(b"\n", 0, first) + 1
        if not all(it.editable for it in spans) or not _CONSTRUCT_NAME.fullmatch(self._text(line, first)):
            return None
        headers = (self._text(it.header.start, it.header.end) for it in self._chain if isinstance(it, Loop))
        if self._placed.routine.pure or any(map(_CONCURRENT.search, headers)):
            return None
        around = (it for node in self._chain for it in openmp.directives_of(node))
        if any(openmp.named(it, "default") & {"private", "firstprivate"} for it in around):
            return None
        # Pointer assignments are among the statements of unknown effects.
        return None if any(it.effects is None for it in calls((self._loop,))) else line

    @cached_property
    def _unusable(self) -> set[str]:
        """Names that would mean something else before the loop than inside it."""
        private = (name for it in self._loop.directives for name in openmp.named(it, *_PRIVATISING))
        return {*INQUIRIES, *map(str.lower, private)}

    def whole(self, reference: Reference) -> Whole | None:
        """What the reference lies in throughout the nest."""
        variable, path, span = reference.variable, reference.path, reference.span
        is_known = variable.measurable and variable.storage is not Storage.THREAD
        if self.offset is None or not (
            is_known and span and span.editable and reference.type.kind in _NUMBERS
        ):
            return None
        rank = len(list(takewhile(lambda step: isinstance(step, Index), reversed(path))))
        leading = path[: len(path) - rank]
        if not all(self._is_steady(step.value) for step in leading if isinstance(step, Index)):
            return None
        written = "".join(_CONTINUATION.sub("", self._text(span.start, span.end)).lower().split())
        found, fields = _DESIGNATOR.fullmatch(written), [it.name for it in leading if isinstance(it, Field)]
        if not found or re.findall(r"%(\w+)", found[1]) != fields:
            return None
        if not self._unusable.isdisjoint(re.findall(r"(?<![%\w])\w+", found[1])):
            return None
        is_target = variable.target or Follow(Pointee.ANY) in path
        return Whole(found[1], rank, is_target, tuple(_guards(found[1], leading)))

    def _is_steady(self, subscript: Expression) -> bool:
        if isinstance(subscript, Reference) and not subscript.path:
            return subscript.variable.key not in self._flow.summary(self._loop).changed
        return isinstance(subscript, Literal)


def _guards(designator: str, path: Sequence[Step]) -> Iterator[str]:
    inquiries = [""]
    for step in path:
        if isinstance(step, Field):
            inquiries.append("")
        elif isinstance(step, Follow):
            inquiries[-1] = step.inquiry
    holder = ""
    for part, inquiry in zip(designator.split("%"), inquiries, strict=True):
        name, *subscripts = re.findall(r"\w+", part)
        if inquiry:
            yield f"{inquiry}({holder}{name})"
        for dimension, it in enumerate(subscripts, 1):
            yield f"{it} >= lbound({holder}{name}, {dimension}) .and. {it} <= ubound({holder}{name}, {dimension})"
        holder += f"{part}%"
