"""What was measured: the input of the fitter, and the output of every reader."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from hotloop.results.modelling.models import Point, Setting

TIME = "time"
"""The metric of values that name none."""


@dataclass(frozen=True)
class Sample:
    """The repetitions at one point. All are finite."""

    point: Point
    values: tuple[float, ...]
    places: tuple[str, ...] = ()
    """Where each value was read, such as `times.csv:12`, if it was."""


@dataclass(frozen=True)
class Series:
    """One metric of one region. Its points differ, and all name the same parameters."""

    region: str
    metric: str
    samples: tuple[Sample, ...]
    warnings: tuple[str, ...] = ()
    """What its model should pass on, such as a line that was left out."""


@dataclass(frozen=True)
class Measurements:
    parameters: tuple[str, ...]
    series: tuple[Series, ...]
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class MeasuredValue:
    """One measured value."""

    point: Point
    region: str
    metric: str
    value: float
    place: str = ""


def setting(text: Setting) -> Setting:
    """A number if it reads as one, and otherwise the name of a choice."""
    try:
        number = float(text)
    except ValueError:
        return text
    return number if math.isfinite(number) else str(text)


def gather(readings: Iterable[MeasuredValue], warnings: Iterable[str] = ()) -> Measurements:
    """Sorts readings into series, leaving out values that are not numbers.

    All must name the same parameters. One whose values are not all numbers becomes a choice.
    """
    readings = list(readings)
    names = tuple(readings[0].point) if readings else ()
    distinct = {id(reading.point): reading.point for reading in readings}
    choices = {name for point in distinct.values() for name in names if isinstance(setting(point[name]), str)}
    keys = {identity: _key(point, names, choices) for identity, point in distinct.items()}
    kept: dict[tuple[str, str], dict[tuple[Setting, ...], list[MeasuredValue]]] = {}
    dropped: dict[tuple[str, str], list[str]] = {}
    spelling: dict[str, str] = {}
    for reading in readings:
        which = reading.region, spelling.setdefault(reading.metric.casefold(), reading.metric)
        if math.isfinite(reading.value):
            kept.setdefault(which, {}).setdefault(keys[id(reading.point)], []).append(reading)
        else:
            dropped.setdefault(which, []).append(reading.place)
    series = tuple(
        Series(*which, _samples(names, points), _left_out(dropped.get(which, [])))
        for which, points in kept.items()
    )
    empty = (
        f"{places[0]}: {region} has no number for {metric}, and so no model"
        for (region, metric), places in dropped.items()
        if (region, metric) not in kept
    )
    return Measurements(names, series, (*warnings, *empty))


def _key(point: Point, names: tuple[str, ...], choices: set[str]) -> tuple[Setting, ...]:
    return tuple(choice_name(point[name]) if name in choices else float(point[name]) for name in names)


def choice_name(value: Setting) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"


def _samples(
    names: tuple[str, ...], points: Mapping[tuple[Setting, ...], list[MeasuredValue]]
) -> tuple[Sample, ...]:
    return tuple(
        Sample(
            dict(zip(names, key, strict=True)),
            tuple(reading.value for reading in readings),
            tuple(reading.place for reading in readings),
        )
        for key, readings in points.items()
    )


def _left_out(places: list[str]) -> tuple[str, ...]:
    if not places:
        return ()
    others = f", as were {len(places) - 1} more ({', '.join(places[1:4])})" if len(places) > 1 else ""
    return (f"{places[0]}: the value is not a number and was left out{others}",)
