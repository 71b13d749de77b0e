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
from hotloop.lab.timing.budget import Budget
from hotloop.lab.timing.comparison import Verdict
from hotloop.lab.timing.race import Method
from hotloop.project.durations import format_duration
from hotloop.project.model import Project
from hotloop.results.changes import Change
from hotloop.results.tuning import Attempt, Seconds, TrialCounts, Tuning
from hotloop.tuning.confirmation import Confirmation
from hotloop.tuning.delivery.instructions import instructions
from hotloop.tuning.offers import Offers
from hotloop.tuning.searches.genetic import GeneticSearch
from hotloop.tuning.trials import Trials, point_of
from hotloop.tuning.tuner import Findings

_PROMISING = 1.02
_FEWEST_TRIALS = 5
_FAR_LONGER = 2
_UNTESTED_AT_FULL_SIZE = (
    "The assumed facts were tested on `run` and `also_check`. On `confirm_run`, only the output was checked."
)


def too_short(project: Project, budget: Budget, reason: str, needed: float) -> Tuning:
    needed = 10 * math.ceil(needed / 10) if needed < 120 else 60 * math.ceil(needed / 60)
    advice = f"Run again with --budget {format_duration(needed).replace(' ', '')}"
    return Tuning(
        Verdict.INCONCLUSIVE,
        f"{reason} {advice}, {format_duration(needed - budget.seconds)} more; finished trials are reused.",
        build=project.whole_build,
        run=project.run,
        seconds=Seconds(needed=needed),
    )


def conclude(bench: Bench, findings: Findings, folder: Path) -> Tuning:
    """`folder` receives the patch and the wrapper."""
    project = bench.project
    tuning = _verdict(bench, findings)
    if findings.course:
        choice = findings.course.choice
        method = f"{'Races' if choice.method is Method.RACE else 'Plain runs'}: {choice.reason}."
        tuning = replace(tuning, method=method, check=findings.course.summary())
    if offers := findings.offers:
        tuning = _with_offers(tuning, project, offers)
        if findings.trials:
            tuning = _with_trials(tuning, project, offers, findings.trials)
        if confirmation := findings.confirmation:
            tuning = replace(
                tuning, comparison=confirmation.comparison, speedup=confirmation.comparison.speedup
            )
            if tuning.verdict is Verdict.FASTER or findings.is_modernized:
                tuning = _with_result(tuning, bench, offers, confirmation, folder)
    if isinstance(findings.search, GeneticSearch):
        tuning = replace(tuning, generations=tuple(findings.search.generations()))
    return replace(
        tuning, build=project.whole_build, run=project.run, notes=(*tuning.notes, *findings.rejections)
    )


def _verdict(bench: Bench, findings: Findings) -> Tuning:
    project, budget, costs, trials = bench.project, bench.budget, findings.costs, findings.trials
    if confirmation := findings.confirmation:
        comparison = confirmation.comparison
        timed = f"{len(comparison.plain)} plain"
        if comparison.verdict is Verdict.FASTER:
            return Tuning(Verdict.FASTER, f"Confirmed on a clean build, with {timed} pairs of fresh runs.")
        if findings.is_modernized:
            summary = f"The patch holds newer OpenMP, which {timed} pairs of fresh runs show to be no slower."
            return Tuning(Verdict.NO_GAIN, summary)
        is_open = comparison.verdict is Verdict.INCONCLUSIVE and comparison.speedup.estimate > _PROMISING
        if is_open and confirmation.was_hurried and costs:
            needed = budget.spent + 2.3 * comparison.more_pairs * costs.full_run
            reason = f"The best variant looks faster, but {timed} pairs of runs did not settle it."
            return too_short(project, budget, reason, max(needed, 1.3 * budget.seconds))
        return Tuning(
            Verdict.NO_GAIN, f"The best variant was not shown to be faster by {timed} pairs of fresh runs."
        )
    if not costs:
        return too_short(
            project, budget, "The budget ended during the original's first run.", 30 * budget.seconds
        )
    if findings.out_of_time and findings.candidates:
        reason = "The budget ended before the best variant could be confirmed."
        return too_short(project, budget, reason, 1.3 * budget.seconds + costs.least)
    if not trials or not (findings.search_ended or trials.count >= _FEWEST_TRIALS):
        reason = f"The budget is too short to search, when {costs.durations}. " + (
            "Most of the time would go to the runs of `confirm_run` that confirm a result."
            if costs.full_run > _FAR_LONGER * costs.run
            else "A smaller input as `run`, with the full one as `confirm_run`, would need less."
        )
        return too_short(project, budget, reason, max(costs.usual, 2 * budget.seconds))
    if not trials.count:
        return Tuning(Verdict.NO_GAIN, "There was no change to try. The report lists any that were refused.")
    if findings.rejections:
        return Tuning(Verdict.NO_GAIN, "The variants that were faster were not right on all of your inputs.")
    return Tuning(Verdict.NO_GAIN, "No variant was both right and faster.")


