"""Times builds against the original by plain runs in turn, with a clock and statistics of its own."""

import math
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from scipy.stats import t as student

from benchmarks.tables import Ratio
from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Extras
from hotloop.lab.check.capture.output import RunOutput
from hotloop.lab.check.capture.timer import read_timer
from hotloop.lab.compiler_calls.pgo import GCC, profiler_of
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.recipe import Recipe
from hotloop.lab.toolchain.identity import identify
from hotloop.project.model import Project
from hotloop.results.tuning.result import Tuning

Timed = Callable[[], tuple[int, float]]
"""Makes one run, and gives its exit status and its seconds."""


def _summary(ratios: Sequence[float]) -> Ratio:
    """The geometric mean, with Student's 95% interval."""
    logs = [math.log(ratio) for ratio in ratios]
    mean = statistics.fmean(logs)
    half = student.ppf(0.975, len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    return Ratio(*(round(math.exp(it), 4) for it in (mean, mean - half, mean + half)))


def speedups(original: Timed, others: Sequence[Timed], pairs: int) -> list[Ratio]:
    """Each round runs every build once, in the reverse of the last round's order."""
    order, rounds = [original, *others], []
    for _ in range(pairs):
        runs = {timed: timed() for timed in order}
        if len(statuses := {status for status, _ in runs.values()}) > 1:
            raise ProgramError(f"the builds exit with different statuses: {sorted(statuses)}")
        rounds.append([runs[original][1] / runs[other][1] for other in others])
        order.reverse()
    return [_summary(ratios) for ratios in zip(*rounds, strict=True)]


def _shell(command: str, folder: Path, env: Mapping[str, str]) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )


def _run(project: Project, command: str, folder: Path, env: Mapping[str, str]) -> tuple[int, float]:
    """By the program's own timer, if the project names one."""
    began = time.perf_counter()
    done = _shell(command, folder, env)
    seconds = time.perf_counter() - began
    wanted = project.timer and project.timer.pattern.file
    files = {os.path.relpath(path, folder): path for path in folder.glob(wanted)} if wanted else {}
    output = RunOutput(done.returncode, done.stdout, done.stderr, files, folder, frozenset(), seconds)
    return done.returncode, read_timer(project, output)


def built_by_shell(
    project: Project, folder: Path, build: str, knobs: Mapping[str, str], settings: str | None = None
) -> Timed:
    """With nothing of hotloop's, so `{name}` is not filled in input files. `settings` is a file to source."""
    env = {name: project.fill(value, knobs) for name, value in project.env.items()}
    done = _shell(project.fill(build, knobs), folder, env)
    if done.returncode:
        raise ProgramError(f"`{build}` failed in {folder}:\n{done.stderr[-2000:].decode(errors='replace')}")
    run = project.fill(project.confirm_run or project.run, knobs)
    return lambda: _run(project, f". ./{settings}\n{run}" if settings else run, folder, env)


def built_by_hotloop(bench: Bench, recipe: Recipe) -> Timed:
    """An unedited makefile may offer no other way to add a flag."""
    project, is_original = bench.project, recipe == bench.original.recipe
    variant = bench.original if is_original else bench.build(recipe, clean=bool(recipe.compiler.script))

    def timed() -> tuple[int, float]:
        launch = bench.prepare(1, variant, project.confirm_run or project.run, Extras())
        return _run(project, launch.command, launch.folder, {**launch.env, **recipe.env})

    return timed


def whole_result(bench: Bench, tuning: Tuning) -> Recipe:
    """From the patch, wrapper, flags and environment that the user is given, and nothing else."""
    settings = CompilerSettings(flags=tuning.flags)
    if tuning.wrapper:
        script = bench.project.folder / tuning.wrapper
        guided = "HOTLOOP_PROFILE" in script.read_text()
        profiler = profiler_of(identify(list(bench.original.build.calls)[-1].compiler)) or GCC
        settings = CompilerSettings(profile_guided=guided, profiler=profiler, script=script)
    return Recipe(_patched(bench.project, tuning), settings, tuning.env, tuning.knobs)


def patch_alone(bench: Bench, tuning: Tuning) -> Recipe:
    return Recipe(_patched(bench.project, tuning))


def _patched(project: Project, tuning: Tuning) -> dict[str, bytes]:
    if not tuning.patch:
        return {}
    folder = project.folder / tuning.patch_folder
    with tempfile.TemporaryDirectory() as scratch:
        copies = {name: Path(scratch) / name for name in tuning.patched}
        for name, copy in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            if (folder / name).exists():
                copy.write_bytes((folder / name).read_bytes())
        patch = ["patch", "-p1", "--batch", "--forward", "--silent", "-i", project.folder / tuning.patch]
        if subprocess.run(patch, cwd=scratch).returncode:
            raise ProgramError(f"{tuning.patch} no longer applies to {folder}")
        return {
            os.path.relpath(folder / name, project.root): copy.read_bytes() for name, copy in copies.items()
        }
