"""Which choices, and which pairs, ruin variants. Blame is shared out in proportion to their record."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import combinations

from hotloop.tuning.domain import Choice, Point
from hotloop.tuning.searches.ledger import Ledger

_USUAL_RISK, _PRIOR_CHOICES = 0.02, 40
_PRIOR_TRIALS = 0.15
"""Small, because a choice nearly always fails every time or never."""
_SWEEPS = 8
_CLASH = 0.45

Pair = frozenset[Choice]


@dataclass(frozen=True)
class Risks:
    known: Mapping[Choice, float]
    untried: float

    def of(self, choice: Choice) -> float:
        """The chance that it breaks a variant."""
        return self.known.get(choice, self.untried)


def risks_from(ledger: Ledger) -> Risks:
    trials = Counter(choice for point in (*ledger.timed, *ledger.failed) for choice in point)
    cleared = {choice for point in ledger.timed for choice in point}
    known = {choice: _USUAL_RISK / (10 if choice in cleared else 1) for choice in trials}
    untried = _USUAL_RISK
    for _ in range(_SWEEPS):
        blame = dict.fromkeys(trials, 0.0)
        for point in ledger.failed:
            total = sum(known[choice] for choice in point)
            for choice in point:
                blame[choice] += known[choice] / total
        broken = sum(min(share, 1) for choice, share in blame.items() if choice not in cleared)
        untried = (_USUAL_RISK * _PRIOR_CHOICES + broken) / (_PRIOR_CHOICES + len(trials))
        for choice, share in blame.items():
            if choice in cleared:  # it can fail only in company
                known[choice] = (_PRIOR_TRIALS * untried + share) / (_PRIOR_TRIALS + trials[choice])
            else:
                known[choice] = min(1.0, max(untried, share / trials[choice] ** 0.5))
    return Risks(known, untried)


def clashes_from(ledger: Ledger, spoiled: Collection[Point], size: Callable[[Choice], float]) -> set[Pair]:
    """The pairs that best explain why choices which work apart failed, or were `spoiled`, together."""
    sound = [set(point) for point in ledger.timed if point not in spoiled]
    cleared = set[Choice]().union(*sound)
    ruined = [point for point in (*ledger.failed, *spoiled) if cleared.issuperset(point)]
    suspects = [
        [pair for pair in map(frozenset, combinations(point, 2)) if not any(pair <= each for each in sound)]
        for point in ruined
    ]
    # Choices that change much are the likeliest to get in each other's way.
    blame = {pair: math.prod(size(choice) + 0.01 for choice in pair) for pairs in suspects for pair in pairs}
    for _ in range(2):
        before, blame = blame, dict.fromkeys(blame, 0.0)
        for pairs in suspects:
            total = sum(before[pair] for pair in pairs)
            for pair in pairs:
                blame[pair] += before[pair] / total
    # One pair is enough to explain a point. The other suspects stay free, so that they can be cleared.
    likeliest = (max(pairs, key=blame.__getitem__) for pairs in suspects if pairs)
    return {pair for pair in likeliest if blame[pair] > _CLASH}
