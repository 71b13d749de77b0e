"""Whether a change of a parameter changed a loop's own trips, rather than how often it is entered."""

from collections.abc import Collection, Iterable

from hotloop.lab.loopcounts.contexts import EXACT_LENGTHS
from hotloop.modelling.taint.counts.count_trees import Tally
from hotloop.results.modelling.taint import Terms, simplest

_DRIFT = 0.05
"""How far the mean of a loop whose entries differ may move merely because there are more of them."""
_CROWDED = 20
"""With more of the shared places taken, two sets of lengths could look equal by chance."""
_ROUNDING = 0.01


def change(before: Tally, after: Tally) -> float:
    """Of the mean trips for each entry, as a share of the larger."""
    return abs(after.mean - before.mean) / max(before.mean, after.mean, 1e-300)


def _is_uniform(loop: Tally) -> bool:
    return loop.trips % max(loop.entries, 1) == 0 and (loop.lengths or 0).bit_count() <= 1


def is_same(before: Tally, after: Tally) -> bool:
    return (before.entries, before.trips, before.lengths) == (after.entries, after.trips, after.lengths)


def differs(before: Tally, after: Tally, noise: float | None = None) -> bool:
    """`noise` is the `change` between two runs with equal values, if they were not the same."""
    moved = change(before, after)
    if noise is not None:
        return moved > max(_DRIFT, 4 * noise)
    if _is_uniform(before) and _is_uniform(after):
        return moved > 0
    if before.lengths is not None and after.lengths is not None:
        if before.lengths & ~after.lengths and after.lengths & ~before.lengths:
            return True
        is_telling = (before.lengths >> EXACT_LENGTHS).bit_count() <= _CROWDED
        if before.lengths == after.lengths and before.entries != after.entries and is_telling:
            return False  # the same entries as before, some of them more often
    return moved > (0 if before.entries == after.entries else _DRIFT)


def adds(base: Tally, first: Tally, second: Tally, both: Tally) -> bool:
    """Whether two changes together do what they do apart."""
    one, other = first.mean - base.mean, second.mean - base.mean
    excess = abs(both.mean - base.mean - one - other)
    # A product would exceed the sum by one × other / base.
    return one * other != 0 and excess <= _ROUNDING * abs(one * other) / max(base.mean, 1)


def grouped(names: Collection[str], adding: Iterable[frozenset[str]]) -> Terms:
    """Parameters share a term unless they were seen to add."""
    apart = set(adding)
    terms: list[set[str]] = [set()]
    for name in names:
        terms += [
            {name, *(other for other in term if frozenset((name, other)) not in apart)} for term in terms
        ]
        terms = list(map(set, simplest(terms)))
    return simplest(terms)
