"""A formula as data: terms that can be added, multiplied by a parameter and written out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from hotloop.results.modelling.models import Point


@dataclass(frozen=True)
class Factor:
    """`parameter^power * log2(parameter)^logs`; or, with a choice, 1 where it is taken and 0 elsewhere."""

    parameter: str
    power: Fraction = Fraction(0)
    logs: int = 0
    choice: str | None = None

    @cached_property
    def _exponent(self) -> float:
        return float(self.power)

    def value(self, point: Point) -> float:
        if self.choice is not None:
            return float(point[self.parameter] == self.choice)
        x = float(point[self.parameter])
        return math.pow(x, self._exponent) * (math.log2(x) ** self.logs if self.logs else 1.0)


@dataclass(frozen=True)
class FormulaTerm:
    coefficient: float
    factors: tuple[Factor, ...] = ()

    def value(self, point: Point) -> float:
        return self.coefficient * math.prod(factor.value(point) for factor in self.factors)

    def __mul__(self, other: "FormulaTerm") -> "FormulaTerm":
        factors = {(factor.parameter, factor.choice): factor for factor in self.factors}
        for factor in other.factors:
            own = factors.get(key := (factor.parameter, factor.choice), Factor(factor.parameter))
            factors[key] = replace(factor, power=own.power + factor.power, logs=own.logs + factor.logs)
        kept = (each for each in factors.values() if each.power or each.logs or each.choice is not None)
        return FormulaTerm(self.coefficient * other.coefficient, tuple(kept))

    def __str__(self) -> str:
        above = [f"{self.coefficient + 0:.4g}"]
        below: list[str] = []
        for factor in self.factors:
            name = factor.parameter
            if factor.choice is not None:
                above.append(f"[{name}={factor.choice}]")
            if factor.power:
                (above if factor.power > 0 else below).append(_raised(name, abs(factor.power)))
            if factor.logs:
                above.append(_raised(f"log2({name})", Fraction(factor.logs)))
        return " / ".join([" * ".join(above), *below])


def _raised(base: str, power: Fraction) -> str:
    if power == 1:
        return base
    return f"{base}^{power}" if power.denominator == 1 else f"{base}^({power})"


def collected(terms: Iterable[FormulaTerm]) -> list[FormulaTerm]:
    """Like terms added up; the constant first, and the fastest growth last."""
    sums: dict[tuple[Factor, ...], float] = {}
    spelling: dict[frozenset[Factor], tuple[Factor, ...]] = {}
    for term in terms:
        factors = spelling.setdefault(frozenset(term.factors), term.factors)
        sums[factors] = sums.get(factors, 0.0) + term.coefficient
    return [FormulaTerm(sums[factors], factors) for factors in sorted(sums, key=_growth)]


def _growth(factors: tuple[Factor, ...]) -> tuple[bool, list[str], Fraction | int, int]:
    choices = [factor.choice for factor in factors if factor.choice is not None]
    return bool(factors), choices, sum(f.power for f in factors), sum(f.logs for f in factors)


def written(terms: Iterable[FormulaTerm]) -> str:
    first, *rest = map(str, collected(terms))
    return first + "".join(f" - {text[1:]}" if text.startswith("-") else f" + {text}" for text in rest)
