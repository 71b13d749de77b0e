"""Guesses how much of a run each nest does, by weighing the call graph with assumed trip counts."""

from dataclasses import dataclass
from typing import NamedTuple

from hotloop.results.survey.records import (
    RoutineKey,
    SurveyedFile,
    SurveyedLoop,
    SurveyedProject,
    SurveyedRoutine,
)
from hotloop.source.ir.loops import Language
from hotloop.surveying.metrics import LIBRARY_CALL_FLOPS
from hotloop.surveying.prediction.names import is_bookkeeping
from hotloop.surveying.prediction.nests import Nest

TRIPS = 8
"""Assumed of a loop that does not fix a smaller number. More would let depth outweigh all else."""
TAKEN = 0.5
"""The chance that an arm of a branch runs."""
RARELY = 0.01
"""The weight of a routine that is named for bookkeeping, and of a Fortran routine that nothing calls."""
_THROUGH_A_POINTER = 4.0
"""Calls of a C or C++ routine that nothing calls by name."""
_MOST = 1e60


class Effort(NamedTuple):
    entries: float
    """How often its routine is called."""
    cost: float
    """Its operations in one call of that routine, with those of callees that are in no nest of their own."""
    called_flops: float
    """The floating-point operations written in those callees."""
    drives: bool
    """Its calls lead to other nests."""


class _Call(NamedTuple):
    callee: int
    weight: float
    """Calls in one call of the caller."""
    nest: int | None


@dataclass(slots=True)
class _Routine:
    surveyed: SurveyedRoutine
    calls: list[_Call]
    unnamed_entries: float
    cost: float
    """Of one call, outside nests; and so is `flops`."""
    flops: float
    has_nests: bool = False
    entries: float = 0.0

    @property
    def main(self) -> bool:
        return self.surveyed.kind == "program"


def arithmetic(loop: SurveyedLoop) -> float:
    """FOP, with calls of the mathematics library at their real cost, and branches not always taken."""
    features = loop.features
    skipped = (1 - TAKEN) * features.guarded_flops
    return loop.metrics.FOP - skipped + LIBRARY_CALL_FLOPS * features.library_calls


def _trips(loop: SurveyedLoop) -> int:
    return TRIPS if loop.features.trips is None else max(1, min(TRIPS, loop.features.trips))


def _iterations_and_costs(file: SurveyedFile) -> tuple[list[float], list[float]]:
    """For each loop, in one call of its routine: its iterations, and the operations of its own statements."""
    iterations: list[float] = []
    own = [arithmetic(loop) + loop.metrics.AR[0] + loop.metrics.St for loop in file.loops]
    below = [0] * len(file.loops)
    for index, loop in enumerate(file.loops):
        starts = TAKEN**loop.guards
        if loop.parent is not None:
            starts *= iterations[loop.parent]
            own[loop.parent] -= own[index]
            below[loop.parent] = max(below[loop.parent], loop.features.height)
        iterations.append(min(_MOST, starts * _trips(loop)))
    # Height that no inner loop explains comes from array statements.
    return iterations, [
        count * max(1, operations) * TRIPS ** min(3, max(0, loop.features.height - 1 - inner))
        for loop, count, operations, inner in zip(file.loops, iterations, own, below, strict=True)
    ]


def _overrides(project: SurveyedProject) -> dict[str, list[RoutineKey]]:
    """The methods that nothing calls, by bare name: a virtual call names only the base class's."""
    files = [file for file in project.files if file.language is Language.CXX]
    calls = (call for file in files for routine in file.routines for call in routine.calls)
    called = {target for call in calls for target in call.targets}
    found: dict[str, list[RoutineKey]] = {}
    for file in files:
        for index, routine in enumerate(file.routines):
            if "::" in routine.name and (file.file, index) not in called:
                found.setdefault(routine.name.rpartition("::")[2], []).append(RoutineKey(file.file, index))
    return {name: keys for name, keys in found.items() if len(keys) <= TRIPS}


