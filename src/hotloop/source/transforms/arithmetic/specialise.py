"""A version of a nest for each likely length of its short loops, which the compiler can then unroll."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from hotloop.source.analysis.dependence.mentions import Mention, parts
from hotloop.source.analysis.doubling import is_scaled
from hotloop.source.analysis.operations import is_approximated, is_power, operands_of, unconverted, values_in
from hotloop.source.ir.editing import copied, numeral, plus, substituted
from hotloop.source.ir.expressions import Call, Expression, Kind, Literal, Operation, Reference, Storage
from hotloop.source.ir.loops import Arm, Bounds, Branch, Declare, Loop, walk
from hotloop.source.ir.ranges import INT, combined, identity
from hotloop.source.legality.invariants import Invariants, header_of, require_room_before
from hotloop.source.legality.preconditions import may_trap, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Entered, Holds, Verdict, assumed, listed, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class Specialise(Transform):
    """Makes the loops."""

    verb = "specialise"
    length: str
    """As the source writes it."""
    values: tuple[int, ...]

    def apply(self, site: Site) -> Rewritten:
        require_room_before(site)
        own = [(loop, it) for loop, it in lengths(site) if text_of(site, it) == self.length]
        if len({identity(it) for _, it in own}) != 1:
            raise RefusalError(f"{self.length} is not the one length of some loops")
        search = Invariants(site)
        found = [search.of(header_of(site, loop, it)) for loop, it in own]
        if None in found:
            raise RefusalError(next(iter(search.objections), f"{self.length} may change in the loop"))
        verdicts = [preconditions(site), *_rounding(site), *(it.verdict for it in found if it)]
        ids, numbers = {id(it) for _, it in own}, listed([str(it) for it in self.values], "or")
        tests = [combined("==", own[0][1], Literal(it, INT)) for it in self.values]
        loops = [_with_length(site.loop, ids, it) for it in self.values]
        words = f" for {self.length} = {numbers}"
        if len(loops) == 1:
            verdict = required([*verdicts, assumed(Holds(f"{self.length} is {numbers}", tests[0]))])
            return replaced(site, (loops[0],), verdict, words)
        if site.worksharing and "parallel" not in site.worksharing.words:
            raise RefusalError("the threads that share the loop might not all take the same version")
        declared = (it.variable for it in walk(site.loop.body) if isinstance(it, Declare))
        if any(it.storage is not Storage.LOCAL for it in declared):
            raise RefusalError("each version would have static variables of its own")
        arms = [Arm(test, (copied(it),)) for test, it in zip(tests, loops, strict=True)]
        arms.append(Arm(None, (site.loop,)))
        comment = f"Where {self.length} is {numbers}, starting the inner loop would cost more than its work."
        versions = Branch(tuple(arms), site.loop.span.anchor, comment=comment)
        made = tuple(it.body[0] for it in arms)
        verdict = required(verdicts)
        if not may_trap(own[0][1]):  # An empty nest does nothing in any version.
            kept = tuple(it for it in verdict.assumptions if not isinstance(it, Entered))
            verdict = replace(verdict, assumptions=kept)
        return replace(replaced(site, (versions,), verdict, words), made=made)


def _with_length(loop: Loop, lengths: set[int], value: int) -> Loop:
    """With this value in the place of the expressions of these identities."""
    number = Literal(value, INT)

    def change(part: Any) -> Any:
        if not isinstance(part, Bounds):
            return None
        limit = substituted(part.limit, lambda it: number if id(it) in lengths else None)
        if limit is part.limit:
            return part
        if isinstance(limit, Operation) and (offset := numeral(limit.operands[1])) is not None:
            limit = plus(number, offset if limit.operator == "+" else -offset)
        return replace(part, limit=limit)

    return substituted(loop, change)


def lengths(site: Site) -> Iterator[tuple[Loop, Expression]]:
    """The loops of the nest that count from a number to a variable or to half of one, each with that length."""
    for loop in walk((site.loop,)):
        if isinstance(loop, Loop) and loop.bounds and not loop.implicit and loop.header.editable:
            limit = loop.bounds.limit
            if isinstance(limit, Operation) and limit.operator in ("+", "-"):
                limit = limit.operands[0] if numeral(limit.operands[1]) is not None else limit
            plain = unconverted(limit)
            named = isinstance(plain, Reference) or (isinstance(plain, Call) and plain.name == "size")
            named |= is_scaled(plain) and isinstance(operands_of(plain)[0], Reference)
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
