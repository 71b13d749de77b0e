"""Divisions by one value become products with its reciprocal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from math import frexp
from typing import Any

from hotloop.source.analysis.operations import fixed_value, is_constant, is_division, operands_of, unconverted
from hotloop.source.analysis.whole_numbers import cut_to_whole_numbers
from hotloop.source.ir.editing import copied, read_of, substituted
from hotloop.source.ir.expressions import Expression, Kind, Literal, Operation, Reference, Type
from hotloop.source.ir.loops import Arm, Assign, Block, Branch, Declare
from hotloop.source.ir.ranges import INT, combined, identity
from hotloop.source.legality.invariants import Invariants, Occurrence, occurrences, require_room_before
from hotloop.source.legality.preconditions import preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Holds, Verdict, assumed, listed, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.arithmetic.temporaries import (
    DOUBLE,
    SINGLE,
    UNNAMED,
    name_for,
    scoped,
    sharing,
    temporary,
    written_types,
)

_COMMENT = "A product is faster than a division."
_LEAST, _DOUBLE = "1e-37", Type(Kind.REAL, 8, "double")


@dataclass(frozen=True, eq=False)
class Division:
    at: Occurrence
    """Of its divisor."""
    whole: Expression | Assign
    inverse: Expression


@dataclass(frozen=True)
class Reciprocal(Transform):
    """Of the divisors that are the same in every iteration. Makes the loop."""

    verb = "reciprocal"

    def apply(self, site: Site) -> Rewritten:
        require_room_before(site)
        search, anchor = Invariants(site), site.loop.span.anchor
        found = [(it, own) for it in divisions(site) if (own := search.of(it.at)) and not own.definitions]
        tests = (_large_enough(site, it) for it, _ in found if not is_constant(it.inverse))
        if not found:
            raise RefusalError(next(iter(search.objections), "no divisor is the same in every iteration"))
        verdict = required([_rounding(site), *(own.verdict for _, own in found), *map(assumed, tests)])
        declared: dict[str, Declare] = {}
        factors = {id(it.whole): it.inverse for it, _ in found}
        for division in (it for it, _ in found if not is_constant(it.inverse)):
            if (key := identity(division.inverse)) not in declared:
                variable = temporary(
                    site, division.inverse, taken=[it.variable.name for it in declared.values()]
                )
                declared[key] = Declare(variable, division.inverse, anchor)
            factors[id(division.whole)] = read_of(declared[key].variable)
        variables = [it.variable for it in declared.values()]
        loop = sharing(site, _multiplied(site.loop, factors), variables)
        new = scoped(site, (*declared.values(), loop), _COMMENT) if declared else (loop,)
        words = f" {listed([it.name for it in variables])}" if declared else ""
        return replace(replaced(site, new, verdict, words), made=(loop,))


@dataclass(frozen=True)
class SharedReciprocal(Transform):
    """Of the scalar by which one iteration divides most often. Makes the loop."""

    verb = "reciprocal"

    def apply(self, site: Site) -> Rewritten:
        found = repeated_divisions(site)
        if not found:
            raise RefusalError("no iteration divides several times by one scalar")
        verdict = required([_rounding(site), preconditions(site)])
        first, anchor = Site(site.view, found[0].at.node), found[0].at.node.span.anchor
        variable = temporary(first, found[0].inverse)
        old = (first.node, *site.flow.following(first.node))
        needed = old[: 1 + next(n for n, it in enumerate(old) if it is found[-1].at.node)]
        old = old if any(isinstance(it, Declare) for it in needed) else needed
        factors, nodes = {id(it.whole): read_of(variable) for it in found}, {id(it.at.node) for it in found}
        rest = tuple(_multiplied(it, factors) if id(it) in nodes else it for it in old)
        declaration = Declare(variable, found[0].inverse, anchor)
        body = (Block((declaration, *rest), anchor),) if site.flow.fortran else (declaration, *rest)
        arms = Arm(_large_enough(site, found[0]).condition, body), Arm(None, copied(old))
        view = site.view.spliced(old, (Branch(arms, anchor, comment=_COMMENT),))
        *path, at = site.view.path_to(site.node)
        return Rewritten(view, verdict, f" {variable.name}", (view.inside(tuple(path))[at],))


def divisions(site: Site) -> Iterator[Division]:
    """The real ones whose divisor has a reciprocal as precise as the quotient, in every configuration.

    None from which a whole number is made: 49 * (1.0 / 49) is below 1, so a point would fall into another cell.
    """

    def within(at: Occurrence) -> Iterator[tuple[Occurrence, Expression | Assign, Expression]]:
        operands = list(at.operands())
        if is_division(at.value) and (at.value.span is None or at.value.span.editable):
            yield operands[1], at.value, at.value
        for operand in operands:
            yield from within(operand)

    @cache
    def exact() -> set[int]:
        return cut_to_whole_numbers(site.view.routine.body)

    for statement in occurrences(site):
        found, node = list(within(statement)), statement.node
        if isinstance(node, Assign) and node.operator == "/" and node.span.editable:
            found.append((statement, node, Operation("/", (node.target, node.value), node.target.type)))
        for at, whole, quotient in found:
            if quotient.type.kind is Kind.REAL and (inverse := _inverse(site, quotient)):
                yield from [Division(at, whole, inverse)] * (id(whole) not in exact())


def _inverse(site: Site, quotient: Expression) -> Expression | None:
    dividend, given = operands_of(quotient)
    divisor, number = unconverted(given), fixed_value(given)
    is_exact = number is not None and frexp(abs(number))[0] in (0, 0.5)  # Compilers do that themselves.
    if is_exact or is_constant(dividend) or not (divisor.span is None or divisor.span.editable):
        return None
    own, size = written_types(site, divisor), quotient.type.size
    if divisor.type.kind is Kind.INTEGER and size == 8:
        one = Literal("1.0d0" if site.flow.fortran else 1.0, quotient.type)
        inverse = Operation("/", (one, given), quotient.type)
    elif divisor.type.kind is Kind.REAL and divisor.type.size == size:
        others = written_types(site, dividend) - own - {SINGLE}
        if (others and DOUBLE not in own) or (UNNAMED in own and size != 8):
            return None
        # In C, a number that today is real may be written as an integer, or be a macro that may become one.
        may_be_whole = not site.flow.fortran and (UNNAMED in own or isinstance(given, Literal))
        one = Literal(1.0, quotient.type) if may_be_whole else Literal(1, INT)
        inverse = Operation("/", (one, divisor), quotient.type)
    else:
        return None
    if isinstance(given, Literal) and not site.flow.fortran:
        is_known = size == 8 and not isinstance(given.value, str) and given.value
        return Literal(1 / float(given.value), quotient.type, form=inverse) if is_known else None
    return inverse


def repeated_divisions(site: Site) -> list[Division]:
    """From the first, which is sure to be done, for as long as the divisor stays as it is."""
    groups: dict[tuple[str, int], list[Division]] = defaultdict(list)
    changed = site.flow.summary(site.loop).changed
    for it in divisions(site):
        divisor, node = unconverted(it.at.value), it.at.node
        if not isinstance(divisor, Reference) or divisor.path or divisor.variable.escapes:
            continue
        if divisor.variable.key in changed and isinstance(node, Assign | Declare):
            groups[divisor.variable.key, id(site.view.siblings(node))].append(it)
    runs = []
    for (key, _), own in groups.items():
        sure = next(it for it in occurrences(site) if it.node is own[0].at.node).conditions
        rest = (own[0].at.node, *site.flow.following(own[0].at.node))
        end = next((n for n, it in enumerate(rest) if key in site.flow.summary(it).changed), len(rest))
        kept = [it for it in own if any(it.at.node is node for node in rest[:end])]
        runs += [kept] * (len(own[0].at.conditions) == len(sure))
    longest = max(runs, key=len, default=[])
    return longest if len(longest) > 1 else []


def _large_enough(site: Site, division: Division) -> Holds:
    """For its reciprocal to be finite in any precision."""
    divisor = unconverted(division.at.value)
    name = " ".join(site.style.text_of(divisor.span).split()) if divisor.span else name_for(division.inverse)
    if divisor.type.kind is Kind.INTEGER:
        return Holds(f"{name} is not 0", combined("!=", divisor, Literal(0, INT)))
    least = Literal(_LEAST, Type(Kind.REAL, 4)) if site.flow.fortran else Literal(float(_LEAST), _DOUBLE)
    sides: list[Expression] = [divisor, least]
    if not site.flow.fortran and divisor.type.size != 8:
        wide = max(divisor.type, _DOUBLE, key=lambda it: it.size or 0)
        sides = [it if it.type is wide else Operation("cast", (it,), wide, implicit=True) for it in sides]
    return Holds(f"{name} is above {_LEAST}", combined(">", *sides))


def _rounding(site: Site) -> Verdict:
    if not site.allowances.reorder:
        raise RefusalError(
            "a product with a reciprocal rounds differently, and the check states no tolerance"
        )
    return Verdict(reorders=True)


def _multiplied(part: Any, factors: Mapping[int, Expression]) -> Any:
    def change(inner: Any) -> Any:
        if (factor := factors.get(id(inner))) is None:
            return None
        if isinstance(inner, Assign):
            return replace(inner, operator="*", value=factor)
        return Operation("*", (substituted(inner.operands[0], change), factor), inner.type)

    return substituted(part, change)