class _Graph:
    """The routines of a project, numbered through its files, and for each nest its routine and own cost."""

    def __init__(self, project: SurveyedProject, nests: list[Nest]) -> None:
        self.routines: list[_Routine] = []
        self.homes = [0] * len(nests)
        self.costs = [0.0] * len(nests)
        self._overrides = _overrides(project)
        self._first, total = {}, 0
        for file in project.files:
            self._first[file.file] = total
            total += len(file.routines)
        owners: dict[str, dict[int | None, int]] = {file.file: {} for file in project.files}
        for number, nest in enumerate(nests):
            owners[nest.file.file].update(dict.fromkeys(nest.indices, number))
        for file in project.files:
            self._add(file, owners[file.file])
        for nest, home in zip(nests, self.homes, strict=True):
            routine, flops = self.routines[home], arithmetic(nest.loop)
            routine.has_nests = True
            routine.cost = max(1, routine.cost - flops - nest.loop.metrics.St)
            routine.flops = max(0, routine.flops - flops)

    def _add(self, file: SurveyedFile, owner: dict[int | None, int]) -> None:
        iterations, costs = _iterations_and_costs(file)
        unnamed = _THROUGH_A_POINTER if file.language in (Language.C, Language.CXX) else RARELY
        for routine in file.routines:
            calls = []
            for call in routine.calls:
                targets = call.targets
                if file.language is Language.CXX:
                    targets += tuple(self._overrides.get(call.name.rpartition("::")[2], ()))
                weight = (1.0 if call.loop is None else iterations[call.loop]) * TAKEN**call.guards
                for name, index in targets:
                    calls.append(
                        _Call(self._first[name] + index, weight / len(targets), owner.get(call.loop))
                    )
            flops = routine.FOP + LIBRARY_CALL_FLOPS * routine.library_calls
            self.routines.append(_Routine(routine, calls, unnamed, 1 + flops + routine.St, flops))
        for index, loop in enumerate(file.loops):
            home = self._first[file.file] + loop.routine
            if index in owner:
                self.homes[owner[index]] = home
                self.costs[owner[index]] += costs[index]
            else:
                self.routines[home].cost += costs[index]


def _callees_first(routines: list[_Routine]) -> list[int]:
    """Also drops each call that closes a cycle, as seen from the main programs."""
    order: list[int] = []
    done: dict[int, bool] = {}
    for root in sorted(range(len(routines)), key=lambda number: not routines[number].main):
        stack = [root]
        while stack:
            number = stack[-1]
            if number not in done:
                done[number] = False
                routine = routines[number]
                routine.calls = [call for call in routine.calls if done.get(call.callee, True)]
                stack.extend({call.callee for call in routine.calls if call.callee not in done})
            elif not done[stack.pop()]:
                done[number] = True
                order.append(number)
    return order


def _count_entries(routines: list[_Routine], callers_first: list[int]) -> None:
    library = not any(routine.main for routine in routines)
    for number in callers_first:
        routine = routines[number]
        if not routine.entries:
            routine.entries = 1.0 if routine.main or library else routine.unnamed_entries
        routine.entries = min(_MOST, routine.entries)
        if not routine.main and is_bookkeeping(routine.surveyed.name):
            routine.entries *= RARELY
        for call in routine.calls:
            routines[call.callee].entries += routine.entries * call.weight


def estimate_effort(project: SurveyedProject, nests: list[Nest]) -> list[Effort]:
    graph = _Graph(project, nests)
    routines, costs = graph.routines, graph.costs
    order = _callees_first(routines)
    _count_entries(routines, order[::-1])
    called_flops, drives = [0.0] * len(nests), [False] * len(nests)
    for number in order:
        routine = routines[number]
        for call in routine.calls:
            callee = routines[call.callee]
            routine.has_nests |= callee.has_nests
            if call.nest is None:
                routine.cost = min(_MOST, routine.cost + call.weight * callee.cost)
                routine.flops = min(_MOST, routine.flops + callee.flops)
            else:
                costs[call.nest] += call.weight * callee.cost
                called_flops[call.nest] += callee.flops
                drives[call.nest] |= callee.has_nests
    return list(map(Effort, (routines[home].entries for home in graph.homes), costs, called_flops, drives))
