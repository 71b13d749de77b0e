"""Puts a project's stored taint result on its surveyed loops and routines."""

from collections import defaultdict
from dataclasses import dataclass, field

from hotloop.results.modelling.taint import Taint, TaintedFunction, TaintedLoop, Terms, load_taint, simplest
from hotloop.results.survey.records import SurveyedLoop, SurveyedProject, SurveyedRoutine


@dataclass(frozen=True)
class LoopTaint:
    parameters: tuple[str, ...] | None
    """None if nothing is known."""
    trips: int


@dataclass(frozen=True)
class Tainted:
    """The instances of a template are taken together."""

    taint: Taint | None = None
    _loops: dict[tuple[str, int], list[TaintedLoop]] = field(default_factory=dict)
    _functions: dict[str, list[TaintedFunction]] = field(default_factory=dict)

    def loop(self, loop: SurveyedLoop) -> LoopTaint | None:
        """An OpenMP loop may be known by the line of its directive."""
        lines = (loop.line, *(directive.line for directive in loop.directives))
        found = [each for line in lines for each in self._loops.get((loop.file, line), ())]
        ran = [each.parameters for each in found if each.parameters is not None]
        parameters = tuple(sorted({name for names in ran for name in names})) if ran else None
        return LoopTaint(parameters, sum(each.trips for each in found)) if found else None

    def routine(self, file: str, routine: SurveyedRoutine) -> Terms | None:
        """What decides one call, callees included. None if that is not known."""
        inside = [
            each for each in self._functions.get(file, ()) if routine.line <= each.line <= routine.end_line
        ]
        first = min((each.line for each in inside), default=0)  # later ones are lambdas and internal routines
        found = [each for each in inside if each.line == first and (each.calls or not each.unknown)]
        return simplest(term for each in found for term in each.terms) if found else None


def tainted(project: SurveyedProject) -> Tainted:
    """Nothing is known of a file that has changed since the analysis."""
    if not (taint := load_taint(project.root)):
        return Tainted()
    loops, functions = defaultdict(list), defaultdict(list)
    for loop in taint.loops:
        if not loop.recursion:
            loops[loop.file, loop.line].append(loop)
    for function in taint.functions.values():
        functions[function.file].append(function)
    return Tainted(taint, dict(loops), dict(functions))
