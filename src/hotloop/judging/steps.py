"""The steps of `judge`, in order."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace

from hotloop.errors import InputError, ProgramError
from hotloop.judging.ablation import HunkAblation, HunkEffect
from hotloop.judging.builds import JudgedBuilds
from hotloop.judging.correctness import ReferenceRun, complaint_about, differences, kept_state, learn_runs
from hotloop.judging.edits import PatchHunk
from hotloop.judging.patches import Proposal
from hotloop.judging.timing import time_change
from hotloop.lab.bench import Variant
from hotloop.lab.builds.provenance import identity
from hotloop.lab.builds.records import Build
from hotloop.lab.progress import Progress
from hotloop.lab.recipe import ORIGINAL
from hotloop.lab.timing.budget import Budget, OutOfTime
from hotloop.lab.timing.comparison import FEWEST_PAIRS, Comparison, TimingVerdict
from hotloop.lab.timing.confirmation import VariantFailed
from hotloop.lab.timing.statistics import Speedup
from hotloop.lab.workspace.workspace import open_workspace
from hotloop.project.durations import format_duration
from hotloop.project.model import Project
from hotloop.results.verdicts.judgement import Difference, HunkVerdict, JudgedHunk, Judgement, PatchVerdict

_USUAL_TIMING = 60.0
_LONGEST_ADVISED = 20
"""As a multiple of the time that was spent."""
_SUMMARIES = {
    TimingVerdict.FASTER: "The change is faster, and its output is right.",
    TimingVerdict.SLOWER: "The change is slower, though its output is right.",
    TimingVerdict.NO_GAIN: "The output is right, and the speed is the same within 3%.",
}
_IGNORED = HunkEffect(HunkVerdict.IGNORED, message="the build does not use it, so it can gain nothing")


def judge_proposal(
    project: Project, proposal: Proposal, accept_spread: bool, budget: Budget, progress: Progress
) -> Judgement:
    try:
        with open_workspace(project) as workspace:
            progress.step("building the original")
            builds = JudgedBuilds(workspace, proposal, budget)
            runs = learn_runs(builds.bench, accept_spread, progress)
            builds.used.update(*(run.used for run in runs))
            judgement = _Judge(builds, runs, progress).judge()
    except OutOfTime:
        judgement = Judgement(
            PatchVerdict.INCONCLUSIVE,
            f"The budget of {format_duration(budget.seconds)} ended before the change was checked and timed. "
            "Give more, or leave out --budget.",
        )
    return replace(judgement, subject=proposal.name, notes=(*proposal.notes, *judgement.notes))


class _Judge:
    def __init__(self, builds: JudgedBuilds, runs: list[ReferenceRun], progress: Progress) -> None:
        self._builds, self._runs, self._progress = builds, runs, progress
        self._bench, self._timed = builds.bench, runs[-1]
        self._project, self._budget = builds.bench.project, builds.bench.budget
        self._has_budget = math.isfinite(self._budget.seconds)

    def judge(self) -> Judgement:
        bench, project = self._bench, self._project
        self._progress.step("building the changed program")
        try:
            build = self._builds.build(self._builds.hunks)
        except (ProgramError, InputError) as error:
            message = str(error).removeprefix(f"{project.where('build')}: ")
            failure = Difference(project.fill(project.build), project.where("build"), message)
            summary = "The changed program does not build."
            return Judgement(
                PatchVerdict.WRONG, summary, differences=(failure,), hunks=self._hunks({}, built=False)
            )

        self._progress.step("checking its output")
        variant = self._builds.runnable(build)
        if state := kept_state(bench, self._timed, variant):
            return self._wrong((state,), {})
        if found := tuple(differences(bench, self._runs, variant)):
            return self._wrong(found, self._culprits())
        if found := self._differences_with_own_inputs(build):
            return self._wrong(found, {})
        try:
            return self._right(variant)
        except VariantFailed as failed:
            message = f"in a later run, {complaint_about(failed.result)}"
            return self._wrong((self._timed.difference(bench, message),), {})

    def _differences_with_own_inputs(self, build: Build) -> tuple[Difference, ...]:
        """Whoever takes the change gets its inputs and scripts too, so they must keep the results."""
        if not (altered := self._builds.altered_inputs(build)):
            return ()
        found = differences(self._bench, self._runs, Variant(ORIGINAL, build))
        return tuple(
            replace(it, message=f"with the changed {', '.join(altered)}: {it.message}") for it in found
        )

    def _built_hunks(self) -> list[PatchHunk]:
        return list(filter(self._builds.affects_build, self._builds.hunks))

    def _allow(self, builds: int) -> None:
        """Without a budget of the user's, each further step gets a minute or the fewest runs that can settle it."""
        if not self._has_budget:
            runs = 4 * FEWEST_PAIRS * self._timed.workload.seconds
            building = 1.5 * builds * self._bench.original.build.seconds
            self._budget.seconds = (
                self._budget.spent + max(_USUAL_TIMING, runs) + min(building, 5 * _USUAL_TIMING)
            )

    def _culprits(self) -> dict[PatchHunk, HunkEffect]:
        hunks = self._built_hunks()
        if len(hunks) < 2:
            return dict.fromkeys(hunks, HunkEffect(HunkVerdict.WRONG))
        self._allow(len(hunks))
        return HunkAblation(self._builds, self._runs, hunks, self._progress).culprits()

    def _wrong(self, found: tuple[Difference, ...], effects: Mapping[PatchHunk, HunkEffect]) -> Judgement:
        summary = "The changed program does not do what the original does, so its speed does not count."
        if all(tolerances := [difference.rtol or 0 for difference in found]):
            summary = (
                "The change alters the last digits of the results, as reordered arithmetic or lower precision "
                f"does. If that is acceptable, judge it with --rtol {max(tolerances):g}."
            )
        return self._checked(
            Judgement(PatchVerdict.WRONG, summary, differences=found, hunks=self._hunks(effects))
        )

    def _right(self, variant: Variant) -> Judgement:
        bench, budget, hunks = self._bench, self._budget, self._built_hunks()
        if identity(bench, variant, frozenset()) == identity(bench, bench.original, frozenset()):
            effects = dict.fromkeys(hunks, HunkEffect(HunkVerdict.NO_GAIN))
            summary = "The change leaves the program's machine code as it is."
            return self._checked(
                Judgement(PatchVerdict.NO_GAIN, summary, speedup=Speedup(1, 1, 1), hunks=self._hunks(effects))
            )

        self._allow(0)
        prepared = budget.spent
        # If the budget is the user's, up to half of it is kept for the hunks.
        spare = budget.left - 4 * FEWEST_PAIRS * self._timed.workload.seconds
        with budget.holding_back(max(spare, 0) / 2 if self._has_budget and len(hunks) > 1 else 0):
            timing = time_change(self._timed.workload, bench.original, variant, self._progress)
        comparison = timing.comparison
        summary = _SUMMARIES.get(comparison.verdict) or self._unsettled(comparison, prepared)
        check = self._timed.workload.summary(variant.recipe)  # before other variants add their differences
        overall = HunkEffect(HunkVerdict(comparison.verdict), comparison.speedup)
        effects = dict.fromkeys(hunks, overall)
        if len(hunks) > 1:
            self._allow(len(hunks))
            effects = HunkAblation(self._builds, self._runs, hunks, self._progress).gains(variant, overall)
        judgement = Judgement(
            PatchVerdict(comparison.verdict),
            summary,
            speedup=comparison.speedup,
            hunks=self._hunks(effects),
            timed=self._project.fill(self._timed.first.command),
            check=check,
            pairs=comparison.plain,
            notes=(timing.note,) if timing.note else (),
        )
        return self._checked(judgement)

    def _unsettled(self, comparison: Comparison, prepared: float) -> str:
        pair = (self._budget.spent - prepared) / len(comparison.plain)
        needed = math.ceil(prepared + comparison.more_pairs * pair)
        if needed > _LONGEST_ADVISED * self._budget.spent:
            advice = "Runs vary too much here for a difference this small: try on a quieter machine."
        else:
            advice = f"A --budget of about {format_duration(needed)} should settle it."
        return f"The output is right, but it is not clear whether the speed differs. {advice}"

    def _checked(self, judgement: Judgement) -> Judgement:
        ignored = dict.fromkeys(hunk.file for hunk in judgement.hunks if hunk.verdict is HunkVerdict.IGNORED)
        note = (
            f"The changes to {', '.join(ignored)} earn nothing. Only compiled code does, and it must be right "
            "with the original's inputs, scripts and hotloop.yaml."
        )
        return replace(
            judgement,
            checked=tuple(self._project.fill(run.first.command) for run in self._runs),
            check=judgement.check or self._timed.workload.summary(),
            notes=(*judgement.notes, *[note] * bool(ignored)),
        )

    def _hunks(self, effects: Mapping[PatchHunk, HunkEffect], built: bool = True) -> tuple[JudgedHunk, ...]:
        """Unless the change was `built`, it is not known which files the build uses."""
        judged = []
        for hunk in self._builds.hunks:
            untested = HunkEffect(HunkVerdict.INCONCLUSIVE, message="its own effect is not known")
            effect = (
                effects.get(hunk, untested) if self._builds.affects_build(hunk) or not built else _IGNORED
            )
            place = os.path.relpath(hunk.edit.path, self._project.folder), hunk.new_lines.start + 1
            judged.append(JudgedHunk(*place, hunk.diff, effect.verdict, effect.speedup, effect.message))
        return tuple(judged)
