"""How sure it is that a change keeps every result."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from hotloop.source.facts import Fact


class Legality(Enum):
    PROVEN = "proven"
    ASSUMED = "assumed"
    UNPROVEN = "unproven"
    REFUSED = "refused"


_DOUBT = {legality: rank for rank, legality in enumerate(Legality)}


@dataclass(frozen=True)
class Verdict:
    legality: Legality = Legality.PROVEN
    reason: str = ""
    """Why it is unproven or refused."""
    facts: tuple[Fact, ...] = ()
    reorders: bool = False
    """It changes the order of floating-point arithmetic."""

    @property
    def refused(self) -> bool:
        return self.legality is Legality.REFUSED

    @property
    def doubt(self) -> int:
        return _DOUBT[self.legality]

    @property
    def sound(self) -> bool:
        return self.legality in (Legality.PROVEN, Legality.ASSUMED)


PROVEN = Verdict()


def assumed(fact: Fact) -> Verdict:
    return Verdict(Legality.ASSUMED, facts=(fact,))


def unproven(reason: str) -> Verdict:
    return Verdict(Legality.UNPROVEN, reason)


def refused(reason: str) -> Verdict:
    return Verdict(Legality.REFUSED, reason)


def weakest(verdicts: Iterable[Verdict]) -> Verdict:
    """What holds when all of them must. Stops at the first refusal."""
    worst, facts, reorders = PROVEN, dict[Fact, None](), False
    for verdict in verdicts:
        if verdict.refused:
            return verdict
        worst = verdict if verdict.doubt > worst.doubt else worst
        facts.update(dict.fromkeys(verdict.facts))
        reorders |= verdict.reorders
    return Verdict(worst.legality, worst.reason, tuple(facts), reorders)
