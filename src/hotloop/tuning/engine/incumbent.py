"""The variants that the search has moved through, and the last of them that is confirmed: the incumbent."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from hotloop.lab.timing.comparison import FEWEST_PAIRS, Comparison, TimingVerdict
from hotloop.lab.timing.race import Method
from hotloop.tuning.domain import Choice, Point, without
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.testbed import OwnGain, Rejected, Standing, Testbed
from hotloop.tuning.engine.timings import Timings


class Standings:
    def __init__(
        self,
        testbed: Testbed,
        timings: Timings,
        publish: Callable[[], None],
        give_up: Callable[[Point, bool], None],
    ) -> None:
        """`publish` is called whenever the incumbent changes, and `give_up` with choices and whether they are wrong."""
        self._testbed, self._timings = testbed, timings
        self._publish, self._give_up = publish, give_up
        self._history = [Standing()]
        self._closed: set[Point] = {()}
        self._confirmed_at = 0.0
        self._has_run_full_size = False
        self.unsettled: Standing | None = None
        """The latest variant whose timings against the original did not confirm it, with those timings."""
        self.notes: list[str] = []

    @property
    def base(self) -> Standing:
        """What further changes are added to."""
        return self._history[-1]

    @property
    def incumbent(self) -> Standing | None:
        return next((it for it in reversed(self._history) if it.comparison), None)

    def advance(self, standing: Standing) -> bool:
        """Unless it is wrong on `also_check`."""
        if complaint := self._testbed.complaint(standing.point, full_size=False):
            self._note(added := without(standing.point, self.base.point), complaint)
            self._give_up(added, True)
            return False
        self._closed.discard(standing.point)
        self._history.append(standing)
        return True

    def retreat(self) -> None:
        """Forgets the steps that were not confirmed."""
        del self._history[len(self._history) - len(self._since_confirmed(False)) :]

    def update(self, choice: Choice, own: OwnGain) -> None:
        self._history[-1] = replace(self.base, own={**self.base.own, choice: own})

    def _note(self, choices: Point, reason: str) -> None:
        if choices:
            self.notes.append(f"Dropped {self._testbed.title(choices)}: {reason}")

    def withdraw(self, point: Point, reason: str, *, is_wrong: bool = True) -> None:
        """Goes back to before the step that led to `point`, or else to before the last."""
        steps = range(1, len(self._history))
        if not steps:
            return
        step = next((it for it in steps if self._history[it].point == point), steps[-1])
        incumbent, added = self.incumbent, without(self._history[step].point, self._history[step - 1].point)
        del self._history[step:]
        self._note(added, reason)
        self._give_up(added, is_wrong)
        if self.incumbent is not incumbent:
            self._publish()

    def _is_full_size(self, *, last: bool) -> bool:
        testbed, full = self._testbed, self._testbed.full_run_seconds
        if full is None or not policy.is_affordable(full, testbed.budget.seconds):
            return False
        return last or (self._has_run_full_size and policy.is_cheap(full, testbed.run_seconds))

    def _pairs(self, gain: float) -> int:
        return policy.pairs_needed(gain, self._timings.noise(Method.PLAIN))

    def seconds_to_confirm(self, point: Point, gain: float, *, last: bool = True) -> float:
        testbed = self._testbed
        run = (self._is_full_size(last=last) and testbed.full_run_seconds) or testbed.run_seconds
        build, pair = self._timings.builds.seconds_afresh(point), run * (1 + math.exp(-gain))
        return policy.seconds_to_confirm(build, pair, self._pairs(gain), testbed.budget.seconds)

    @property
    def is_open(self) -> bool:
        """The base still needs its last confirmation."""
        base = self.base
        is_done = base.comparison and (base.is_full_size or self._testbed.full_run_seconds is None)
        return not is_done and base.point not in self._closed

    @property
    def is_due(self) -> bool:
        base, budget = self.base, self._testbed.budget
        if base.comparison or not self.is_open:
            return False
        if not (self.incumbent or self.unsettled) and policy.is_first_gain(
            base.gain, self._timings.noise(Method.PLAIN)
        ):
            return True
        seconds = self.seconds_to_confirm(base.point, base.gain, last=False)
        return policy.is_time_to_confirm(seconds, budget.spent - self._confirmed_at, budget.left)

    def confirm(self, *, last: bool) -> None:
        """The last confirmation may take all the time that is left."""
        point, spent_on = self.base.point, self._testbed.budget.spent_on
        pairs = policy.MOST_PAIRS if last else self._pairs(self.base.gain)
        sizes = [self._is_full_size(last=last)]
        is_unsafe = not self._has_run_full_size or (last and sizes == [False])
        if self._testbed.full_run_seconds is not None and is_unsafe:
            # The result is on disk before runs begin that may outlast the budget.
            sizes = [True] if self.base.comparison else [False, True]
        if last:
            self._closed.add(point)
        for full_size in sizes:
            self._has_run_full_size |= full_size
            built = spent_on["building"]
            try:
                comparison = self._testbed.confirm(point, pairs, full_size=full_size)
            except Rejected as rejected:
                self.withdraw(self._first_at_fault(full_size), str(rejected))
                break
            self._timings.builds.record_afresh(point, spent_on["building"] - built)
            if not self._accept(comparison, full_size):
                break
        self._confirmed_at = self._testbed.budget.spent

    def _since_confirmed(self, full_size: bool) -> Sequence[Standing]:
        confirmed = [
            n for n, it in enumerate(self._history) if it.comparison and it.is_full_size >= full_size
        ]
        return self._history[max(confirmed, default=0) + 1 :]

    def _first_at_fault(self, full_size: bool) -> Point:
        earlier = (it.point for it in self._since_confirmed(full_size)[:-1])
        return next(
            (it for it in earlier if self._testbed.complaint(it, full_size=full_size)), self.base.point
        )

    def _accept(self, comparison: Comparison, full_size: bool) -> bool:
        base, incumbent, speedup = self.base, self.incumbent, comparison.speedup
        subject = object()
        for pair in () if full_size else comparison.plain:
            self._timings.noises[Method.PLAIN].add(subject, pair.log_ratio)
        alike = incumbent.comparison if incumbent and incumbent.is_full_size == full_size else None
        is_worse = alike is not None and speedup.high < alike.speedup.low
        if comparison.verdict is TimingVerdict.FASTER and not is_worse:
            own = (
                base.own
                if base.point[1:]
                else {base.point[0]: OwnGain(speedup, comparison.method, base.point)}
            )
            gain = base.gain if full_size else math.log(speedup.estimate)
            self._history[-1] = Standing(base.point, own, gain, comparison, full_size)
            self.unsettled = None
            self._publish()
            return True
        self.unsettled = replace(base, comparison=comparison, is_full_size=full_size)
        is_open = comparison.verdict is TimingVerdict.INCONCLUSIVE and (
            speedup.estimate > 1 or len(comparison.plain) < FEWEST_PAIRS
        )
        if is_worse or not is_open:
            where = " on `confirm_run`" if full_size else ""
            reason = f"plain runs{where} did not bear out the gain"
            self.withdraw(self._since_confirmed(full_size)[0].point, reason, is_wrong=False)
        return False
