"""Finds the forms that explain the data best.

Lines along which one parameter changes suggest its factor, and every sum of products of those is tried.
Only if the best of them leaves more than noise unexplained does a wider search follow.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from hotloop.modelling.fitting import neighbours
from hotloop.modelling.fitting.factors import LINEAR, ONE, Floats
from hotloop.modelling.fitting.least_squares import Problem
from hotloop.modelling.fitting.space import Forms, present, stacked

_SHORTLIST = 7
_BEAM = 3
_MOST_STEPS = 24
_MOST_TERMS = 128
_MOST_TERMS_TO_RESHAPE = 24
_RIVALS = 40
_HOPELESS = 14.0
"""A form whose score is this far below the best is no rival."""


class _Tried:
    """The best forms so far, best first."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._scores: dict[tuple[tuple[int, ...], ...], float] = {}
        self._visited: set[tuple[tuple[int, ...], ...]] = set()

    def add(self, batches: Iterable[Forms]) -> None:
        kept = [batch for batch in batches if len(batch) and batch.shape[1] <= _MOST_TERMS]
        if not kept:
            return
        forms = stacked(kept)
        scores = self._problem.scores(forms)
        order = np.argsort(-scores, kind="stable")[:_RIVALS]
        close = max(int((scores[order] > scores[order[0]] - _HOPELESS).sum()), _BEAM)
        for form, score in zip(forms[order[:close]].tolist(), scores[order].tolist(), strict=False):
            if score > -np.inf:
                self._scores[tuple(sorted(tuple(term) for term in form if all(term)))] = score

    def _ranked(self, count: int) -> list[tuple[tuple[int, ...], ...]]:
        return sorted(self._scores, key=self._scores.__getitem__, reverse=True)[:count]

    def best(self, count: int) -> Forms:
        keys = self._ranked(count)
        keys = [key for key in keys if self._scores[key] > self._scores[keys[0]] - _HOPELESS]
        width, padding = max(map(len, keys)), (0,) * len(keys[0][0])
        return np.array([key + (padding,) * (width - len(key)) for key in keys], dtype=np.intp)

    def visit(self, count: int) -> list[Forms]:
        """Those of the best few that have not been visited yet."""
        fresh = [key for key in self._ranked(count) if key not in self._visited]
        self._visited.update(fresh)
        return [np.array(key, dtype=np.intp) for key in fresh]

    def forget_visits(self) -> None:
        self._visited.clear()


def search(problem: Problem, *, is_quick: bool = False) -> Forms:
    """The best form and its rivals. `is_quick` leaves out the wider search."""
    space = problem.space
    if not space.axes or not all(len(offered) for offered in space.offered):
        return space.base[None, None]
    tried = _Tried(problem)
    alone = len(space.axes) == 1 and not space.axes[0].choices
    if alone:
        tried.add([space.layouts, *neighbours.exchanged(space, space.layouts[-1, :1], space.offered)])
    else:
        shortlists = [_shortlist(problem, number) for number in range(len(space.axes))]
        tried.add([neighbours.laid_out(space, [factors[0] for factors in shortlists])])
        for _ in range(_MOST_STEPS):
            if not (fresh := tried.visit(1)):
                break
            tried.add(
                [*neighbours.exchanged(space, fresh[0], shortlists), *neighbours.by_choice(space, fresh[0])]
            )
    if not is_quick and not _is_settled(problem, tried.best(1)):
        if alone:
            tried.add([neighbours.pairs(space)])
        else:
            _widen(problem, tried)
    return tried.best(_RIVALS)


def _is_settled(problem: Problem, best: Forms) -> bool:
    """Whether lines showed each parameter's factor, and the form leaves nothing but noise."""
    space = problem.space
    if not all(axis.choices or lines.size for axis, lines in zip(space.axes, space.lines, strict=True)):
        return False
    return problem.is_noise(problem.residuals(best[0], problem.solve(best).coefficients[0]), best.shape[1])


def _widen(problem: Problem, tried: _Tried) -> None:
    space = problem.space
    # With many parameters, odd factors are tried only in exchange for one that has proved useful.
    common = [factors[: min(max(120 // len(space.axes), 6), 24)] for factors in space.offered]
    tried.forget_visits()
    for number, axis in enumerate(space.axes):
        if 1 < len(axis.choices) <= _MOST_TERMS:
            tried.add([_joined_choices(problem, number)])
    for _ in range(_MOST_STEPS):
        fresh = tried.visit(1)
        if not fresh and (_is_settled(problem, tried.best(1)) or not (fresh := tried.visit(_BEAM))):
            break
        for form in fresh:
            tried.add(neighbours.exchanged(space, form, space.offered))
            if len(form) <= _MOST_TERMS_TO_RESHAPE:
                tried.add(neighbours.reshaped(space, form, common))
            tried.add([neighbours.laid_out(space, _leading(form, space.offered))])
            tried.add(neighbours.by_choice(space, form))


def _joined_choices(problem: Problem, number: int) -> Forms:
    """One form made of the best for each choice of an option, since one solver may grow unlike another."""
    space, terms = problem.space, []
    for factor, choice in enumerate(space.axes[number].choices, LINEAR):
        kept = np.array(space.settings[number]) == choice
        part = space.only(kept)
        best = search(Problem(part, problem.observed.only(kept)), is_quick=True)[0]
        for term in best[present(best)]:
            own = dict(zip(part.axes, term, strict=True)) | {space.axes[number]: factor}
            terms.append([own.get(axis, ONE) for axis in space.axes])
    return np.array([terms], dtype=np.intp)


def _leading(form: Forms, offered: Sequence[Forms]) -> list[int]:
    """A factor for each parameter: one that the form has, or else the commonest."""
    return [
        int(column.max() if column.max() > ONE else factors[0])
        for column, factors in zip(form.T, offered, strict=True)
    ]


def _shortlist(problem: Problem, number: int) -> Forms:
    """The factors that best fit the parameter's lines, each line with its own constant and coefficient."""
    space = problem.space
    offered, lines = space.offered[number], space.lines[number]
    if not lines.size or space.axes[number].choices:
        return offered[: 2 * _SHORTLIST]
    weights, target = problem.weights, problem.target
    columns = space.tables[number][offered] * weights
    mass, moment = weights**2 @ lines, (weights * target) @ lines
    sums = (columns * weights) @ lines
    spread = columns**2 @ lines - sums**2 / mass
    slope = (columns * target) @ lines - sums * moment / mass
    explained: Floats = (slope**2 / np.maximum(spread, 1e-300)).sum(axis=1)
    squares = np.maximum((target**2 @ lines - moment**2 / mass).sum() - explained, 0)
    scores, _ = problem.likelihood(squares, np.array([lines.sum() - 2 * lines.shape[1]]))
    return offered[np.argsort(space.surprises[number][offered] - scores, kind="stable")[:_SHORTLIST]]
