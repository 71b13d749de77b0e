"""Small powers as products and square roots, with a test of the exponent where that is no plain number."""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from hotloop.source.analysis.dependence.mentions import calls, expressions_of, parts
from hotloop.source.analysis.operations import (
    fixed_value,
    guarded_operands,
    is_constant,
    is_power,
    operands_of,
    unconverted,
)
from hotloop.source.frontends.fortran.lowering.sections import is_scalar
from hotloop.source.ir.editing import copied, descendants, read_of, substituted
from hotloop.source.ir.expressions import Call, Expression, Kind, Literal, Opaque, Operation, Reference
from hotloop.source.ir.loops import Arm, Assign, Branch, Declare, Loop, Node, walk
from hotloop.source.ir.ranges import INT, combined, identity
from hotloop.source.legality.openmp.threads import watches_arithmetic
from hotloop.source.legality.preconditions import may_trap, one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, Verdict, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.arithmetic.temporaries import may_declare_before, temporary

_LARGEST = 8
_LONGEST_REPEATED = 24
"""Characters of a base that is written several times."""
_COMMENT = "Products and square roots are much faster than a general power."


@dataclass(frozen=True)
class Powers(Transform):
    """At one statement."""

    verb = "powers to products"
    stored_as = "powers"
    exponents: tuple[float, ...] = ()
    """The values for which the first exponent that is no plain number is tested."""

    def apply(self, site: Site) -> Rewritten:
        subject = varying_exponent(site) if self.exponents else None
        rewriter = _Fortran if site.flow.fortran else _C
        new = rewriter(site, subject, self.exponents).statements()
        if len(new) == 1 and new[0] is site.node:
            raise RefusalError("it holds no small power that can be written in another way")
        verdict = required([*one_configuration(site, site.node.span), self._rounding(site, subject)])
        words = ""
        if subject and subject.span:
            values = ", ".join(f"{it:g}" for it in self.exponents)
            words += f" where {' '.join(site.style.text_of(subject.span).split())} is {values}"
        return replaced(site, new, verdict, words)

    def _rounding(self, site: Site, subject: Expression | None) -> Verdict:
        # For these, gfortran's run-time routine multiplies in the same order as its inline code.
        is_whole = subject and subject.type.kind is Kind.INTEGER and set(self.exponents) <= {0, 1, 2, 3, 4}
        if site.flow.fortran and site.gnu and is_whole and not fixed_powers(site):
            return PROVEN
        if not site.allowances.reorder:
            raise RefusalError("products round differently from a power, and the check states no tolerance")
        if "errno" in watches_arithmetic(site):
            raise RefusalError("pow may set errno, which the program reads")
        return Verdict(reorders=True)


def is_small(exponent: float) -> bool:
    return abs(exponent) <= _LARGEST and (4 * exponent).is_integer()


def assignment_in(node: Node) -> Node:
    """The assignment that the loops of an array statement hold."""
    return [*walk((node,))][-1] if isinstance(node, Loop) and node.implicit else node


def powers_in(site: Site) -> list[Expression]:
    """Those whose text can be changed, and whose base is a real number that varies."""
    found = []
    for power in descendants(expressions_of(assignment_in(site.node))):
        if isinstance(power, Expression) and is_power(power) and power.type.kind is Kind.REAL:
            base, exponent = operands_of(power)
            written = all(it.span is None or it.span.editable for it in (power, base, exponent))
            in_kind = not site.flow.fortran or (base.type.kind, base.type.size) == (
                Kind.REAL,
                power.type.size,
            )
            found += [power] * (written and in_kind and not is_constant(base))
    return found


def fixed_powers(site: Site) -> list[Expression]:
    """Those with a small number for an exponent that compilers still leave to the library."""

    def is_left(exponent: Expression) -> bool:
        number = fixed_value(exponent)
        expanded = site.flow.fortran and exponent.type.kind is Kind.INTEGER
        return number is not None and is_small(number) and number not in (-1, 0, 1, 2) and not expanded

    return [it for it in powers_in(site) if is_left(operands_of(it)[1])]


