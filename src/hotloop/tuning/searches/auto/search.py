"""Each race holds the best variant that the model can name, and the variants that would teach it most."""

import math
import statistics
from collections.abc import Sequence

import numpy as np
from threadpoolctl import ThreadpoolController

from hotloop.tuning.domain import Choice, Domain, Observation, Point
from hotloop.tuning.searches.auto.design import Design, Step, expected_gain
from hotloop.tuning.searches.auto.effects import Effects, Timing
from hotloop.tuning.searches.auto.risks import Pair, Risks, clashes_from, risks_from
from hotloop.tuning.searches.ledger import USUAL_ERROR, Estimate, Ledger, estimate_of
from hotloop.tuning.searches.moves import Moves
from hotloop.tuning.searches.protocol import SearchSettings

_LEAST_POINTS = 20
_TOLL = 0.0012
"""What a choice must gain to be worth the user's reading it."""
_CAUTION = 0.5
"""How many standard errors are taken off an estimate before it is ranked."""
_WORTH_A_TRIAL = 0.0008
"""The search ends when no trial is expected to add this much to the log speedup."""
_MOST_STEPS, _MOST_NEW_CHOICES, _SEQUENCE_SAMPLE, _MOST_TIMINGS = 90, 400, 80, 300
_MOST_REPEATS = 4
_HOPELESS = 0.9
_GREAT = 0.25
"""Steps whose effects are as doubtful as this share a slot: in one variant, each could hide the other."""


