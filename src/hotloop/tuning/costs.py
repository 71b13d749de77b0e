"""What a search will cost, and how a budget is shared out between searching and confirming."""

import math
from dataclasses import dataclass

from hotloop.lab.timing.comparison import FEWEST_PAIRS
from hotloop.project.durations import format_duration

_USUAL_TRIALS = 40
_FEWEST_TRIALS = 2
_LEARNING_RUNS = 5
_PRUNING_PASSES = 3
_REPORT_SECONDS = 1.5
_PAIRS_FOR_CLEAR_GAIN, _PAIRS_FOR_SMALL_GAIN = 11, 28
_CLEAR_GAIN = 1.15


@dataclass(frozen=True)
class Costs:
    """Seconds, as the original took them."""

    build: float
    run: float
    full_run: float
    """Of the command that confirms."""
    rebuilds: bool = True
    """Whether a trial usually needs a build."""

    @property
    def trial(self) -> float:
        return (0.7 * self.build if self.rebuilds else 0) + 1.3 * self.run + 0.05

    def pair(self, speedup: float = 1.0) -> float:
        return 1.1 * self.full_run * (1 + 1 / speedup) + 0.02

    def _total(self, trials: int, pairs: int) -> float:
        learning = _LEARNING_RUNS * (self.run + (self.full_run if self.full_run != self.run else 0))
        builds = self.build * (2 if self.rebuilds else 1)
        return learning + builds + trials * self.trial + pairs * self.pair() + _REPORT_SECONDS

    @property
    def least(self) -> float:
        """The time still needed for the shortest search that could confirm anything."""
        return self._total(_FEWEST_TRIALS, 2 * FEWEST_PAIRS)

    @property
    def usual(self) -> float:
        """A budget, in whole minutes, for a search of the usual length."""
        return 60.0 * math.ceil(1.2 * self._total(_USUAL_TRIALS, _PAIRS_FOR_SMALL_GAIN) / 60)

    def confirmation(self, budget: float, speedup: float, clean_build: float) -> float:
        """The time to keep for confirming a variant that looks this much faster. Least with a budget of 0."""
        pair = self.pair(math.sqrt(speedup))  # a leader's gain is overrated
        wanted = pair * (_PAIRS_FOR_CLEAR_GAIN if speedup > _CLEAR_GAIN else _PAIRS_FOR_SMALL_GAIN)
        pairs = max(min(wanted, 0.22 * budget), pair * (2 * FEWEST_PAIRS + 1))
        return 1.2 * clean_build + pairs + _REPORT_SECONDS

    def pruning(self, budget: float, changes: int, build: float, variants: int) -> float:
        """The time to keep for weighing the changes of a variant that takes `build` to make.

        After the usual number of `variants`, a smaller result is worth more than a longer search.
        """
        share = 0.25 if variants < _USUAL_TRIALS else 0.5
        return min(_PRUNING_PASSES * changes * (build + 4 * self.run), share * budget) if changes > 1 else 0.0

    @property
    def durations(self) -> str:
        if self.full_run == self.run:
            return f"a build takes {self.build:.1f} s and a run {self.run:.2f} s"
        return f"a build takes {self.build:.1f} s, a run {self.run:.2f} s and a full-size run {self.full_run:.2f} s"

    def sentence(self, budget: float, left: float, trials: int | None) -> str:
        fits = (left - self._total(0, _PAIRS_FOR_CLEAR_GAIN)) / (1.15 * self.trial)
        count = min(trials or math.inf, max(fits, _FEWEST_TRIALS))
        plan = f"{int(count)} trials take about {format_duration(self._total(int(count), _PAIRS_FOR_CLEAR_GAIN))}"
        more = " Weighing each change of the best variant may take as long again."
        if math.isfinite(budget):
            plan, more = f"the budget of {format_duration(budget)} allows about {int(count)} trials", ""
        return f"{self.durations.capitalize()}: {plan}, confirmation included.{more}"
