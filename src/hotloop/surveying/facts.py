"""All that a survey learns from one file alone: its routines, loops, calls and array references."""

from __future__ import annotations

import re
from typing import NamedTuple

from hotloop.results.survey import (
    CallSite,
    Definition,
    DirectiveLine,
    FileDetails,
    Mention,
    SurveyedFile,
    SurveyedLoop,
    SurveyedRoutine,
)
from hotloop.source.loops import Directive, Language, PlacedLoop, Routine, SourceFile
from hotloop.surveying.counting import CountedLoop, CountedReference, Counter
from hotloop.surveying.metrics import ArrayUse, measure

_LONGEST_HEADER = 120
_FORTRAN = (Language.FORTRAN, Language.FIXED_FORTRAN)
_CONTINUATION = re.compile(rb"(?:&\s*)?(?:![^\n]*)?\n(?:\s*![^\n]*\n)*(?: {5}[^\s\w]| {5}\d|\s*&)?")


class Linkage(NamedTuple):
    """The names that join a routine to the others."""

    known_as: tuple[str, ...]
    calls: tuple[tuple[str, ...], ...]
    """For each of its call sites, what the callee may be known as."""


class FileFacts(NamedTuple):
    file: SurveyedFile
    """Its calls have no targets yet, and MLL counts only the loops of the same routine."""
    linkage: tuple[Linkage, ...] = ()
    """One for each routine."""


def count_lines(content: bytes) -> int:
    return (content.count(b"\n") or content.count(b"\r")) + (content[-1:] not in b"\r\n")


def gather(source: SourceFile) -> FileFacts:
    routines: list[SurveyedRoutine] = []
    linkage = []
    loops: list[SurveyedLoop] = []
    details = _Details(source)
    ids: dict[str, int] = {}
    for routine, counter, known_as in _counted_routines(source):
        first = len(loops)
        for counted in counter.loops:
            name = PlacedLoop(source, routine, counted.loop, (), counted.path).id
            # Overloads, and routines in two cpp branches, may share a name and a loop.
            ids[name] = ids.get(name, 0) + 1
            name += f"~{ids[name]}" if ids[name] > 1 else ""
            loops.append(_loop(name, source, routine.name, len(routines), first, counted))
        for reference in counter.references:
            details.add(reference, first)
        calls = counter.calls.values()
        sites = tuple(
            CallSite(call.name, line, None if loop is None else first + loop, (), guards)
            for call, line, loop, guards in calls
        )
        span, tally = routine.span, counter.tally
        kind = "program" if routine.name == "main" and source.language not in _FORTRAN else routine.kind
        routines.append(
            SurveyedRoutine(
                routine.name, kind, span.line, span.end_line, sites, FOP=tally.flops, St=tally.statements
            )
        )
        linkage.append(Linkage(known_as, tuple(each.call.symbols or (each.call.name,) for each in calls)))
    file = SurveyedFile(
        source.file,
        source.language,
        count_lines(source.text),
        tuple(routines),
        tuple(loops),
        source.diagnostics,
        details.packed(),
    )
    return FileFacts(file, tuple(linkage))


def _counted_routines(source: SourceFile) -> list[tuple[Routine, Counter, tuple[str, ...]]]:
    """Of a template's instantiations, the one with the most arithmetic stands for all."""
    chosen: dict[tuple[int, str], tuple[Routine, Counter, tuple[str, ...]]] = {}
    for routine in source.routines:
        counter = Counter(routine.body, shares_loops=source.language in _FORTRAN)
        known_as = routine.symbols or (routine.name,)
        place = routine.span.start, re.sub("<.*>", "", routine.name)
        if other := chosen.get(place):
            known_as = tuple(dict.fromkeys(other[2] + known_as))
            if other[1].tally.flops >= counter.tally.flops:
                routine, counter = other[:2]
        chosen[place] = routine, counter, known_as
    return list(chosen.values())


def _loop(
    name: str, source: SourceFile, function: str, routine: int, first: int, counted: CountedLoop
) -> SurveyedLoop:
    loop, depth = counted.loop, len(counted.path)
    header = source.text[loop.header.start : loop.header.end]
    if source.language in _FORTRAN and b"\n" in header:
        header = _CONTINUATION.sub(b" ", header)
    return SurveyedLoop(
        name,
        source.file,
        loop.span.line,
        loop.span.end_line,
        function,
        routine,
        depth,
        None if counted.parent is None else first + counted.parent,
        b" ".join(header.split()).decode(errors="replace")[:_LONGEST_HEADER],
        *measure(loop, counted.tally, counted.inner),
        tuple([_directive(each) for each in counted.directives if each.words[:1] != ("end",)]),
        counted.guards,
        MLL=depth - 1,
    )


def _directive(directive: Directive) -> DirectiveLine:
    construct = " ".join(directive.words)
    clauses = [f"{each.name}({each.argument})" if each.argument else each.name for each in directive.clauses]
    words = list(directive.words)
    if words and directive.clauses and directive.clauses[0].name == words[-1]:
        words.pop()  # As in `unroll(4)`, which is both.
    return DirectiveLine(directive.family, construct, " ".join(words + clauses), directive.span.line)


class _Details:
    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._definitions: dict[Definition, int] = {}
        self._numbers: dict[ArrayUse, int] = {}
        self._mentions: list[Mention] = []

    def add(self, counted: CountedReference, first_loop: int) -> None:
        reference, use, loop, writes = counted
        span, text = reference.span, self._source.text
        if span is None:
            return
        number = self._numbers.get(use)
        if number is None:
            variable = reference.variable
            home = variable.home or (
                (self._source.file, variable.declared.line) if variable.declared else None
            )
            name = use.array if self._source.language in _FORTRAN else use.array.replace("%", ".")
            definition = Definition(name, reference.type.spelling, use.rank, *(home or (None, None)))
            number = self._numbers[use] = self._definitions.setdefault(definition, len(self._definitions))
        start = text.rfind(b"\n", 0, span.start) + 1
        end = span.end if span.line == span.end_line else text.find(b"\n", span.start)
        self._mentions.append(
            Mention(
                span.line, span.start - start, end - start, number, first_loop + loop, writes, use.indirect
            )
        )

    def packed(self) -> bytes:
        return (
            FileDetails(tuple(self._definitions), tuple(self._mentions)).packed() if self._mentions else b""
        )
