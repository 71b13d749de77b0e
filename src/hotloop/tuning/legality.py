"""Which source changes a build admits, and whether the facts that they assume hold when it runs."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Extras, Variant
from hotloop.lab.compiling.settings import CompilerSettings
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.progress import Progress
from hotloop.lab.reading import read_sources
from hotloop.lab.recipe import Recipe
from hotloop.lab.timing.budget import OutOfTime
from hotloop.source.findings import FINDINGS_VARIABLE, read_findings, read_unsettled
from hotloop.source.instrumenting import compiler_flags, has_exact_test
from hotloop.source.ir.loops import SourceFile
from hotloop.tuning.domain import Point
from hotloop.tuning.options import SOURCE_SPACES, TuneOptions
from hotloop.tuning.spaces.source import SourcePolicy, SourceSpace, source_space
from hotloop.tuning.union import Union

_LEAST_SHARE = 0.004
_INSTRUMENTED_RUNS = 8
_SCREENING_SHARE, _SCREENING_SECONDS = 0.035, 10.0
"""Testing all facts before the search may take this share of the budget, or this long if that is more."""


@dataclass(frozen=True)
class _Findings:
    held: Mapping[str, bool]
    is_complete: bool
    """Every run reached its end."""
    was_cut_short: bool = False
    unsettled: frozenset[str] = frozenset()


class SourceChanges:
    """An instrumented run can be some ten times slower than a plain one. So before the search it may be cut
    short, and the facts of a winner are then tested to the end before it is confirmed."""

    def __init__(self, bench: Bench, options: TuneOptions, profile: Profile, progress: Progress) -> None:
        self._bench = bench
        self._options = options
        self._profile = profile
        self._progress = progress
        self.notes: list[str] = []
        self.files: Sequence[SourceFile] = ()
        """The original's hot files, as they were read."""
        self.ran_out_of_time = False
        """A change was dropped only because the budget ended the test of its facts."""
        self.space = self._offered(bench.original)
        self._is_tested, self._seconds = True, 0.0
        if self.space.facts:
            seconds = max(_SCREENING_SHARE * bench.budget.seconds, _SCREENING_SECONDS)
            findings = self._test(self.space, {}, seconds)
            self.space = self.space.given(findings.held, not findings.was_cut_short)
            self._is_tested = findings.is_complete
            self._seconds = max(_INSTRUMENTED_RUNS * bench.run_seconds, 2 * seconds)

    def _offered(self, variant: Variant) -> SourceSpace:
        self._progress.step("reading the hot loops")
        options, profile = self._options, self._profile
        shares: dict[str, float] = defaultdict(float)
        for stack in profile.stacks:
            for name in {name for name, _ in stack.lines}:
                shares[name] += stack.share
        hot = {name for name, share in shares.items() if share >= _LEAST_SHARE}
        readings = read_sources(self._bench, variant, None if options.modernize else hot or None)
        self.files = self.files or readings.files
        problems = (found for file in readings.files for found in file.diagnostics[:3])
        self.notes += dict.fromkeys(f"{found.file}:{found.line}: {found.message}" for found in problems)
        policy = SourcePolicy(
            options.spaces & SOURCE_SPACES,
            trust_tests=options.trust_tests,
            proven_only=options.proven_only,
            reorder=self._bench.project.check.states_tolerance,
            allow_parallel=options.allow_parallel,
            modernize=options.modernize,
        )
        return source_space(readings.files, readings.compilations, policy, profile.within if hot else None)

    def _instrumented(
        self, space: SourceSpace, files: Mapping[str, bytes], knobs: Mapping[str, str]
    ) -> Recipe:
        """Only the calls that read a changed file get new flags, so that a large code is not built again."""
        flags = {str(self._bench.root / name): compiler_flags(space.text_of(name)) for name in files}
        if knobs:  # other calls may then read them
            return Recipe(files, CompilerSettings(max(flags.values(), key=len, default=())), knobs=knobs)
        by_source = {
            str(source): flags[changed]
            for call, read in self._bench.original.build.calls.items()
            for changed in read & flags.keys()
            for source in call.sources
        }
        return Recipe(files, CompilerSettings(file_flags=tuple(sorted(by_source.items()))))

    def _test(self, space: SourceSpace, knobs: Mapping[str, str], seconds: float = math.inf) -> _Findings:
        """By address ranges first. Arrays whose ranges meet, as rows from `malloc` may, get a run byte by byte."""
        self._progress.step(f"testing assumed facts on your inputs: {len(space.facts)}")
        first = self._run(space, space.instrumented(quick=True), knobs, seconds)
        unsettled = (it for it in space.facts if it.id in first.unsettled)
        left = [it for it in unsettled if has_exact_test(space.text_of(it.file), it)]
        if not (left and first.is_complete):
            return first
        second = self._run(space, space.instrumented(left), knobs, seconds)
        return (
            replace(second, held={**first.held, **second.held})
            if second.is_complete or second.was_cut_short
            else first
        )

    def _built(self, space: SourceSpace, files: Mapping[str, bytes], knobs: Mapping[str, str]) -> Variant:
        """A copy that the compiler rejects costs only the facts of its own file."""
        try:
            return self._bench.build(self._instrumented(space, files, knobs))
        except ProgramError as error:
            blamed = [it for it in files if re.search(rf"\b{re.escape(PurePath(it).name)}:\d+", str(error))]
            if not 0 < len(blamed) < len(files):
                raise
            self.notes.append(f"The facts assumed in {', '.join(blamed)} could not be tested: {error}")
        return self._built(space, {it: text for it, text in files.items() if it not in blamed}, knobs)

    def _run(
        self, space: SourceSpace, files: Mapping[str, bytes], knobs: Mapping[str, str], seconds: float
    ) -> _Findings:
        bench = self._bench
        log = bench.workspace.scratch() / "facts"
        log.touch()
        try:
            variant = self._built(space, files, knobs)
            with bench.budget.at_most(seconds):
                for command in (*bench.project.also_check, bench.project.run):
                    done = bench.run(
                        variant, command, Extras({FINDINGS_VARIABLE: str(log)}), bench.instrumented_limit
                    )
                    if done.crashed:
                        raise done.error("the instrumented run")
        except OutOfTime:
            return _Findings(read_findings(log), False, was_cut_short=True)
        except ProgramError as error:
            self.notes.append(
                f"The assumed facts could not be tested, so the changes that need them are refused: {error}"
            )
            return _Findings({}, False)
        return _Findings(read_findings(log), True, unsettled=frozenset(read_unsettled(log)))

    def _own(self, point: Point) -> Point:
        names = {dimension.name for dimension in self.space.dimensions}
        return tuple(choice for choice in point if choice.dimension in names)

    def seconds_to_test(self, point: Point) -> float:
        """What `unsupported` needs for it, which is nothing unless an instrumented run is still to be made."""
        is_untested = not self._is_tested and self.space.only(self._own(point)).facts
        return self._bench.original.build.seconds + self._seconds if is_untested else 0.0

    def unsupported(self, point: Point, knobs: Mapping[str, str]) -> Point:
        """The point's source changes that may not be handed over. A knob can change what the source means."""
        own, space = self._own(point), self.space
        if own and knobs:
            space = self._offered(self._bench.build(Recipe(knobs=knobs)))
            again, before = Union([space]), Union([self.space])
            if differing := tuple(
                choice
                for choice in own
                if not again.allows((choice,)) or again.realise((choice,)) != before.realise((choice,))
            ):
                return differing
        chosen = space.only(own)
        if not chosen.facts or (self._is_tested and not knobs):
            return ()
        findings = self._test(chosen, knobs)
        self.ran_out_of_time |= findings.was_cut_short
        held = findings.held if findings.is_complete else {}
        return tuple(
            choice for choice in own if not all(held.get(fact.id) for fact in space.only((choice,)).facts)
        )
