"""Which choices make variants fail. A failure is blamed on its choices in proportion to their record."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from hotloop.tuning.domain import Choice
from hotloop.tuning.searches.ledger import Ledger

_USUAL_RISK, _PRIOR_CHOICES = 0.02, 40
_PRIOR_TRIALS = 0.15
"""Small, because a choice nearly always fails every time or never."""
_SWEEPS = 8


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
