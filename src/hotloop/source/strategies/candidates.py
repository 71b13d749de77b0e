"""What a strategy hands back: a script that is worth timing, or the reason why there is none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hotloop.source.ir.expressions import Span
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Draft, Transform

LONG_SHOT = 0.01
"""The gain of a change that the cost model has no opinion on."""
IMPERFECT = "other statements stand between the loops"


@dataclass(frozen=True)
class Candidate:
    kind: str
    draft: Draft
    reason: str
    """Why it may be faster."""
    gain: float
    """The fraction of the time at the draft's root that it is expected to save."""
    claims: tuple[Span, ...] | None = None
    """The code that no other change may alter with it, if that is not all of the draft's root."""
    flags: tuple[str, ...] = ()
    """What the build must add for it."""
    saves: tuple[Span, ...] = ()
    """The lines of whose time `gain` is a fraction, if they are not those of the draft's root."""


@dataclass(frozen=True)
class Declined:
    kind: str
    reason: str
    always_shown: bool = False
    """Also where another change of its kind is offered."""
    line: int = 0
    """Of the statement that it is about, where a strategy has looked at a whole routine."""


Strategy = Callable[[Draft], Iterator[Candidate | Declined]]
"""It is given an empty script at a loop, a region or a routine. A `RefusalError` declines its kind."""


def attempt(
    start: Draft,
    kind: str,
    transform: Transform,
    reason: str,
    gain: float,
    claims: tuple[Span, ...] | None = None,
) -> Candidate | Declined:
    try:
        return Candidate(kind, start.then(transform), reason, gain, claims)
    except RefusalError as refusal:
        return Declined(kind, str(refusal))
