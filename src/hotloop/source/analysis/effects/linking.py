"""Works out what each call does from the bodies of its callees, bottom-up and across files."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.effects.dummies import bound_call, procedure_summary
from hotloop.source.analysis.effects.exits import ExitPlaces, always_fails, failing_call, with_error_exits
from hotloop.source.analysis.effects.interoperation import across_languages, c_symbol
from hotloop.source.analysis.effects.libraries import library_doubt
from hotloop.source.analysis.effects.summaries import Summary, summarise, with_effects
from hotloop.source.analysis.effects.trees import with_calls, with_ranges
from hotloop.source.analysis.teams import (
    rounds_by_team,
    teams_in,
    threaded_calls,
    with_serial_calls,
    without_teams,
)
from hotloop.source.ir.expressions import Call, Doubt, SerialEffects
from hotloop.source.ir.loops import Node, Routine, SourceFile

_PARAMETERS_AND_BODY = rb"\s*\((?:[^;{}()]|\([^;{}()]*\))*\)(?:[\w\s]|/\*.*?\*/|//.*)*+\{"
_OVERLAID = "equivalence"
Search = Callable[[re.Pattern[bytes], bool], Iterable[SourceFile]]
"""Reads the project's further files whose text has a match, or with True also those whose headers have one."""


@dataclass(frozen=True, eq=False)
class Definition:
    source: SourceFile
    routine: Routine


def definition_of(name: str) -> re.Pattern[bytes]:
    """Finds the text that may define a C or C++ function."""
    return re.compile(re.escape(name.encode(errors="replace")) + _PARAMETERS_AND_BODY)


class CallGraph:
    """A routine is read, resolved and summarised only when something asks for it, and then once."""

    def __init__(self, files: Sequence[SourceFile], search: Search) -> None:
        self._search = search
        self._files: dict[int, SourceFile] = {}
        self._definitions: dict[str, list[Definition]] = defaultdict(list)
        self._labelled: dict[str, list[Definition]] = defaultdict(list)
        self._resolved: dict[int, Routine] = {}
        self._summaries: dict[int, Summary] = {}
        self._serial_summaries: dict[int, Summary] = {}
        self._naming: dict[str, list[SourceFile]] = {}
        self._exits = ExitPlaces()
        self._sought: set[str] = set()
        self._add(files)
        self.fortran_files = [it for it in files if it.language.is_fortran]
        self._has_exit_handlers = bool(self.naming("atexit"))

    def _add(self, files: Iterable[SourceFile]) -> None:
        for source in files:
            if id(source) not in self._files:
                self._files[id(source)] = source
                for routine in source.routines:
                    self._labelled[routine.label].append(Definition(source, routine))
                    for symbol in routine.symbols:
                        self._definitions[symbol].append(Definition(source, routine))

    def naming(self, word: str) -> list[SourceFile]:
        """Every reading of a file whose text has this word."""
        if word not in self._naming:
            pattern = re.compile(rb"\b%b\b" % re.escape(word.encode(errors="replace")))
            self._add(self._search(pattern, True))
            self._naming[word] = [it for it in self._files.values() if pattern.search(it.text)]
        return self._naming[word]

    def definitions(self, call: Call, caller: SourceFile) -> list[list[Definition]]:
        """For each routine that the call may reach. A build may define one in each of several programs."""
        found = []
        for symbol in call.symbols or (call.name,) * caller.language.is_fortran:
            own = [it for it in self._definitions[symbol] if it.source is caller]
            if not (own or caller.language.is_fortran or symbol in self._sought):
                self._sought.add(symbol)
                self._add(self._search(definition_of(call.name.rpartition("::")[2]), False))
            found.append(
                own
                or list({(it.source.file, it.routine.span): it for it in self._definitions[symbol]}.values())
            )
        return found

    def resolved(self, source: SourceFile, routine: Routine) -> Routine:
        """With the effects of its calls, or the reason why they are not known."""
        if id(routine) not in self._resolved:
            changed = Flow(source, routine).changed if source.language.is_fortran else frozenset()
            body = with_calls(routine.body, partial(self._resolve, source, changed))
            body = body if self._has_exit_handlers else with_error_exits(body, source, self._exits)
            if source.language.is_fortran:
                body = _with_common_blocks_checked(body)
            self._resolved[id(routine)] = replace(routine, body=body)
        return self._resolved[id(routine)]

    def _resolve(self, source: SourceFile, changed: frozenset[str], call: Call) -> Call:
        is_open = call.effects is None and (call.symbols or not call.doubt)
        if call.intrinsic or not (
            call.by_reference and (call.label or not call.doubt) if source.language.is_fortran else is_open
        ):
            return call
        found = [] if call.label else self.definitions(call, source)
        if not any(found) and call.effects is None and (other := self._foreign(call, source)):
            return across_languages(self._summary(other), call, source.language.is_fortran)
        if not (found and all(found)):
            is_told = call.effects is not None or call.doubt
            return call if is_told else replace(call, doubt=library_doubt(call.name))
        answers = list(
            filter(None, (self._answer(call, source, it, changed) for each in found for it in each))
        )
        unknown = next((it for it in answers if it.effects is None), None)
        if unknown or not answers:
            doubt = unknown.doubt if unknown else Doubt("its arguments do not fit its definition")
            serial = answers[0].serial if len(answers) == 1 else None
            return call if call.effects is not None else replace(call, doubt=doubt, serial=serial)
        return answers[0] if len(answers) == 1 else _any_of(answers)

    def _foreign(self, call: Call, caller: SourceFile) -> Definition | None:
        """The one definition in the other language."""
        if not caller.language.is_fortran:
            found = self._labelled[call.name] if call.symbols == (c_symbol(call.name),) else []
        elif call.label or call.symbols in ((), (call.name,)):
            label = call.label or f"{call.name}_"
            if c_symbol(label) not in self._sought:
                self._sought.add(c_symbol(label))
                self._add(self._search(definition_of(label), False))
            found = self._definitions[c_symbol(label)]
        else:
            return None
        return found[0] if len({(it.source.file, it.routine.span) for it in found}) == 1 else None

    def _answer(
        self, call: Call, caller: SourceFile, callee: Definition, changed: frozenset[str]
    ) -> Call | None:
        call = replace(call, effects=None, doubt=None)
        if not self._has_exit_handlers and always_fails(callee.routine, callee.source):
            return failing_call(call, caller, self._exits) or replace(call, doubt=self._summary(callee).doubt)
        summary = self._summary(callee)
        if summary.effects is None:
            return replace(call, doubt=summary.doubt, serial=self._serial(call, callee, changed))
        return _applied(summary, call, callee, changed)

    def _serial(self, call: Call, callee: Definition, changed: frozenset[str]) -> SerialEffects | None:
        routine = self._resolved.get(id(callee.routine))
        if not routine or not (any(teams_in(routine.body)) or threaded_calls(routine.body)):
            return None
        if id(routine) not in self._serial_summaries:
            body = with_serial_calls(without_teams(routine.body))
            body = body if callee.source.language.is_fortran else with_ranges(body)
            self._serial_summaries[id(routine)] = _summary_of(callee.source, replace(routine, body=body))
        found = _applied(self._serial_summaries[id(routine)], call, callee, changed)
        if not found or found.effects is None:
            return None
        # What is set under a `private` clause is only a copy.
        effects = tuple(replace(it, kills=False) for it in found.effects)
        return SerialEffects(effects, found.stack, found.exits, rounds_by_team(routine.body))

    def _summary(self, callee: Definition) -> Summary:
        source, routine = callee.source, callee.routine
        if id(routine) not in self._summaries:
            self._summaries[id(routine)] = Summary((), None, doubt=Doubt("it calls itself"))
            if routine.doubt:
                summary = Summary((), None, doubt=Doubt(f"it {routine.doubt}"))
            else:
                summary = _summary_of(source, self.resolved(source, routine))
            self._summaries[id(routine)] = summary
        return self._summaries[id(routine)]