def varying_exponent(site: Site) -> Expression | None:
    """The first that can be tested."""
    for power in powers_in(site):
        exponent = unconverted(operands_of(power)[1])
        is_expanded = site.flow.fortran and exponent.type.kind is Kind.INTEGER and is_constant(exponent)
        if fixed_value(exponent) is None and _is_repeatable(exponent) and not is_expanded:
            return exponent
    return None


def _is_repeatable(value: Expression) -> bool:
    volatile = any(isinstance(it, Reference) and it.type.volatile for it in descendants(value))
    return not volatile and not any(
        isinstance(it, Call | Opaque) and not _is_cheap(it) for it in parts(value)
    )


def _is_cheap(call: Call | Opaque) -> bool:
    return isinstance(call, Call) and call.intrinsic and call.name in ("abs", "fabs", "fabsf", "real", "dble")


def _inverse(value: Expression) -> Expression:
    return Operation("/", (Literal(1, INT), value), value.type)


@dataclass
class _Rewriter:
    site: Site
    subject: Expression | None
    exponents: tuple[float, ...]

    def test(self, subject: Expression, exponent: float) -> Expression:
        fraction = Literal(str(exponent) if self.site.flow.fortran else exponent, subject.type)
        return combined("==", subject, Literal(int(exponent), INT) if exponent.is_integer() else fraction)

    def is_tested(self, power: Expression) -> bool:
        exponent = unconverted(operands_of(power)[1])
        return self.subject is not None and identity(exponent) == identity(self.subject)


class _Fortran(_Rewriter):
    """The language forbids a negative base under a real exponent, and compilers expand whole exponents."""

    def statements(self) -> tuple[Node, ...]:
        node, subject = self.site.node, self.subject
        general = self._version(None)
        if subject is None:
            return (general,)
        self._require_testable(subject)
        arms = [Arm(self.test(subject, it), (copied(self._version(it)),)) for it in self.exponents]
        return (Branch((*arms, Arm(None, (general,))), node.span.anchor, comment=_COMMENT),)

    def _require_testable(self, subject: Expression) -> None:
        site, assign = self.site, assignment_in(self.site.node)
        masked = any(getattr(it, "kind", "") in ("where", "forall") for it in (*site.ancestors, site.node))
        atomic = any(
            "atomic" in it.words or "workshare" in it.words
            for node in site.ancestors
            for it in getattr(node, "directives", ())
        )
        indices = {it.bounds.index.key for it in walk((site.node,)) if isinstance(it, Loop) and it.bounds}
        swept = any(isinstance(it, Reference) and it.variable.key in indices for it in descendants(subject))
        if masked or atomic or swept or not (isinstance(assign, Assign) and is_scalar(subject)):
            raise RefusalError("no test of the exponent can stand around the statement")
        if (assign is not site.node and may_trap(subject)) or _has_effects(site.node):
            raise RefusalError("the exponent cannot be read before the statement")

    def _version(self, tested: float | None) -> Node:
        fixed, every = ({id(it) for it in found(self.site)} for found in (fixed_powers, powers_in))

        def change(part: Any) -> Any:
            if id(part) not in every:
                return None
            exponent = fixed_value(part.operands[1]) if id(part) in fixed else None
            exponent = tested if self.is_tested(part) else exponent
            return None if exponent is None else self._power(substituted(part.operands[0], change), exponent)

        return substituted(self.site.node, change)

    @staticmethod
    def _power(base: Expression, exponent: float) -> Expression:
        count = abs(exponent)
        while not count.is_integer():
            base, count = Call("sqrt", (base,), base.type, effects=(), intrinsic=True), 2 * count
        power = base if count == 1 else Operation("**", (base, Literal(int(count), INT)), base.type)
        return _inverse(power) if exponent < 0 else power


