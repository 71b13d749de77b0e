"""A version of a Fortran nest without its divisions by an array that holds only ones.

Codes for stretched grids and absorbing layers have such factors, and most runs leave them at their default.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from hotloop.source.analysis.likely_values import likely_values
from hotloop.source.analysis.operations import is_division
from hotloop.source.emit.expressions import ExpressionPrinter
from hotloop.source.frontends.fortran.lowering.sections import new_range
from hotloop.source.ir.editing import numeral, read_of, substituted
from hotloop.source.ir.expressions import Call, Expression, Index, Kind, Literal, Operation, Reference
from hotloop.source.ir.loops import Loop
from hotloop.source.ir.ranges import INT, TRUTH, combined, identity
from hotloop.source.legality.invariants import (
    Invariants,
    Occurrence,
    header_of,
    occurrences,
    require_room_before,
)
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Entered, Holds, Verdict, assumed, listed, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.arithmetic.temporaries import UNNAMED, written_types


@dataclass(frozen=True, eq=False)
class UnitDivision:
    quotient: Operation
    divisor: Reference
    at: Occurrence
    """Of the divisor."""
    along: Loop
    """The loop whose index is the divisor's subscript."""


@dataclass(frozen=True)
class UnitDivisors(Transform):
    """Makes the loop."""

    verb = "skip divisions"
    stored_as = "unit divisors"

    def apply(self, site: Site) -> Rewritten:
        require_room_before(site)
        found = list(unit_divisions(site))
        if not found:
            raise RefusalError("it divides by no array that the source fills with ones")
        verdict = required(own for it in found for own in _verdicts(site, it))
        quotients = {id(it.quotient) for it in found}

        def change(part: Any) -> Any:
            return substituted(part.operands[0], change) if id(part) in quotients else None

        names = listed(list(dict.fromkeys(_name(site, it.divisor) for it in found)))
        return replaced(site, (substituted(site.loop, change),), verdict, f" by {names}")


def unit_divisions(site: Site) -> Iterator[UnitDivision]:
    """By arrays along one loop of the nest, which take little time to test."""

    def within(at: Occurrence) -> Iterator[UnitDivision]:
        operands = list(at.operands())
        if is_division(at.value) and isinstance(at.value, Operation) and at.certain and len(at.loops) > 1:
            divisor = at.value.operands[1]
            along = next((it for it in at.loops if _runs_along(divisor, it)), None)
            if along and isinstance(divisor, Reference) and _is_default_factor(site, at.value):
                yield UnitDivision(at.value, divisor, operands[1], along)
        for operand in operands:
            yield from within(operand)

    for at in occurrences(site) if site.flow.fortran else ():
        yield from within(at)


def _runs_along(value: Expression, loop: Loop) -> bool:
    if not (isinstance(value, Reference) and value.path and loop.bounds and numeral(loop.bounds.step) == 1):
        return False
    subscripts = [identity(it.value) for it in value.path if isinstance(it, Index)]
    return isinstance(value.path[-1], Index) and subscripts == [identity(read_of(loop.bounds.index))]


def _is_default_factor(site: Site, quotient: Operation) -> bool:
    """The division converts nothing, in any configuration."""
    dividend, divisor = quotient.operands
    own = written_types(site, dividend)
    is_alike = UNNAMED not in written_types(site, divisor) and written_types(site, divisor) <= own
    is_real = dividend.type.kind is divisor.type.kind is Kind.REAL
    return is_real and is_alike and 1 in likely_values(site.view.program, site.view.routine, divisor)


def _verdicts(site: Site, division: UnitDivision) -> Iterator[Verdict]:
    loop, divisor = division.along, division.divisor
    assert loop.bounds
    ends = loop.bounds.first, loop.bounds.limit
    # The test reads each element that the nest does. So it is as if one of them were read before the nest.
    search, outside = Invariants(site, loop), Invariants(site)
    for found in (search.of(division.at), *(outside.of(header_of(site, loop, it)) for it in ends)):
        if found is None or found.definitions:
            objections = *search.objections, *outside.objections
            raise RefusalError(next(iter(objections), f"{_name(site, divisor)} or its bounds may change"))
        yield found.verdict
    yield assumed(Entered(loop.header, loop.bounds.index.name))
    section = replace(divisor, path=(*divisor.path[:-1], Index(new_range(*ends))), span=None)
    test = Call("all", (combined("==", section, Literal(1, INT)),), TRUTH, None, (), True)
    yield assumed(Holds(f"{_printed(site, section)} is all ones", test))


def _printed(site: Site, value: Expression) -> str:
    return ExpressionPrinter(site.view.origins).operand(value)


def _name(site: Site, divisor: Reference) -> str:
    return (
        site.style.text_of(divisor.span).partition("(")[0].strip() if divisor.span else divisor.variable.name
    )
