"""The search loop: screen changes, test those that look faster, and confirm those that pass. See policy.py."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

from hotloop.lab.progress import Progress
from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.race import Method
from hotloop.lab.timing.statistics import Speedup
from hotloop.tuning.domain import Point, without
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.candidates import Candidates, ScreenedChange
from hotloop.tuning.engine.incumbent import Standings
from hotloop.tuning.engine.promotion import Promoter, Promotion
from hotloop.tuning.engine.screening import ChangeScreener, ScreeningPlan
from hotloop.tuning.engine.testbed import OwnGain, Purpose, Standing, Testbed
from hotloop.tuning.engine.timings import Timings
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.searches.protocol import Search


class SearchLoop:
    def __init__(
        self,
        testbed: Testbed,
        options: TuneOptions,
        search: Search | None,
        progress: Progress,
        publish: Callable[[], None],
    ) -> None:
        """With a `search`, that does the screening, and the domain must be complete.

        `publish` is called whenever the incumbent has changed.
        """
        self._testbed, self._progress, self._budget = testbed, progress, testbed.budget
        self._timings = timings = Timings(testbed, options)
        settings = options.settings
        self._candidates = candidates = Candidates(
            testbed, settings.seed, settings.threshold, proposes=not search
        )
        self.standings = Standings(testbed, timings, publish, self._give_up)
        self._screener = ChangeScreener(testbed, timings, candidates, search, options.regions)
        self._promoter = Promoter(testbed, timings, candidates, self.standings)
        self._has_confirmed_untested = False
        self._extended: Point = ()
        self.is_exhausted = False
        """It ended because nothing was left to try, and not for lack of time or trials."""
        self._screener.record(testbed.earlier(), {})

    @property
    def is_out_of_trials(self) -> bool:
        return self._timings.trials_left < 1

    def run(self) -> None:
        with suppress(OutOfTime):
            while self.step():
                pass

    def step(self) -> bool:
        """Does the next thing. False if there is none."""
        standings = self.standings
        best = math.exp(standings.incumbent.gain) if standings.incumbent else None
        self._progress.standing(seconds_left=self._budget.left, trials=self._testbed.trials, best=best)
        if standings.is_due and not self._promoter.chain:
            standings.confirm(last=False)
            return True
        with suppress(OutOfTime):
            if self._confirm_untested(last=False) or self._search():
                return True
        self._promoter.stop()
        if standings.is_open:
            standings.confirm(last=True)
            return True
        return self._confirm_untested(last=True) or self._use_up_time()

    def candidates(self) -> list[ScreenedChange]:
        base, timings = self.standings.base, self._timings
        self._screener.follow_search(base)
        return self._candidates.open(base, timings.noise_of_screening, timings.trials_left)

    def _give_up(self, choices: Point, is_wrong: bool) -> None:
        self._candidates.dismiss(choices, self.standings.base.point)
        if is_wrong:
            self._candidates.ban(choices)

    def _search(self) -> bool:
        """One round of screening or testing whose outcome there would be time to confirm."""
        promoter, standings, testbed = self._promoter, self.standings, self._testbed
        base, jobs = standings.base, testbed.jobs
        confirming = standings.seconds_to_confirm(base.point, base.gain + policy.next_gain(standings.is_open))
        left = self._budget.left - confirming
        if not promoter.tests and policy.is_time_to_recheck(left, self._budget.seconds):
            promoter.start_rechecks()
        candidates = [] if promoter.tests and jobs == 1 else self.candidates()
        left -= policy.seconds_to_test(testbed.run_seconds) if base.point else 0
        if not promoter.tests and self._extend(left):
            return True
        if not promoter.tests:
            screening = self._screener.plan(candidates, base, jobs, left)
            is_ready = (lambda it: it.is_clear) if screening.rounds else (lambda it: it.is_promising)
            chain, rate = promoter.propose(list(filter(is_ready, candidates)))
            if self._is_time_to_read(max(rate, screening.rate), left):
                with self._budget.holding_back(confirming):
                    self._complete()
                return True
            if chain and (jobs > 1 or self._is_time_to_test(chain, rate, screening)):
                promoter.chain = chain
            elif not ((jobs > 1 or not screening.rounds) and promoter.start_rechecks()):
                if screening.rounds:
                    self._hold(screening, confirming)
                return bool(screening.rounds)
        if promoter.chain:
            first = promoter.chain[0].whole
            confirming = standings.seconds_to_confirm(
                first.after, base.gain + max(first.mean, first.expected)
            )
        busy = {promotion.move for promotion in promoter.chain}
        others = [it for it in candidates if it.move not in busy]
        self._hold(self._screener.plan(others, base, jobs - len(promoter.next_rounds()), left), confirming)
        return True

    def _is_time_to_test(self, chain: Sequence[Promotion], rate: float, screening: ScreeningPlan) -> bool:
        """With time for only one of the two, the larger gain goes first, and else the quicker."""
        if self._promoter.spare_seconds(chain) < screening.seconds:
            return sum(it.whole.expected for it in chain) > screening.gain
        return rate >= screening.rate

    def _is_time_to_read(self, best_rate: float, left: float) -> bool:
        testbed = self._testbed
        if testbed.is_complete:
            return False
        seconds = policy.seconds_to_read(testbed.build_seconds, testbed.run_seconds)
        gain = self._timings.worth_of_screening(policy.prior(policy.READING_PRIOR_GAIN, 0, 0.0))
        rate = policy.screening_rate(gain, seconds, testbed.run_seconds)
        has_time = policy.has_time_to_read(testbed.build_seconds, testbed.run_seconds, left)
        return has_time and (rate > best_rate or testbed.jobs > 1)

    def _complete(self) -> None:
        self._testbed.complete()
        self._read_domain()

    def _extend(self, left: float) -> bool:
        testbed, base = self._testbed, self.standings.base
        for choice in without(base.point, self._extended) if self._candidates.proposes else ():
            gain = math.log(base.own[choice].speedup.estimate)
            is_time = policy.is_time_to_extend(gain, testbed.build_seconds, testbed.run_seconds, left)
            if is_time and testbed.traits(choice).is_source and self._timings.trials_left > 1:
                self._progress.step(f"looking for further steps after {testbed.title((choice,))}")
                self._extended += (choice,)
                with self._budget.at_most(policy.EXTENDING_SHARE * left):
                    testbed.extend(choice)
                self._read_domain()
                return True
        return False

    def _read_domain(self) -> None:
        self._candidates.read_domain()
        self._timings.builds.read_domain()

    def _hold(self, screening: ScreeningPlan, reserve: float) -> None:
        """The screening's rounds, beside those of any tests that are going on."""
        promoter = self._promoter
        tests = promoter.next_rounds() if promoter.tests else []
        self._progress.step(self._activity(screening))
        self._screener.begin(screening)
        with self._budget.holding_back(reserve):
            found = self._timings.hold([*tests, *screening.rounds])
        base = self.standings.base.point
        for held, readings in zip([*tests, *screening.rounds], found, strict=True):
            for failure in (it for it in readings if it.gain is None):
                is_screened_on = failure.point == held.reference and held.purpose is not Purpose.TEST
                if base and (failure.point == base or is_screened_on):
                    promoter.stop()
                    self.standings.withdraw(base, f"it is not always right: {failure.detail}")
                    return
        self._screener.record([it for readings in found[len(tests) :] for it in readings], screening.moves)
        promoter.record(tests, found[: len(tests)])

    def _activity(self, screening: ScreeningPlan) -> str:
        promoter, title = self._promoter, self._testbed.title
        if promoter.chain:
            return f"checking whether {title(promoter.chain[0].move)} helps"
        if promoter.rechecks:
            return f"checking whether {title(tuple(promoter.rechecks.values())[:1])} is still needed"
        count = len({point for held in screening.rounds for point in held.points})
        if not screening.moves:
            return f"trying {count} variant{'s' * (count > 1)}"
        first = title(next(iter(screening.moves.values())))
        return f"trying {first}" + (f" and {count - 1} more" if count > 1 else "")

    def _confirm_untested(self, *, last: bool) -> bool:
        """For a first change, the confirmation is a test of its own. One that looks surely faster goes straight to it,
        if it is large or there is no time for both."""
        standings = self.standings
        if standings.base.point or self._has_confirmed_untested or self._promoter.tests:
            return False
        sure = [it for it in self.candidates() if it.seen and it.is_clear and policy.is_sure(it.seen)]
        alone = [it for it in sure if not it.move[1:] and self._candidates.moves.allows(it.move)]
        if not (best := max(alone, key=lambda it: it.gain - it.bar, default=None)):
            return False
        if not last and (
            self._testbed.jobs > 1
            or not policy.needs_no_test(best.belief.mean, self._timings.noise(Method.PLAIN))
        ):
            return False
        self._has_confirmed_untested = True
        unknown = OwnGain(Speedup(1.0, 1.0, 1.0), Method.PLAIN, ())
        if standings.advance(Standing(best.move, {best.move[0]: unknown}, best.gain)):
            try:
                standings.confirm(last=last)
            finally:
                standings.retreat()
        return True

    def _use_up_time(self) -> bool:
        """What is screened now can no longer be confirmed, but the next `tune` goes on from it."""
        candidates, base, jobs = self.candidates(), self.standings.base, self._testbed.jobs
        traits = map(self._testbed.traits, base.point)
        has_settings = any(not (it.is_source or it.is_knob) for it in traits)
        reserve = policy.seconds_to_prove_build_edits(self._testbed.build_seconds) * has_settings
        screening = self._screener.plan(candidates, base, jobs, self._budget.left - reserve)
        if screening.rounds:
            self._hold(screening, reserve)
            return True
        self.is_exhausted = self._testbed.is_complete and not self._screener.has_more(candidates)
        return False

    def leading(self) -> Sequence[ScreenedChange]:
        """The changes that look faster than the base but were not shown to be, the best first."""
        found = (
            it for it in self.candidates() if it.is_clear and without(it.move, self.standings.base.point)
        )
        return sorted(found, key=lambda it: -it.gain)
