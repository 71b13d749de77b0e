"""Counts each function's work at a few cheap points, and fits formulas to counts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise

from hotloop.modelling.fitting.coverage import NEEDED
from hotloop.modelling.fitting.fitter import Fit, fit_series
from hotloop.modelling.fitting.measurements import Series
from hotloop.modelling.fitting.space import Shape
from hotloop.modelling.planning.designs import Point, distinct
from hotloop.modelling.planning.grid import Grid, number
from hotloop.modelling.planning.unlisted import between
from hotloop.modelling.work.power_laws import whole_powers

WORK = "work"
CLOSE = 0.02
"""Counts that no formula fits to within this follow the data."""
_VERY_CLOSE, _EXACT = 0.005, 1e-6
_CLEARLY_BETTER = 3
_LEAST_VALUES = 3


def _filled(listed: Sequence[str]) -> list[str]:
    """With values between the listed ones, if those are too few to show a power."""
    middles = list(filter(None, (between(listed, *gap) for gap in pairwise(listed))))
    return sorted([*listed, *middles[: max(NEEDED - len(listed), 0)]], key=number)


def covers(points: Sequence[Point], grid: Grid) -> bool:
    """Whether counts at these points show how work grows with every parameter."""
    return all(
        len({point[name] for point in points}) >= (_LEAST_VALUES if grid.is_numeric(name) else len(listed))
        for name, listed in grid.levels.items()
        if listed[2:] or not grid.is_numeric(name)
    ) and all(len({point[name] for point in points}) > 1 for name in grid.levels)


def points_to_count(grid: Grid) -> list[Point]:
    """The cheapest first. Lines from the smallest point show powers, and points off them tell sums from products."""
    numbers = [name for name in grid.levels if grid.is_numeric(name)]
    grid = replace(grid, levels={**grid.levels, **{name: _filled(grid.levels[name]) for name in numbers}})
    longest = max((len(grid.levels[name]) for name in numbers), default=0)
    moves = [{}, *({name: step} for step in range(1, longest) for name in numbers)]
    for one, other in combinations(numbers, 2):
        moves += [{one: 1, other: 1}, {one: 1, other: 2}, {one: 2, other: 1}][: 3 if len(numbers) < 4 else 1]
    moves.append(dict.fromkeys(numbers, 1))
    moves.sort(key=lambda move: math.prod(step + 1 for step in move.values()))
    smallest = grid.smallest()
    choices = grid.holding({name: smallest[name] for name in numbers}).points() or [smallest]
    wanted = (
        choice
        | {name: grid.levels[name][min(step, len(grid.levels[name]) - 1)] for name, step in move.items()}
        for move in moves
        for choice in choices
    )
    return distinct(filter(None, map(grid.near, wanted)))


def _is_confirmed(fit: Fit) -> bool:
    """Five powers of a parameter go through any counts at five values of it, and so show nothing."""
    terms = fit.predictor.terms_at(None) if fit.predictor else []

    def powers(name: str) -> int:
        return len({next((each for each in term.factors if each.parameter == name), None) for term in terms})

    levels = fit.space.levels
    return all(powers(name) < max(len(own), 3) for name, own in levels.items() if not isinstance(own[0], str))


def _is_close(fit: Fit) -> bool:
    terms = fit.predictor.terms_at(None) if fit.predictor else []
    return (
        fit.misfit < CLOSE
        and all(term.coefficient > 0 for term in terms if term.factors)
        and _is_confirmed(fit)
    )


def _with_logarithm(plain: Fit) -> Fit | None:
    """A sort or a tree makes about n log n steps, and no exact number. A small term with a logarithm would only
    stand in for something else."""
    largest = max(plain.series.samples, key=lambda sample: sample.values[0])

    def leads(fit: Fit) -> bool:
        terms = fit.predictor.terms_at(None) if fit.predictor else []
        logged = (term for term in terms if any(factor.logs for factor in term.factors))
        return sum(term.value(largest.point) for term in logged) > largest.values[0] / 2

    found = (whole_powers(plain, has_lower_terms=True, logged=name) for name in plain.parameters)
    best = min((fit for fit in found if fit and leads(fit)), key=lambda fit: fit.misfit, default=plain)
    return best if best.misfit < min(_VERY_CLOSE, plain.misfit / _CLEARLY_BETTER) else None


def fit_counts(series: Series, shape: Shape, breaks: Mapping[str, float]) -> Fit:
    """Loop nests make polynomials. Where none is exact, a search would explain the last percent by terms that
    cancel or explode, so a plain polynomial that comes close is preferred to any that it finds."""
    searched = fit_series(series, replace(shape, is_polynomial=True), breaks, is_whole=True)
    if searched.misfit < _EXACT and _is_confirmed(searched):
        return searched
    plain = None if breaks else whole_powers(searched, has_lower_terms=True)
    if plain and plain.misfit < _VERY_CLOSE:
        return plain
    free = fit_series(series, shape, breaks, is_whole=True)
    if _is_close(free) and free.misfit < searched.misfit / _CLEARLY_BETTER:
        return free
    if plain and (logged := _with_logarithm(plain)):
        return logged
    if close := next((fit for fit in (plain, searched) if fit and _is_close(fit)), None):
        return close
    stiff = plain and whole_powers(searched, has_lower_terms=False)
    return (
        (plain if stiff.misfit > _CLEARLY_BETTER * plain.misfit else stiff) if plain and stiff else searched
    )
