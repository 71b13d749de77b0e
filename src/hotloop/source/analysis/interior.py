"""What is known of integers in the iterations of a loop that keep a small distance from its two ends."""

from collections.abc import Sequence
from dataclasses import dataclass

from hotloop.source.analysis.invariance import is_invariant
from hotloop.source.ir.editing import descendants, numeral
from hotloop.source.ir.expressions import Expression, Kind, Operation, Reference
from hotloop.source.ir.loops import Bounds, Loop, Node
from hotloop.source.ir.ranges import Linear, Term, identity

_WIDEST_EDGE = 4


@dataclass(frozen=True)
class Need:
    """What it takes for a value not to be negative."""

    before: int = 0
    after: int = 0
    """How many iterations must be left out at the start, and at the end."""
    assumed: Linear | None = None
    """A value that must not be negative when the loop starts."""


def split_up(value: Expression) -> Linear:
    """At every + and -, also those of macros and accessors."""
    if isinstance(value, Operation) and value.type.kind is Kind.INTEGER and value.operator in ("+", "-"):
        left, right = map(split_up, value.operands)
        return left + right if value.operator == "+" else left - right
    number = numeral(value)
    return Linear(((Term(identity(value), value), 1),)) if number is None else Linear((), number)


class Interior:
    """For a loop that counts up by one."""

    def __init__(self, loop: Loop, around: Sequence[Node], options: Sequence[str]) -> None:
        assert loop.bounds
        self._loop, self._bounds, self._options = loop, loop.bounds, options
        self._around = [it for it in around if isinstance(it, Loop) and it.bounds]
        self._invariant: dict[str, bool] = {}
        self.known: dict[str, Linear] = {}
        """By key, the integers that the statements so far have set, in terms of the index."""

    def linear(self, value: Expression) -> Linear | None:
        """In terms of the index and of what the loop leaves as it is. None if it is anything else."""
        narrow = (it for it in descendants(value) if isinstance(it, Operation) and it.type.size != 8)
        if value.type.size == 8 and any(it.operator == "-" and not it.type.signed for it in narrow):
            return None  # It may wrap around before it is widened.
        total, own = Linear(), split_up(value)
        for term, factor in own.terms:
            if (part := self._term(term)) is None:
                return None
            total += Linear(tuple((it, factor * n) for it, n in part.terms), factor * part.constant)
        return total + own.constant

    def _term(self, term: Term) -> Linear | None:
        value = term.value
        if isinstance(value, Reference) and not value.path and value.variable.key in self.known:
            return self.known[value.variable.key]
        if isinstance(value, Operation) and value.operator == "cast" and self._keeps_its_value(value):
            return self.linear(value.operands[0])
        if term.key not in self._invariant:
            self._invariant[term.key] = is_invariant(value, self._loop, self._options)
        is_usable = term.key == self._bounds.index.key or self._invariant[term.key]
        return Linear(((term, 1),)) if is_usable and value.type.kind is Kind.INTEGER else None

    def _keeps_its_value(self, cast: Operation) -> bool:
        (inner,) = cast.operands
        if {inner.type.kind, cast.type.kind} != {Kind.INTEGER} or (cast.type.size or 0) < (
            inner.type.size or 8
        ):
            return False
        value = self.linear(inner) if inner.type.signed else None
        return value is not None and self.moves(value) and self.need(value) == Need()

    def moves(self, value: Linear) -> bool:
        return bool(value.factor_of(self._bounds.index))

    def need(self, value: Linear, period: Linear | None = None) -> Need | None:
        """None if no narrow edges will do. The loop may be assumed to end within the `period`."""
        factor = value.factor_of(self._bounds.index)
        rest = _at_an_end(value, self._bounds) if abs(factor) == 1 else value
        assumed = None
        if rest.terms and factor == -1 and period and self._bounds.limit.type.signed:
            assumed = period - split_up(self._bounds.limit)
            rest -= assumed
        if rest.terms or rest.constant < -_WIDEST_EDGE * abs(factor):
            return None
        edge = max(0, -rest.constant)
        return Need(edge * (factor > 0), edge * (factor < 0), assumed)

    def need_before_the_loop(self, value: Linear) -> Need | None:
        """For a value that the loop leaves as it is. One test serves all iterations of a loop around it."""
        for loop in reversed(self._around):
            bounds = loop.bounds
            assert bounds
            is_plain = numeral(bounds.step) == 1 and bounds.comparison in ("<", "<=")
            if not (is_plain and abs(value.factor_of(bounds.index)) == 1) or value.hides(bounds.index):
                continue
            ends = (bounds.first, bounds.limit)
            is_fixed = all(it.type.signed and is_invariant(it, loop, self._options) for it in ends)
            least = _at_an_end(value, bounds)
            if is_fixed and least.constant >= 0 and not _is_set_in(loop, bounds):
                value = least
        return Need(assumed=value) if value.terms else Need() if value.constant >= 0 else None


def _at_an_end(value: Linear, bounds: Bounds) -> Linear:
    """At the end of the loop where it is least."""
    index = Linear.of(bounds.index)
    if value.factor_of(bounds.index) > 0:
        return value - index + split_up(bounds.first)
    return value + index - split_up(bounds.limit) + (bounds.comparison == "<")


def _is_set_in(loop: Loop, bounds: Bounds) -> bool:
    body = Loop(None, loop.body, loop.span, loop.header)
    return not is_invariant(Reference(bounds.index, (), bounds.index.type), body, ())
