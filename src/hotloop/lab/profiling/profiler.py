"""Profiles a project: one build with debugging information, and runs under the sampler."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from hotloop.lab.bench import Bench, Extras, Variant
from hotloop.lab.builds.generated_sources import Origin
from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.compiler_calls.remarks import REMARKS, Remark, remarks_of
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.profiling import sampler
from hotloop.lab.profiling.aggregation import read_profile
from hotloop.lab.profiling.call_paths import SampledCode
from hotloop.lab.profiling.hot_files import hot_files
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.profiling.samples import Address, SampledThread, read_threads
from hotloop.lab.recipe import ORIGINAL, Recipe
from hotloop.lab.supervisor.process import FOREVER
from hotloop.lab.workspace.copies import content_of
from hotloop.lab.workspace.workspace import Sandbox

_LINES = ("-g", REMARKS)
WITH_LINES = replace(ORIGINAL, compiler=CompilerSettings(flags=_LINES))

_LONG_BUILD = 15.0
_FEWEST_TRACES, _MOST_TRACES, _SECONDS_PER_TRACE = 30, 240, 0.002


@dataclass(frozen=True)
class SampledRun:
    recipe: Recipe
    folder: Path
    """Of the samples."""
    seconds: float
    profile: Profile

    @property
    def has_one_thread(self) -> bool:
        """In each of its processes."""
        busy = [thread for thread in read_threads(self.folder) if thread.samples]
        return bool(busy) and all(thread.is_first for thread in busy)


def sample(bench: Bench, variant: Variant, *, any_status: bool = False) -> SampledRun:
    """For lines, `variant` is a build of WITH_LINES, or what `with_hot_lines` gives."""
    samples = bench.workspace.scratch()
    extras = Extras(sampler.environment(samples), [sampler.library()])
    done = bench.run(variant, extras=extras, limit=bench.project.timeout or bench.instrumented_limit)
    if done.crashed or (done.failure and not any_status):
        raise done.error(bench.project.where("run"))
    profile = read_profile(
        samples, [done.sandbox.root, bench.root], _origins_in(done.sandbox, bench, variant)
    )
    return SampledRun(variant.recipe, samples, done.usage.seconds, profile)


def _origins_in(sandbox: Sandbox, bench: Bench, variant: Variant) -> dict[Path, Origin]:
    """In a run's binaries, the paths of the build's copy have become those of the run's."""
    built, origins = bench.workspace.sandbox(0).copy.base, variant.build.origins
    inside = {
        sandbox.copy.base / it.relative_to(built): own
        for it, own in origins.items()
        if it.is_relative_to(built)
    }
    return {**origins, **inside}


@dataclass(frozen=True)
class TracedRun:
    sampled: list[SampledThread]
    traced: list[SampledThread]
    """Of another run, since a trace holds up its thread and with it the others."""
    code: SampledCode


def trace(bench: Bench, run: SampledRun, limit: float = FOREVER) -> TracedRun:
    """Runs once more, for at most `limit` seconds, and traces the instructions at some moments of that run."""
    sampled, folder = read_threads(run.folder), bench.workspace.scratch()
    own = run.profile.seconds * sum(function.share for function in run.profile.functions if function.file)
    traces = min(max(own / _SECONDS_PER_TRACE, _FEWEST_TRACES), _MOST_TRACES)
    period = max(own * min(limit / run.seconds, 1) / traces, run.profile.seconds / 4000, 500e-6)
    env = sampler.environment(folder) | sampler.tracing(bench.workspace.sandbox(1).copy.base, period)
    # However it ends, the traces up to then are true, and its binaries are in place to be read.
    variant = bench.build(run.recipe)
    done = bench.run(
        variant,
        extras=Extras(env, [sampler.library()]),
        limit=min(limit, 5 * run.seconds + 30),
    )
    traced = read_threads(folder)
    stacks = {stack for thread in sampled for stack in thread.by_stack()}
    stepped = set[Address]()
    for each in (each for thread in traced for each in thread.traces):
        stepped.update(each.stack, (address for address, _ in each.steps))
    code = SampledCode(
        stacks,
        stepped,
        [done.sandbox.root, bench.root],
        done.sandbox.copy.base,
        _origins_in(done.sandbox, bench, variant),
    )
    return TracedRun(sampled, traced, code)


def remarks_in(bench: Bench, variant: Variant) -> list[Remark]:
    """What the compiler said of a build with lines."""
    build, base = variant.build, bench.workspace.sandbox(0).copy.base
    bench.show(variant)

    def content(path: Path) -> bytes | None:
        return content_of(build.products, str(path.relative_to(base)))

    def in_origin(remark: Remark) -> Remark:
        origin = build.origins.get(remark.path)
        return Remark(origin.path, origin.line(remark.line), remark.text) if origin else remark

    return [in_origin(remark) for call in build.calls for remark in remarks_of(call, bench.root, content)]


def _has_lines(call: CompilerCall) -> bool:
    levels = [option for option in call.options if re.fullmatch(r"-g(gdb)?\d?", option)]
    return bool(levels) and not levels[-1].endswith("0")


def profile_by_file(bench: Bench) -> tuple[SampledRun, dict[Path, float]]:
    """One run of the original as it is built. The profile has lines only if that build has."""
    run = sample(bench, bench.original, any_status=True)
    return run, hot_files(bench, run.folder, bench.workspace.sandbox(1).copy.base)


def with_hot_lines(bench: Bench, sources: Collection[Path] | None = None) -> Variant:
    """A build with debugging information for the code that runs: `sources`, if they are known.

    If not, a long build is worth a run to find them.
    """
    build = bench.original.build
    if sources is None and build.seconds < _LONG_BUILD:
        return bench.build(WITH_LINES)
    if all(_has_lines(call) for call in build.calls if call.compiles):
        return bench.original
    if not (sources := profile_by_file(bench)[1] if sources is None else sources):
        return bench.build(WITH_LINES)
    return bench.build(
        Recipe(compiler=CompilerSettings(file_flags=tuple((str(path), _LINES) for path in sorted(sources))))
    )
