"""What a routine's callers show of its arguments: that they lie apart, or that two of them are one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.dependence.updates import same_value
from hotloop.source.analysis.dependence.values import Values
from hotloop.source.analysis.effects.dummies import actual_arguments, section_of
from hotloop.source.analysis.effects.linking import CallGraph
from hotloop.source.analysis.effects.references import addressed, mapped
from hotloop.source.analysis.effects.trees import with_expressions
from hotloop.source.ir.expressions import (
    Call,
    Expression,
    Follow,
    Index,
    Kind,
    Operation,
    Pointee,
    Reference,
    Step,
    Storage,
    Variable,
)
from hotloop.source.ir.loops import Aliasing, Routine, SourceFile

_Site = tuple[SourceFile, Routine, Call]


class Callers:
    def __init__(self, graph: CallGraph) -> None:
        self._graph = graph
        self._calls: dict[int, list[Call]] = {}
        self._apart: dict[int, frozenset[str]] = {}
        self._aliased: dict[int, tuple[Aliasing, ...]] = {}

    def _sites(self, routine: Routine, files: list[SourceFile]) -> Iterator[_Site]:
        for source in files:
            for caller in source.routines:
                if id(caller) not in self._calls:
                    self._calls[id(caller)] = [
                        it for it in calls(caller.body) if isinstance(it, Call) and not it.intrinsic
                    ]
                for call in self._calls[id(caller)]:
                    if not set(call.symbols or (call.name,)).isdisjoint(routine.symbols):
                        yield source, caller, call

    def apart(self, source: SourceFile, routine: Routine) -> frozenset[str]:
        """The keys of the pointer parameters that, at every call, are the only way to what they point into."""
        if id(routine) not in self._apart:
            self._apart[id(routine)] = frozenset()  # what a recursive call finds
            self._apart[id(routine)] = self._find_apart(source, routine)
        return self._apart[id(routine)]

    def _find_apart(self, source: SourceFile, routine: Routine) -> frozenset[str]:
        pointers = {n: it for n, it in enumerate(routine.arguments) if it.type.kind is Kind.POINTER}
        if not (routine.internal and pointers):
            return frozenset()
        sites = list(self._sites(routine, [source]))
        # A call that this reading does not show, in an inactive branch or a macro, would leave the name in the text.
        name = routine.name.rpartition(":")[2].encode(errors="replace")
        if not sites or _named(name, source.text) != len(sites) + _declarations(name, source.text):
            return frozenset()
        body = self._graph.resolved(source, routine).body
        used = list(mentions(body))
        by_name = {it.reference.variable.key for it in used}
        moved = Flow(source, routine).changed
        found = {n for n, it in pointers.items() if not it.escapes and it.key not in moved}
        read_only = {n for n in found if re.match(r"const\b[^*]*[*&\[][^*]*$", pointers[n].type.spelling)}
        for _, caller, call in sites:
            if len(call.arguments) != len(routine.arguments) or caller.doubt:
                return frozenset()
            objects = {n: self._object(source, caller, call.arguments[n]) for n in pointers}
            for n, own in objects.items():
                shares = any(it == own and not {n, m} <= read_only for m, it in objects.items() if m != n)
                if own is None or own in by_name or shares:
                    found.discard(n)
        return frozenset(pointers[n].key for n in found)

    def _object(self, source: SourceFile, caller: Routine, argument: Expression) -> str | None:
        """The key of the variable that an argument points into, or that alone holds what it points into."""
        while isinstance(argument, Operation) and argument.operator == "cast":
            argument = argument.operands[0]
        place = addressed(argument)
        if isinstance(argument, Reference):
            place = replace(argument, path=(*argument.path, Follow(argument.type.pointee)))
        if not isinstance(place, Reference):
            return None
        variable, follows = place.variable, [it for it in place.path if isinstance(it, Follow)]
        if not follows:
            return variable.key
        if len(follows) > 1 or place.path[0] is not follows[0] or variable.storage is Storage.UNKNOWN:
            return None
        # What a container holds may be reached through the container too.
        is_own = variable.storage is not Storage.ARGUMENT and variable.type.kind is Kind.POINTER
        is_fresh = is_own and follows[0].pointee is not Pointee.ANY
        return variable.key if is_fresh and "restrict" not in variable.type.spelling else None

    def aliased(self, source: SourceFile, routine: Routine) -> tuple[Aliasing, ...]:
        """The pairs of a Fortran procedure's variables that some call visibly makes one."""
        if id(routine) not in self._aliased:
            self._aliased[id(routine)] = ()
            found = {it.keys: it for it in self._find_aliased(source, routine)} if routine.arguments else {}
            self._aliased[id(routine)] = tuple(found.values())
        return self._aliased[id(routine)]

    def _find_aliased(self, source: SourceFile, routine: Routine) -> Iterator[Aliasing]:
        dummies = {it.key: it for it in routine.arguments if it.escapes}
        shared: dict[str, Variable] | None = None
        for file, caller, call in self._sites(routine, self._graph.fortran_files):
            actuals = actual_arguments(routine.arguments, call) or {}
            places = {key: it for key, it in actuals.items() if isinstance(it, Reference) and key in dummies}
            where = f"the call at {file.file}:{call.span.line if call.span else caller.span.line}"
            inherited = {it.keys for it in self.aliased(file, caller)}
            for (a, first), (b, second) in combinations(places.items(), 2):
                if (
                    _visibly_overlap(first, second)
                    or frozenset((first.variable.key, second.variable.key)) in inherited
                ):
                    names = f"{dummies[a].name} and {dummies[b].name}"
                    yield Aliasing(
                        frozenset((a, b)), f"{where} passes the same data for {names}, which Fortran forbids"
                    )
            if shared is None:
                body = self._graph.resolved(source, routine).body
                shared = {it.reference.variable.key: it.reference.variable for it in mentions(body)}
            for key, place in places.items():
                is_whole = all(it.whole for it in place.path if isinstance(it, Index))
                if (
                    is_whole
                    and place.variable.key in shared
                    and place.variable.key not in dummies
                    and caller is not routine
                ):
                    names = f"{place.variable.name}, which {routine.name} also uses by name, for {dummies[key].name}"
                    yield Aliasing(frozenset((key, place.variable.key)), f"{where} passes {names}")


