"""Profiles a project: one build with debugging information, and runs under the sampler."""

from dataclasses import replace

from hotloop.lab.bench import Bench, Extras, Variant
from hotloop.lab.compiling.settings import CompilerSettings
from hotloop.lab.profiling import sampler
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.profiling.reading import read_profile
from hotloop.lab.recipe import ORIGINAL

WITH_LINES = replace(ORIGINAL, compiler=CompilerSettings(flags=("-g",)))


def profile_of(bench: Bench, variant: Variant, *, any_status: bool = False) -> Profile:
    """`variant` is a build of WITH_LINES."""
    samples = bench.workspace.scratch()
    extras = Extras(sampler.environment(samples), [sampler.library()])
    done = bench.run(variant, extras=extras, limit=bench.project.timeout or bench.instrumented_limit)
    if done.crashed or (done.failure and not any_status):
        raise done.error(bench.project.where("run"))
    return read_profile(samples, [done.lane.root, bench.root])