def _placed(project: Project, change: Change) -> Change:
    return replace(change, file=change.file and project.from_folder(change.file))


def _with_offers(tuning: Tuning, project: Project, offers: Offers) -> Tuning:
    hot = sorted(offers.source.space.loops if offers.source else (), key=lambda loop: -loop.share)
    offered = [loop for loop in hot if loop.offered]
    offered_share = sum(
        stack.share
        for stack in offers.profile.stacks
        if any(
            file == loop.file and loop.line <= line <= loop.end_line
            for file, line in stack.lines
            for loop in offered
        )
    )
    loops = (replace(loop, file=project.from_folder(loop.file)) for loop in hot)
    refused = (
        replace(found, file=found.file and project.from_folder(found.file)) for found in offers.union.refusals
    )
    return replace(
        tuning,
        loops=tuple(loops),
        offered_share=offered_share if offers.source and offers.profile.stacks else None,
        refused=tuple(refused),
        notes=(*offers.notes, *dict.fromkeys(offers.source.notes if offers.source else ())),
    )


def _with_trials(tuning: Tuning, project: Project, offers: Offers, trials: Trials) -> Tuning:
    def attempts() -> Iterator[Attempt]:
        for number, trial in enumerate(trials.reused + trials.new):
            changes = (_placed(project, change) for change in offers.union.describe(point_of(trial)))
            at = trial.at if number >= len(trials.reused) else None
            yield Attempt(
                tuple(change.label for change in changes), trial.outcome, trial.detail, trial.speedup, at
            )

    history = tuple(attempts())
    outcomes = Counter(str(attempt.outcome) for attempt in history)
    counts = TrialCounts(len(trials.new), len(trials.reused), dict(outcomes.most_common()), trials.distinct)
    wrong = [attempt for attempt in history if attempt.outcome is Outcome.WRONG]
    notes = [
        f"{len(wrong)} of the trials gave other output. In one, {simplest.detail} ({'; '.join(simplest.changes)})"
        for simplest in sorted(wrong, key=lambda attempt: len(attempt.changes))[:1]
    ]
    return replace(tuning, trials=counts, history=history, notes=(*tuning.notes, *notes))


def _with_result(
    tuning: Tuning, bench: Bench, offers: Offers, confirmation: Confirmation, folder: Path
) -> Tuning:
    project, handover, pruned = bench.project, confirmation.handover, confirmation.pruned
    recipe = handover.recipe
    worth = pruned.worth if len(pruned.point) > 1 else {0: tuning.speedup.estimate}
    rest = pruned.rest if worth else tuning.speedup.estimate
    others = len(pruned.point) - len(worth) - 1 if rest else 0
    changes = [
        replace(
            _placed(project, change),
            speedup=worth.get(position, rest),
            shares_with=0 if position in worth else others,
        )
        for position, change in enumerate(offers.union.describe(pruned.point))
    ]
    is_assumed = any(change.legality == "assumed" for change in changes)
    patch, wrapper = folder / "hotloop.patch", folder / "compiler-wrapper"
    if handover.patch:
        patch.write_bytes(handover.patch)
    if handover.wrapper:
        wrapper.write_text(handover.wrapper)
        wrapper.chmod(0o755)
    return replace(
        tuning,
        changes=tuple(sorted(changes, key=lambda change: -(change.speedup or 0))),
        patch=str(patch) if handover.patch else None,
        patch_folder=os.path.relpath(handover.patch_folder, project.folder),
        patched=handover.patched,
        wrapper=str(wrapper) if handover.wrapper else None,
        instructions=instructions(recipe.compiler.flags, handover.wrapper and str(wrapper)),
        compiler=None if recipe.compiler == ORIGINAL.compiler else recipe.compiler,
        notes=(*tuning.notes, *([_UNTESTED_AT_FULL_SIZE] if is_assumed and project.confirm_run else [])),
        flags=recipe.compiler.flags,
        env=dict(recipe.env),
        knobs=dict(recipe.knobs),
    )
