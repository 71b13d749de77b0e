"""`--modernize`: confirms the result once more, with the newer spellings of OpenMP added to it."""

from collections.abc import Sequence

from hotloop.lab.timing.comparison import Verdict
from hotloop.tuning.confirmation import Confirmation, Confirmer
from hotloop.tuning.domain import Choice
from hotloop.tuning.finishing import is_no_slower, with_newer
from hotloop.tuning.pruning import Pruned


def modernized(
    confirmer: Confirmer, found: Confirmation | None, newer: Sequence[Choice]
) -> Confirmation | None:
    """None unless one was added, and fresh runs show the whole to be still faster, or at least no slower."""
    gain = found if found and found.comparison.verdict is Verdict.FASTER else None
    base = gain.pruned if gain else Pruned((), {})
    confirmer.progress.step("trying newer OpenMP")
    with confirmer.bench.budget.holding_back(confirmer.reserve(base.point)):
        pruned = with_newer(base, newer, confirmer.union.allows, confirmer.weigh, confirmer.threshold)
    if pruned.point == base.point:
        return None
    again = confirmer.confirm_as_it_is(pruned)
    if again is None or (gain and again.comparison.verdict is not Verdict.FASTER):
        return None
    return again if is_no_slower(again.comparison) else None
