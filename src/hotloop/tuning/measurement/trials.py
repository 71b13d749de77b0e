"""The trials of one search: those that the journal holds, and new ones, which are added to it."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.lab.outcome import Outcome
from hotloop.lab.system.gc_pause import without_collecting
from hotloop.results.tuning.changes import StoredRewrite
from hotloop.results.tuning.journal import Trial, append_trials, read_trials
from hotloop.tuning.domain import Choice, Point, point
from hotloop.tuning.engine.testbed import PairTiming
from hotloop.tuning.spaces.union import Union

AS_THE_ORIGINAL = "as the original"
AS_ITS_BASE = "as without this change"


def point_of(trial: Trial) -> Point:
    return tuple(map(Choice._make, trial.choices))


def readings_of(trial: Trial) -> list[PairTiming]:
    """That of the whole variant, or those of the changes that were timed in place."""
    base = tuple(map(Choice._make, trial.base))
    if trial.parts is not None:
        return [PairTiming(base, with_choice(base, Choice(*part[:2])), *part[2:]) for part in trial.parts]
    gain = math.log(trial.speedup / trial.base_speedup) if trial.speedup else None
    is_exact = trial.outcome is Outcome.SAME_BINARY and not trial.error
    return [PairTiming(base, point_of(trial), gain, float(not is_exact), trial.binary, detail=trial.detail)]


def with_choice(base: Point, choice: Choice) -> Point:
    return point([*(it for it in base if it.dimension != choice.dimension), choice])


def digest_of(union: Union, chosen: Point) -> str:
    """Empty for a change that cannot be written out."""
    try:
        return union.realise(chosen).digest
    except ProgramError:
        return ""


def stored_rewrites(union: Union, chosen: Point) -> tuple[StoredRewrite, ...]:
    return tuple(
        StoredRewrite(*choice, change.title, change.file or "", change.line or 0, change.steps)
        for choice, change in zip(chosen, union.describe(chosen), strict=True)
        if change.steps
    )


class Trials:
    def __init__(self, journal: Path, context: str, command: str, rules: str, *, fresh: bool) -> None:
        """`command` names this one, in every job that takes it over, and `rules` the user's constraints."""
        self._journal, self._rules = journal, rules
        self.context = context
        self._sitting = command + os.urandom(2).hex() + rules
        with without_collecting():
            self._stored = [
                trial
                for trial in read_trials(journal)
                if trial.context == context and not trial.retry
                if not fresh or trial.sitting.startswith(command)
            ]
        self.reused: list[Trial] = []
        self.new: list[Trial] = []
        self.tried: set[Point] = set()
        self.timed: dict[Point, dict[str, Trial]] = defaultdict(dict)
        """By base and binary: the latest trial that was run."""

    @property
    def stored_dimensions(self) -> set[str]:
        return {dimension for trial in self._stored for dimension, _ in trial.choices}

    def reuse(self, union: Union) -> None:
        with without_collecting():
            self.reused = list(self._reusable(union))
            for trial in self.reused:
                self._note(trial)

    def _reusable(self, union: Union) -> Iterator[Trial]:
        """Those whose choices still mean the same. A choice had one meaning in a sitting, so one test will do."""
        tested: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for trial in self._stored:
            if not (trial.sitting.endswith(self._rules) and tested[trial.sitting].issuperset(trial.choices)):
                chosen = point_of(trial)
                if not union.allows(chosen) or digest_of(union, chosen) != trial.recipe:
                    continue
                tested[trial.sitting].update(trial.choices)
            others = [trial.base, *([part[:2]] for part in trial.parts or ())]
            if all(union.allows(tuple(map(Choice._make, it))) for it in others if it):
                yield trial

    @property
    def count(self) -> int:
        return len(self.reused) + len(self.new)

    @property
    def distinct(self) -> int:
        """Different programs that were timed, whole or in place."""
        timed = [it for it in (*self.reused, *self.new) if it.outcome is Outcome.TIMED]
        in_place = {part[:2] for it in timed for part in it.parts or ()}
        return len({it.binary for it in timed if it.binary}) + len(in_place)

    def _note(self, trial: Trial) -> None:
        self.tried.add(point_of(trial))
        if trial.binary and trial.outcome is not Outcome.SAME_BINARY:
            self.timed[tuple(map(Choice._make, trial.base))][trial.binary] = trial

    def add(self, trials: Sequence[Trial], at: float) -> None:
        """On return they are on disk."""
        trials = [replace(trial, at=round(at, 2), sitting=self._sitting) for trial in trials]
        if trials:
            append_trials(self._journal, trials)
        self.new += trials
        for trial in trials:
            self._note(trial)
