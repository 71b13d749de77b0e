"""All that a survey learns from one file alone: its routines, loops, calls and array references."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hotloop.results.survey.records import (
    ArrayDefinition,
    DirectiveLine,
    SurveyedFile,
    pack_details,
)
from hotloop.source.ir.expressions import Field, Reference
from hotloop.source.ir.loops import Directive, Language, PlacedLoop, Routine, SourceFile
from hotloop.surveying.metrics import ArrayUse, measure
from hotloop.surveying.operation_counts import CountedLoop, CountedReference, OperationCounter

_LONGEST_HEADER = 120
_FORTRAN = (Language.FORTRAN, Language.FIXED_FORTRAN)
_CONTINUATION = re.compile(rb"(?:&\s*)?(?:![^\n]*)?\n(?:\s*![^\n]*\n)*(?: {5}[^\s\w]| {5}\d|\s*&)?")


# Plain tuples, since these are pickled, and records would cost several times as much.
CallRow = tuple[str, int, int | None, int, tuple[str, ...]]
"""Name, line, loop, guards, and what the callee may be known as."""
RoutineRow = tuple[str, str, int, int, tuple[int, int, int], tuple[str, ...], list[CallRow]]
"""Name, kind, line, end line, its FOP, St and library calls, what it is known as, and its calls."""
LoopRow = tuple[
    str, int, int, int, int, int | None, str, tuple[Any, ...], tuple[Any, ...], tuple[DirectiveLine, ...], int
]
"""Id, line, end line, routine, depth, parent, header, metrics, features, directives and guards."""


class FileFacts(NamedTuple):
    file: SurveyedFile
    """Without routines and loops, which `linking` makes from the rows once it knows all callers."""
    routines: Sequence[RoutineRow] = ()
    loops: Sequence[LoopRow] = ()


def count_lines(content: bytes) -> int:
    return (content.count(b"\n") or content.count(b"\r")) + (content[-1:] not in b"\r\n")


def gather(source: SourceFile, root: Path | None = None) -> FileFacts:
    """With `root`, the files that declare its arrays are named from there."""
    routines: list[RoutineRow] = []
    loops: list[LoopRow] = []
    details = _Details(source, root)
    ids: dict[str, int] = {}
    for routine, counter, known_as in _counted_routines(source):
        first = len(loops)
        for counted in counter.loops:
            name = PlacedLoop(source, routine, counted.loop, (), counted.path).id
            # Overloads, and routines in two cpp branches, may share a name and a loop.
            ids[name] = ids.get(name, 0) + 1
            name += f"~{ids[name]}" if ids[name] > 1 else ""
            loops.append(_loop(name, source, len(routines), first, counted))
        details.add(counter.references, first)
        calls = [
            (call.name, line, None if loop is None else first + loop, guards, call.symbols or (call.name,))
            for call, line, loop, guards in counter.calls.values()
        ]
        span, tally = routine.span, counter.tally
        kind = "program" if routine.name == "main" and source.language not in _FORTRAN else routine.kind
        counts = tally.flops, tally.statements, tally.library_calls
        routines.append((routine.name, kind, span.line, span.end_line, counts, known_as, calls))
    lines = count_lines(source.text)
    file = SurveyedFile(source.file, source.language, lines, (), (), source.diagnostics, details.packed())
    return FileFacts(file, routines, loops)


def _counted_routines(source: SourceFile) -> list[tuple[Routine, OperationCounter, tuple[str, ...]]]:
    """Of a template's instantiations, the one with the most arithmetic stands for all."""
    chosen: dict[tuple[int, str], tuple[Routine, OperationCounter, tuple[str, ...]]] = {}
    for routine in source.routines:
        counter = OperationCounter(routine.body, shares_loops=source.language in _FORTRAN)
        known_as = routine.symbols or (routine.name,)
        place = routine.span.start, re.sub("<.*>", "", routine.name)
        if other := chosen.get(place):
            known_as = tuple(dict.fromkeys(other[2] + known_as))
            if other[1].tally.flops >= counter.tally.flops:
                routine, counter = other[:2]
        chosen[place] = routine, counter, known_as
    return list(chosen.values())


def _loop(name: str, source: SourceFile, routine: int, first: int, counted: CountedLoop) -> LoopRow:
    loop = counted.loop
    header = source.text[loop.header.start : loop.header.end]
    if b"\n" in header and source.language in _FORTRAN:
        header = _CONTINUATION.sub(b" ", header)
    metrics, features = measure(loop, counted.tally, counted.inner)
    return (
        name,
        loop.span.line,
        loop.span.end_line,
        routine,
        len(counted.path),
        None if counted.parent is None else first + counted.parent,
        b" ".join(header.split()).decode(errors="replace")[:_LONGEST_HEADER],
        tuple(metrics),
        tuple(features),
        tuple([_directive(each) for each in counted.directives if each.words[:1] != ("end",)]),
        counted.guards,
    )


def _directive(directive: Directive) -> DirectiveLine:
    construct = " ".join(directive.words)
    clauses = [f"{each.name}({each.argument})" if each.argument else each.name for each in directive.clauses]
    words = list(directive.words)
    if words and directive.clauses and directive.clauses[0].name == words[-1]:
        words.pop()  # As in `unroll(4)`, which is both.
    return DirectiveLine(directive.family, construct, " ".join(words + clauses), directive.span.line)


class _Details:
    def __init__(self, source: SourceFile, root: Path | None) -> None:
        self._source = source
        self._root = root
        self._definitions: dict[ArrayDefinition, int] = {}
        self._mentions: list[tuple[int, int, int, int, int, bool, bool]] = []

    def add(self, references: list[CountedReference], first_loop: int) -> None:
        """Those of one routine."""
        text = self._source.text
        numbers: dict[tuple[str, str, int], int] = {}
        for reference, use, loop, writes in references:
            if (span := reference.span) is None:
                continue
            array = reference.variable.key, use.array, use.rank
            number = numbers.get(array)
            if number is None:
                number = numbers[array] = self._define(reference, use)
            start = text.rfind(b"\n", 0, span.start) + 1
            end = span.end if span.line == span.end_line else text.find(b"\n", span.start)
            mention = (
                span.line,
                span.start - start,
                end - start,
                number,
                first_loop + loop,
                writes,
                use.indirect,
            )
            self._mentions.append(mention)

    def _define(self, reference: Reference, use: ArrayUse) -> int:
        source = self._source
        file, line = self._home(reference) or (None, None)
        if file and self._root and os.path.isabs(file):
            # Where a header is missing, the front end declares what it guesses in a file that is not there.
            file, line = (os.path.relpath(file, self._root), line) if os.path.exists(file) else (None, None)
        name = use.array if source.language in _FORTRAN else use.array.removeprefix("this%").replace("%", ".")
        definition = ArrayDefinition(name, reference.type.spelling, use.rank, file, line)
        return self._definitions.setdefault(definition, len(self._definitions))

    def _home(self, reference: Reference) -> tuple[str, int] | None:
        """Of the last name in the reference: for `domain.p(i)`, the member that the accessor returns."""
        fields = (step.home for step in reversed(reference.path) if type(step) is Field and step.home)
        variable = reference.variable
        here = (self._source.file, variable.declared.line) if variable.declared else None
        return next(fields, variable.home or here)

    def packed(self) -> bytes:
        return pack_details(list(self._definitions), self._mentions) if self._mentions else b""
