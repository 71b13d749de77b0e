"""Times a result against the original by plain alternating runs, with a clock and statistics of its own.

Only the builds come from hotloop, since an unedited Makefile may offer no other way to add a flag.
"""

import math
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from scipy.stats import t as student

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Extras, Variant
from hotloop.lab.check.capture.output import Output
from hotloop.lab.check.capture.timer import read_timer
from hotloop.lab.compiler_calls.pgo import GCC, profiler_of
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.recipe import Recipe
from hotloop.lab.toolchain.identity import identify
from hotloop.results.tuning.result import Tuning

LEAST_PAIRS = 10


@dataclass(frozen=True)
class Measured:
    estimate: float = 1.0
    low: float = 1.0
    high: float = 1.0
    pairs: int = 0
    """0 where the result is the original itself."""

    def is_within(self, precision: float) -> bool:
        return self.high / self.estimate <= 1 + precision


def summarise(ratios: list[float]) -> Measured:
    """The geometric mean, with Student's 95% interval."""
    logs = [math.log(ratio) for ratio in ratios]
    mean = statistics.fmean(logs)
    half = student.ppf(0.975, len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    return Measured(math.exp(mean), math.exp(mean - half), math.exp(mean + half), len(logs))


def recipe_handed_over(bench: Bench, tuning: Tuning) -> Recipe:
    """From the patch, wrapper, flags and environment that the user is given, and nothing else."""
    settings = CompilerSettings(flags=tuning.flags)
    if tuning.wrapper:
        script = bench.project.folder / tuning.wrapper
        guided = "HOTLOOP_PROFILE" in script.read_text()
        profiler = profiler_of(identify(list(bench.original.build.calls)[-1].compiler)) or GCC
        settings = CompilerSettings(profile_guided=guided, profiler=profiler, script=script)
    return Recipe(_patched(bench, tuning), settings, tuning.env, tuning.knobs)


def _patched(bench: Bench, tuning: Tuning) -> dict[str, bytes]:
    if not tuning.patch:
        return {}
    project = bench.project
    folder = project.folder / tuning.patch_folder
    with tempfile.TemporaryDirectory() as scratch:
        copies = {name: Path(scratch) / name for name in tuning.patched}
        for name, copy in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes((folder / name).read_bytes())
        patch = ["patch", "-p1", "--batch", "--forward", "--silent", "-i", project.folder / tuning.patch]
        if subprocess.run(patch, cwd=scratch).returncode:
            raise ProgramError(f"{tuning.patch} no longer applies to {folder}")
        return {
            os.path.relpath(folder / name, project.root): copy.read_bytes() for name, copy in copies.items()
        }


def _run(bench: Bench, variant: Variant) -> tuple[int, float]:
    project = bench.project
    launch = bench.prepare(1, variant, project.confirm_run or project.run, Extras())
    began = time.perf_counter()
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", launch.command],
        cwd=launch.folder,
        env={**os.environ, **launch.env, **variant.recipe.env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    seconds = time.perf_counter() - began
    if project.timer:
        sandbox = bench.workspace.sandbox(1)
        files = {
            os.path.relpath(path, sandbox.folder): path
            for path in map(sandbox.copy.base.joinpath, sandbox.copy.written())
        }
        output = Output(done.returncode, done.stdout, done.stderr, files, sandbox.root, frozenset(), seconds)
        seconds = read_timer(project, output)
    return done.returncode, seconds


def remeasure(bench: Bench, recipe: Recipe, precision: float, limit: float) -> Measured:
    """Pairs in the order AB, BA, until the interval is within `precision` or `limit` seconds have passed."""
    if recipe == bench.original.recipe:
        return Measured()
    status, bench.run_seconds = _run(bench, bench.original)
    pair = (bench.original, bench.build(recipe, clean=bool(recipe.compiler.script)))
    deadline = time.monotonic() + limit
    ratios = []
    while True:
        for order in ((0, 1), (1, 0)):
            runs = {side: _run(bench, pair[side]) for side in order}
            if runs[1][0] != status:
                raise ProgramError(
                    f"the result exits with status {runs[1][0]}, and the original with {status}"
                )
            ratios.append(runs[0][1] / runs[1][1])
        measured = summarise(ratios)
        if len(ratios) >= LEAST_PAIRS and (measured.is_within(precision) or time.monotonic() > deadline):
            return measured
