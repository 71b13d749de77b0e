"""How sure it is that a change keeps every result."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum

from hotloop.source.analysis.dependence.assumptions import Apart, NoRepeats, SeparateRows, Separation
from hotloop.source.ir.expressions import Expression, Span
from hotloop.source.refusal import RefusalError


@dataclass(frozen=True)
class Entered:
    """A loop is not empty, so the bounds of those inside it can be worked out before it."""

    header: Span
    index: str = field(compare=False)


@dataclass(frozen=True)
class Holds:
    """A condition on values that the changed code leaves as they are."""

    sentence: str
    condition: Expression = field(compare=False)
    before: Span | None = None
    """The header of a loop, if it is instead about the values with which that loop starts."""
    stage: int | None = None
    """Set if it is safe to evaluate once the conditions of lower stages hold."""


Assumption = Separation | Entered | Holds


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
    assumptions: tuple[Assumption, ...] = ()
    reorders: bool = False
    """It changes the order, or the rounding, of floating-point arithmetic."""

    @property
    def refused(self) -> bool:
        return self.legality is Legality.REFUSED

    @property
    def sound(self) -> bool:
        return self.legality in (Legality.PROVEN, Legality.ASSUMED)


PROVEN = Verdict()


def assumed(assumption: Assumption) -> Verdict:
    return Verdict(Legality.ASSUMED, assumptions=(assumption,))


def unproven(reason: str) -> Verdict:
    return Verdict(Legality.UNPROVEN, reason)


def refused(reason: str) -> Verdict:
    return Verdict(Legality.REFUSED, reason)


def weakest(verdicts: Iterable[Verdict]) -> Verdict:
    """What holds when all of them must. Stops at the first refusal."""
    worst, assumptions, reorders = PROVEN, dict[Assumption, None](), False
    for verdict in verdicts:
        if verdict.refused:
            return verdict
        worst = verdict if _DOUBT[verdict.legality] > _DOUBT[worst.legality] else worst
        assumptions.update(dict.fromkeys(verdict.assumptions))
        reorders |= verdict.reorders
    return Verdict(worst.legality, worst.reason, tuple(assumptions), reorders)


def required(verdicts: Iterable[Verdict]) -> Verdict:
    """The same, but a refusal is raised."""
    if (verdict := weakest(verdicts)).refused:
        raise RefusalError(verdict.reason)
    return verdict


def listed(names: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else names[0]


def sentences(assumptions: Sequence[Assumption]) -> list[str]:
    """For people, as clauses: `c does not overlap a or b`."""
    strictly = {it.shapes for it in assumptions if isinstance(it, Apart) and not it.unless_same}
    others: dict[tuple[str, bool], set[str]] = defaultdict(set)
    rest = []
    for it in assumptions:
        if isinstance(it, Apart):
            others[it.names[0], it.shapes not in strictly].add(it.names[1])
        elif isinstance(it, SeparateRows):
            rest.append(f"the rows of {it.name} do not overlap")
        elif isinstance(it, NoRepeats):
            rest.append(f"no element of {it.name} that one iteration writes is used by another")
        else:
            rest.append(f"the {it.index} loop is not empty" if isinstance(it, Entered) else it.sentence)
    apart = (
        f"{name} does not overlap {listed(sorted(own), 'or')}" + " unless they start at one address" * same
        for (name, same), own in others.items()
    )
    return list(dict.fromkeys([*apart, *rest]))
