"""Holds the loop's rounds on the user's project: shares them out as batches, and journals what became of them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from hotloop.lab.bench import Bench
from hotloop.lab.executors.crew import Crew
from hotloop.lab.outcome import Outcome
from hotloop.lab.recipe import Recipe
from hotloop.lab.timing.race import Method
from hotloop.results.journal import Trial
from hotloop.tuning.domain import Point, without
from hotloop.tuning.in_place import InPlace
from hotloop.tuning.offers import Offers
from hotloop.tuning.racing import Batch, Entry, Racer, Timed
from hotloop.tuning.spaces.hot_calls import cost_of_recompiling
from hotloop.tuning.testbed import Purpose, Reading, Round
from hotloop.tuning.trials import AS_ITS_BASE, AS_THE_ORIGINAL, Trials, readings_of

_HOT = 0.005
_SMALL_PART = 0.7
"""Of a build. If the hot files are more, all are compiled, and that build serves for the tests too."""


class RoundHolder:
    def __init__(
        self, bench: Bench, racer: Racer, crew: Crew, offers: Offers, trials: Trials, in_place: InPlace
    ) -> None:
        self._racer, self._crew, self._offers, self._trials = racer, crew, offers, trials
        self._in_place = in_place
        hot = {path for path, share in offers.hot_sources.items() if share >= _HOT}
        calls = list(bench.original.build.calls)
        is_small = (
            cost_of_recompiling([it for it in calls if hot.intersection(it.sources)], calls) < _SMALL_PART
        )
        self._hot_files = sorted(map(str, hot)) if is_small else []

    def hold(self, rounds: Sequence[Round]) -> list[list[Reading]]:
        batches = [self._batch(number, held) for number, held in enumerate(rounds)]
        found: list[list[Reading]] = [[] for _ in rounds]
        runs: list[dict[str, Trial]] = [{} for _ in rounds]
        for group in self._crew.share(self._racer, batches):
            new: list[Trial] = []
            for timed in group:
                held = rounds[timed.batch]
                if not (trial := self._trial(held, timed, runs[timed.batch])):
                    continue
                is_first = timed.point not in self._trials.tried and all(
                    it.choices != timed.point for it in new
                )
                if held.purpose is not Purpose.TEST or is_first or trial.speedup is None:
                    new.append(trial)
                found[timed.batch] += (
                    replace(it, build_seconds=timed.build_seconds, is_whole_build=timed.is_whole_build)
                    for it in readings_of(trial)
                )
            self._trials.add(new, self._racer.budget.spent)
        return found

    def _batch(self, number: int, held: Round) -> Batch:
        union, left = self._offers.union, self._racer.budget.left
        if held.purpose is Purpose.IN_PLACE:
            first, *rows = self._in_place.entries(held)
            return Batch(number, first, rows, left)
        reference = Entry(held.reference, union.realise(held.reference))
        entries = []
        for point, gain in zip(held.points, held.expected or [0.0] * len(held.points), strict=True):
            recipe = union.realise(point)
            quick = self._for_hot_files(held, point, recipe, reference.recipe)
            entries.append(Entry(point, recipe, math.exp(gain), quick))
        if held.purpose is not Purpose.TEST:
            is_new = self._trials.tried.isdisjoint(held.points)
            known = set(self._trials.timed[held.reference]) if is_new else ()
            return Batch(number, reference, entries, left, repeats=held.repeats, known=known)
        # Each slice starts with cold caches, which flatters a change to how memory is gone through.
        recipes = [it.recipe for it in entries]
        long_slices = any(
            (it.files, it.knobs) != (reference.recipe.files, reference.recipe.knobs) for it in recipes
        )
        method = Method.PLAIN if held.plain else None
        return Batch(number, reference, entries, left, True, method, long_slices, held.repeats)

    def _for_hot_files(self, held: Round, point: Point, recipe: Recipe, reference: Recipe) -> Recipe | None:
        """With its new flags for the hot files alone, so that the others' objects are the reference's."""
        costs = {it.name: it.build_cost for it in self._offers.union.domain.dimensions}
        if held.purpose is not Purpose.SCREEN or not self._hot_files:
            return None
        own, old = recipe.compiler, reference.compiler
        added = tuple(flag for flag in own.flags if flag not in old.flags)
        is_only_added = replace(recipe, compiler=replace(own, flags=old.flags)) == reference and {
            *old.flags
        } < {*own.flags}
        if not is_only_added or any(costs[choice.dimension] > 1 for choice in without(point, held.reference)):
            return None
        by_file = (*((name, added) for name in self._hot_files), *old.file_flags)
        return replace(recipe, compiler=replace(old, file_flags=by_file))

    def _trial(self, held: Round, timed: Timed, runs: dict[str, Trial]) -> Trial | None:
        """`runs` has the round's trials that were run, by binary. None if a twin's timing is missing."""
        base_speedup = math.exp(held.reference_gain)
        trial = Trial(
            self._trials.context,
            timed.point,
            self._offers.union.realise(timed.point).digest,
            timed.outcome,
            timed.detail,
            timed.ratio and timed.ratio * base_speedup,
            binary=timed.binary,
            retry=timed.is_mishap,
            base=held.reference,
            base_speedup=base_speedup,
        )
        if timed.is_reference_binary:
            return replace(trial, detail=AS_ITS_BASE if held.reference else AS_THE_ORIGINAL)
        if timed.outcome is not Outcome.SAME_BINARY:
            runs[timed.binary] = trial = replace(trial, error=self._racer.noise if timed.ratio else 0.0)
            return (
                replace(trial, nests=timed.nests, parts=self._in_place.parts(held, timed))
                if timed.nests
                else trial
            )
        earlier = {} if held.purpose is Purpose.TEST else self._trials.timed[held.reference]
        if not (twin := runs.get(timed.binary) or earlier.get(timed.binary)):
            return None
        if twin.speedup is None:
            return replace(trial, outcome=twin.outcome, detail=twin.detail, retry=twin.retry)
        speedup = twin.speedup / twin.base_speedup * base_speedup
        return replace(
            trial, speedup=speedup, error=twin.error or self._racer.noise, detail="as another variant"
        )