class _C(_Rewriter):
    def statements(self) -> tuple[Node, ...]:
        site, node = self.site, self.site.node
        self._fixed, self._every = ({id(it) for it in found(site)} for found in (fixed_powers, powers_in))
        self._declared: list[Declare] = []
        self._may_declare = (
            not isinstance(node, Branch) and may_declare_before(site) and not _has_effects(node)
        )
        values = {id(it): self._rewritten(it, True) for it in expressions_of(node)}
        new = substituted(node, lambda part: values.get(id(part)))
        return (
            (replace(self._declared[0], comment=_COMMENT), *self._declared[1:], new)
            if self._declared
            else (new,)
        )

    def _rewritten(self, value: Expression, always: bool) -> Expression:
        inner = {id(it): self._rewritten(it, always and not tests) for it, tests in guarded_operands(value)}
        new = substituted(value, lambda part: inner.get(id(part)))
        if not isinstance(new, Call) or id(value) not in self._every:
            return new
        number = fixed_value(new.arguments[1]) if id(value) in self._fixed else None
        if number is None and not self.is_tested(value):
            return new
        base, may_declare = unconverted(new.arguments[0]), always and self._may_declare
        is_short = base.span and base.span.end - base.span.start <= _LONGEST_REPEATED
        if may_declare and not (is_short and _is_repeatable(base)):
            old, base = base, self._held(base, "base")
            new = substituted(new, lambda part: base if part is old else None)
        if not _is_repeatable(base):
            return new
        chosen = self._choice(new, base, self.exponents if number is None else (number,), number is None)
        return (
            self._held(chosen, "power", new)
            if may_declare and number is None and len(self.exponents) > 1
            else chosen
        )

    def _choice(self, call: Call, base: Expression, exponents: tuple[float, ...], tested: bool) -> Expression:
        chosen: Expression = call
        for exponent in reversed(exponents):
            tests = [self.test(unconverted(call.arguments[1]), exponent)] if tested else []
            # pow and sqrt disagree on -0 and on minus infinity.
            tests += [combined(">", base, Literal(0, INT))] * (not exponent.is_integer())
            product = self._product(call, base, exponent)
            chosen = (
                Operation("?:", (combined("&&", *tests), product, chosen), call.type) if tests else product
            )
        return chosen

    def _product(self, call: Call, base: Expression, exponent: float) -> Expression:
        if (base.type.kind, base.type.size) != (Kind.REAL, call.type.size):
            spelling = {4: "float", 8: "double"}.get(call.type.size or 0, "long double")
            base = Operation("cast", (base,), replace(call.type, spelling=spelling))
        name = call.name.replace("pow", "sqrt")
        written = self.site.style.text_of(call.span) if call.span else call.written

        def root(value: Expression) -> Expression:
            prefix = "std::" * written.lstrip("(:").startswith("std")
            return Call(name, (value,), call.type, effects=(), intrinsic=True, written=prefix + name)

        whole, quarters = divmod(int(4 * abs(exponent)), 4)
        factors = [base] * whole + [root(base)] * (quarters // 2) + [root(root(base))] * (quarters % 2)
        product = combined("*", *factors) if factors else Literal(1, INT)
        return _inverse(product) if exponent < 0 else product

    def _held(self, value: Expression, wish: str, model: Expression | None = None) -> Reference:
        # Changes to the statements before it, in the same scope, may use the first names.
        earlier = takewhile(lambda it: it is not self.site.node, self.site.view.siblings(self.site.node))
        count = sum(is_power(it) for it in descendants(tuple(map(expressions_of, earlier))))
        taken = [wish, *(f"{wish}_{n + 2}" for n in range(count))][:count]
        taken += [it.variable.name for it in self._declared]
        variable = temporary(self.site, model or value, wish, taken)
        self._declared.append(Declare(variable, value, self.site.node.span.anchor))
        return read_of(variable)


def _has_effects(node: Node) -> bool:
    return any(it.effects is None or any(own.writes for own in it.effects) for it in calls((node,)))
