"""Finds the hot code, and gathers the changes that each space offers for it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.progress import Progress
from hotloop.lab.reading import unchangeable_sources
from hotloop.lab.sampling import profile_of, with_hot_lines
from hotloop.results.screening import screened_out
from hotloop.tuning.legality import SourceChanges
from hotloop.tuning.options import SOURCE_SPACES, TuneOptions
from hotloop.tuning.space import Space
from hotloop.tuning.spaces.flags import flags_space
from hotloop.tuning.spaces.knobs import KnobSpace
from hotloop.tuning.spaces.passes import passes_space
from hotloop.tuning.spaces.runtime import runtime_space
from hotloop.tuning.union import Union

_NO_PROFILE = Profile(0, 0.0, (), ())


@dataclass(frozen=True)
class Offers:
    union: Union
    source: SourceChanges | None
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
            profile = profile_of(bench, with_hot_lines(bench), any_status=True)
        except ProgramError as error:
            notes.append(f"There is no profile, so all code counts as equally hot. With -g, {error}")
    notes += unchangeable_sources(bench)

    spaces: list[Space] = []
    if "knobs" in wanted:
        spaces.append(knobs := KnobSpace(project, screened_out(project)))
        notes += [refusal.reason for refusal in knobs.refusals]
    source = None
    if calls and wanted & SOURCE_SPACES:
        source = SourceChanges(bench, options, profile, progress)
        spaces.append(source.space)

    progress.step("probing the compiler")
    bench.show(bench.original)
    hot_files = own_time_by_file(profile)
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
                build_seconds=bench.original.build.seconds,
            )
        )
    if calls and "passes" in wanted:
        spaces.append(passes_space(calls, bench.root, hot_files))
    if "runtime" in wanted:
        env = {name: project.fill(value) for name, value in project.env.items()}
        spaces.append(runtime_space(calls, env, profile, threads=options.allow_threads))
    return Offers(Union(spaces), source, profile, notes)


def own_time_by_file(profile: Profile) -> dict[str, float]:
    shares: dict[str, float] = defaultdict(float)
    for stack in profile.stacks:
        for name, _ in stack.lines[:1]:
            shares[name] += stack.share
    return shares
