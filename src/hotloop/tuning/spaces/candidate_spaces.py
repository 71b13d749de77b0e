"""Gathers the changes that each space offers: at once those that cost little to find, the others when asked."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.findings.explanation import ExplainedRun, explain_in_passing
from hotloop.lab.bench import Bench, Variant
from hotloop.lab.builds.compiled_sources import unchangeable_sources
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.profiling.profiler import SampledRun, profile_by_file, sample, with_hot_lines
from hotloop.lab.progress import Progress
from hotloop.results.modelling.screening import screened_out
from hotloop.tuning.domain import Choice
from hotloop.tuning.options import SOURCE_SPACES, TuneOptions
from hotloop.tuning.spaces.flags import flags_space
from hotloop.tuning.spaces.knobs import KnobSpace
from hotloop.tuning.spaces.legal_changes import SourceChanges
from hotloop.tuning.spaces.passes import passes_space
from hotloop.tuning.spaces.protocol import Space
from hotloop.tuning.spaces.runtime import runtime_space
from hotloop.tuning.spaces.union import Union

_NO_PROFILE = Profile(0, 0.0, (), ())
_UNREAD = (
    "The search ended before the source was read, so no change to it was tried. "
    "`--space loops,openmp` starts with the source."
)


class CandidateSpaces:
    """Making it gathers knobs, flags and run-time settings, which takes one sampled run and no build."""

    def __init__(self, bench: Bench, options: TuneOptions, progress: Progress) -> None:
        self._bench, self._options, self._progress = bench, options, progress
        self._calls = calls = list(bench.original.build.calls)
        project, wanted = bench.project, options.spaces
        self.notes = list(unchangeable_sources(bench))
        self.source: SourceChanges | None = None
        self.with_lines: Variant | None = None
        self._sampled: SampledRun | None = None
        self.explained = ExplainedRun()
        self.hot_sources: dict[Path, float] = {}
        if not calls and wanted != {"knobs"}:
            self.notes.append(
                "The build called no compiler that hotloop knows, so sources and flags are left alone. If it only "
                "thought itself up to date, make the build command clean first."
            )
        elif wanted != {"knobs"}:
            progress.step("finding where the time goes")
            try:
                self._sampled, self.hot_sources = profile_by_file(bench)
            except ProgramError as error:
                self.notes.append(f"There is no profile, so all code counts as equally hot: {error}")

        self.spaces: dict[str, Space] = {}
        if "knobs" in wanted:
            self.spaces["knobs"] = knobs = KnobSpace(project, screened_out(project))
            self.notes += [refusal.reason for refusal in knobs.refusals]
        if calls and "flags" in wanted:
            progress.step("asking the compiler which flags it takes")
            self.spaces["flags"] = self.flags(tolerance=project.check.states_tolerance)
        if "runtime" in wanted:
            env = {name: project.fill(value) for name, value in project.env.items()}
            self.spaces["runtime"] = runtime_space(calls, env, self.profile, threads=options.allow_threads)
        self.union = Union(list(self.spaces.values()))
        self.is_complete = not calls or wanted.isdisjoint({*SOURCE_SPACES, "passes"})
        if calls and wanted & SOURCE_SPACES:
            self.notes.append(_UNREAD)

    def flags(self, *, tolerance: bool) -> Space:
        bench, options = self._bench, self._options
        bench.show(bench.original)
        return flags_space(
            self._calls,
            bench.root,
            self.own_time_by_file,
            tolerance=tolerance,
            portable=options.portable,
            finite_math=options.finite_math,
            other_compilers=options.other_compilers,
            build_seconds=bench.original.build.seconds,
        )

    def complete(self) -> None:
        """Adds source changes and passes. It is tried once: if the budget ends it, they stay out."""
        bench, wanted = self._bench, self._options.spaces
        if self.is_complete:
            return
        self.is_complete = True
        if self.profile.samples:
            self._progress.step("profiling by line")
            try:
                self.with_lines = with_hot_lines(bench, self.hot_sources)
                if self.with_lines is not bench.original:
                    self._sampled = sample(bench, self.with_lines, any_status=True)
            except ProgramError as error:
                self.notes.append(
                    f"There is no profile by line, so all code counts as equally hot. With -g, {error}"
                )
        if wanted & SOURCE_SPACES:
            alone = self._sampled is not None and self._sampled.has_one_thread
            self.source = SourceChanges(
                bench, self._options, self.profile, self._progress, has_one_thread=alone
            )
            self.spaces["source"] = self.source.space
        if "passes" in wanted:
            bench.show(bench.original)
            self.spaces["passes"] = passes_space(self._calls, bench.root, self.own_time_by_file)
        self.union = Union(list(self.spaces.values()))
        self.notes = [note for note in self.notes if note != _UNREAD]
        if self._sampled and self.with_lines:
            read = self.source.read if self.source else None
            self.explained = explain_in_passing(bench, self._sampled, read, self._progress)
            if self.source:
                mendable = partial(self.explained.mendable, bench.project.from_folder)
                self.spaces["source"] = self.source.space = self.source.space.informed_by(mendable)
                self.union = Union(list(self.spaces.values()))

    def extend(self, choice: Choice) -> None:
        """Adds source changes that go on from this one."""
        assert self.source
        self.source.extend(choice)
        self.spaces["source"] = self.source.space
        self.union = Union(list(self.spaces.values()))

    @property
    def profile(self) -> Profile:
        return self._sampled.profile if self._sampled else _NO_PROFILE

    @property
    def own_time_by_file(self) -> dict[str, float]:
        """By path from the project's root."""
        root = self._bench.root.resolve()
        if self.with_lines is None and self.hot_sources:
            inside = (it for it in self.hot_sources.items() if it[0].is_relative_to(root))
            return {path.relative_to(root).as_posix(): share for path, share in inside}
        shares: dict[str, float] = defaultdict(float)
        for stack in self.profile.stacks:
            for name, _ in stack.lines[:1]:
                shares[name] += stack.share
        return shares
