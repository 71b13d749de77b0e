"""Integer values as polynomials over loop indices and other values that are not looked into."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hotloop.source.ir.expressions import Expression, Literal


@dataclass(frozen=True, slots=True, order=True)
class Symbol:
    key: str
    varies: frozenset[int] = field(default=frozenset(), compare=False)
    """The depths of the loops whose iterations may change it. Empty if it is fixed during the nest."""
    depth: int | None = field(default=None, compare=False)
    """Set if it is the index of the loop at that depth."""
    outer: bool = field(default=False, compare=False)
    """It is the index of a loop around the nest."""
    expression: Expression | None = field(default=None, compare=False)

    @property
    def erratic(self) -> bool:
        """It changes during the nest in a way that is not known."""
        return bool(self.varies) and self.depth is None


Monomial = tuple[Symbol, ...]


@dataclass(frozen=True, slots=True)
class Polynomial:
    terms: tuple[tuple[Monomial, int], ...] = ()

    @staticmethod
    def of(value: int | Symbol) -> Polynomial:
        return _summed([((), value)] if isinstance(value, int) else [((value,), 1)])

    def __add__(self, other: Polynomial) -> Polynomial:
        return _summed(self.terms + other.terms)

    def __neg__(self) -> Polynomial:
        return Polynomial(tuple((monomial, -factor) for monomial, factor in self.terms))

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial) -> Polynomial:
        return _summed((tuple(sorted(a + b)), x * y) for a, x in self.terms for b, y in other.terms)

    def __str__(self) -> str:
        return "+".join("*".join([str(factor), *(s.key for s in symbols)]) for symbols, factor in self.terms)

    @property
    def constant(self) -> int | None:
        if not self.terms:
            return 0
        monomial, factor = self.terms[-1]
        return None if monomial else factor

    @property
    def today(self) -> int | None:
        """Its value with the named constants as this build has them, if it has no other unknowns."""
        total = 0
        for monomial, factor in self.terms:
            for symbol in monomial:
                if not (isinstance(symbol.expression, Literal) and isinstance(symbol.expression.value, int)):
                    return None
                factor *= symbol.expression.value
            total += factor
        return total

    def symbols(self) -> Iterator[Symbol]:
        return (symbol for monomial, _ in self.terms for symbol in monomial)

    @property
    def varies(self) -> frozenset[int]:
        return frozenset(depth for symbol in self.symbols() for depth in symbol.varies)

    @property
    def erratic(self) -> bool:
        return any(symbol.erratic for symbol in self.symbols())

    @property
    def affine(self) -> bool:
        """Each index has a constant factor. A product of fixed values counts as one fixed value."""
        return all(
            not symbol.varies or (len(monomial) == 1 and symbol.depth is not None)
            for monomial, _ in self.terms
            for symbol in monomial
        )

    def factor_of(self, symbol: Symbol) -> Polynomial:
        return self.divided(Polynomial.of(symbol))[0]

    def divided(self, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
        """Quotient and remainder. What the divisor's leading term does not divide stays in the remainder."""
        lead, scale = max(divisor.terms, key=_degree)
        quotient, rest = ZERO, self
        while True:
            for monomial, factor in sorted(rest.terms, key=_degree, reverse=True):
                left = _without(monomial, lead)
                if left is not None and factor % scale == 0:
                    part = Polynomial(((left, factor // scale),))
                    quotient, rest = quotient + part, rest - part * divisor
                    break
            else:
                return quotient, rest


def _summed(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
    sums: dict[Monomial, int] = {}
    for monomial, factor in terms:
        sums[monomial] = sums.get(monomial, 0) + factor
    return Polynomial(tuple(sorted(term for term in sums.items() if term[1])))


def _degree(term: tuple[Monomial, int]) -> tuple[int, Monomial]:
    return len(term[0]), term[0]


def _without(monomial: Monomial, part: Monomial) -> Monomial | None:
    left = list(monomial)
    for symbol in part:
        if symbol not in left:
            return None
        left.remove(symbol)
    return tuple(left)


ZERO = Polynomial()
ONE = Polynomial.of(1)
