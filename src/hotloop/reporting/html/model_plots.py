"""Lays out a model along one parameter, as coordinates for a template to draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.fitting.measurements import Sample
from hotloop.reporting.terminal.models_text import amount
from hotloop.results.modelling.models import Point, Prediction, describe

WIDTH, HEIGHT = 430, 250
LEFT, RIGHT, TOP, BOTTOM = 58, WIDTH - 18, 18, HEIGHT - 38
_STEPS = 48
_MOST_PLOTS = 4
_MOST_DOTS = 400
_BEYOND = 2
"""Without a target outside the measured range, the curve goes on to this multiple of its end."""


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float
    end: float
    is_log: bool

    def __call__(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        low, high, at = map(math.log if self.is_log else float, (self.low, self.high, value))
        return round(self.start + (at - low) / (high - low) * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        if self.is_log:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            steps = (1, 2, 5) if len(powers) <= 4 else (1,)
            values = [step * 10.0**power for power in powers for step in steps]
            values = [value for value in values if self.low <= value <= self.high]
            values = values[:: math.ceil(len(values) / 7)]
        else:
            unit = 10.0 ** math.floor(math.log10((self.high - self.low) / 5))
            step = next(
                unit * size for size in (1, 2, 5, 10, 20) if (self.high - self.low) / (unit * size) <= 6
            )
            values = [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(self(value), amount(value)) for value in values]


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    title: str
    is_moved: bool


@dataclass(frozen=True)
class Plot:
    parameter: str
    held: str
    """The other parameters' values."""
    x: Scale
    y: Scale
    line: str
    band: str
    dots: list[Dot]
    unmeasured: list[tuple[float, float]]
    """The left edge and the width of each extrapolated range."""
    target: tuple[float, float] | None


def plots_of(fit: Fit, target: Point, *, is_asked: bool) -> list[Plot]:
    """One for each number that the model uses, through the target; for a constant, one that shows it flat."""
    numbers = [name for name, levels in fit.space.levels.items() if not isinstance(levels[0], str)]
    varied = [name for name in numbers if len(fit.space.levels[name]) > 1]
    names = [name for name in fit.parameters if name in numbers] or varied[:1]
    plots = (_plot(fit, name, target, is_asked) for name in names[:_MOST_PLOTS])
    return [plot for plot in plots if plot]


def _plot(fit: Fit, name: str, target: Point, is_asked: bool) -> Plot | None:
    levels, goal = [float(level) for level in fit.space.levels[name]], float(target[name])
    first, last = levels[0], levels[-1]
    low, high = min(first, goal), goal if goal > last else max(last * _BEYOND, last + (last - first) / 2)
    if not low < high:
        return None
    is_log = low > 0 and high / low > 12
    grid = sorted(
        {*(np.geomspace if is_log else np.linspace)(low, high, _STEPS).tolist(), *levels[:_STEPS], goal}
    )
    found = fit.predict_all([{**target, name: x} for x in grid])
    curve = {x: prediction for x, prediction in zip(grid, found, strict=True) if prediction}
    held = {key: target[key] for key in fit.parameters if key != name}
    measured = _measured(fit, name, held)
    if not curve and not measured:
        return None
    x, y = Scale(low, high, LEFT + 6, RIGHT, is_log), _vertical(list(curve.values()), measured)
    edge = [
        *((at, each.high) for at, each in curve.items()),
        *((at, curve[at].low) for at in reversed(curve)),
    ]
    return Plot(
        name,
        describe(held),
        x,
        y,
        " ".join(f"{x(at)},{y(each.value)}" for at, each in curve.items()),
        " ".join(f"{x(at)},{y(value)}" for at, value in edge),
        [
            Dot(x(float(s.point[name])), y(value * ratio), f"{describe(s.point)}: {value:.4g}", ratio != 1)
            for s, ratio in measured
            for value in s.values[: max(_MOST_DOTS // len(measured), 1)]
        ],
        [(x(a), round(x(b) - x(a), 1)) for a, b in ((low, first), (last, high)) if a < b],
        (x(goal), y(curve[goal].value)) if is_asked and goal in curve else None,
    )


def _measured(fit: Fit, name: str, held: Point) -> list[tuple[Sample, float]]:
    """Each sample, with the factor by which the formula moves it to the held values of the other parameters."""
    samples = fit.series.samples
    alike = [sample for sample in samples if all(sample.point[key] == value for key, value in held.items())]
    if len(alike) > 2 or not fit.predictor:
        return [(sample, 1.0) for sample in alike[:_MOST_DOTS]]
    samples = samples[:: math.ceil(len(samples) / _MOST_DOTS)]
    here = fit.predict_all([sample.point for sample in samples])
    there = fit.predict_all([{**sample.point, **held} for sample in samples])
    return [
        (sample, 1.0 if sample in alike else to.value / at.value)
        for sample, at, to in zip(samples, here, there, strict=True)
        if at and to and at.value
    ]


def _vertical(curve: Sequence[Prediction], measured: Sequence[tuple[Sample, float]]) -> Scale:
    values = [*(each.value for each in curve), *(fmean(sample.values) * ratio for sample, ratio in measured)]
    low, high = min(values), max(values)
    top = max([high, *(min(each.high, high + 2 * abs(high)) for each in curve)])
    if low > 0 and high / low > 12:
        return Scale(low / 1.4, top * 1.3, BOTTOM, TOP, True)
    bottom, top = min(low * 1.1, 0), max(top * 1.1, 0)
    return Scale(bottom, top if top - bottom > 1e-290 else bottom + 1, BOTTOM, TOP, False)
