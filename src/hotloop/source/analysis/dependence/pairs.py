"""Which uses of a nest are worth testing against each other."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations_with_replacement, product
from math import gcd

from hotloop.source.analysis.dependence.places import apart
from hotloop.source.analysis.dependence.polynomials import Polynomial, Symbol
from hotloop.source.analysis.dependence.subscripts import meeting
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.analysis.dependence.values import SECTION
from hotloop.source.ir.expressions import Kind
from hotloop.source.ir.loops import Loop

_QUICKER_THAN_A_TEST = 500
"""How much sooner constant subscripts are compared than isl answers."""


def are_twins(uses: list[Use]) -> bool:
    """Two pointers of one type with the same subscripts throughout, as in `z[i] = x[i] + 1` called with z for x."""
    model = uses[0]
    spellings = {re.sub(r"\bconst\b|\s", "", use.place.variable.type.spelling) for use in uses}
    alike = all(
        (use.place.legs, use.counters, use.guards) == (model.place.legs, model.counters, model.guards)
        and not (use.place.wanders or use.implied or use.place.variable.type.reference)
        and use.run is model.run
        for use in uses
    )
    legs = model.place.legs
    plain = model.place.last_follow == 0 and all(isinstance(it, Polynomial) and it.affine for it in legs[1:])
    if not (alike and plain and len(spellings) == 1 and model.place.variable.type.kind is Kind.POINTER):
        return False
    meets = meeting(model, model)
    return meets.exact and not meets.vague and not isinstance(model.node, Loop)


def distinct_uses(uses: list[Use]) -> list[Use]:
    """Uses that no test could tell apart count once, unless subscripts need a run to be checked."""
    seen: dict[object, Use] = {}
    for use in uses:
        statement = id(use.node) if use.place.legs and use.reference else 0
        seen.setdefault((use.place.legs, statement, _circumstances(use)), use)
    return list(seen.values())


def _circumstances(use: Use) -> object:
    return use.place.wanders, use.writes, use.update, use.keeps_bits, use.run, use.counters[-1], use.guards


def pair_count(uses: list[Use]) -> int:
    """About as many as `candidate_pairs` gives for one array."""
    groups = _by_constants(uses)
    count = sum(len(own) * sum(it.writes for it in own) for own in groups.values())
    return count + len(groups) ** 2 // _QUICKER_THAN_A_TEST


def merged(uses: list[Use]) -> dict[Use, Use]:
    """Uses that differ only by constants in their subscripts become one, of a section that holds them all.

    That keeps an unrolled body of any length to a few tests. Each comes with one of the uses that it stands for.
    """
    groups: dict[object, list[Use]] = defaultdict(list)
    for use in uses:
        legs = tuple(
            it - Polynomial.of(_offset(it)) if isinstance(it, Polynomial) else it for it in use.place.legs
        )
        groups[legs, _circumstances(use)].append(use)
    found = {}
    for group in groups.values():
        model = group[-1 if group[0].writes else 0]
        own, guards = list(model.place.legs), list(model.guards)
        for at, leg in enumerate(own):
            offsets = [_offset(it) for use in group if isinstance(it := use.place.legs[at], Polynomial)]
            if isinstance(leg, Polynomial) and (step := gcd(*(it - offsets[0] for it in offsets))):
                position = Polynomial.of(Symbol(f"merged {at}", frozenset({SECTION}), SECTION))
                own[at] = leg + Polynomial.of(min(offsets) - _offset(leg)) + position * Polynomial.of(step)
                guards += position, Polynomial.of((max(offsets) - min(offsets)) // step) - position
        found[replace(model, place=replace(model.place, legs=tuple(own)), guards=tuple(guards))] = model
    return found


def _offset(subscript: Polynomial) -> int:
    return dict(subscript.terms).get((), 0)


def candidate_pairs(ours: list[Use], theirs: list[Use]) -> Iterator[tuple[Use, Use]]:
    """Those with a write, unless their constant subscripts differ, as most do in an unrolled kernel."""
    groups = [_by_constants(uses) for uses in (ours, theirs)]
    for (a, left), (b, right) in product(*(enumerate(group.items()) for group in groups)):
        if (ours is theirs and a > b) or apart(left[0], right[0]):
            continue
        same = ours is theirs and a == b
        for first, second in (
            combinations_with_replacement(left[1], 2) if same else product(left[1], right[1])
        ):
            if first.writes or second.writes:
                yield (first, second) if first.writes or ours is not theirs else (second, first)


def _by_constants(uses: list[Use]) -> dict[tuple[int | None, ...], list[Use]]:
    groups: dict[tuple[int | None, ...], list[Use]] = defaultdict(list)
    for use in uses:
        groups[use.place.constants].append(use)
    return groups
