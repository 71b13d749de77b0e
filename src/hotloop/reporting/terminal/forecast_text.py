"""What `model` found, for the terminal and the report: the answer first, then how far to trust it."""

import math
from collections.abc import Iterator
from dataclasses import replace

from hotloop.project.durations import format_duration
from hotloop.reporting.phrases import counted
from hotloop.reporting.terminal.models_text import amount, print_models
from hotloop.reporting.terminal.plan_text import plan_lines
from hotloop.results.modelling.forecast import Forecast
from hotloop.results.modelling.models import describe

_MINUTES = 180
_SHOWN = 3


def _seconds(value: float) -> str:
    return f"{amount(value)} s" if value < _MINUTES else format_duration(round(value, -1))


def _bytes(value: float) -> str:
    power = min(max(int(math.log(max(value, 1), 1024)), 2), 5)
    return f"{amount(value / 1024**power)} {'MGTP'[power - 2]}iB"


def _resources(forecast: Forecast) -> Iterator[str]:
    if memory := forecast.memory:
        peak, room = memory.prediction, f"the {_bytes(memory.available)} that are free on this machine"
        verdict = ""
        if memory.fits is None:
            verdict = " That is the sum over all ranks."
        elif peak.high > memory.available:
            verdict = f" That {'may' if memory.fits else 'will'} not fit in {room}."
        interval = f"{_bytes(peak.low)} to {_bytes(peak.high)}"
        yield f"Its peak memory will be about {_bytes(peak.value)} ({interval}).{verdict}"
    if forecast.time_limit:
        yield f"Under Slurm, ask for --time={forecast.time_limit}."


def answer(forecast: Forecast) -> list[str]:
    total, bottleneck = forecast.time_of(), forecast.time_of(forecast.bottleneck)
    if not total or not (found := total.prediction):
        return [f"There is no prediction at {describe(forecast.at)}: see the warnings."]
    lines = [
        f"At {describe(forecast.at)} a run will take about {_seconds(found.value)} "
        f"(95% interval {_seconds(found.low)} to {_seconds(found.high)})."
    ]
    if bottleneck and bottleneck.share:
        lines.append(f"The bottleneck there is {bottleneck.region}, with {bottleneck.share:.0%} of the time.")
    if test := forecast.held_out:
        lines.append(
            f"A test run at {describe(test.point)}, which was not fitted, took {_seconds(test.seconds)}; "
            f"the model said {_seconds(test.prediction.value)}, an error of {test.error:+.1%}."
        )
    lines += _resources(forecast)
    if total.warnings:
        lines.append("This prediction is in doubt: see the warnings.")
    return lines


def findings(forecast: Forecast) -> Iterator[str]:
    for switch in forecast.switches:
        last, first = (describe({switch.parameter: value}) for value in (switch.last, switch.first))
        place = f" at {switch.place}" if switch.place else ""
        yield (
            f"The range of {switch.parameter} crosses a branch between kernels{place}, "
            f"between {last} and {first}, so each side has its own segment in: {', '.join(switch.regions)}."
        )
    if forecast.stand_in:
        yield f"A small input that represents the target: {describe(forecast.stand_in)}. `tune --at` works there."


def measuring(forecast: Forecast) -> list[str]:
    runs = forecast.runs
    made = (
        f"{runs.new} new runs took {_seconds(runs.seconds)}." if runs.new else "Every run was in the journal."
    )
    lines = list(plan_lines(forecast.plan)) if forecast.plan else []
    if runs.counted:
        lines.append(
            f"Work was counted at {runs.counted} points. Formulas have its shape, and the cost of work at the target."
        )
    if runs.further:
        points = list(dict.fromkeys(runs.further))
        more = f"; and at {counted(len(points) - _SHOWN, 'more point')}" if points[_SHOWN:] else ""
        lines.append(f"Further runs were at {'; '.join(points[-_SHOWN:])}{more}.")
    return [
        *lines,
        made + (f" The budget was {format_duration(forecast.budget)}." if forecast.budget else ""),
    ]


def print_forecast(forecast: Forecast) -> None:
    first, *rest = measuring(forecast)
    notes = (*findings(forecast), f"Planned: {first}", *(f"  {line}" for line in rest), *forecast.notes)
    print_models(replace(forecast, notes=notes), answer(forecast))
