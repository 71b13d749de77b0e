"""Profiles a project: one build with debugging information, and runs under the sampler."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from hotloop.lab.bench import Bench, Extras, Run, Variant
from hotloop.lab.compiling.calls import CompilerCall
from hotloop.lab.compiling.settings import CompilerSettings
from hotloop.lab.profiling import sampler
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.profiling.reading import read_profile, sites_of
from hotloop.lab.profiling.samples import read_samples
from hotloop.lab.profiling.symbols import functions_of
from hotloop.lab.recipe import ORIGINAL, Recipe

WITH_LINES = replace(ORIGINAL, compiler=CompilerSettings(flags=("-g",)))


_LONG_BUILD = 15.0
_LEAST_SHARE, _MOST_UNPLACED = 0.002, 0.05


def _sampled(bench: Bench, variant: Variant, any_status: bool) -> tuple[Path, Run]:
    samples = bench.workspace.scratch()
    extras = Extras(sampler.environment(samples), [sampler.library()])
    done = bench.run(variant, extras=extras, limit=bench.project.timeout or bench.instrumented_limit)
    if done.crashed or (done.failure and not any_status):
        raise done.error(bench.project.where("run"))
    return samples, done


def profile_of(bench: Bench, variant: Variant, *, any_status: bool = False) -> Profile:
    """`variant` is a build of WITH_LINES, or what `with_hot_lines` gives."""
    samples, done = _sampled(bench, variant, any_status)
    return read_profile(samples, [done.lane.root, bench.root], variant.build.origins)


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
        Recipe(compiler=CompilerSettings(file_flags=tuple((str(path), ("-g",)) for path in sorted(sources))))
    )