def _summary_of(source: SourceFile, routine: Routine) -> Summary:
    if source.language.is_fortran:
        return procedure_summary(source, routine)
    return summarise((routine.this, *routine.arguments) if routine.this else routine.arguments, routine.body)


def _applied(summary: Summary, call: Call, callee: Definition, changed: frozenset[str]) -> Call | None:
    """None if the arguments do not fit."""
    if callee.source.language.is_fortran:
        return bound_call(summary, call, changed)
    fits = summary.effects is not None and len(call.arguments) == len(summary.parameters)
    return with_effects(summary, call, call.arguments) if fits else None


def _any_of(answers: Sequence[Call]) -> Call:
    """One call that may do what any of them does."""
    effects = dict.fromkeys(replace(it, kills=False) for one in answers for it in one.effects or ())
    stacks = [it.stack for it in answers]
    return replace(
        answers[0],
        effects=tuple(effects),
        value=None,
        stack=None if None in stacks else max(it or 0 for it in stacks),
        exits=frozenset[str]().union(*(it.exits for it in answers)),
    )


def _with_common_blocks_checked(body: tuple[Node, ...]) -> tuple[Node, ...]:
    """Names tell nothing of a COMMON block that a routine and its callees lay out in two ways."""
    if not any(_layout(it.reference.variable.key) for call in calls(body) for it in call.effects or ()):
        return body
    layouts: dict[str, set[str]] = defaultdict(set)
    written = set()
    for mention in mentions(body):
        if found := _layout(mention.reference.variable.key):
            layouts[found[0]].add(found[1])
            written |= {found[0]} if mention.writes else set()
    # An EQUIVALENCE may reach into any block.
    overlaid = _OVERLAID in layouts and len(layouts) > 1 and bool(written)
    mixed = {block for block, seen in layouts.items() if overlaid or (len(seen) > 1 and block in written)}

    def checked(call: Call) -> Call:
        for found in filter(
            None, (_layout(it.reference.variable.key) for it in call.effects or () if not it.passed)
        ):
            if found[0] in mixed:
                reason = f"it uses COMMON /{found[0]}/, which is laid out in more than one way"
                return replace(call, effects=None, doubt=Doubt(reason, "declare the block alike everywhere"))
        return call

    return with_calls(body, checked) if mixed else body


def _layout(key: str) -> tuple[str, str] | None:
    """The block and the layout of a variable in COMMON."""
    if key == _OVERLAID:
        return key, key
    parts = key.split("/")
    return (parts[1], parts[2]) if key.startswith("/") else None
