"""Guards for elements that are reached through a C++ accessor, and whose members may be private.

They ask the accessor itself for the address of each corner: `&c(0, 0)`.
"""

from collections.abc import Iterator, Mapping
from itertools import product

from hotloop.source.analysis.dependence.subscripts import meeting
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.editing import descendants, plus, with_value
from hotloop.source.ir.expressions import Expression, Field, Reference
from hotloop.source.ir.loops import Language
from hotloop.source.ir.ranges import combined
from hotloop.source.legality.runtime_tests.addresses import address_of, ends_before
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError

_MOST_PAIRS = 9


def has_accessor(site: Site, use: Use) -> bool:
    """Its text starts with its variable, and does not name every member on the way."""
    reference = use.reference
    if site.view.source.language is not Language.CXX or not (reference and reference.span):
        return False
    words = [it.text for it in site.style.between(reference.span.start, reference.span.end)]
    members = (it.name for it in descendants(reference) if isinstance(it, Field))
    return (reference.variable.name == "this" or words[:1] == [reference.variable.name]) and any(
        it.removesuffix("()") not in words for it in members
    )


def apart(site: Site, ours: list[Use], theirs: list[Use]) -> Iterator[Expression]:
    sides = [list({(it.place, it.counters): it for it in uses}.values()) for uses in (ours, theirs)]
    if len(sides[0]) * len(sides[1]) > _MOST_PAIRS:
        raise RefusalError("the test would be too long")
    for use in sides[0] + sides[1]:
        yield from _rising(site, use)
    for a, b in product(*sides):
        ends = (_corner(a, 1), _corner(b, -1)), (_corner(b, 1), _corner(a, -1))
        yield combined("||", *(ends_before(site, last, first) for last, first in ends))


def separate_rows(site: Site, uses: list[Use]) -> Iterator[Expression]:
    """The first row ends before the second starts."""
    use = uses[0]
    meets = meeting(use, use)
    rows = [
        counter
        for row in meets.flat_rows
        for counter in use.counters
        if use.place.subscripts[-1].factor_of(counter.index) == row.length
    ]
    if (
        len({(it.place, it.counters) for it in uses}) > 1
        or meets.row_pointers
        or not len(rows) == len(meets.flat_rows) == 1
    ):
        raise RefusalError(f"the length of the rows of {use.place.name} cannot be named here")
    first, last = _ends(use, rows[0].depth)
    end, start = _corner(use, 1, {rows[0].depth: first}), _corner(use, -1, {rows[0].depth: plus(first, 1)})
    yield combined(
        "||", combined("<=", last, first), combined("<", address_of(site, end), address_of(site, start))
    )


def _rising(site: Site, use: Use) -> Iterator[Expression]:
    """The corners are those for strides that are not negative."""
    for counter in use.counters:
        factor = use.place.subscripts[-1].factor_of(counter.index)
        if any(it.expression is None or it.expression.type.signed for it in factor.symbols()):
            far = _corner(use, -1, {counter.depth: _ends(use, counter.depth)[1]})
            yield combined("<=", address_of(site, _corner(use, -1)), address_of(site, far))


def _ends(use: Use, depth: int) -> tuple[Expression, Expression]:
    counter = use.counters[depth]
    bounds = counter.loop.bounds
    if bounds is None or counter.step != 1 or counter.varies:
        raise RefusalError(f"the loops around {use.place.name} are no rectangle that counts up by one")
    return bounds.first, plus(bounds.limit, -(bounds.comparison != "<="))


def _corner(use: Use, sign: int, given: Mapping[int, Expression] | None = None) -> Reference:
    """The last element, or with a `sign` of -1 the first."""
    element, (*rows, subscript) = use.reference, use.place.subscripts
    if element is None or not element.addressable:
        raise RefusalError(
            f"the accessor of {use.place.name} returns a copy, which has no address to compare"
        )
    if any(it.varies for it in rows) or subscript.erratic:
        raise RefusalError(f"which elements of {use.place.name} it uses is known only as it runs")
    for depth in sorted(subscript.varies):
        counter = use.counters[depth]
        factor = subscript.factor_of(counter.index)
        if factor.varies or len({number > 0 for _, number in factor.terms}) != 1 or not counter.loop.bounds:
            raise RefusalError(f"which elements of {use.place.name} it uses is known only as it runs")
        value = (given or {}).get(depth) or _ends(use, depth)[factor.terms[0][1] * sign > 0]
        element = with_value(element, counter.loop.bounds.index, lambda _: value)  # noqa: B023
    return element
