"""Turns a tuning's journal and stored result into a case."""

import hashlib
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

from hotloop.learning.changes import Aim, aim_of
from hotloop.learning.effects import ChangeEffect, Effects, culprits, effects
from hotloop.results.evidence.cases import Case, ChangeOutcome, ChangeResult, Source, Subject, one_line
from hotloop.results.tuning.changes import Change
from hotloop.results.tuning.journal import Trial, rewrites_of
from hotloop.results.tuning.result import Tuning
from hotloop.results.tuning.search_space import DescribedLoop, SearchSpace
from hotloop.tuning.domain import Choice
from hotloop.tuning.measurement.trials import point_of

_USUAL_PRIOR_GAIN = 0.02
_TELLING, _TELLING_OF_A_LOOP = 0.08, 0.3
"""An effect that is known no better than to this much of the run, or of its loop's time, is not worth a record."""
_WIDEST = math.log(1e3)


def loop_of(aim: Aim, loops: Sequence[DescribedLoop]) -> DescribedLoop | None:
    """The loop at its line, or for a parallel region the first one after."""
    if aim.kind != "loop":
        return None
    later = (loop for loop in loops if loop.file == aim.file and loop.line >= (aim.line or 0))
    first = min(later, key=lambda loop: loop.line, default=None)
    return first if first and (first.line == aim.line or aim.steps == ("firstprivate",)) else None


def source_of(loop: DescribedLoop) -> Source:
    return Source(one_line(loop.file), loop.line, one_line(loop.function), loop.text)


@dataclass(frozen=True)
class PastTuning:
    folder: Path
    day: date
    tuning: Tuning
    offered: SearchSpace
    trials: Sequence[Trial]
    """Those of its context. There is at least one."""

    @cached_property
    def _prior_gains(self) -> dict[Choice, float]:
        dimensions = self.offered.dimensions
        return {
            Choice(it.name, option): prior_gain
            for it in dimensions
            for option, prior_gain in it.promises.items()
        }

    @cached_property
    def _aims(self) -> dict[Choice, tuple[Aim, DescribedLoop | None]]:
        rewrites = {(it.dimension, it.option): it for trial in self.trials for it in rewrites_of(trial)}
        choices = dict.fromkeys(it for trial in self.trials for it in point_of(trial))
        aims = ((it, aim_of(it, rewrites.get(it))) for it in choices)
        return {choice: (aim, loop_of(aim, self.offered.loops)) for choice, aim in aims}

    @cached_property
    def effects(self) -> Effects:
        def scale(choice: Choice) -> float:
            _, loop = self._aims[choice]
            prior_gain = self._prior_gains.get(choice, 0.2 * loop.share if loop else _USUAL_PRIOR_GAIN)
            return (
                0.002 + 0.02 * (loop.share if loop else 1) - 0.5 * math.log1p(-min(max(prior_gain, 0), 0.9))
            )

        return effects(self.trials, scale)

    def _findings(self) -> Iterator[tuple[Aim, DescribedLoop | None, ChangeOutcome]]:
        failed = culprits(self.trials)
        for choice, (aim, loop) in self._aims.items():
            kept = next((change for change in self.tuning.changes if _is_same(change, aim)), None)
            effect = self.effects.by_choice.get(choice)
            telling = min(_TELLING, _TELLING_OF_A_LOOP * loop.share) if loop else _TELLING
            if choice in failed:
                result = ChangeResult(failed[choice].value)
            elif kept and kept.speedup and not kept.shares_with:
                result, effect = (
                    ChangeResult.CONFIRMED,
                    ChangeEffect(math.log(kept.speedup), self.effects.noise),
                )
            elif kept:
                result = ChangeResult.KEPT
            elif effect and effect.error < max(telling, abs(effect.gain) / 2):
                result = _judged(effect)
            else:
                continue
            if loop or aim.kind != "loop":
                yield aim, loop, _finding(aim, result, effect, self._prior_gains.get(choice))

    def case(self) -> Case:
        subjects: dict[object, Subject] = {}
        for aim, loop, finding in self._findings():
            if loop:
                bare = Subject("loop", loop.traits, (), min(loop.share, 1.0), source_of(loop))
            else:
                bare = Subject(
                    aim.kind, self.offered.traits, (), None, Source(one_line(aim.file)) if aim.file else None
                )
            known = subjects.get(bare.source, bare)
            subjects[bare.source] = replace(known, findings=(*known.findings, finding))
        # Two copies of a project have one context, but never the same first timing.
        first = next((trial for trial in self.trials if trial.error), self.trials[0])
        name = hashlib.sha256(repr((first.context, first.recipe, first.speedup)).encode()).hexdigest()[:16]
        about = len(self.trials), self.day.isoformat(), one_line(self.folder.name)
        return Case(name, self.offered.setting, tuple(subjects.values()), *about)


def _is_same(change: Change, aim: Aim) -> bool:
    """A result names files from the project's folder, and a journal from its root."""
    same_file = os.path.basename(change.file or "") == os.path.basename(aim.file or "")
    return (
        change.title == aim.title and same_file and (change.line == aim.line or change.kind == "firstprivate")
    )


def _judged(effect: ChangeEffect) -> ChangeResult:
    if abs(effect.gain) < max(2 * effect.error, 0.005):
        return ChangeResult.NO_GAIN
    return ChangeResult.FASTER if effect.gain > 0 else ChangeResult.SLOWER


def _finding(
    aim: Aim, result: ChangeResult, effect: ChangeEffect | None, prior_gain: float | None
) -> ChangeOutcome:
    expected = None if prior_gain is None else round(min(max(prior_gain, 0.0), 1.0), 4)
    if effect is None or abs(effect.gain) > _WIDEST or effect.error > _WIDEST:
        return ChangeOutcome(one_line(aim.change), result, expected=expected, steps=aim.steps)
    figures = round(math.exp(effect.gain), 4), round(effect.error, 4)
    return ChangeOutcome(one_line(aim.change), result, *figures, expected, aim.steps)
