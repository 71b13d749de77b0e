"""What `compare` found of a second command against a first."""

from dataclasses import dataclass

from hotloop.lab.timing.comparison import Verdict
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Pair, Speedup


@dataclass(frozen=True)
class DuelResult:
    verdict: Verdict
    speedup: Speedup
    method: Method
    reason: str
    """Why that method."""
    raced: tuple[Pair, ...]
    plain: tuple[Pair, ...]
    needed_seconds: float | None
    """After `inconclusive`: the budget that would settle it."""
