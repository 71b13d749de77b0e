"""Finds the hot code, and gathers the changes that each space offers for it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Extras, Variant
from hotloop.lab.compiling.settings import CompilerSettings
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.progress import Progress
from hotloop.lab.recipe import Recipe
from hotloop.lab.sampling import WITH_LINES, profile_of
from hotloop.lab.timing.budget import OutOfTime
from hotloop.tuning.options import SOURCE_SPACES, TuneOptions
from hotloop.tuning.reading import read_sources
from hotloop.tuning.space import Space
from hotloop.tuning.spaces.flags import flags_space
from hotloop.tuning.spaces.knobs import KnobSpace
from hotloop.tuning.spaces.passes import passes_space
from hotloop.tuning.spaces.runtime import runtime_space
from hotloop.tuning.spaces.source import SourcePolicy, SourceSpace, source_space
from hotloop.tuning.union import Union

_NO_PROFILE = Profile(0, 0.0, (), ())
_LEAST_SHARE = 0.004
_FACTS_SHARE, _FACTS_SECONDS = 0.125, 15.0
"""Testing facts may take this share of the budget, or this long if that is more."""


@dataclass(frozen=True)
class Offers:
    union: Union
    source: SourceSpace | None
    profile: Profile
    notes: Sequence[str]


def gather(bench: Bench, options: TuneOptions, progress: Progress) -> Offers:
    project, wanted = bench.project, options.spaces
    calls = list(bench.original.build.calls)
    notes: list[str] = []
    profile = _NO_PROFILE
    if not calls and wanted != {"knobs"}:
        notes.append(
            "The build called no compiler that hotloop knows, so sources and flags are left alone. If it only "
            "thought itself up to date, make the build command clean first."
        )
    elif wanted != {"knobs"}:
        progress.step("profiling")
        try:
            profile = profile_of(bench, bench.build(WITH_LINES), any_status=True)
        except ProgramError as error:
            notes.append(f"There is no profile, so all code counts as equally hot. With -g, {error}")
    notes += _out_of_reach(bench)

    spaces: list[Space] = [KnobSpace(project)] if "knobs" in wanted else []
    source = None
    if calls and wanted & SOURCE_SPACES:
        source = offer_source_changes(bench, bench.original, options, profile, progress, notes)
        spaces.append(source)

    progress.step("probing the compiler")
    bench.show(bench.original)
    hot_files = _own_time_by_file(profile)
    if calls and "flags" in wanted:
        spaces.append(
            flags_space(
                calls,
                bench.root,
                hot_files,
                tolerance=project.check.states_tolerance,
                portable=options.portable,
                finite_math=options.finite_math,
                other_compilers=options.other_compilers,
            )
        )
    if calls and "passes" in wanted:
        spaces.append(passes_space(calls, bench.root, hot_files))
    if "runtime" in wanted:
        env = {name: project.fill(value) for name, value in project.env.items()}
        spaces.append(runtime_space(calls, env, profile, threads=options.allow_threads))
    return Offers(Union(spaces), source, profile, notes)


def _own_time_by_file(profile: Profile) -> dict[str, float]:
    shares: dict[str, float] = defaultdict(float)
    for stack in profile.stacks:
        for name, _ in stack.lines[:1]:
            shares[name] += stack.share
    return shares


def _out_of_reach(bench: Bench) -> list[str]:
    real = sorted(
        {
            source
            for call in bench.original.build.calls
            for source in call.sources
            if not source.is_relative_to(bench.workspace.lane(0).copy.base) and source.exists()
        }
    )
    if not real:
        return []
    return [
        f"{real[0]}{f' and {len(real) - 1} more sources' if real[1:] else ''} cannot be changed: the build "
        "reaches outside the private copy, by an absolute path or a link. Use relative paths, and set `root`."
    ]


def offer_source_changes(
    bench: Bench,
    variant: Variant,
    options: TuneOptions,
    profile: Profile,
    progress: Progress,
    notes: list[str],
) -> SourceSpace:
    """The changes that are legal as `variant` is compiled, and whose assumed facts hold when it runs."""
    progress.step("reading the hot loops")
    shares: dict[str, float] = defaultdict(float)
    for stack in profile.stacks:
        for name in {name for name, _ in stack.lines}:
            shares[name] += stack.share
    hot = {name for name, share in shares.items() if share >= _LEAST_SHARE}
    readings = read_sources(bench, variant, hot or None)
    notes += dict.fromkeys(
        f"{found.file}:{found.line}: {found.message}"
        for file in readings.files
        for found in file.diagnostics[:3]
    )
    policy = SourcePolicy(
        options.spaces & SOURCE_SPACES,
        trust_tests=options.trust_tests,
        proven_only=options.proven_only,
        reorder=bench.project.check.states_tolerance,
        allow_parallel=options.allow_parallel,
    )
    space = source_space(readings.files, readings.compilations, policy, profile.within if hot else None)
    bench.budget.check()
    if not space.facts:
        return space
    progress.step(f"testing {len(space.facts)} assumed facts on your inputs")
    try:
        allowed = max(_FACTS_SHARE * bench.budget.seconds, _FACTS_SECONDS)
        with bench.budget.at_most(allowed):
            return space.given(_test_facts(bench, variant, space.instrumented()))
    except OutOfTime:
        notes.append(
            "Testing the assumed facts takes too much of this budget, so the changes that need them are refused."
        )
        return space.given({})
    except ProgramError as error:
        notes.append(
            f"The assumed facts could not be tested, so the changes that need them are refused: {error}"
        )
        return space.given({})


def _test_facts(bench: Bench, variant: Variant, files: Mapping[str, bytes]) -> Mapping[str, bool]:
    from hotloop.source.c.instrument import COMPILER_FLAGS, FINDINGS_VARIABLE, read_findings

    instrumented = bench.build(Recipe(files, CompilerSettings(COMPILER_FLAGS), knobs=variant.recipe.knobs))
    findings = bench.workspace.scratch() / "facts"
    findings.touch()
    for command in (bench.project.run, *bench.project.also_check):
        done = bench.run(
            instrumented, command, Extras({FINDINGS_VARIABLE: str(findings)}), bench.instrumented_limit
        )
        if done.crashed:
            raise done.error("the instrumented run")
    return read_findings(findings)
