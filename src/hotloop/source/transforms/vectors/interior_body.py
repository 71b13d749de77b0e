"""A loop's statements as they are away from its ends: without wrapping, clamping and tests of the index."""

from collections.abc import Callable
from dataclasses import replace

from hotloop.source.analysis.effects.accesses import is_pure
from hotloop.source.analysis.interior import Interior, Need, split_up
from hotloop.source.ir.editing import descendants, taken_arm
from hotloop.source.ir.expressions import Call, Expression, Kind, Literal, Operation
from hotloop.source.ir.loops import Arm, Assign, Block, Branch, Declare, Loop, Node
from hotloop.source.ir.ranges import Linear
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError
from hotloop.source.transforms.vectors.unwrapped_accessors import (
    Twins,
    hides_a_remainder,
    is_nameable,
    parts_in,
    widened,
    with_parts,
)

Nodes = tuple[Node, ...]
REMAINDERS = "%", "mod", "modulo"
_COMPARISONS = "<", "<=", ">", ">=", "==", "!="
_NEGATED = dict(zip(_COMPARISONS, (">=", ">", "<=", "<", "!=", "=="), strict=True))


def name_of(value: object) -> str:
    if isinstance(value, Call):
        return value.name * (value.intrinsic and not value.keywords)
    return value.operator if isinstance(value, Operation) else ""


def may_depend_on_an_edge(value: object) -> bool:
    """A cheap first look."""
    inner = parts_in(value) if isinstance(value, Operation | Call) else ()
    is_integral = bool(inner) and all(it.type.kind is Kind.INTEGER for it in inner)
    return is_integral and name_of(value) in (*REMAINDERS, *_COMPARISONS, "min", "max")


