"""Profiles a project: one build with debugging information, and runs under the sampler."""

import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from hotloop.lab.bench import Bench, Extras, Run, Variant
from hotloop.lab.compiling.calls import CompilerCall
from hotloop.lab.compiling.remarks import REMARKS, Remark, remarks_of
from hotloop.lab.compiling.settings import CompilerSettings
from hotloop.lab.keeper.process import FOREVER
from hotloop.lab.profiling import sampler
from hotloop.lab.profiling.call_paths import SampledCode
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.profiling.reading import read_profile, sites_of
from hotloop.lab.profiling.samples import Address, SampledThread, read_samples, read_threads
from hotloop.lab.profiling.symbols import functions_of
from hotloop.lab.recipe import ORIGINAL, Recipe
from hotloop.lab.workspace.copies import content_of

_LINES = ("-g", REMARKS)
WITH_LINES = replace(ORIGINAL, compiler=CompilerSettings(flags=_LINES))

_LONG_BUILD = 15.0
_LEAST_SHARE, _MOST_UNPLACED = 0.002, 0.05
_FEWEST_TRACES, _MOST_TRACES, _SECONDS_PER_TRACE = 30, 240, 0.002


@dataclass(frozen=True)
class SampledRun:
    recipe: Recipe
    folder: Path
    """Of the samples."""
    seconds: float
    profile: Profile


def _sampled(bench: Bench, variant: Variant, any_status: bool) -> tuple[Path, Run]:
    samples = bench.workspace.scratch()
    extras = Extras(sampler.environment(samples), [sampler.library()])
    done = bench.run(variant, extras=extras, limit=bench.project.timeout or bench.instrumented_limit)
    if done.crashed or (done.failure and not any_status):
        raise done.error(bench.project.where("run"))
    return samples, done


def sample(bench: Bench, variant: Variant, *, any_status: bool = False) -> SampledRun:
    """`variant` is a build of WITH_LINES, or what `with_hot_lines` gives."""
    samples, done = _sampled(bench, variant, any_status)
    profile = read_profile(samples, [done.lane.root, bench.root])
    return SampledRun(variant.recipe, samples, done.usage.seconds, profile)


def profile_of(bench: Bench, variant: Variant, *, any_status: bool = False) -> Profile:
    return sample(bench, variant, any_status=any_status).profile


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
    env = sampler.environment(folder) | sampler.tracing(bench.workspace.lane(1).copy.base, period)
    # However it ends, the traces up to then are true, and its binaries are in place to be read.
    done = bench.run(
        bench.build(run.recipe),
        extras=Extras(env, [sampler.library()]),
        limit=min(limit, 5 * run.seconds + 30),
    )
    traced = read_threads(folder)
    stacks = {stack for thread in sampled for stack in thread.by_stack()}
    stepped = set[Address]()
    for each in (each for thread in traced for each in thread.traces):
        stepped.update(each.stack, (address for address, _ in each.steps))
    code = SampledCode(
        stacks, stepped, [done.lane.root, bench.root], done.lane.copy.base, bench.original.build.origins
    )
    return TracedRun(sampled, traced, code)


def remarks_in(bench: Bench, variant: Variant) -> list[Remark]:
    """What the compiler said of a build with lines."""
    build, base = variant.build, bench.workspace.lane(0).copy.base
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


def _hot_symbols(bench: Bench) -> Counter[str | None]:
    """The original's nanoseconds in or below each of its own functions. None stands for those with no name."""
    folder, done = _sampled(bench, bench.original, True)
    stacks = read_samples(folder).nanoseconds
    sites = sites_of(
        a for stack in stacks for a in stack if Path(a.binary).is_relative_to(done.lane.copy.base)
    )
    shares = Counter[str | None]()
    for stack, nanoseconds in stacks.items():
        for symbol in {sites[address].symbol for address in stack if address in sites} - {"_start"}:
            shares[symbol] += nanoseconds
    return shares


def with_hot_lines(bench: Bench) -> Variant:
    """A build with debugging information for the code that runs. A long build is repeated for that code only."""
    build = bench.original.build
    calls = [call for call in build.calls if call.compiles]
    if build.seconds < _LONG_BUILD:
        return bench.build(WITH_LINES)
    if all(map(_has_lines, calls)):
        return bench.original
    shares = _hot_symbols(bench)
    total = max(shares.values(), default=0)
    hot = {symbol for symbol, share in shares.items() if share >= _LEAST_SHARE * total}
    unplaced, sources = set(hot), set[Path]()
    for call in calls:
        name = os.path.relpath(os.path.realpath(call.output or "/"), bench.workspace.lane(0).copy.base)
        if name in build.products:
            defined = hot.intersection(
                symbol for _, symbol in functions_of(str(build.products[name].content))
            )
            unplaced -= defined
            sources.update(call.sources if defined else ())
    # The program is stripped, or its objects are gone or hold no machine code, as with -flto.
    if not sources or any(shares[symbol] > _MOST_UNPLACED * total for symbol in unplaced):
        return bench.build(WITH_LINES)
    return bench.build(
        Recipe(compiler=CompilerSettings(file_flags=tuple((str(path), _LINES) for path in sorted(sources))))
    )
