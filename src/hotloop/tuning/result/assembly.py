"""Puts what `tune` found into a verdict and a record."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hotloop.lab.bench import Bench
from hotloop.lab.outcome import Outcome
from hotloop.lab.recipe import ORIGINAL
from hotloop.lab.system.atomic_write import write_whole
from hotloop.lab.timing.budget import Budget
from hotloop.lab.timing.comparison import TimingVerdict
from hotloop.lab.timing.race import Method
from hotloop.project.durations import format_duration
from hotloop.project.model import Project
from hotloop.results.tuning.changes import Change
from hotloop.results.tuning.result import Attempt, Seconds, TrialCounts, Tuning
from hotloop.tuning.delivery.deliverable import make_deliverable
from hotloop.tuning.delivery.instructions import instructions
from hotloop.tuning.domain import without
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.search_loop import SearchLoop
from hotloop.tuning.engine.testbed import Standing
from hotloop.tuning.measurement.project_testbed import ProjectTestbed
from hotloop.tuning.measurement.trials import Trials, point_of
from hotloop.tuning.searches.genetic import GeneticSearch
from hotloop.tuning.spaces.candidate_spaces import CandidateSpaces
from hotloop.tuning.tuner import SearchState

_SHOWN = 3


def too_short(project: Project, budget: Budget, reason: str, needed: float) -> Tuning:
    needed = 10 * math.ceil(needed / 10) if needed < 120 else 60 * math.ceil(needed / 60)
    advice = f"Run again with --budget {format_duration(needed).replace(' ', '')}"
    return Tuning(
        TimingVerdict.INCONCLUSIVE,
        f"{reason} {advice}; finished trials are reused.",
        build=project.whole_build,
        run=project.run,
        seconds=Seconds(needed=needed),
    )


def conclude(bench: Bench, state: SearchState, draft: Path, folder: Path) -> Tuning:
    """`draft` receives the patch and the wrapper, and will be renamed to `folder`."""
    project, testbed, loop = bench.project, state.testbed, state.loop
    if result := state.result:
        assert testbed
        tuning = _with_result(_confirmed(project, result), bench, testbed.candidates, result, draft, folder)
    else:
        tuning = _unconfirmed(bench, state)
    if state.workload:
        choice = state.workload.choice
        method = f"{'Races' if choice.method is Method.RACE else 'Plain runs'}: {choice.reason}."
        recipe = testbed.candidates.union.realise(result.point) if testbed and result else None
        tuning = replace(tuning, method=method, check=state.workload.summary(recipe), rounding=state.rounding)
    if testbed:
        tuning = _with_trials(
            _with_hot_loops(tuning, project, testbed.candidates), project, testbed.candidates, testbed.journal
        )
        tuning = replace(tuning, findings=testbed.candidates.explained.left_by(tuning.changes, tuning.flags))
    if isinstance(state.search, GeneticSearch):
        tuning = replace(tuning, generations=tuple(state.search.generations()))
    notes = (
        [*loop.standings.notes, *(_left_over(testbed, loop) if result else ())] if testbed and loop else []
    )
    return replace(tuning, build=project.whole_build, run=project.run, notes=(*notes, *tuning.notes))


def _confirmed(project: Project, result: Standing) -> Tuning:
    comparison = result.comparison
    assert comparison
    timed = f"{len(comparison.plain)} pairs of fresh runs"
    if project.confirm_run:
        timed += " of `confirm_run`" if result.is_full_size else " of `run`, but not yet on `confirm_run`"
    if comparison.verdict is TimingVerdict.FASTER:
        tuning = Tuning(TimingVerdict.FASTER, f"Confirmed on a clean build, with {timed}.")
    else:
        tuning = Tuning(
            TimingVerdict.NO_GAIN, f"The patch holds newer OpenMP, which {timed} show to be no slower."
        )
    command = project.confirm_run if result.is_full_size else project.run
    return replace(tuning, comparison=comparison, speedup=comparison.speedup, confirmed_on=command)


def _looked_best(testbed: ProjectTestbed, loop: SearchLoop) -> str:
    shown = (f"{testbed.title(it.move)} (about {math.exp(it.gain):.2f}×)" for it in loop.leading()[:_SHOWN])
    return "; ".join(shown)


def _left_over(testbed: ProjectTestbed, loop: SearchLoop) -> Iterator[str]:
    base, incumbent = loop.standings.base, loop.standings.incumbent
    if incumbent and (added := without(base.point, incumbent.point)):
        yield f"{testbed.title(added)} paid too, but is left out, since the whole was not yet confirmed with it."
    if best := _looked_best(testbed, loop):
        yield f"Another `tune` goes on with what looked faster still, but was not shown to be: {best}."


def _unconfirmed(bench: Bench, state: SearchState) -> Tuning:
    project, budget, testbed, loop = bench.project, bench.budget, state.testbed, state.loop
    usual = policy.usual_budget(bench.original.build.seconds, min(bench.run_seconds, budget.spent))
    needed = max(usual, 2 * min(budget.seconds, 2 * budget.spent))
    if not testbed or not loop:
        return too_short(project, budget, "The budget ended before any change could be tried.", needed)
    base, unsettled, trials = loop.standings.base, loop.standings.unsettled, testbed.journal
    is_all_read = not ((source := testbed.candidates.source) and source.largest_skipped)
    if base.point:
        reason = f"{testbed.title(base.point)} looks about {math.exp(base.gain):.2f}× as fast, but was not confirmed."
    elif best := _looked_best(testbed, loop):
        reason = f"No change was shown to be faster. These looked best: {best}."
    elif not (loop.is_exhausted and is_all_read) and trials.distinct < policy.REAL_SEARCH:
        reason = (
            f"None of the {trials.distinct} variants that were timed looked faster, but more are left to try."
        )
    elif not trials.count:
        return Tuning(
            TimingVerdict.NO_GAIN, "There was no change to try. The report lists any that were refused."
        )
    elif loop.standings.notes:
        return Tuning(TimingVerdict.NO_GAIN, "The variants that looked faster did not hold up.")
    else:
        return Tuning(TimingVerdict.NO_GAIN, "No variant was both right and faster.")
    if loop.is_out_of_trials:
        tuning = Tuning(
            TimingVerdict.INCONCLUSIVE, f"{reason} Run again with more --trials; finished ones are reused."
        )
    else:
        tuning = too_short(project, budget, reason, needed)
    if unsettled and unsettled.comparison:
        return replace(tuning, comparison=unsettled.comparison, speedup=unsettled.comparison.speedup)
    return tuning


def _placed(project: Project, change: Change) -> Change:
    return replace(change, file=change.file and project.from_folder(change.file))


def _with_hot_loops(tuning: Tuning, project: Project, candidates: CandidateSpaces) -> Tuning:
    hot = sorted(candidates.source.space.loops if candidates.source else (), key=lambda loop: -loop.share)
    offered = [loop for loop in hot if loop.offered]
    offered_share = sum(
        stack.share
        for stack in candidates.profile.stacks
        if any(
            file == loop.file and loop.line <= line <= loop.end_line
            for file, line in stack.lines
            for loop in offered
        )
    )
    loops = (replace(loop, file=project.from_folder(loop.file)) for loop in hot)
    refused = (
        replace(found, file=found.file and project.from_folder(found.file))
        for found in candidates.union.refusals
    )
    return replace(
        tuning,
        loops=tuple(loops),
        offered_share=offered_share if candidates.source and candidates.profile.stacks else None,
        refused=tuple(refused),
        notes=(
            *tuning.notes,
            *candidates.notes,
            *dict.fromkeys(candidates.source.notes if candidates.source else ()),
        ),
    )


def _with_trials(tuning: Tuning, project: Project, candidates: CandidateSpaces, trials: Trials) -> Tuning:
    def attempts() -> Iterator[Attempt]:
        for number, trial in enumerate(trials.reused + trials.new):
            changes = (_placed(project, change) for change in candidates.union.describe(point_of(trial)))
            in_place = [] if trial.parts is None else ["several versions of each hot nest"]
            at = trial.at if number >= len(trials.reused) else None
            yield Attempt(
                (*(change.label for change in changes), *in_place),
                trial.outcome,
                trial.detail,
                trial.speedup,
                at,
            )

    history = tuple(attempts())
    outcomes = Counter(str(attempt.outcome) for attempt in history)
    counts = TrialCounts(len(trials.new), len(trials.reused), dict(outcomes.most_common()), trials.distinct)
    wrong = [attempt for attempt in history if attempt.outcome is Outcome.WRONG]
    notes = [
        f"{len(wrong)} of the trials were refused. In one, {simplest.detail} ({'; '.join(simplest.changes)})"
        for simplest in sorted(wrong, key=lambda attempt: len(attempt.changes))[:1]
    ]
    return replace(tuning, trials=counts, history=history, notes=(*tuning.notes, *notes))


def _with_result(
    tuning: Tuning, bench: Bench, candidates: CandidateSpaces, result: Standing, draft: Path, folder: Path
) -> Tuning:
    project, recipe = bench.project, candidates.union.realise(result.point)
    deliverable = make_deliverable(bench, recipe)
    changes = [
        replace(_placed(project, change), speedup=own.speedup.estimate, gain=own.speedup, method=own.method)
        for own, change in zip(
            map(result.own.__getitem__, result.point), candidates.union.describe(result.point), strict=True
        )
    ]
    patch, wrapper = folder / "hotloop.patch", folder / "compiler-wrapper"
    if deliverable.patch:
        write_whole(draft / patch.name, deliverable.patch)
    if deliverable.wrapper:
        write_whole(draft / wrapper.name, deliverable.wrapper.encode())
        (draft / wrapper.name).chmod(0o755)
    return replace(
        tuning,
        changes=tuple(sorted(changes, key=lambda change: -(change.speedup or 0))),
        patch=str(patch) if deliverable.patch else None,
        patch_folder=os.path.relpath(deliverable.patch_folder, project.folder),
        patched=deliverable.patched,
        wrapper=str(wrapper) if deliverable.wrapper else None,
        instructions=instructions(recipe.compiler.flags, deliverable.wrapper and str(wrapper)),
        compiler=None if recipe.compiler == ORIGINAL.compiler else recipe.compiler,
        flags=recipe.compiler.flags,
        env=dict(recipe.env),
        knobs=dict(recipe.knobs),
    )
