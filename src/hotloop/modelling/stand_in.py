"""Finds a small input that represents the target: the same functions take the same shares of the time."""

from collections.abc import Mapping
from dataclasses import replace

from hotloop.modelling.composition import Composition
from hotloop.modelling.planning.designs import Point, random_points
from hotloop.modelling.planning.planner import Experiment
from hotloop.project.model import Project
from hotloop.results.modelling.forecast import Forecast
from hotloop.results.modelling.models import Setting, describe

_CANDIDATES = 400
_ALIKE = 0.1
"""The share of the time that may lie in other functions than at the target."""
_LONG_ENOUGH = 0.3
"""Seconds. A shorter run is hard to time."""


def _seconds(composition: Composition, point: Mapping[str, Setting]) -> dict[str, float]:
    """Of each region that has a value there."""
    found = {}
    for name, fit in composition.regions.items():
        try:
            if name in composition.timed and fit.predictor:
                found[name] = max(sum(term.value(point) for term in fit.predictor.terms_at(point)), 0.0)
        except (ArithmeticError, ValueError):
            continue
    return found


def stand_in(experiment: Experiment, composition: Composition, target: Mapping[str, Setting]) -> Point:
    """Of the listed values, so the program is known to take them. Empty if no function has a model."""
    grid, wanted = experiment.grid, _seconds(composition, target)
    if not (whole := sum(wanted.values())):
        return {}
    levels = {name: grid.project.parameters[name].values for name in experiment.names}
    levels.update((name, (str(target[name]),)) for name in grid.levels if not grid.is_numeric(name))

    def merit(point: Point) -> tuple[bool, float, float, float]:
        there = _seconds(composition, experiment.settings(point))
        seconds = sum(there.values()) or 1e-9
        apart = sum(abs(there.get(name, 0) / seconds - part / whole) for name, part in wanted.items()) / 2
        leads = max(there, key=there.__getitem__, default=None) == max(wanted, key=wanted.__getitem__)
        return not leads, max(round(apart / _ALIKE), 1), -min(seconds, _LONG_ENOUGH), seconds

    return min(random_points(levels, grid.allows, _CANDIDATES), key=merit, default={})


def _with_defaults(project: Project, values: Point) -> Project:
    parameters = {
        name: replace(choices, default=values.get(name, choices.default))
        for name, choices in project.parameters.items()
    }
    return replace(project, parameters=parameters)


def sized(project: Project, target: Point, forecast: Forecast) -> tuple[Project, str]:
    """The project to tune: it runs on the stand-in and confirms at the target. With a sentence that says so."""
    small, whole = {**target, **forecast.stand_in}, forecast.time_of()
    worst = forecast.time_of(forecast.bottleneck)
    found = f"At {describe(target)}, the model gives no time to any one function."
    if worst and worst.share:
        found = f"At {describe(target)}, {worst.region} will take {worst.share:.0%} of the time."
    direct = replace(_with_defaults(project, target), confirm_run=None)
    if project.fill(project.whole_build, small) != project.fill(project.whole_build, target):
        return direct, f"{found} The search runs at that size, since a smaller one would need another build."
    if small == target or (whole and whole.prediction and whole.prediction.value < 3 * _LONG_ENOUGH):
        return direct, f"{found} The search runs at that size."
    confirming = replace(
        _with_defaults(project, small),
        confirm_run=f"{project.run}\n# at {describe(target)}",
        confirm_values=target,
        places={**project.places, "confirm_run": "--at"},
    )
    return (
        confirming,
        f"{found} The search runs at {describe(small)}, which represents it, and is confirmed at full size.",
    )
