"""The least and greatest subscripts that a nest uses, in terms of values that it leaves as they are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hotloop.source.analysis.dependence.places import Place
from hotloop.source.analysis.dependence.polynomials import Polynomial
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.editing import plus
from hotloop.source.ir.expressions import Expression, Literal, Operation
from hotloop.source.ir.ranges import INT, LONG, combined
from hotloop.source.refusal import RefusalError


@dataclass(frozen=True)
class Extent:
    """A box of elements."""

    place: Place
    """One of the places in it, for its variable and the steps between its subscripts."""
    lower: tuple[Polynomial, ...]
    upper: tuple[Polynomial, ...]


def extreme(value: Polynomial, use: Use, sign: int, signs: list[Polynomial]) -> Polynomial:
    """The greatest value over the use's iterations, or with a `sign` of -1 the least.

    That holds if none of the factors that are added to `signs` is negative.
    """
    for counter in reversed(use.counters):
        if counter.depth not in value.varies:
            continue
        factor = value.factor_of(counter.index)
        if not factor.terms or factor.varies or counter.first is None or counter.limit is None:
            break
        rising = 1 if max(factor.terms, key=lambda term: len(term[0]))[1] > 0 else -1
        if factor.constant is None:
            signs.append(factor * Polynomial.of(rising))
        bound = counter.limit if rising * sign == counter.sign else counter.first
        value += factor * (bound - Polynomial.of(counter.index))
    if value.varies:
        raise RefusalError(f"which elements of {use.place.name} it uses is known only as it runs")
    return value


def extents_of(uses: Iterable[Use], signs: list[Polynomial]) -> list[Extent]:
    """Boxes whose corners differ by constants become one, unless they are single rows with pointers of their own."""
    found: list[Extent] = []
    for use in uses:
        lower, upper = (
            tuple(extreme(it, use, sign, signs) for it in use.place.subscripts) for sign in (-1, 1)
        )
        for at, other in enumerate(found):
            least, most = _outer(other.lower, lower, -1), _outer(other.upper, upper, 1)
            rows = len(use.place.prefix(use.place.last_follow or 0).subscripts)
            own_row = lower[:rows] == upper[:rows] != other.lower[:rows]
            if least is not None and most is not None and not own_row:
                found[at] = Extent(other.place, least, most)
                break
        else:
            found.append(Extent(use.place, lower, upper))
    return found


def _outer(
    ours: Sequence[Polynomial], theirs: Sequence[Polynomial], sign: int
) -> tuple[Polynomial, ...] | None:
    gaps = [(a - b).constant for a, b in zip(ours, theirs, strict=True)]
    if None in gaps:
        return None
    return tuple(a if (gap or 0) * sign >= 0 else b for a, b, gap in zip(ours, theirs, gaps, strict=True))


def expression_of(value: Polynomial) -> Expression:
    """Products and unsigned values are worked out in 64 bits, where they neither overflow nor wrap."""
    total: Expression | None = None
    terms = [it for it in value.terms if it[0]]
    for monomial, factor in sorted(terms, key=lambda term: (term[1] < 0, -len(term[0]))):
        parts: list[Expression] = []
        for symbol in monomial:
            if symbol.expression is None:
                raise RefusalError("a subscript has a part that cannot be worked out before the loops")
            parts.append(symbol.expression)
        parts += [Literal(abs(factor), INT)] * (abs(factor) != 1)
        for at, part in enumerate(parts):
            if not part.type.signed or (not at and len(parts) > 1 and (part.type.size or 4) < 8):
                parts[at] = Operation("cast", (part,), LONG)
        term = combined("*", *parts)
        if total is None:
            total = term if factor > 0 else Operation("neg", (term,), term.type)
        else:
            total = combined("+" if factor > 0 else "-", total, term)
    constant = dict(value.terms).get((), 0)
    return plus(total, constant) if total else Literal(constant, INT)


def not_negative(value: Polynomial) -> Expression:
    """As `n > 0` or `n <= m`."""
    constant = dict(value.terms).get((), 0)
    more, less = (
        Polynomial(tuple((it, sign * f) for it, f in value.terms if it and sign * f > 0)) for sign in (1, -1)
    )
    if not more.terms:
        return combined("<=", expression_of(less), Literal(constant, INT))
    strict = constant < 0
    return combined(
        ">" if strict else ">=", expression_of(more), expression_of(less - Polynomial.of(constant + strict))
    )
