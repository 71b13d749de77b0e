"""Running counters: integers such as the k of `out[k++]`, which each iteration moves on by the same amount."""

from collections.abc import Iterator
from dataclasses import dataclass

from hotloop.source.analysis.dependence.flow import Flow
from hotloop.source.analysis.dependence.mentions import Mention, mentions, parts_of
from hotloop.source.analysis.nests import counted
from hotloop.source.ir.editing import descendants, numeral
from hotloop.source.ir.expressions import Expression, Kind, Literal, Opaque, Operation, Reference, Variable
from hotloop.source.ir.loops import Assign, Bounds, Declare, Evaluate, Jump, Loop, Node, walk
from hotloop.source.ir.ranges import Linear, Range, combined


@dataclass(frozen=True)
class Increment:
    variable: Variable
    amount: Linear
    part: Assign | Opaque


@dataclass(frozen=True)
class RunningCounter:
    variable: Variable
    loops: tuple[Loop, ...]
    """From the root of the nest to the loop whose own statements move it. No other part of the nest uses it."""
    amount: Linear
    """For each iteration of the last of these."""

    @property
    def trips(self) -> list[Expression]:
        """Of each loop, if it runs at all."""
        return [_trips(it.bounds).expression() for it in self.loops if it.bounds]

    def scaled(self, count: Expression, *factors: Expression) -> Expression:
        """The amount for a product of iterations, worked out in the counter's type."""
        count = self._widened(count)
        own = [] if self.amount == Linear((), 1) else [self.amount.expression()]
        return combined("*", count, *factors, *own)

    def value(self, done: Linear) -> Expression:
        """In an iteration that has itself moved it by `done`, in terms of its value before the nest."""
        total = Linear.of(self.variable)
        for depth, bounds in enumerate(it.bounds for it in self.loops if it.bounds):
            before = Linear.of(bounds.index) - Linear.of(bounds.first)
            is_plain = depth == len(self.loops) - 1 and self.amount == Linear((), 1)
            total += (
                before if is_plain else Linear.of(self.scaled(before.expression(), *self.trips[depth + 1 :]))
            )
        return (total + done).expression()

    def _widened(self, value: Expression) -> Expression:
        is_narrow = (value.type.size or 0) < (self.variable.type.size or 0)
        return Operation("cast", (value,), self.variable.type) if is_narrow else value


def _trips(bounds: Bounds) -> Linear:
    own = Range.of(bounds)
    return own.upper[0] - own.lower[0] + 1


def increments(node: Node) -> Iterator[Increment]:
    """Those that a simple statement always makes, of variables that it does not use otherwise."""
    if isinstance(node, Assign) and not node.target.path and node.value.type.kind is Kind.INTEGER:
        variable, value = node.target.variable, Linear.of(node.value)
        amount = {"+": value, "-": -value, "": value - Linear.of(variable)}.get(node.operator)
        if amount is not None and not amount.factor_of(variable) and not amount.hides(variable):
            yield Increment(variable, amount, node)
    found = list(parts_of(node)) if isinstance(node, Assign | Declare | Evaluate) else []
    for part in found:
        if (
            isinstance(part, Opaque)
            and part.increment
            and part.effects
            and not part.effects[0].reference.path
        ):
            variable = part.effects[0].reference.variable
            is_alone = sum(isinstance(it, Mention) and it.reference.variable is variable for it in found) == 2
            chooses = any(
                isinstance(it, Operation) and it.operator in ("?:", "&&", "||") for it in descendants(node)
            )
            if is_alone and not chooses:
                yield Increment(variable, Linear((), part.increment), part)


def is_exact(variable: Variable) -> bool:
    """Its arithmetic does not wrap around."""
    own = variable.type
    return (
        own.kind is Kind.INTEGER
        and (own.size or 0) >= 4
        and (own.signed or own.size == 8)
        and not own.volatile
    )


def running_counters(root: Loop, flow: Flow) -> list[RunningCounter]:
    changed = flow.summary(root).changed

    def is_fixed(value: Expression) -> bool:
        parts = [it for it in descendants(value) if isinstance(it, Expression)]
        plain = all(
            isinstance(it, Literal | Operation) or (isinstance(it, Reference) and not it.path) for it in parts
        )
        return plain and not any(isinstance(it, Reference) and it.variable.key in changed for it in parts)

    def is_box(loop: Loop) -> bool:
        bounds = loop.bounds
        if (
            not (bounds and counted(loop, flow))
            or loop.directives
            or loop.kind
            or bounds.comparison not in ("<", "<=")
        ):
            return False
        own = Range.of(bounds)
        whole = all(it.type.kind is Kind.INTEGER and is_fixed(it) for it in (bounds.first, bounds.limit))
        return whole and numeral(bounds.step) == 1 and len(own.lower) == len(own.upper) == 1

    def search(loops: tuple[Loop, ...]) -> Iterator[RunningCounter]:
        body = loops[-1].body
        steps = [it for node in body for it in increments(node) if is_fixed(it.amount.expression())]
        for variable in {it.variable.key: it.variable for it in steps}.values():
            own = [it for it in steps if it.variable is variable]
            inside, everywhere = (
                [it for it in mentions(part) if it.reference.variable.key == variable.key]
                for part in (body, (root,))
            )
            hidden = 2 * sum(isinstance(it.part, Opaque) for it in own)
            is_private = not (variable.target if flow.fortran else variable.escapes)
            is_moved_only_there = sum(it.writes for it in inside) == len(own) and not any(
                it.addressed for it in inside
            )
            is_seen = len(inside) == len(everywhere) and sum(it.hidden for it in inside) == hidden
            is_new = any(isinstance(it, Declare) and it.variable is variable for it in walk((root,)))
            is_index = any(
                isinstance(it, Loop) and it.bounds and it.bounds.index is variable for it in walk((root,))
            )
            if (
                is_exact(variable)
                and is_private
                and is_moved_only_there
                and is_seen
                and not (is_new or is_index)
            ):
                yield RunningCounter(variable, loops, sum((it.amount for it in own), Linear()))
        for node in body:
            if isinstance(node, Loop) and is_box(node):
                yield from search((*loops, node))

    if not is_box(root) or any(isinstance(it, Jump) for it in walk(root.body)):
        return []
    return list(search((root,)))
