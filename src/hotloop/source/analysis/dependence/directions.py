"""The exact test: asks isl in which directions two uses' iterations lie when their subscripts are equal."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import Any

from hotloop.source.analysis.dependence.polynomials import Monomial, Polynomial
from hotloop.source.analysis.dependence.uses import Use

Vector = tuple[int, ...]
"""For each loop around both uses, outermost first: 1 if the second use's iteration is later, -1 if earlier."""

Equation = tuple[Polynomial, Polynomial]
"""A value in the first use's iteration, and one in the second's."""


@cache
def all_vectors(depth: int) -> frozenset[Vector]:
    return frozenset(product((-1, 0, 1), repeat=depth))


class _System:
    """Names unknowns in the order of their use, so that like questions have the same text and are asked once."""

    def __init__(self, first: Use, second: Use) -> None:
        self.names: dict[tuple[str, Monomial], str] = {}
        self.constraints: list[str] = []
        for side, use in (("s", first), ("t", second)):
            for counter in use.counters:
                self.constraints += [f"{self.text(it, side)} >= 0" for it in counter.conditions]
                if counter.first is not None and counter.first.affine and abs(counter.step or 1) > 1:
                    done = self.text(Polynomial.of(counter.index) - counter.first, side)
                    self.constraints.append(f"({done}) mod {abs(counter.step or 1)} = 0")
            self.constraints += [f"{self.text(guard, side)} >= 0" for guard in use.guards]

    def text(self, value: Polynomial, side: str) -> str:
        terms = ["0"]
        for monomial, factor in value.terms:
            key = side if any(symbol.varies for symbol in monomial) else "", monomial
            name = self.names.setdefault(key, f"x{len(self.names)}") if monomial else ""
            terms.append(f"{factor:+}{name}")
        return " ".join(terms)

    def set(self, leading: Sequence[str] = ()) -> str:
        return f"{{ [{', '.join([*leading, *self.names.values()])}] : {' and '.join(self.constraints)} }}"


def vectors(
    first: Use, second: Use, equations: Sequence[Equation], depth: int, at_least: Sequence[Equation] = ()
) -> frozenset[Vector]:
    """Over the `depth` outermost loops. All values must be affine. In `at_least`, the first is the greater."""
    system = _System(first, second)
    system.constraints += [f"{system.text(a, 's')} >= {system.text(b, 't')}" for a, b in at_least]
    system.constraints += [f"{system.text(a, 's')} = {system.text(b, 't')}" for a, b in equations]
    free = _free_loops(first, second, (*equations, *at_least), depth)
    bound = [n for n in range(depth) if n not in free]
    for n, counter in ((n, first.counters[n]) for n in bound):
        position = Polynomial.of(counter.index) * Polynomial.of(counter.sign or 1)
        system.constraints.append(f"d{n} + {system.text(position, 's')} = {system.text(position, 't')}")
    found = _with_free(_solved(system.set([f"d{n}" for n in bound]), len(bound)), free)
    for n, counter in enumerate(first.counters[:depth]):
        if not counter.sign:
            found |= {(*vector[:n], -vector[n], *vector[n + 1 :]) for vector in found}
    return found


def _free_loops(first: Use, second: Use, equations: Sequence[Equation], depth: int) -> tuple[int, ...]:
    """Those that nothing ties to the subscripts, so that every direction is possible and isl need not be asked."""
    tied = {n for pair in equations for value in pair for n in value.varies}
    for use in (first, second):
        tied.update(n for guard in use.guards for n in guard.varies)
        for counter in use.counters:
            if counter.varies or (counter.trips is not None and counter.trips < 2):
                tied |= counter.varies | {counter.depth}
    return tuple(n for n in range(depth) if n not in tied)


@lru_cache(maxsize=1 << 10)
def _with_free(found: frozenset[Vector], free: tuple[int, ...]) -> frozenset[Vector]:
    for n in free:
        found = frozenset((*vector[:n], sign, *vector[n:]) for vector in found for sign in (-1, 0, 1))
    return found


def closer_than(first: Use, second: Use, pair: Equation, distance: Polynomial) -> bool:
    """The two values always differ by less than `distance`."""
    system = _System(first, second)
    a, b, reach = system.text(pair[0], "s"), system.text(pair[1], "t"), system.text(distance, "s")
    system.constraints.append(f"({a} >= {b} + {reach} or {b} >= {a} + {reach})")
    return not _solved(system.set(), 0)


def within(use: Use, value: Polynomial, length: Polynomial) -> bool:
    """The value is always at least 0 and less than `length`."""
    if not (value.affine and length.affine):
        return False
    system = _System(use, use)
    text = system.text(value, "s")
    system.constraints.append(f"({text} < 0 or {text} >= {system.text(length, 's')})")
    return not _solved(system.set(), 0)


@lru_cache(maxsize=1 << 14)
def _solved(text: str, depth: int) -> frozenset[Vector]:
    import islpy as isl

    def refined(points: Any, vector: Vector) -> Iterator[Vector]:
        if points.is_empty():
            return
        if len(vector) == depth:
            yield vector
            return
        at = isl.dim_type.set, len(vector)
        yield from refined(points.upper_bound_val(*at, isl.Val(-1)), (*vector, -1))
        yield from refined(points.fix_val(*at, isl.Val(0)), (*vector, 0))
        yield from refined(points.lower_bound_val(*at, isl.Val(1)), (*vector, 1))

    return frozenset(refined(isl.Set(text), ()))