class Unwrapping:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._interior = Interior(site.loop, site.ancestors, site.style.options)
        self.twins = Twins(site.view)
        self.needs: list[Need] = []
        self._read = {id(it) for it in descendants(site.view.origins.routine.body)}
        self.remainders = 0
        self.body = self._statements(site.loop.body)

    def _is_hidden(self, value: Expression) -> bool:
        """It is part of a macro or of an accessor, and so has no text to change."""
        return not value.span.editable if value.span else id(value) in self._read

    def _statements(self, nodes: Nodes) -> Nodes:
        new = tuple(it for node in nodes for it in self._statement(node))
        return (
            nodes if len(new) == len(nodes) and all(a is b for a, b in zip(new, nodes, strict=True)) else new
        )

    def _forget(self, node: Node, but: str = "") -> None:
        for key in self._site.flow.summary(node).changed - {but}:
            self._interior.known.pop(key, None)

    def _statement(self, node: Node) -> Nodes:
        if isinstance(node, Assign | Declare):
            return (self._assignment(node),)
        if (
            isinstance(node, Branch)
            and node.kind == "if"
            and all(is_pure(it.condition) for it in node.arms if it.condition)
        ):
            return self._branch(node)
        if not isinstance(node, Block) or node.directives:
            self._forget(node)
        if isinstance(node, Block | Loop) and not (node.directives or (isinstance(node, Loop) and node.kind)):
            body = self._statements(node.body)
            if isinstance(node, Loop):
                self._forget(node)
            return (node if body is node.body else replace(node, body=body),)
        return (node,)

    def _assignment(self, node: Assign | Declare) -> Node:
        variable = node.variable if isinstance(node, Declare) else node.target.variable
        is_plain = node.value is not None and is_pure(node.value)
        self._forget(node, but=variable.key * is_plain)
        value = node.value and self._value(node.value)
        new: Node = node if value is node.value else replace(node, value=value)  # type: ignore[arg-type]
        if isinstance(new, Assign) and (target := self._value(new.target)) is not new.target:
            new = replace(new, target=target)  # type: ignore[arg-type]
        is_tracked = (
            variable.type.kind is Kind.INTEGER
            and (variable.type.size or 0) >= (4 if variable.type.signed else 8)
            and not variable.escapes
        )
        is_whole = isinstance(node, Declare) or not (node.operator or node.target.path)
        fits = value and value.type.kind is Kind.INTEGER and variable.type.signed == value.type.signed
        known = (
            self._interior.linear(value) if value and is_plain and is_tracked and is_whole and fits else None
        )
        self._forget(node)
        if known is not None and value and (value.type.size or 8) <= (variable.type.size or 4):
            self._interior.known[variable.key] = known
        return new

    def _branch(self, branch: Branch) -> Nodes:
        arms: list[Arm] = []
        for arm in branch.arms:
            test = arm.condition is None or self._test(arm.condition)
            if test is not False:
                arms.append(replace(arm, condition=None if test is True else test))
            if test is True:
                break
        if not arms or arms[0].condition is None:
            return taken_arm(self._statements(arms[0].body)) if arms else ()
        before = self._interior.known
        for number, arm in enumerate(arms):
            self._interior.known = dict(before)
            arms[number] = replace(arm, body=self._statements(arm.body))
        self._interior.known = before
        self._forget(branch)
        is_same = len(arms) == len(branch.arms) and all(
            a.condition is b.condition and a.body is b.body for a, b in zip(arms, branch.arms, strict=False)
        )
        return (branch if is_same else replace(branch, arms=tuple(arms)),)

    def _test(self, value: Expression) -> Expression | bool:
        """Its outcome, or what is left of it."""
        name = name_of(value)
        if not isinstance(value, Operation) or self._is_hidden(value):
            return self._value(value)
        if name in ("&&", "||", "!") and is_pure(value):
            found = [self._test(it) for it in value.operands]
            rest = [it for it in found if not isinstance(it, bool)]
            if len(rest) == len(found):
                return with_parts(value, rest)
            if name == "!":
                return not found[0]
            decides = name == "||"
            return decides if any(it is decides for it in found) else rest[0] if rest else not decides
        if (
            name in _COMPARISONS
            and (outcome := self._compared(name, value.operands[0], value.operands[1])) is not None
        ):
            return outcome
        return self._value(value)

    def _compared(
        self, operator: str, left: Expression, right: Expression, otherwise: str = ""
    ) -> bool | None:
        a, b = self._interior.linear(left), self._interior.linear(right)
        if a is None or b is None or not self._interior.moves(a - b):
            return None
        # An unsigned value is what its terms add up to only where that is not negative.
        signs = [
            it for it, own in ((a, left), (b, right)) if not own.type.signed and self._interior.moves(it)
        ]
        above, below = a - b - 1, b - a - 1
        ways = {">": [above], "<": [below], ">=": [a - b], "<=": [b - a], "!=": [above, below], "==": []}
        found = [
            (outcome, needs)
            for outcome, name in ((True, operator), (False, otherwise or _NEGATED[operator]))
            for way in ways[name]
            if (needs := self._needs([way, *signs])) is not None
        ]
        if not found:
            return None
        outcome, needs = min(found, key=lambda it: _width(it[1]))
        self.needs += needs
        return outcome

    def _needs(self, values: list[Linear], period: Linear | None = None) -> list[Need] | None:
        found = [self._interior.need(it, period) for it in values]
        return [it for it in found if it] if all(found) else None

    def _tentatively(self, change: Callable[[], Expression | None]) -> Expression | None:
        count, remainders = len(self.needs), self.remainders
        try:
            found = change()
        except RefusalError:
            found = None
        if found is None:
            del self.needs[count:]
            self.remainders = remainders
        return found

    def _value(self, value: Expression) -> Expression:
        name, inner = name_of(value), parts_in(value)
        if not self._is_hidden(value):
            if name in REMAINDERS and value.type.kind is Kind.INTEGER:
                found = self._tentatively(lambda: self._remainder(value, inner))
            elif value.span and hides_a_remainder(value):
                found = self._tentatively(lambda: self.twins.call(value, self._within_period))
            else:
                found = self._tentatively(lambda: self._chosen(value, inner))
            if found:
                return found
        new = with_parts(value, [self._value(it) for it in inner])
        if isinstance(new, Operation) and all(isinstance(it, Literal) for it in new.operands):
            return value  # A front end would fold it.
        is_sum = name in ("+", "-") and value.type.kind is Kind.INTEGER and not self._is_hidden(value)
        if (
            new is not value
            and is_sum
            and not any(map(self._is_hidden, inner))
            and len(split_up(new).terms) == 1
        ):
            return widened(split_up(new).expression(), value)
        return new

    def _chosen(self, value: Expression, inner: tuple[Expression, ...]) -> Expression | None:
        name, chosen = name_of(value), None
        if name in ("min", "max") and len(inner) == 2 and value.type.kind is Kind.INTEGER:
            # Where the two are equal, either will do.
            is_less = self._compared("<=", inner[0], inner[1], otherwise=">=")
            chosen = None if is_less is None else inner[is_less == (name == "max")]
        elif name in ("?:", "merge") and len(inner) == 3 and is_pure(value):
            test, arms = (inner[0], inner[1:]) if name == "?:" else (inner[2], inner[:2])
            outcome: Expression | bool | None
            if self._is_hidden(test) and name_of(test) in _COMPARISONS:
                outcome = self._compared(name_of(test), parts_in(test)[0], parts_in(test)[1])
            else:
                outcome = self._test(test)
            chosen = arms[not outcome] if isinstance(outcome, bool) else None
        is_converted = name_of(chosen) == "cast" or (
            isinstance(chosen, Literal) and chosen.type.kind is Kind.REAL
        )
        if chosen is None:
            return None
        if self._is_hidden(chosen):
            # An arm of a macro such as MAX is written anew.
            terms = split_up(chosen)
            is_plain = chosen.type.kind is Kind.INTEGER and chosen.type.signed and not is_converted
            is_written = is_plain and all(is_nameable(it.value) for it, _ in terms.terms)
            return widened(terms.expression(), value) if is_written else None
        # The text of a value does not show a conversion that the other arm has caused.
        new = self._value(chosen)
        return (
            replace(new, span=None) if is_converted and not self._site.flow.fortran else widened(new, value)
        )

    def _remainder(self, value: Expression, inner: tuple[Expression, ...]) -> Expression | None:
        """Of `i + 1`, or of `i - 1 + n`."""
        dividend, divisor = inner
        if name_of(dividend) == "+" and any(name_of(it) in REMAINDERS for it in parts_in(dividend)):
            own = (
                self._remainder(it, parts_in(it)) if name_of(it) in REMAINDERS else it
                for it in parts_in(dividend)
            )
            dividend = with_parts(
                dividend, [new or old for new, old in zip(own, parts_in(dividend), strict=True)]
            )
        whole, period = self._interior.linear(dividend), self._interior.linear(divisor)
        if whole is None or period is None or not self._interior.moves(whole) or self._interior.moves(period):
            return None
        may_overflow = not value.type.signed and value.type.size != 8
        found = [
            (turns, needs)
            for turns in (0, 1)[: 2 - may_overflow]
            if (needs := self._needs([rest := whole - period if turns else whole, period - rest - 1], period))
        ]
        if not found:
            return None
        turns, needs = min(found, key=lambda it: _width(it[1]))
        self.needs += (self._named(it) for it in needs)
        self.remainders += 1
        result = split_up(dividend) - split_up(divisor) if turns else split_up(dividend)
        return (
            widened(result.expression(), value)
            if all(is_nameable(it.value) for it, _ in result.terms)
            else None
        )

    def _within_period(self, dividend: Expression, divisor: Expression) -> None:
        """Raises `RefusalError` unless it is so in the interior, under what the patch can test."""
        whole, period = self._interior.linear(dividend), self._interior.linear(divisor)
        if whole is None or period is None or self._interior.moves(period):
            raise RefusalError("it changes in no simple way")
        for value in (whole, period - whole - 1):
            moves = self._interior.moves(value)
            need = self._interior.need(value, period) if moves else self._interior.need_before_the_loop(value)
            if need is None:
                raise RefusalError("it may wrap around anywhere")
            self.needs.append(self._named(need))
        self.remainders += 1

    def _named(self, need: Need) -> Need:
        return replace(need, assumed=self.twins.nameable(need.assumed)) if need.assumed else need


def _width(needs: list[Need]) -> int:
    return sum(it.before + it.after + bool(it.assumed) for it in needs)
