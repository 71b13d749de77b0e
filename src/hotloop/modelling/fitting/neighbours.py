"""The neighbours of a form. Each function takes one form without padding, and yields batches."""

from collections.abc import Iterator, Sequence

import numpy as np

from hotloop.modelling.fitting.factors import ABSENT, LINEAR, ONE
from hotloop.modelling.fitting.space import Forms, FormulaSpace


def laid_out(space: FormulaSpace, factors: Sequence[int]) -> Forms:
    """Every layout of the space, with one given factor for each parameter."""
    return np.where(space.layouts == LINEAR, np.array(factors, dtype=np.intp), space.layouts)


def exchanged(space: FormulaSpace, form: Forms, offered: Sequence[Forms]) -> Iterator[Forms]:
    """A factor exchanged for another wherever it stands, with and without the constant."""
    is_base = (form == space.base).all(axis=1)
    if is_base.all():
        return
    both = np.empty((2, (~is_base).sum() + 1, form.shape[1]), dtype=np.intp)
    both[:, 1:] = form[~is_base]
    both[0, 0], both[1, 0] = space.base, ABSENT
    for number, factors in enumerate(offered):
        for factor in set(form[:, number].tolist()) - {ONE}:
            if not space.axes[number].choices:
                batch = np.repeat(both[None], len(factors), axis=0)
                column = batch[:, :, :, number]
                column[:] = np.where(column == factor, factors[:, None, None], column)
                yield batch.reshape(-1, *both.shape[1:])


def reshaped(space: FormulaSpace, form: Forms, offered: Sequence[Forms]) -> Iterator[Forms]:
    """One term dropped, added, or changed in one parameter."""
    if len(form) > 1:
        yield np.array([np.delete(form, row, axis=0) for row in range(len(form))])
    yield np.concatenate([form, space.base[None]])[None]
    for number, factors in enumerate(offered):
        factors = np.append(factors, ONE)
        for row in range(len(form)):
            yield _varied(form, row, number, factors)
        for term in np.unique(np.concatenate([form, space.base[None]]), axis=0):
            yield _varied(np.concatenate([form, term[None]]), -1, number, factors)


def _varied(form: Forms, row: int, number: int, factors: Forms) -> Forms:
    batch = np.repeat(form[None], len(factors), axis=0)
    batch[:, row, number] = factors
    return batch


def by_choice(space: FormulaSpace, form: Forms) -> Iterator[Forms]:
    """One term, or all, given a coefficient for each choice of an option; or a constant added for each."""
    for number, axis in enumerate(space.axes):
        if not axis.choices:
            continue
        free = np.flatnonzero(form[:, number] == ONE).tolist()
        growing = [row for row in free if (form[row] != space.base).any()]
        for rows in [*([row] for row in free), free, growing]:
            split = [_varied(form[[row]], 0, number, space.offered[number])[:, 0] for row in rows]
            yield np.concatenate([np.delete(form, rows, axis=0), *split])[None]
        constants = _varied(space.base[None], 0, number, space.offered[number])[:, 0]
        yield np.concatenate([form, constants])[None]
        yield np.concatenate([form, constants[1:]])[None]


def pairs(space: FormulaSpace) -> Forms:
    """Every sum of two factors of the only parameter, with and without the constant."""
    factors = space.offered[0][space.surprises[0][space.offered[0]] < 4.5]
    first, second = np.triu_indices(len(factors), 1)
    forms = np.empty((2, len(first), 3, 1), dtype=np.intp)
    forms[0, :, 0], forms[1, :, 0] = ONE, ABSENT
    forms[:, :, 1, 0], forms[:, :, 2, 0] = factors[first], factors[second]
    return forms.reshape(-1, 3, 1)
