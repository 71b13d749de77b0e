"""Finds what each hunk does, by leaving it out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hotloop.errors import InputError, ProgramError
from hotloop.judging.builds import JudgedBuilds
from hotloop.judging.correctness import ReferenceRun, differences
from hotloop.judging.edits import PatchHunk
from hotloop.judging.timing import time_change
from hotloop.lab.bench import Variant
from hotloop.lab.builds.provenance import identity
from hotloop.lab.progress import Progress
from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.confirmation import VariantFailed
from hotloop.lab.timing.statistics import Speedup
from hotloop.results.verdicts.judgement import HunkVerdict

_MOST_PAIRS = 24


@dataclass(frozen=True)
class HunkEffect:
    verdict: HunkVerdict
    speedup: Speedup | None = None
    message: str = ""


@dataclass(frozen=True)
class HunkAblation:
    """A hunk is left out of a result if the budget ends before its turn."""

    builds: JudgedBuilds
    runs: list[ReferenceRun]
    hunks: Sequence[PatchHunk]
    progress: Progress

    def _without(self, omitted: Sequence[PatchHunk]) -> Variant | None:
        places = ", ".join(f"{hunk.edit.path.name}:{hunk.new_lines.start + 1}" for hunk in omitted[:3])
        self.progress.step(f"trying the change without {places}{', ...' * (len(omitted) > 3)}")
        try:
            return self.builds.runnable(
                self.builds.rebuild([hunk for hunk in self.hunks if hunk not in omitted])
            )
        except (ProgramError, InputError):
            return None

    def _is_right(self, variant: Variant) -> bool:
        return next(differences(self.builds.bench, self.runs, variant), None) is None

    def culprits(self) -> dict[PatchHunk, HunkEffect]:
        """Of a wrong change: the hunks without which it is right, or else those that are wrong alone."""
        found: dict[PatchHunk, HunkEffect] = {}
        with suppress(OutOfTime):
            for hunk in self.hunks:
                if (rest := self._without([hunk])) and self._is_right(rest):
                    found[hunk] = HunkEffect(HunkVerdict.WRONG, message="without it, the rest is right")
            for hunk in () if found else self.hunks:
                alone = self._without([other for other in self.hunks if other is not hunk])
                if alone and not self._is_right(alone):
                    found[hunk] = HunkEffect(HunkVerdict.WRONG, message="it is wrong when applied alone")
        return found

    def gains(self, whole: Variant, overall: HunkEffect) -> dict[PatchHunk, HunkEffect]:
        """Of a right change, which has the `overall` effect."""
        found: dict[PatchHunk, HunkEffect] = {}
        with suppress(OutOfTime):
            for number, hunk in enumerate(self.hunks):
                found[hunk] = self._gain([hunk], whole, len(self.hunks) - number)
            needed = [hunk for hunk in self.hunks if found[hunk].verdict is HunkVerdict.NEEDED]
            if len(needed) > 1:
                shared = overall if len(needed) == len(self.hunks) else self._gain(needed, whole, 1)
                joint = replace(
                    shared, message=f"{len(needed)} hunks need each other: this is their joint effect"
                )
                found |= dict.fromkeys(needed if shared.speedup else (), joint)
        return found

    def _gain(self, omitted: Sequence[PatchHunk], whole: Variant, waiting: int) -> HunkEffect:
        bench = self.builds.bench
        if (rest := self._without(omitted)) is None:
            return HunkEffect(HunkVerdict.NEEDED, message="without it, the rest does not build")
        if identity(bench, rest, frozenset()) == identity(bench, whole, frozenset()):
            return HunkEffect(
                HunkVerdict.NO_GAIN, Speedup(1, 1, 1), "the machine code is the same without it"
            )
        needed = HunkEffect(HunkVerdict.NEEDED, message="without it, the rest is wrong")
        if not self._is_right(rest):
            return needed
        workload = self.runs[-1].workload
        try:
            with bench.budget.at_most(max(bench.budget.left / waiting, 12 * workload.seconds)):
                timing = time_change(workload, rest, whole, self.progress, _MOST_PAIRS)
        except VariantFailed as failed:
            if failed.variant is whole:
                raise
            return needed
        return HunkEffect(HunkVerdict(timing.comparison.verdict), timing.comparison.speedup, timing.note)
