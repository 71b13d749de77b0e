"""Turns the subscripts of two uses of one array into equations, recovering the dimensions of `a[i*n+j]`."""

from dataclasses import dataclass, field
from math import gcd

from hotloop.source.analysis.dependence.directions import Equation, closer_than
from hotloop.source.analysis.dependence.polynomials import Polynomial
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.expressions import Field, Follow, Pointee

_SMALLEST_ROW = 8
"""A smaller constant factor is taken for a step, not for the length of a row."""


@dataclass(frozen=True)
class Row:
    """One dimension that was recovered from two subscripts."""

    length: Polynomial
    columns: Equation
    spills: bool
    """The bounds do not show that the columns are less than a row apart."""

    @property
    def offset(self) -> int:
        return dict((self.columns[0] - self.columns[1]).terms).get((), 0)


@dataclass
class Meeting:
    """What it takes for two uses to touch the same element."""

    equations: list[Equation] = field(default_factory=list)
    rows: list[Equation] = field(default_factory=list)
    """If any, the equations hold only where the rows that these subscripts pick do not overlap."""
    row_pointers: bool = False
    flat_rows: list[Row] = field(default_factory=list)
    """These two say what makes the rows."""
    vague: frozenset[int] = frozenset()
    """The depths of the loops in subscripts whose values the source does not settle."""
    exact: bool = True
    """The equations say all there is to say, even if about values that are known only when it runs."""


def meeting(first: Use, second: Use) -> Meeting:
    found = Meeting()
    if first.place.wanders or second.place.wanders:
        return Meeting(vague=frozenset(range(max(len(first.counters), len(second.counters)))), exact=False)
    seen: list[Equation] = []
    for a, b in zip(first.place.legs, second.place.legs, strict=False):
        if isinstance(a, Field) and a.overlaid:
            break
        if isinstance(a, Follow) and a.pointee is Pointee.ANY and any(x != y or x.varies for x, y in seen):
            found.rows, found.row_pointers = list(seen), True
        elif isinstance(a, Polynomial) and isinstance(b, Polynomial):
            _add(found, seen, (a, b), first, second)
    if any(a.erratic or b.erratic for a, b in found.rows):
        return Meeting(vague=frozenset().union(*(a.varies | b.varies for a, b in seen)), exact=False)
    return found


def _add(found: Meeting, seen: list[Equation], pair: Equation, first: Use, second: Use) -> None:
    a, b = pair
    if a == b and not a.varies:
        return
    stride = None if a.erratic or b.erratic else _stride(pair, first, second)
    if stride is not None:
        (row_a, rest_a), (row_b, rest_b) = a.divided(stride), b.divided(stride)
        if rest_a.affine and rest_b.affine:
            _add(found, seen, (row_a, row_b), first, second)
            same_row = row_a == row_b and not row_a.varies
            spills = not same_row and not closer_than(first, second, (rest_a, rest_b), stride)
            found.flat_rows.append(Row(stride, (rest_a, rest_b), spills))
            if spills:
                found.rows = list(seen)
            a, b = rest_a, rest_b
    seen.append((a, b))
    if a.affine and b.affine:
        found.equations.append((a, b))
    else:
        found.exact = False
    if not (a.affine and b.affine) or any(not (s.varies or s.outer) for s in (a - b).symbols()):
        found.vague |= a.varies | b.varies
    for value, use in ((a, first), (b, second)):
        for counter in (use.counters[depth] for depth in value.varies if depth < len(use.counters)):
            if len(counter.conditions) < 2:
                found.vague |= counter.varies - {counter.depth}
                found.exact = False


def _stride(pair: Equation, first: Use, second: Use) -> Polynomial | None:
    """The length of the shortest row that the subscripts step over."""
    factors: list[Polynomial] = []
    for value, use in zip(pair, (first, second), strict=True):
        indices = {symbol for symbol in value.symbols() if symbol.varies or symbol.outer}
        # With constant bounds, isl needs no help with a constant factor.
        open_ended = len(indices) > 1 and any(
            depth >= len(use.counters) or use.counters[depth].trips is None for depth in value.varies
        )
        for index in sorted(indices):
            factor = value.factor_of(index)
            if factor.constant is None:
                if not any(symbol.varies or symbol.outer for symbol in factor.symbols()):
                    factors.append(_primitive(factor))
            elif open_ended and abs(factor.constant) >= _SMALLEST_ROW:
                factors.append(Polynomial.of(abs(factor.constant)))
    return min(
        factors, key=lambda it: (len(max((m for m, _ in it.terms), key=len)), it.constant or 0), default=None
    )


def _primitive(factor: Polynomial) -> Polynomial:
    scale = gcd(*(number for _, number in factor.terms))
    sign = 1 if max(factor.terms, key=lambda term: len(term[0]))[1] > 0 else -1
    return factor.divided(Polynomial.of(sign * scale))[0]
