"""A version of a nest for one length of its short loops, which the compiler can then unroll."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from hotloop.source.analysis.dependence.mentions import Mention, parts
from hotloop.source.analysis.operations import is_approximated, is_power, operands_of, unconverted, values_in
from hotloop.source.ir.editing import numeral, substituted
from hotloop.source.ir.expressions import Call, Expression, Kind, Literal, Operation, Reference
from hotloop.source.ir.loops import Bounds, Loop, walk
from hotloop.source.ir.ranges import INT, combined, identity
from hotloop.source.legality.invariants import Invariants, header_of, require_room_before
from hotloop.source.legality.preconditions import preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Holds, Verdict, assumed, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class Specialise(Transform):
    """Makes the loop."""

    verb = "specialise"
    length: str
    """As the source writes it."""
    value: int

    def apply(self, site: Site) -> Rewritten:
        require_room_before(site)
        own = [(loop, it) for loop, it in lengths(site) if text_of(site, it) == self.length]
        if len({identity(it) for _, it in own}) != 1:
            raise RefusalError(f"{self.length} is not the one length of some loops")
        search = Invariants(site)
        found = [search.of(header_of(site, loop, it)) for loop, it in own]
        if None in found:
            raise RefusalError(next(iter(search.objections), f"{self.length} may change in the loop"))
        number, ids = Literal(self.value, INT), {id(it) for _, it in own}
        test = assumed(Holds(f"{self.length} is {self.value}", combined("==", own[0][1], number)))
        verdict = required([preconditions(site), *_rounding(site), *(it.verdict for it in found if it), test])

        def change(part: Any) -> Any:
            if not isinstance(part, Bounds):
                return None
            limit = substituted(part.limit, lambda it: number if id(it) in ids else None)
            return part if limit is part.limit else replace(part, limit=limit)

        return replaced(
            site, (substituted(site.loop, change),), verdict, f" for {self.length} = {self.value}"
        )


def lengths(site: Site) -> Iterator[tuple[Loop, Expression]]:
    """The loops of the nest that count from a number to a variable, each with that variable."""
    for loop in walk((site.loop,)):
        if isinstance(loop, Loop) and loop.bounds and not loop.implicit and loop.header.editable:
            limit = loop.bounds.limit
            if isinstance(limit, Operation) and limit.operator in ("+", "-"):
                limit = limit.operands[0] if numeral(limit.operands[1]) is not None else limit
            plain = unconverted(limit)
            named = isinstance(plain, Reference) or (isinstance(plain, Call) and plain.name == "size")
            written = plain.span and plain.span.editable and plain is limit
            if (
                named
                and written
                and plain.type.kind is Kind.INTEGER
                and isinstance(loop.bounds.first, Literal)
            ):
                yield loop, plain


def text_of(site: Site, value: Expression) -> str:
    return " ".join(site.style.text_of(value.span).split()) if value.span else ""


def _rounding(site: Site) -> Iterator[Verdict]:
    """With constants in the place of indices, the compiler may work out a function that the library did."""
    for value in values_in(site.loop.body):
        arguments = operands_of(value)[-1:] if is_power(value) else operands_of(value)
        loads = any(isinstance(it, Mention) and it.reference.path for own in arguments for it in parts(own))
        is_routine = isinstance(value, Call) and not value.intrinsic
        if is_routine or (
            is_approximated(value) and not loads and not all(isinstance(it, Literal) for it in arguments)
        ):
            reason = "the compiler may work out a function in it ahead, with other last bits"
            yield (
                Verdict(reorders=True)
                if site.allowances.reorder
                else refused(f"{reason}, and the check states no tolerance")
            )
