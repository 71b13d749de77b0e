"""Which uses of a nest are worth testing against each other."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations_with_replacement, product

from hotloop.source.analysis.dependence.places import apart
from hotloop.source.analysis.dependence.polynomials import Polynomial
from hotloop.source.analysis.dependence.subscripts import meeting
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.expressions import Kind
from hotloop.source.ir.loops import Loop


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
        where = use.run, use.counters[-1], use.guards, statement
        seen.setdefault(
            (use.place.legs, use.place.wanders, use.writes, use.update, use.keeps_bits, where), use
        )
    return list(seen.values())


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
