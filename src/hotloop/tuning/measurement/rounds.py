"""Holds the loop's rounds on the user's project: shares them out as batches, and journals what became of them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench
from hotloop.lab.executors.worker_pool import WorkerPool
from hotloop.lab.outcome import Outcome
from hotloop.lab.recipe import Recipe
from hotloop.lab.timing.race import Method
from hotloop.results.tuning.journal import Trial
from hotloop.tuning.domain import Point, without
from hotloop.tuning.engine.testbed import PairTiming, Purpose, Round
from hotloop.tuning.measurement.in_place import InPlace, Switched
from hotloop.tuning.measurement.racer import Batch, Entry, Racer, TimedEntry
from hotloop.tuning.measurement.trials import (
    AS_ITS_BASE,
    AS_THE_ORIGINAL,
    Trials,
    digest_of,
    point_of,
    readings_of,
    stored_rewrites,
)
from hotloop.tuning.spaces.candidate_spaces import CandidateSpaces
from hotloop.tuning.spaces.hot_calls import cost_of_recompiling

_HOT = 0.005
_SMALL_PART = 0.7
"""Of a build. If the hot files are more, all are compiled, and that build serves for the tests too."""


class RoundHolder:
    def __init__(
        self,
        bench: Bench,
        racer: Racer,
        workers: WorkerPool,
        candidates: CandidateSpaces,
        trials: Trials,
        in_place: InPlace,
    ) -> None:
        self._racer, self._workers, self._candidates, self._trials = racer, workers, candidates, trials
        self._in_place = in_place
        hot = {path for path, share in candidates.hot_sources.items() if share >= _HOT}
        calls = list(bench.original.build.calls)
        is_small = (
            cost_of_recompiling([it for it in calls if hot.intersection(it.sources)], calls) < _SMALL_PART
        )
        self._hot_files = sorted(map(str, hot)) if is_small else []

    def hold(self, rounds: Sequence[Round]) -> list[list[PairTiming]]:
        found: list[list[PairTiming]] = [[] for _ in rounds]
        runs: list[dict[str, Trial]] = [{} for _ in rounds]
        switched: dict[int, Switched] = {}
        batches: list[Batch] = []
        unwritten: list[TimedEntry] = []
        for number, held in enumerate(rounds):
            if held.purpose is not Purpose.IN_PLACE:
                batches.append(self._batch(number, held, unwritten))
            elif (versions := switched.setdefault(number, self._in_place.switched(held))).choices:
                entry, counts = (
                    Entry(held.reference, versions.recipe),
                    [len(it) + 1 for it in versions.choices],
                )
                batches.append(Batch(number, entry, (), self._racer.budget.left, versions=counts))
        for group in chain([unwritten], self._workers.share(self._racer, batches)):
            new: list[Trial] = []
            for timed in group:
                held = rounds[timed.batch]
                if timed.batch in switched:
                    trial: Trial | None = self._in_place_trial(held, timed, switched[timed.batch])
                else:
                    trial = self._trial(held, timed, runs[timed.batch])
                if not trial:
                    continue
                is_first = timed.point not in self._trials.tried and timed.point not in map(point_of, new)
                if held.purpose is not Purpose.TEST or is_first or trial.speedup is None:
                    new.append(trial)
                found[timed.batch] += (
                    replace(it, build_seconds=timed.build_seconds, is_whole_build=timed.is_whole_build)
                    for it in readings_of(trial)
                )
            self._trials.add(new, self._racer.budget.spent)
        return found

    def _batch(self, number: int, held: Round, unwritten: list[TimedEntry]) -> Batch:
        """`unwritten` receives the points whose changes cannot be written out."""
        union, left = self._candidates.union, self._racer.budget.left
        reference = Entry(held.reference, union.realise(held.reference))
        entries = []
        for point, gain in zip(held.points, held.expected or [0.0] * len(held.points), strict=True):
            try:
                recipe = union.realise(point)
            except ProgramError as error:
                unwritten.append(TimedEntry(number, point, Outcome.NOT_BUILT, str(error)))
                continue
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
        costs = {it.name: it.build_cost for it in self._candidates.union.domain.dimensions}
        if held.purpose is not Purpose.SCREEN or not self._hot_files:
            return None
        own, old = recipe.compiler, reference.compiler
        added = tuple(flag for flag in own.flags if flag not in old.flags)
        is_rest_alike = replace(recipe, compiler=replace(own, flags=old.flags)) == reference
        is_only_added = is_rest_alike and set(old.flags) < set(own.flags)
        if not is_only_added or any(costs[choice.dimension] > 1 for choice in without(point, held.reference)):
            return None
        by_file = (*((name, added) for name in self._hot_files), *old.file_flags)
        return replace(recipe, compiler=replace(old, file_flags=by_file))

    def _bare_trial(self, held: Round, timed: TimedEntry) -> Trial:
        base_speedup = math.exp(held.reference_gain)
        return Trial(
            self._trials.context,
            timed.point,
            digest_of(self._candidates.union, timed.point),
            timed.outcome,
            timed.detail,
            timed.ratio and timed.ratio * base_speedup,
            binary=timed.binary,
            retry=timed.is_transient,
            base=held.reference,
            base_speedup=base_speedup,
            rewrites=stored_rewrites(self._candidates.union, timed.point),
        )

    def _in_place_trial(self, held: Round, timed: TimedEntry, switched: Switched) -> Trial:
        parts = switched.parts(timed.versions, self._racer.noise)
        detail = f"{len(parts)} source changes were timed in place" if not timed.detail else timed.detail
        return replace(self._bare_trial(held, timed), parts=parts, detail=detail)

    def _trial(self, held: Round, timed: TimedEntry, runs: dict[str, Trial]) -> Trial | None:
        """`runs` has the round's trials that were run, by binary. None if a twin's timing is missing."""
        trial = self._bare_trial(held, timed)
        if timed.is_reference_binary:
            return replace(trial, detail=AS_ITS_BASE if held.reference else AS_THE_ORIGINAL)
        if timed.outcome is not Outcome.SAME_BINARY:
            runs[timed.binary] = replace(trial, error=self._racer.noise if timed.ratio else 0.0)
            return runs[timed.binary]
        earlier = {} if held.purpose is Purpose.TEST else self._trials.timed[held.reference]
        if not (twin := runs.get(timed.binary) or earlier.get(timed.binary)):
            return None
        if twin.speedup is None:
            return replace(trial, outcome=twin.outcome, detail=twin.detail, retry=twin.retry)
        speedup = twin.speedup / twin.base_speedup * trial.base_speedup
        return replace(
            trial, speedup=speedup, error=twin.error or self._racer.noise, detail="as another variant"
        )
