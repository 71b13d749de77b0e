"""The formulas that a set of points and a shape admit.

A *form* is a formula without its coefficients: an array with a row for each term and a column for each
parameter, which holds factors' numbers. Forms are handled in batches, padded with `ABSENT` rows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, combinations, compress, pairwise
from math import comb

import numpy as np
from numpy.typing import NDArray

from hotloop.modelling.fitting.factors import ABSENT, IS_WHOLE_POWER, LINEAR, ONE, Floats, ParameterAxis
from hotloop.modelling.fitting.measurements import Series
from hotloop.results.modelling.models import Setting

Forms = NDArray[np.intp]
Flags = NDArray[np.bool_]
Rows = tuple[tuple[Setting, ...], ...]

_SURPRISE_OF_TERM = 1.2
_SURPRISE_OF_FURTHER_TERM = 1.3
_SURPRISE_OF_UNUSED = 2.0
_SURPRISE_OF_PARTIAL_TERM = 1.5
_MOST_LAYOUTS = 600
_MOST_LINES = 64


@dataclass(frozen=True)
class Shape:
    """What is known of a formula before measuring."""

    terms: tuple[tuple[str, ...], ...] | None = None
    """`(("a", "b"), ("c",))` admits a×b + c and its parts; `()` only a constant; None anything."""
    linear: frozenset[str] = frozenset()
    """Parameters known to enter as a plain factor. They need not have been varied."""
    is_polynomial: bool = False
    """Only whole powers are tried, and no logarithms."""

    @staticmethod
    def of(terms: Iterable[Iterable[str]] | None, linear: Iterable[str] = ()) -> "Shape":
        return Shape(None if terms is None else tuple(map(tuple, terms)), frozenset(linear))

    def admits(self, name: str) -> bool:
        return self.terms is None or any(name in term for term in self.terms)


class FormulaSpace:
    def __init__(self, names: tuple[str, ...], rows: Rows, shape: Shape) -> None:
        self.names, self.rows, self.shape = names, rows, shape
        settings = dict(zip(names, zip(*rows, strict=True), strict=True))
        self.levels = {name: sorted(set(values)) for name, values in settings.items()}
        self.axes = [
            ParameterAxis(name, tuple(level for level in levels if isinstance(level, str)))
            for name, levels in self.levels.items()
            if shape.admits(name) and (len(levels) > 1 or name in shape.linear)
        ]
        self.settings = [settings[axis.name] for axis in self.axes]
        self.surprises = [axis.surprises() for axis in self.axes]
        self.tables: list[Floats] = []
        """Each factor's values at the points, divided by its unit."""
        self.units: list[Floats] = []
        self.offered: list[Forms] = []
        for axis, surprises in zip(self.axes, self.surprises, strict=True):
            self._tabulate(axis, settings[axis.name], surprises)
        whole = [names] if shape.terms is None else shape.terms or [()]
        self._products = np.array([[axis.name in term for axis in self.axes] for term in whole], dtype=bool)
        # Nothing tells a term with an unvaried linear factor from the same term without, so it must be there.
        self._forced = self._products & np.array(
            [len(self.levels[a.name]) == 1 for a in self.axes], dtype=bool
        )
        self.base: Forms = np.where(min(self._forced, key=sum), LINEAR, ONE)
        """The term that stands for the constant."""

    def _tabulate(self, axis: ParameterAxis, settings: Sequence[Setting], surprises: Floats) -> None:
        table = axis.table(settings)
        units = np.abs(table).max(axis=1)
        usable = (units > 1e-100) & (units < 1e100)
        if self.shape.is_polynomial and not axis.choices:
            usable[LINEAR:] &= IS_WHOLE_POWER
        if axis.name in self.shape.linear and not axis.choices:
            usable[LINEAR + 1 :] = False
            surprises[LINEAR] = 0.0
        units = np.where(usable, units, 1.0)
        self.tables.append(np.where(usable[:, None], table, 0.0) / units[:, None])
        self.units.append(units)
        offered = np.flatnonzero(usable)[1:]
        self.offered.append(offered[np.argsort(surprises[offered], kind="stable")])

    def columns(self, forms: Forms, tables: Sequence[Floats], points: int) -> Floats:
        """Each term of each form at each point."""
        if not self.axes:
            return np.ones((*forms.shape[:2], points))
        found = tables[0][forms[:, :, 0]]
        for number in range(1, len(tables)):
            factors = forms[:, :, number]
            # Among many parameters a term uses few.
            used = factors > ONE if len(tables) > 4 else slice(None)
            found[used] *= tables[number][factors[used]]
        return found

    def surprise(self, forms: Forms) -> Floats:
        """Minus the logarithm of each form's prior odds; infinite if the shape forbids it."""
        uses = forms > ONE
        growing = (forms > self.base).any(axis=2)
        terms = growing.sum(axis=1)
        total: Floats = _SURPRISE_OF_TERM * terms + _SURPRISE_OF_FURTHER_TERM * np.maximum(terms - 1, 0)
        # A factor that several terms share is paid for once.
        ordered = np.sort(forms, axis=1)
        ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = ABSENT
        for number, surprises in enumerate(self.surprises):
            total += surprises[ordered[:, :, number]].sum(axis=1)
        if self.axes and (self.shape.terms is not None or self.shape.linear):
            each = uses[:, :, None]
            fits = ((each <= self._products) & (each >= self._forced)).all(axis=3).any(axis=2)
            total[(~fits & (forms[:, :, 0] != ABSENT)).any(axis=1)] = np.inf
            if self.shape.terms is not None:
                whole = (each == self._products).all(axis=3).any(axis=2)
                total += _SURPRISE_OF_PARTIAL_TERM * (growing & ~whole).sum(axis=1)
                total += _SURPRISE_OF_UNUSED * (~uses.any(axis=1)).sum(axis=1)
        return total

    @cached_property
    def layouts(self) -> Forms:
        """Sums of products, with and without a constant, as forms whose every factor is `LINEAR`."""
        numbers = np.array([not axis.choices for axis in self.axes], dtype=bool)
        parts: dict[tuple[int, ...], None] = {}
        wholes = []
        for product, forced in zip(self._products, self._forced, strict=True):
            free = np.flatnonzero(product & numbers & ~forced).tolist()
            sizes = (
                range(1, len(free) + 1) if len(free) <= 4 else (1, 2, len(free)) if len(free) <= 8 else (1,)
            )
            for chosen in [*chain.from_iterable(combinations(free, size) for size in sizes), free]:
                term = tuple(LINEAR if forced[at] or at in chosen else ONE for at in range(len(numbers)))
                parts[term] = None
            wholes.append(term)
        base = tuple(self.base.tolist())
        parts.pop(base, None)
        sums = [
            terms
            for size in (1, 2, 3)
            if size == 1 or comb(len(parts), size) <= _MOST_LAYOUTS
            for terms in combinations(parts, size)
        ]
        sums.append(tuple(term for term in dict.fromkeys(wholes) if term != base))
        found = [(base,), *((base, *terms) for terms in sums if terms), *filter(None, sums)]
        return stacked([np.array([form], dtype=np.intp) for form in dict.fromkeys(found)])

    @cached_property
    def _lines(self) -> list[list[list[int]]]:
        """For each parameter, its lines: three points or more, in order, along which it alone changes."""
        found = []
        for number, own in enumerate(self.settings):
            others = self.settings[:number] + self.settings[number + 1 :]
            groups: dict[tuple[Setting, ...], list[int]] = {}
            for at in sorted(range(len(self.rows)), key=own.__getitem__):
                groups.setdefault(tuple([values[at] for values in others]), []).append(at)
            found.append([group for group in groups.values() if len({own[at] for at in group}) > 2])
        return found

    @cached_property
    def lines(self) -> list[Floats]:
        """For each parameter, a column for each of its lines, with 1 for the points on it."""
        found = []
        for groups in self._lines:
            members = np.zeros((len(self.rows), len(groups[:_MOST_LINES])))
            for line, group in enumerate(groups[:_MOST_LINES]):
                members[group, line] = 1.0
            found.append(members)
        return found

    @cached_property
    def neighbours(self) -> NDArray[np.intp]:
        """Two rows, of the points that follow each other on a line."""
        pairs = [pair for groups in self._lines for group in groups for pair in pairwise(group)]
        return np.array(pairs, dtype=np.intp).reshape(-1, 2).T

    def only(self, kept: Flags) -> "FormulaSpace":
        return space_of(self.names, tuple(compress(self.rows, kept)), self.shape)


@lru_cache(maxsize=64)
def space_of(names: tuple[str, ...], rows: Rows, shape: Shape) -> FormulaSpace:
    """Cached, since the regions of a program are measured at the same points."""
    return FormulaSpace(names, rows, shape)


def space_for(series: Series, shape: Shape) -> FormulaSpace:
    names = tuple(series.samples[0].point)
    rows = tuple([tuple([sample.point[name] for name in names]) for sample in series.samples])
    return space_of(names, rows, shape)


def stacked(batches: Sequence[Forms]) -> Forms:
    """Batches as one, padded to the same number of terms."""
    size = sum(len(batch) for batch in batches), max(batch.shape[1] for batch in batches), batches[0].shape[2]
    forms = np.full(size, ABSENT, dtype=np.intp)
    start = 0
    for batch in batches:
        forms[start : start + len(batch), : batch.shape[1]] = batch
        start += len(batch)
    return forms


def present(forms: Forms) -> Flags:
    """Which rows are terms, and not padding."""
    found: Flags = (forms != ABSENT).all(axis=-1)
    return found
