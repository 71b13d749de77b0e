"""Tests the changes that screening found, adds those that pay, and later asks whether each still does."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hotloop.lab.timing.statistics import Speedup
from hotloop.tuning.domain import Choice, Point, point, without
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.candidates import Candidates, Move, ScreenedChange
from hotloop.tuning.engine.incumbent import Standings
from hotloop.tuning.engine.payoff import PayoffTest, rounds_for
from hotloop.tuning.engine.testbed import OwnGain, PairTiming, Round, Standing, Testbed
from hotloop.tuning.engine.timings import Timings


@dataclass(frozen=True)
class Promotion:
    """A move to be made if its test passes, and for a group also the test of each member."""

    move: Move
    whole: PayoffTest
    members: dict[Choice, PayoffTest]
    seconds: float = 0.0
    is_shorter_patch: bool = False
    """It stands in for a kept change, so its test starts from the base without that one."""

    @property
    def tests(self) -> list[PayoffTest]:
        return [self.whole, *self.members.values()]


class Promoter:
    def __init__(
        self, testbed: Testbed, timings: Timings, candidates: Candidates, standings: Standings
    ) -> None:
        self._testbed, self._timings, self._candidates, self._standings = (
            testbed,
            timings,
            candidates,
            standings,
        )
        self.chain: list[Promotion] = []
        """Under test, each on top of the one before."""
        self.rechecks: dict[PayoffTest, Choice] = {}
        self._rechecked: set[tuple[Point, Point]] = set()
        self._failed_tests = 0

    @property
    def tests(self) -> list[PayoffTest]:
        return [*(test for promotion in self.chain for test in promotion.tests), *self.rechecks]

    def _test(self, before: Point, after: Point, move: Move, expected: float) -> PayoffTest:
        timings = self._timings
        method, risk = timings.method(move), policy.risk(self._failed_tests)
        bar, most = self._candidates.bar(move), timings.most_rounds()
        return PayoffTest(before, after, expected, bar, most, method, timings.noises[method], risk)

    def _rounds(self, test: PayoffTest) -> int:
        return policy.rounds_needed(test.expected, self._timings.noise(test.method))

    def _seconds(self, test: PayoffTest, built: Point, new: Point) -> float:
        runs = 2 * math.ceil(self._rounds(test) / self._testbed.jobs) * self._testbed.run_seconds
        return self._timings.builds.seconds(built, new, whole=True) + runs

    def _promotion(self, before: Point, move: Move, gain: float) -> Promotion | None:
        after = self._candidates.applied(before, move)
        if not after or after == before:
            return None
        whole = self._test(before, after, move, gain)
        if self._rounds(whole) > whole.most:
            return None
        members = {
            choice: self._test(rest, after, (choice,), gain)
            for choice in without(after, before)
            if (rest := without(after, (choice,))) != before and without(rest, before)
            if self._candidates.moves.allows(rest)
        }
        seconds = sum(self._seconds(test, after, test.before) for test in members.values())
        return Promotion(move, whole, members, seconds + self._seconds(whole, before, after))

    def _new_points(self, tests: Sequence[PayoffTest]) -> int:
        points = {each for test in tests for each in (test.before, test.after) if each}
        return sum(not self._testbed.has_tried(each) for each in points)

    def spare_seconds(self, chain: Sequence[Promotion]) -> float:
        """What would be left of the budget after these tests and a confirmation."""
        gain = self._standings.base.gain + sum(it.whole.expected for it in chain)
        confirming = self._standings.seconds_to_confirm(chain[-1].whole.after, gain)
        return self._testbed.budget.left - sum(it.seconds for it in chain) - confirming

    def _is_affordable(self, chain: Sequence[Promotion]) -> bool:
        tests = [test for promotion in chain for test in promotion.tests]
        return self._new_points(tests) <= max(self._timings.trials_left, 0) and self.spare_seconds(chain) > 0

    def propose(self, candidates: Sequence[ScreenedChange]) -> tuple[list[Promotion], float]:
        """The chain to test next, and the gain that it promises for each second."""
        base = self._standings.base.point
        ranked = sorted(
            (
                (policy.testing_rate(it.seen, it.bar, promotion.seconds), it, promotion)
                for it in candidates
                if it.seen and (promotion := self._promotion(base, it.move, it.gain))
                if self._is_affordable([promotion])
            ),
            key=lambda it: -it[0],
        )
        if not ranked:
            return [], 0.0
        rate, last, first = ranked[0]
        # Of the options of one dimension only one can stay, so the best goes first, whatever it costs.
        rivals = [it for it in ranked if it[1].move[0].dimension == last.move[0].dimension]
        _, last, first = max(rivals, key=lambda it: it[1].gain - it[1].bar)
        chain, jobs = [first], self._testbed.jobs
        for _, candidate, _ in ranked:
            if len(chain) >= policy.chain_length(jobs) or not (
                jobs > 1 or (last.seen and policy.is_sure(last.seen))
            ):
                break
            before = chain[-1].whole.after
            more = self._promotion(before, candidate.move, candidate.gain)
            if not more or without(without(before, base), more.whole.after):
                continue
            if (jobs > 1 or more.whole.method is first.whole.method) and self._is_affordable([*chain, more]):
                chain.append(more)
                last = candidate
        return chain, rate

    def _simpler(self) -> Iterator[tuple[Choice, Point]]:
        """Each kept change with a variant that does without it, or with less: the smallest gains first."""
        base, allows = self._standings.base, self._candidates.moves.allows
        for choice in sorted(base.point, key=lambda it: base.own[it].speedup.estimate):
            rest = without(base.point, (choice,))
            others = [point([*rest, shorter]) for shorter in self._testbed.shorter(choice)]
            others += [rest] if rest and base.own[choice].within != base.point else []
            for other in others:
                if (other, base.point) not in self._rechecked and allows(other):
                    yield choice, other

    def start_rechecks(self) -> bool:
        base, testbed = self._standings.base, self._testbed
        left = testbed.budget.left - self._standings.seconds_to_confirm(base.point, base.gain)
        for choice, other in self._simpler():
            test = self._test(other, base.point, (choice,), math.log(base.own[choice].speedup.estimate))
            test.has_passed_before, test.most = True, min(test.most, 2 * self._rounds(test))
            seconds = self._seconds(test, base.point, other)
            has_room = len(self.rechecks) < testbed.width * testbed.jobs and seconds < left
            if has_room and self._new_points([*self.rechecks, test]) <= max(self._timings.trials_left, 0):
                self.rechecks[test] = choice
                left -= seconds / testbed.jobs
        return bool(self.rechecks)

    def next_rounds(self) -> list[Round]:
        testbed, timings, base = self._testbed, self._timings, self._standings.base
        return rounds_for(self.tests, base, testbed.width, testbed.jobs, timings.noise)

    def record(self, rounds: Sequence[Round], found: Sequence[Sequence[PairTiming]]) -> None:
        failed = {reading.point for readings in found for reading in readings if reading.gain is None}
        for test in self.tests:
            for held, readings in zip(rounds, found, strict=True):
                test.read(held, readings)
            test.decide()
        self._settle_chain(failed)
        self._settle_rechecks(failed)

    def stop(self) -> None:
        """What unfinished tests have shown counts as screening."""
        self._cut_chain()
        self.rechecks.clear()

    def _cut_chain(self) -> None:
        while self.chain:
            self._count_as_screening(self.chain.pop())

    def _count_as_screening(self, promotion: Promotion) -> None:
        whole = promotion.whole
        spread = self._timings.noise(whole.method) / self._timings.noise_of_screening
        for gain in whole.gains:
            self._candidates.record(promotion.move, PairTiming(whole.before, whole.after, gain, spread))

    def _settle_chain(self, failed: set[Point]) -> None:
        """Promotions are made in order. One that passed on top of a change that then proved idle still counts."""
        for place, promotion in enumerate(self.chain):
            if any({test.before, test.after} & failed for test in promotion.tests):
                self._candidates.ban(promotion.move)
                del self.chain[place:]
        while self.chain:
            promotion, base = self.chain[0], self._standings.base.point
            if any(test.pays is False for test in promotion.tests):
                self._failed_tests += 1
                self._candidates.dismiss(promotion.move, base)
                self._count_as_screening(self.chain.pop(0))
            elif not all(test.pays for test in promotion.tests):
                return
            elif (after := self._moved(promotion)) and self._standings.advance(
                self._standing(promotion, after)
            ):
                self._count_as_screening(self.chain.pop(0))
            else:
                self._cut_chain()

    def _moved(self, promotion: Promotion) -> Point | None:
        base, whole = self._standings.base.point, promotion.whole
        if whole.before == base or promotion.is_shorter_patch:
            return whole.after
        after = self._candidates.applied(base, added := without(whole.after, whole.before))
        return after if after and without(after, base) == added else None

    def _standing(self, promotion: Promotion, after: Point) -> Standing:
        base, whole, slot = self._standings.base, promotion.whole, self._candidates.moves.slot
        own = {choice: gain for choice, gain in base.own.items() if choice in after}
        displaced = {
            slot(choice): base.own[choice] for choice in without(base.point, after) if choice in whole.before
        }
        for choice in without(whole.after, whole.before):
            found = promotion.members.get(choice, whole).own
            assert found
            own[choice] = _on_top_of(displaced[slot(choice)], found) if slot(choice) in displaced else found
        return Standing(after, own, base.gain + (0.0 if promotion.is_shorter_patch else whole.mean))

    def _settle_rechecks(self, failed: set[Point]) -> None:
        base = self._standings.base
        for test, choice in list(self.rechecks.items()):
            if test.pays is None and test.before not in failed:
                continue
            del self.rechecks[test]
            self._rechecked.add((test.before, test.after))
            rest = without(base.point, (choice,))
            if test.pays is not False:
                if test.own and test.before == rest:
                    self._standings.update(choice, test.own)
                continue
            self.rechecks.clear()  # two changes that bring the same gain each look idle beside the other
            if test.before == rest:
                self._candidates.dismiss((choice,), rest)
                self._standings.advance(Standing(rest, {it: base.own[it] for it in rest}, base.gain))
            else:
                shorter = without(test.before, rest)
                self._candidates.dismiss((choice,), rest)
                own = self._test(rest, test.before, shorter, test.expected)
                self.chain = [Promotion(shorter, own, {}, is_shorter_patch=True)]
            return


def _on_top_of(displaced: OwnGain, found: OwnGain) -> OwnGain:
    """The gain of an option that was timed against another, until there is time to time it against none."""
    first, second = displaced.speedup, found.speedup
    both = Speedup(first.estimate * second.estimate, first.low * second.low, first.high * second.high)
    return replace(found, speedup=both, within=())