def _named(name: bytes, text: bytes) -> int:
    code = re.sub(rb'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', b" ", text, flags=re.DOTALL)
    return len(re.findall(rb"\b" + re.escape(name) + rb"\b", code))


def _declarations(name: bytes, text: bytes) -> int:
    return len(re.findall(rb"\bstatic\b[\w\s*&:<>]*\b" + re.escape(name) + rb"\s*\(", text)) or 1


def _visibly_overlap(a: Reference, b: Reference) -> bool:
    """Parts whose distance the text does not settle, as in a work array, are taken to be apart."""
    pairs = list(zip(a.path, b.path, strict=False))
    return a.variable.key == b.variable.key and all(_meet(x, y) for x, y in pairs)


def _meet(a: Step, b: Step) -> bool:
    if not (isinstance(a, Index) and isinstance(b, Index)):
        return a == b
    if a.whole or b.whole or same_value(a.value, b.value):
        return True
    if not (section_of(a) or section_of(b)):
        return False
    values = Values(frozenset(), frozenset())
    (first, last, *step), (other_first, other_last, *other_step) = (
        [values.integer(it) for it in section_of(each) or (each.value, each.value)] for each in (a, b)
    )
    gaps = (first - other_last).constant or 0, (other_first - last).constant or 0
    is_dense = all(it.constant == 1 for it in (*step, *other_step))
    return is_dense and (first - other_first).constant is not None and max(gaps) <= 0


def with_pointees(routine: Routine, apart: frozenset[str]) -> Routine:
    """With each of these parameters as the only holder of what it points into."""

    def owning(place: Reference) -> Expression:
        first = place.path[0] if place.path else None
        if place.variable.key in apart and isinstance(first, Follow) and first.pointee is Pointee.ANY:
            return replace(place, path=(replace(first, pointee=Pointee.OWNED), *place.path[1:]))
        return place

    return (
        replace(routine, body=with_expressions(routine.body, lambda it: mapped(it, owning)))
        if apart
        else routine
    )