class AutoSearch:
    def __init__(self, domain: Domain, settings: SearchSettings) -> None:
        self._settings = settings
        self._moves = Moves(domain, settings.seed)
        self._ledger = Ledger()
        self._timings: list[Timing] = []
        self._first_with: dict[Estimate, Point] = {Estimate(0.0, 0.0): ()}
        self._race: dict[Point, int] = {}
        self._clashes: set[Pair] = set()
        self._threads = ThreadpoolController()

    def tell(self, point: Point, observation: Observation) -> None:
        if not self._moves.contains(point):
            return
        self._ledger.record(point, observation)
        if estimate := estimate_of(observation):
            # Variants with one binary are timed once, and so are told the very same figures.
            first = self._first_with.setdefault(estimate, point)
            race = self._race.pop(point, -2 - len(self._timings))
            self._timings.append(Timing(point, estimate, race, None if first == point else first))

    def ranked(self) -> list[Point]:
        with self._threads.limit(limits=1):
            estimates = self._fit([])[0].estimates()
        least = math.log1p(self._settings.threshold)
        gaining = [point for point, estimate in estimates.items() if point and estimate.gain > least]
        return sorted(gaining, key=lambda point: -_merit(point, estimates[point]))

    def ask(self, count: int) -> list[Point]:
        if count < 1 or not self._moves.promise:
            return []
        with self._threads.limit(limits=1):
            points = self._designed(count)
        points += self._owed(count - len(points), points)
        self._race = dict.fromkeys(points, self._ledger.trials)
        return points

    def _fit(self, new: Sequence[Choice]) -> tuple[Effects, Point]:
        """The model, centred on the best timed point, and that point."""
        ledger = self._ledger
        timings = [
            each for each in self._timings if each.point in ledger.timed and each.twin not in ledger.failed
        ]
        centre = next(iter(ledger.ranked(0)), ())
        if len(timings) > _MOST_TIMINGS:
            timings.sort(key=lambda timing: -ledger.gain(timing.point))
            del timings[_MOST_TIMINGS:]
        timed = (choice for timing in timings for choice in (*timing.point, *(timing.twin or ())))
        choices = list(dict.fromkeys([*centre, *timed, *new]))
        effects = Effects(self._moves, choices, timings, centre, ledger.noise_factor())
        estimates = effects.estimates()
        return effects, max(estimates, key=lambda point: _merit(point, estimates[point]))

    def _new_choices(self) -> list[Choice]:
        """Every choice, but only a fresh sample of a sequence's thousands."""
        moves = self._moves
        single = sorted(
            moves.single_choices, key=lambda choice: (-(moves.promise[choice] or 0), moves.random.random())
        )
        tried = self._tried()
        untried = [choice for choice in single if choice not in tried][:_MOST_NEW_CHOICES]
        suspects = [choice for point in list(self._ledger.failed)[-30:] for choice in point]
        return untried + suspects + moves.sample_sequences(_SEQUENCE_SAMPLE)

    def _tried(self) -> set[Choice]:
        return {choice for point in (*self._ledger.timed, *self._ledger.failed) for choice in point}

    def _designed(self, count: int) -> list[Point]:
        effects, leader = self._fit(self._new_choices())
        risks = risks_from(self._ledger)
        sizes = dict(zip(effects.choices, np.abs(effects.means).tolist(), strict=True))
        self._clashes = clashes_from(self._ledger, effects.spoiled(), lambda choice: sizes.get(choice, 0))
        best = self._predicted_best(effects, leader)
        base = self._cheap_to_vary(best)
        steps = self._steps(effects, risks, base)
        errors = [timing.estimate.error for timing in self._timings[-30:] if timing.estimate.error]
        error = statistics.median(errors or [USUAL_ERROR]) * self._ledger.noise_factor()
        means, covariance = effects.joint(base, [step.to for step in steps])
        design = Design(steps, means, covariance, error)
        points: list[Point] = []
        if best and (best != leader or self._ledger.repeats(best) < 2) and self._may_ask(best):
            points.append(best)
            if best == base:
                design.count_as_timed([])
        # One slow run of the original flatters its whole race, and only a second timing can show that.
        if leader != best and len(points) < count - 1 and self._has_outlasted_a_race(leader):
            points.append(leader)

        def realise(taken: Sequence[Step]) -> Point | None:
            dropped = {choice for step in taken for choice in base if choice not in step.to}
            added = [choice for step in taken for choice in step.to if choice not in base]
            point = self._moves.merged([*(choice for choice in base if choice not in dropped), *added])
            clashing = any(pair <= set(point) and not pair <= set(base) for pair in self._clashes)
            return point if point not in points and not clashing and self._may_ask(point) else None

        # When the cheap trials have nothing left to teach, the costly ones still may.
        for build_runs in dict.fromkeys((self._settings.build_runs, 0.0)):
            while len(points) < count and (found := design.best(realise, build_runs, _WORTH_A_TRIAL)):
                points.append(found)
        return points

    def _has_outlasted_a_race(self, leader: Point) -> bool:
        """It still leads on its one timing, though later variants were meant to improve on it."""
        races = [timing.race for timing in self._timings if timing.point == leader]
        return len(races) == 1 and races[0] != self._timings[-1].race and self._may_ask(leader)

    def _cheap_to_vary(self, best: Point) -> Point:
        """Without the choices that cost more than a build, or every variant of it would pay for them."""
        base = best
        for choice in best if self._settings.build_runs > 1 else ():
            if self._moves.dimensions[choice.dimension].build_cost > 1:
                base = self._moves.without(base, choice)
        return base

    def _may_ask(self, point: Point) -> bool:
        ledger = self._ledger
        settled = ledger.repeats(point) >= _MOST_REPEATS or (
            point in ledger.timed and not ledger.timed[point].error
        )
        return bool(point) and not settled and point not in ledger.failed and self._moves.allows(point)

    def _toggled(self, base: Point, choice: Choice) -> Point | None:
        if choice in base:
            return self._moves.without(base, choice)
        rest = tuple(other for other in base if frozenset((other, choice)) not in self._clashes)
        return self._moves.with_choice(rest, choice)

    def _predicted_best(self, effects: Effects, leader: Point) -> Point:
        """The leader, with each choice added or removed that the timings so far speak for."""
        cleared = dict.fromkeys(choice for point in effects.points for choice in point)

        def worth(point: Point) -> float:
            return sum(effects.mean(choice) - _TOLL if choice in cleared else -math.inf for choice in point)

        best = leader
        for choice in sorted(cleared, key=lambda choice: -abs(effects.mean(choice) - _TOLL)):
            if (effects.mean(choice) > _TOLL) == (choice in best):
                continue
            other = self._toggled(best, choice)
            if other is not None and other not in self._ledger.failed and worth(other) > worth(best):
                best = other
        # A point that was timed has had its chance to lead.
        return best if worth(best) > worth(leader) + _TOLL and self._ledger.repeats(best) < 2 else leader

    def _steps(self, effects: Effects, risks: Risks, base: Point) -> list[Step]:
        """The changes to `base` that are most in doubt."""
        moves = self._moves
        held = {moves.slot(choice): effects.mean(choice) for choice in base}
        rivals = [0.0 if choice in base else held.get(moves.slot(choice), 0.0) for choice in effects.choices]
        safety = np.array([1 - risks.of(choice) for choice in effects.choices])
        spreads = effects.spreads()
        doubt = expected_gain(np.abs(effects.means - rivals - _TOLL), spreads) * safety**2
        tried = self._tried()
        steps: dict[Point, Step] = {}
        for index in np.argsort(-doubt, kind="stable").tolist():
            choice = effects.choices[index]
            if risks.of(choice) > _HOPELESS:
                continue
            to = self._toggled(base, choice)
            if to is None or to == base or not effects.covers(to):
                continue
            changed = set(to) ^ set(base)
            steps[to] = Step(
                to=to,
                slots=frozenset([*map(moves.slot, changed), *([_GREAT] if spreads[index] > _GREAT else [])]),
                risk=1 - math.prod(1 - risks.of(each) for each in to if each not in base),
                build_cost=max(moves.dimensions[each.dimension].build_cost for each in changed),
                toll=_TOLL * (len(to) - len(base)),
                is_new=choice not in tried,
            )
            if len(steps) == _MOST_STEPS:
                break
        return list(steps.values())

    def _owed(self, count: int, points: Sequence[Point]) -> list[Point]:
        """What must be tried however little is expected: each option of a small domain, and twenty points."""
        moves, ledger = self._moves, self._ledger
        taken = {*ledger.timed, *ledger.failed, *points}
        owed: list[Point] = []
        if len(moves.promise) <= 2 * _LEAST_POINTS:
            timed = {choice for point in (*ledger.timed, *points) for choice in point}
            alone = (moves.with_choice((), choice) for choice in moves.promise if choice not in timed)
            owed = [point for point in dict.fromkeys(alone) if point and point not in taken][:count]
        taken.update(owed)
        # Failures do not count towards the twenty, but where everything fails there must be an end.
        while len(owed) < count and len(taken) - len(ledger.failed) < _LEAST_POINTS > len(ledger.failed) / 5:
            if not (point := moves.fresh(taken, by_promise=True, most=3)):
                break
            owed.append(point)
            taken.add(point)
        return owed


def _merit(point: Point, estimate: Estimate) -> float:
    return estimate.gain - _CAUTION * estimate.error - _TOLL * len(point)
