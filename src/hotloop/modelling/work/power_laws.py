"""Formulas for counts that follow the data, such as a solver's iterations or the sizes of random regions.

No formula fits those, and the one that comes nearest could go anywhere beyond them. These have little freedom.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product

import numpy as np

from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.fitting.measurements import Sample
from hotloop.modelling.fitting.terms import Factor, FormulaTerm, written
from hotloop.results.modelling.models import Point, Prediction

_LEAST_DOUBT = 0.05
_LEVEL = 0.1
"""A power below this is none."""
_NEARLY_WHOLE = 0.2
_MOST_PARAMETERS = 6


@dataclass(frozen=True)
class _PowerLaw:
    terms: list[FormulaTerm]
    misfit: float

    @property
    def parameters(self) -> frozenset[str]:
        return frozenset(factor.parameter for term in self.terms for factor in term.factors)

    def terms_at(self, point: Point | None) -> list[FormulaTerm]:
        return self.terms

    def __str__(self) -> str:
        return written(self.terms)

    def predict(self, points: Sequence[Point], *, is_design_poor: bool = False) -> list[Prediction | None]:
        doubt = 1 + 2 * max(self.misfit, _LEAST_DOUBT)
        values = (sum(term.value(point) for term in self.terms) for point in points)
        return [Prediction(value, value / doubt, value * doubt) for value in values]


def _sizes(fit: Fit) -> list[str]:
    levels = fit.space.levels
    return [name for name, own in levels.items() if own[1:] and not isinstance(own[0], str) and own[0] > 0]


def power_law(fit: Fit) -> Fit:
    """One term with whole powers, or else powers in quarters. It follows a time step that the finest axis sets,
    and stays level where a solver converges in about as many iterations at any size."""
    samples, names = fit.series.samples, _sizes(fit)
    columns = np.log([[np.e, *(float(sample.point[name]) for name in names)] for sample in samples])
    logs = np.log([sample.values[0] for sample in samples])
    powers = np.linalg.lstsq(columns, logs, rcond=None)[0][1:]
    powers = np.where(
        np.abs(powers - powers.round()) < _NEARLY_WHOLE, powers.round(), (4 * powers).round() / 4
    )
    left = logs - columns[:, 1:] @ powers
    factors = (Factor(name, Fraction(power)) for name, power in zip(names, powers, strict=True) if power)
    return replace(
        fit, predictor=_PowerLaw([FormulaTerm(float(np.exp(left.mean())), tuple(factors))], float(left.std()))
    )


def _whole_power(samples: Sequence[Sample], name: str) -> int:
    """Along the parameter's longest line. Its smallest value is the least like a large one, and is left out."""
    lines = defaultdict(list)
    for sample in samples:
        others = tuple(value for other, value in sample.point.items() if other != name)
        lines[others].append((float(sample.point[name]), sample.values[0]))
    longest = max(lines.values(), key=len)
    line = np.log(sorted(longest)[len(longest) > 3 :])
    power = float(np.polyfit(line[:, 0], line[:, 1], 1)[0]) if len(line) > 1 else 0.0
    return 0 if abs(power) < _LEVEL else round(power) or int(np.sign(power))


def whole_powers(fit: Fit, *, has_lower_terms: bool) -> Fit | None:
    """Products of one whole power of each parameter, or of all up to that, with no coefficient below zero.

    None for counts with a zero, a choice or very many parameters."""
    from scipy.optimize import nnls

    samples, names = fit.series.samples, _sizes(fit)
    counts = np.array([sample.values[0] for sample in samples])
    varied = [name for name, own in fit.space.levels.items() if own[1:]]
    if names != varied or len(names) > _MOST_PARAMETERS or counts.min() <= 0:
        return None
    factors: list[list[Factor | None]] = []
    for name in names:
        top = _whole_power(samples, name)
        powers = dict.fromkeys([0, *(range(1, top) if has_lower_terms else ()), top])
        factors.append([Factor(name, Fraction(power)) if power else None for power in powers])
    terms = [FormulaTerm(1.0, tuple(filter(None, each))) for each in product(*factors)]
    columns = np.array([[term.value(sample.point) for term in terms] for sample in samples]) / counts[:, None]
    units = columns.max(axis=0)
    shares, missed = nnls(columns / units, np.ones(len(counts)), maxiter=100 * len(terms))
    kept = [
        replace(term, coefficient=float(each))
        for term, each in zip(terms, shares / units, strict=True)
        if each
    ]
    return replace(fit, predictor=_PowerLaw(kept, float(missed) / len(counts) ** 0.5))
