"""Puts a project's latest models on its surveyed loops and routines."""

from dataclasses import dataclass, field

from hotloop.results.modelling.forecast import load_forecast
from hotloop.results.modelling.models import describe
from hotloop.results.modelling.taint import load_taint
from hotloop.results.survey.records import SurveyedLoop, SurveyedProject, SurveyedRoutine


@dataclass(frozen=True)
class RoutineModel:
    """Of a routine's own time over the whole run, without the timed routines that it calls."""

    region: str
    formula: str
    at: str
    seconds: float | None
    share: float | None
    interval: tuple[float, float] | None = None
    doubts: tuple[str, ...] = ()
    """The warnings of its own model, and of the whole run's, of which it is a share."""


@dataclass(frozen=True)
class Modelled:
    """Of a template's instances, the costliest stands for all."""

    _loops: dict[tuple[str, int], RoutineModel] = field(default_factory=dict)
    _functions: dict[str, dict[int, RoutineModel]] = field(default_factory=dict)

    def loop(self, loop: SurveyedLoop) -> RoutineModel | None:
        """That of the routine which holds it. An OpenMP loop may be known by the line of its directive."""
        lines = (loop.line, *(directive.line for directive in loop.directives))
        return next(filter(None, (self._loops.get((loop.file, line)) for line in lines)), None)

    def routine(self, file: str, routine: SurveyedRoutine) -> RoutineModel | None:
        in_file = self._functions.get(file, {})
        return in_file.get(min((n for n in in_file if routine.line <= n <= routine.end_line), default=0))


def modelled(project: SurveyedProject) -> Modelled:
    """The taint result says where each function is, so nothing is known of a file that has changed since."""
    forecast, taint = load_forecast(project.root), load_taint(project.root)
    if not forecast or not taint:
        return Modelled()
    total = forecast.time_of()
    general = (*(total.warnings if total else ()), *forecast.warnings)
    models = {
        name: RoutineModel(
            name,
            model.formula,
            describe(forecast.at),
            model.prediction.value if model.prediction else None,
            model.share,
            (model.prediction.low, model.prediction.high) if model.prediction else None,
            tuple(dict.fromkeys((*model.warnings, *general))),
        )
        for name, function in taint.functions.items()
        if function.line and (model := forecast.time_of(name))
    }
    models = dict(sorted(models.items(), key=lambda entry: entry[1].share or 0.0))
    functions: dict[str, dict[int, RoutineModel]] = {}
    for name, found in models.items():
        functions.setdefault(taint.functions[name].file, {})[taint.functions[name].line] = found
    loops = [loop for loop in taint.loops if loop.function in models and not loop.recursion]
    loops.sort(key=lambda loop: models[loop.function].share or 0.0)
    return Modelled({(loop.file, loop.line): models[loop.function] for loop in loops}, functions)
