"""Loop bounds as sums of expressions, so that new bounds keep the macros and names of the old."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce

from hotloop.source.ir.editing import descendants, numeral, plus, read_of
from hotloop.source.ir.expressions import (
    Expression,
    Index,
    Kind,
    Literal,
    Operation,
    Reference,
    Type,
    Variable,
)
from hotloop.source.ir.loops import Bounds

INT, LONG = Type(Kind.INTEGER, 4, "int"), Type(Kind.INTEGER, 8, "long")
TRUTH = Type(Kind.LOGICAL, 4, "int")


def identity(value: Expression) -> str:
    """Equal for expressions that have one value in every configuration, wherever they are written."""
    if isinstance(value, Reference):
        steps = (
            identity(it.value) if isinstance(it, Index) else getattr(it, "name", "") for it in value.path
        )
        return f"{value.variable.key}[{','.join(steps)}]" if value.path else value.variable.key
    if isinstance(value, Literal):
        return value.name or (identity(value.form) if value.form else repr(value.value))
    if isinstance(value, Operation):
        return f"{value.operator}({','.join(map(identity, value.operands))})"
    inner = getattr(value, "arguments", None)
    return (
        f"?{id(value)}"
        if inner is None
        else f"{getattr(value, 'name', '')}({','.join(map(identity, inner))})"
    )


def combined(operator: str, *operands: Expression) -> Expression:
    """From left to right, in the widest of their types."""

    def joined(a: Expression, b: Expression) -> Expression:
        widest = max(a.type, b.type, key=lambda it: it.size or 0)
        return Operation(
            operator, (a, b), widest if operator in ("+", "-", "*", "%", "min", "max") else TRUTH
        )

    return reduce(joined, operands)


@dataclass(frozen=True)
class Term:
    key: str
    value: Expression = field(compare=False)


@dataclass(frozen=True)
class Linear:
    terms: tuple[tuple[Term, int], ...] = ()
    constant: int = 0

    @staticmethod
    def of(value: Expression | Variable) -> Linear:
        """Split at each + and - that the text shows. Everything else stays whole."""
        value = read_of(value) if isinstance(value, Variable) else value
        if (number := numeral(value)) is not None and (value.span is None or value.span.editable):
            return Linear((), number)
        whole = value.form if isinstance(value, Literal) and value.form and not value.name else value
        if isinstance(whole, Operation) and whole.operator in ("+", "-") and len(whole.operands) == 2:
            shown = all(it.span is None or it.span.editable for it in whole.operands)
            if shown and whole.type.kind is Kind.INTEGER:
                left, right = map(Linear.of, whole.operands)
                return left + right if whole.operator == "+" else left - right
        return Linear(((Term(identity(value), value), 1),))

    def __add__(self, other: Linear | int) -> Linear:
        if isinstance(other, int):
            return Linear(self.terms, self.constant + other)
        sums = dict(self.terms)
        for term, factor in other.terms:
            sums[term] = sums.get(term, 0) + factor
        return Linear(tuple(it for it in sums.items() if it[1]), self.constant + other.constant)

    def __neg__(self) -> Linear:
        return Linear(tuple((term, -factor) for term, factor in self.terms), -self.constant)

    def __sub__(self, other: Linear | int) -> Linear:
        return self + -other

    def factor_of(self, variable: Variable) -> int:
        return next((factor for term, factor in self.terms if term.key == variable.key), 0)

    def hides(self, variable: Variable) -> bool:
        """The variable is part of a term, and not a term by itself."""
        inner = (it for term, _ in self.terms if term.key != variable.key for it in descendants(term.value))
        return any(isinstance(it, Reference) and it.variable.key == variable.key for it in inner)

    def expression(self) -> Expression:
        terms = sorted(self.terms, key=lambda it: it[1] < 0)
        constant = self.constant
        total: Expression | None = None
        if not terms or terms[0][1] < 0:
            total, constant = Literal(constant, INT) if constant or not terms else None, 0
        for term, factor in terms:
            part = term.value if abs(factor) == 1 else combined("*", Literal(abs(factor), INT), term.value)
            if total is None:
                total = part if factor > 0 else Operation("neg", (part,), part.type)
            else:
                total = combined("+" if factor > 0 else "-", total, part)
        assert total
        return plus(total, constant)


def alternatives(value: Expression, extreme: str) -> list[Expression]:
    """The values of which this is the `min` or the `max`."""
    if isinstance(value, Operation) and value.operator == extreme:
        return [it for operand in value.operands for it in alternatives(operand, extreme)]
    if isinstance(value, Operation) and value.operator in ("+", "-") and value.span is None:
        left = alternatives(value.operands[0], extreme)
        right = alternatives(value.operands[1], extreme) if value.operator == "+" else value.operands[1:]
        if len(left) * len(right) > 1:
            return [replace(value, operands=(a, b)) for a in left for b in right]
    return [value]


@dataclass(frozen=True)
class Range:
    """An index goes up from the greatest of `lower` to the least of `upper`, both included."""

    lower: tuple[Linear, ...]
    upper: tuple[Linear, ...]

    @staticmethod
    def of(bounds: Bounds) -> Range:
        """For a loop that counts up."""
        lower = tuple(map(Linear.of, alternatives(bounds.first, "max")))
        return Range(
            lower,
            tuple(Linear.of(it) - (bounds.comparison != "<=") for it in alternatives(bounds.limit, "min")),
        )

    @property
    def trips(self) -> int | None:
        """Known only where it is the same whatever the macros and variables in it hold."""
        if len(self.lower) == len(self.upper) == 1 and not (width := self.upper[0] - self.lower[0]).terms:
            return width.constant + 1
        return None

    def constraints(self, index: Variable) -> list[Linear]:
        """Values that are not negative in the loop."""
        own = Linear.of(index)
        return [*(own - it for it in self.lower), *(it - own for it in self.upper)]

    def bounds(self, like: Bounds) -> Bounds:
        """With the index and the comparison of `like`."""
        inclusive = like.comparison == "<="
        first = combined("max", *(it.expression() for it in self.lower))
        limit = combined("min", *((it + (not inclusive)).expression() for it in self.upper))
        start = self.lower[0]
        if (
            inclusive
            and len(self.upper) > 1
            and not (self.upper[0] - start).terms
            and (limit.type.size or 4) < 8
        ):
            # The end of a last tile may lie past the largest integer.
            limit = combined(
                "+", start.expression(), combined("min", *((it - start).expression() for it in self.upper))
            )
        return replace(like, first=first, comparison="<=" if inclusive else "<", limit=limit)


def follows(value: Linear, given: Sequence[Linear]) -> bool:
    """It is not negative wherever none of the others is."""
    return _impossible((*given, -value - 1))


@lru_cache(maxsize=1 << 12)
def _impossible(system: tuple[Linear, ...]) -> bool:
    import islpy as isl

    names = {term: f"x{n}" for n, term in enumerate({term for it in system for term, _ in it.terms})}
    sums = [" ".join([str(it.constant), *(f"{f:+}{names[term]}" for term, f in it.terms)]) for it in system]
    return bool(isl.Set(f"{{ [{', '.join(names.values())}] : {' >= 0 and '.join(sums)} >= 0 }}").is_empty())
