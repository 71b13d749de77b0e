"""Formulas for counts that follow the data, such as a solver's iterations or the sizes of random regions.

No formula fits those, and the one that comes nearest could go anywhere beyond them. These have little freedom.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations, product

import numpy as np
from numpy.typing import ArrayLike

from hotloop.modelling.fitting.factors import Floats
from hotloop.modelling.fitting.fitter import Fit
from hotloop.modelling.fitting.measurements import Sample
from hotloop.modelling.fitting.terms import Factor, FormulaTerm, written
from hotloop.results.modelling.models import Point, Prediction

_LEAST_DOUBT = 0.05
_LEVEL = 0.1
"""A power below this is none."""
_NEARLY_WHOLE = 0.2
_MOST_PARAMETERS = 6
_ALTERNATIONS = 5
_RUNS_FOR_A_PARAMETER = 4
_RADICES = (2, 4, 8, 3, 10)
"""The commonest first, since a few counts may suit several."""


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
        values = (sum(term.value(point) for term in self.terms_at(point)) for point in points)
        return [Prediction(value, value / doubt, value * doubt) for value in values]


class _LargestOf(_PowerLaw):
    def terms_at(self, point: Point | None) -> list[FormulaTerm]:
        return [max(self.terms, key=lambda term: term.value(point))] if point else self.terms[:1]

    def __str__(self) -> str:
        return f"max({', '.join(map(str, self.terms))})"


def _sizes(fit: Fit) -> list[str]:
    levels = fit.space.levels
    return [name for name, own in levels.items() if own[1:] and not isinstance(own[0], str) and own[0] > 0]


def _rounded(found: ArrayLike) -> Floats:
    """Whole, or else in quarters."""
    powers = np.asarray(found, dtype=float)
    return np.where(np.abs(powers - powers.round()) < _NEARLY_WHOLE, powers.round(), (4 * powers).round() / 4)


def _term(log_coefficient: float, names: Sequence[str], powers: Floats) -> FormulaTerm:
    factors = (Factor(name, Fraction(power)) for name, power in zip(names, powers, strict=True) if power)
    return FormulaTerm(float(np.exp(log_coefficient)), tuple(factors))


def _one_term(names: Sequence[str], sizes: Floats, logs: Floats) -> _PowerLaw:
    powers = _rounded(np.linalg.lstsq(np.c_[np.ones(len(logs)), sizes], logs, rcond=None)[0][1:])
    left = logs - sizes @ powers
    return _PowerLaw([_term(left.mean(), names, powers)], float(left.std()))


def _largest_term(names: Sequence[str], sizes: Floats, logs: Floats, axes: list[int]) -> _PowerLaw | None:
    """The axes have one power, and only the finest counts. Fitting alternates with finding that for each run."""
    others, rows = [n for n in range(len(names)) if n not in axes], np.arange(len(logs))
    finest = (sizes[:, axes] - sizes[:, axes].min(axis=0)).argmax(axis=1)
    for _ in range(_ALTERNATIONS):
        if len(set(finest)) < len(axes):
            return None
        columns = np.c_[sizes[:, axes][rows, finest], sizes[:, others]]
        found = np.linalg.lstsq(np.c_[np.eye(len(axes))[finest], columns], logs, rcond=None)[0]
        powers = _rounded(found[len(axes) :])
        left = logs - columns @ powers
        levels = np.array([left[finest == n].mean() for n in range(len(axes))])
        by_axis = levels + powers[0] * sizes[:, axes]
        finest = by_axis.argmax(axis=1)
    terms = [
        _term(level, [names[n] for n in (axis, *others)], powers)
        for axis, level in zip(axes, levels, strict=True)
    ]
    missed = logs - by_axis.max(axis=1) - sizes[:, others] @ powers[1:]
    return _LargestOf(terms, float(np.sqrt(np.mean(missed**2))))


def power_law(fit: Fit) -> Fit:
    """One term, which stays level where a solver converges in about as many iterations at any size. Or, if that is
    clearly better, the largest of one term for each axis, as where the finest axis sets the time step."""
    samples, names = fit.series.samples, _sizes(fit)
    sizes = np.log([[float(sample.point[name]) for name in names] for sample in samples])
    logs = np.log([sample.values[0] for sample in samples])
    best = _one_term(names, sizes, logs)
    if len(samples) >= _RUNS_FOR_A_PARAMETER * len(names) and len(names) <= _MOST_PARAMETERS:
        groups = (axes for count in (2, 3) for axes in combinations(range(len(names)), count))
        found = filter(None, (_largest_term(names, sizes, logs, list(axes)) for axes in groups))
        best = min(
            (each for each in found if each.misfit < best.misfit / 2),
            key=lambda each: each.misfit,
            default=best,
        )
    return replace(fit, predictor=best)


def logarithm(fit: Fit) -> Fit | None:
    """If the counts are one size's logarithm, rounded, as in a loop that doubles a stride. Such counts rise so
    slowly that they pass for level."""
    samples = fit.series.samples
    counts = np.array([sample.values[0] for sample in samples])
    if len(set(counts)) < 2 or counts.min() <= 0:
        return None
    for radix, name in product(_RADICES, _sizes(fit)):
        slope, doublings = 1 / math.log2(radix), np.log2([float(sample.point[name]) for sample in samples])
        left, rising = counts - slope * doublings, np.diff(counts[np.lexsort((counts, doublings))]) >= 0
        is_decided = len(set(zip(doublings, counts, strict=True))) == len(set(doublings))
        if np.ptp(left) < 1 and rising.all() and is_decided:
            offset = float(left.min() + left.max()) / 2
            terms = [FormulaTerm(offset), FormulaTerm(slope, (Factor(name, logs=1),))]
            return replace(fit, predictor=_PowerLaw(terms, float(np.std(left / counts.mean()))))
    return None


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


def whole_powers(fit: Fit, *, has_lower_terms: bool, logged: str | None = None) -> Fit | None:
    """Products of one whole power of each parameter, or of all up to that, with no coefficient below zero.
    The highest power of `logged` also comes times its logarithm.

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
        if name == logged:
            factors[-1].append(Factor(name, Fraction(top), logs=1))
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
