"""The point that `--at` names, checked before anything is built."""

from collections.abc import Mapping
from difflib import get_close_matches

from hotloop.errors import InputError
from hotloop.modelling.fitting.measurements import choice_name, setting
from hotloop.modelling.fitting.summary import parse_target
from hotloop.modelling.planning.designs import Point
from hotloop.modelling.planning.grid import are_numbers, grid_of, number
from hotloop.project.model import Project
from hotloop.results.modelling.models import Setting, describe


def target_of(project: Project, at: str | Mapping[str, Setting] | None) -> Point:
    """Parameters that `at` leaves out keep their defaults. Without `at` it is the largest listed point."""
    grid = grid_of(project)
    if not at:
        return grid.largest()
    target = {name: choices.default for name, choices in project.parameters.items()}
    for given, value in (parse_target(at) if isinstance(at, str) else at).items():
        alike = [name for name in target if name.casefold() == given.casefold()]
        name = alike[0] if len(alike) == 1 else given
        if name not in target:
            close = get_close_matches(given, list(target), n=1)
            advice = f"Did you mean '{close[0]}'?" if close else f"There are: {', '.join(target)}."
            raise InputError(f"--at: there is no parameter '{given}'. {advice}")
        target[name] = _value(name, setting(value), project.parameters[name].values)
    if broken := next(
        (rule for rule in project.constraints if not rule.holds({**_knobs(project), **target})), None
    ):
        raise InputError(f"--at: {describe(target)} does not meet '{broken.text}' ({broken.place})")
    return target


def _knobs(project: Project) -> Point:
    return {name: choices.default for name, choices in project.knobs.items()}


def _value(name: str, value: Setting, listed: tuple[str, ...]) -> str:
    if same := [each for each in listed if setting(each) == value]:
        return same[0]
    if not are_numbers(listed):
        raise InputError(f"--at: {name}={choice_name(value)} is not one of its choices: {', '.join(listed)}")
    if isinstance(value, str):
        raise InputError(f"--at: {name} needs a number, not '{value}'")
    if len(set(listed)) == 1:
        raise InputError(
            f"--at: only {name}={listed[0]} is listed. List five values of it under `parameters`."
        )
    if value <= 0 < min(map(number, listed)):
        raise InputError(f"--at: {name} must be above zero, as its listed values are")
    return str(int(value)) if value.is_integer() else repr(value)
