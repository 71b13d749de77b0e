"""From fits to the record that is reported: predictions at the target, shares, and the order of cost."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hotloop.errors import InputError
from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.fitting.measurements import choice_name, setting
from hotloop.modelling.fitting.total_region import whole_regions
from hotloop.results.modelling.models import TOTAL, Model, Models, Point, Prediction, Setting, describe


def parse_target(text: str) -> dict[str, Setting]:
    """Reads `n=96,steps=500`."""
    target: dict[str, Setting] = {}
    for item in text.split(","):
        name, _, value = (part.strip() for part in item.partition("="))
        if not name or not value:
            raise InputError(f"--at: {item.strip()!r} is not NAME=VALUE; write it as in --at n=4096,p=64")
        if name in target:
            raise InputError(f"--at: {name} is given twice")
        target[name] = setting(value)
    return target


def measured_levels(fits: Sequence[Fit]) -> dict[str, list[Setting]]:
    levels: dict[str, set[Setting]] = {}
    for fit in fits:
        for name, values in fit.space.levels.items():
            levels.setdefault(name, set()).update(values)
    return {name: sorted(values) for name, values in levels.items()}


def complete_target(fits: Sequence[Fit], at: Point) -> dict[str, Setting]:
    """`at` checked. A parameter that it leaves out has its largest measured value, or follows one that is given."""
    levels = measured_levels(fits)
    target: dict[str, Setting] = {}
    for given, value in at.items():
        alike = [name for name in levels if name.casefold() == given.casefold()]
        name = alike[0] if len(alike) == 1 else given
        if name not in levels:
            raise InputError(f"--at: there is no parameter {given!r}; there are: {', '.join(levels)}")
        if isinstance(levels[name][0], str):
            known = {setting(level): level for level in levels[name]}
            if setting(value) not in known:
                choices = ", ".join(map(str, levels[name]))
                raise InputError(f"--at: {name}={choice_name(value)} was not measured; these were: {choices}")
            target[name] = known[setting(value)]
        elif isinstance(setting(value), str):
            raise InputError(f"--at: {name} needs a number, not {value!r}")
        elif float(value) < 0 < float(levels[name][0]):
            raise InputError(f"--at: {name} cannot be below zero, since all its measured values are above")
        else:
            target[name] = float(value)
    left_out = {name: _following(fits, name, target) or values[-1] for name, values in levels.items()}
    return left_out | target


def _following(fits: Sequence[Fit], name: str, given: Point) -> float | None:
    """Its value if it was always in proportion to a given parameter, as ranks are to nodes."""
    points = [sample.point for fit in fits for sample in fit.series.samples]
    for other, value in given.items():
        pairs = {(point.get(name, ""), point.get(other, "")) for point in points}
        ratios = [x / y for x, y in pairs if not isinstance(x, str) and not isinstance(y, str) and y]
        if len(ratios) == len(pairs) > 2 and math.isclose(min(ratios), max(ratios)):
            return ratios[0] * float(value)
    return None


def summarise(fits: Sequence[Fit], at: Point | None = None, warnings: Sequence[str] = ()) -> Models:
    """Without `at` nothing is predicted, and regions are ranked at the largest measured values."""
    target = complete_target(fits, at or {})
    nearest = _nearest(fits, target)
    both = [fit.predict_all([target, nearest]) for fit in fits]
    wholes = whole_regions([fit.series for fit in fits])
    shares = [_shares(fits, wholes, [pair[which] for pair in both]) for which in (0, 1)]
    metrics = list(dict.fromkeys(fit.series.metric for fit in fits))
    metrics.sort(key=lambda metric: "time" not in metric.lower())
    ranked = []
    for fit, (prediction, _), share, measured_share in zip(fits, both, *shares, strict=True):
        is_whole = wholes.get(fit.series.metric) == fit.series.region
        model = Model(
            fit.series.region,
            fit.series.metric,
            fit.formula,
            fit.constant,
            (*fit.warnings, *(_at_target(fit, target, prediction) if at else ())),
            prediction if at else None,
            fit.parameters,
            tuple(_optima(fit, target, prediction)),
            fit.misfit,
            share,
            measured_share,
            includes_others=is_whole and fit.series.region != TOTAL,
        )
        cost = prediction.value if prediction else -math.inf
        ranked.append(((metrics.index(model.metric), not is_whole, -cost), model))
    ranked.sort(key=lambda entry: entry[0])
    models = tuple(model for _, model in ranked)
    return Models(models, tuple(target), target if at else {}, nearest, tuple(warnings))


def _nearest(fits: Sequence[Fit], target: Point) -> dict[str, Setting]:
    def distance(point: Point) -> float:
        total = 0.0
        for name, x in target.items():
            y = point.get(name, x)
            if isinstance(x, str) or isinstance(y, str):
                total += 100 * (x != y)
            else:
                total += abs(math.log(x / y)) if x > 0 and y > 0 else abs(x - y)
        return total

    fullest = max(fits, key=lambda fit: len(fit.series.samples))
    return {**target, **min((sample.point for sample in fullest.series.samples), key=distance)}


def _shares(
    fits: Sequence[Fit], of_whole: Mapping[str, str], predictions: Sequence[Prediction | None]
) -> list[float | None]:
    """Of the whole run if that is a region, and otherwise of the sum of all regions."""
    sums: dict[str, float] = {}
    totals: dict[str, float] = {}
    for fit, prediction in zip(fits, predictions, strict=True):
        if prediction:
            into = totals if fit.series.region == of_whole.get(fit.series.metric) else sums
            into[fit.series.metric] = into.get(fit.series.metric, 0.0) + abs(prediction.value)
    wholes = sums | totals
    return [
        min(abs(prediction.value) / whole, 1.0)
        if prediction and (whole := wholes[fit.series.metric])
        else None
        for fit, prediction in zip(fits, predictions, strict=True)
    ]


def _at_target(fit: Fit, target: Point, prediction: Prediction | None) -> Iterator[str]:
    shape = fit.space.shape
    for name, levels in fit.space.levels.items():
        if levels != [target[name]] and len(levels) == 1 and shape.admits(name) and name not in shape.linear:
            yield f"only {describe({name: levels[0]})} was measured, so the prediction ignores {name}"
    if fit.predictor and not prediction:
        yield f"the formula has no value at {describe(target)}"
    elif prediction and prediction.value == 0 and min(min(s.values) for s in fit.series.samples) > 0:
        yield f"the formula falls below zero before {describe(target)}, so it cannot hold that far"


def _optima(fit: Fit, target: Point, prediction: Prediction | None) -> Iterator[str]:
    """Where a falling and a rising term balance."""
    terms = fit.predictor.terms_at(target) if fit.predictor else []
    for name in fit.parameters:
        levels = fit.space.levels[name]
        powers = [factor for term in terms for factor in term.factors if factor.parameter == name]
        falls = [factor.power < 0 for factor in powers]
        if isinstance(levels[0], str) or levels[0] <= 0 or all(falls) or not any(falls) or not prediction:
            continue
        grid = np.geomspace(levels[0], 4 * float(levels[-1]), 600)
        lowest = int(
            np.argmin([sum(term.value({**target, name: x}) for term in terms) for x in grid.tolist()])
        )
        if 0 < lowest < len(grid) - 1:
            word = "fastest" if "time" in fit.series.metric.lower() else "lowest"
            yield f"{word} near {describe({name: float(f'{grid[lowest]:.2g}')})}"
