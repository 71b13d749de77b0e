"""Tunes the loops of any folders that hold a hotloop.yaml, and times each patch beside another compiler's build.

    python benchmarks/polyhedral.py --out results --rival 'make CC=clang CFLAGS="-O3 -mllvm -polly"' \\
        --results './kernel --dump' FOLDER...

With --first nothing is searched: each nest gets the change that the cost model ranks first.

The three builds are made in plain copies, with `patch` and the shell, and take turns to run. Each finished
step is a file under --out, so the same command goes on where it stopped. With no folder it only prints the table.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from remeasure import Measured, summarise

from hotloop.errors import HotloopError, InputError, ProgramError
from hotloop.lab.bench import open_bench
from hotloop.lab.builds.compiled_sources import read_sources
from hotloop.lab.recipe import ORIGINAL
from hotloop.project.durations import parse_duration
from hotloop.project.loading import load_project
from hotloop.project.model import Project
from hotloop.results.storage import documents
from hotloop.tuning.delivery.deliverable import make_deliverable
from hotloop.tuning.domain import Choice
from hotloop.tuning.spaces.source import SourcePolicy, source_space

FORMAT = "benchmark-kernel"
LEAST_ROUNDS = 3
MOST_ROUNDS = 200
LEAST_GAIN = 0.05


@dataclass(frozen=True)
class Entry:
    program: str
    verdict: str
    claimed: float
    changes: tuple[str, ...]
    patch: str | None
    differing: tuple[str, ...] | None = None
    """The builds whose results are not the original's. None until they have been made."""
    seconds: float | None = None
    """The original's median. None until the builds have been timed."""
    tuned: Measured | None = None
    rival: Measured | None = None


def tuned(folder: Path, given: argparse.Namespace) -> Entry:
    command = [sys.executable, "-m", "hotloop", "tune", str(folder), "--json", "--fresh", "--space", "loops"]
    command += ["--budget", given.budget, *shlex.split(given.tune_options)]
    with tempfile.TemporaryDirectory() as data:  # what one program teaches must not sway the next
        done = subprocess.run(command, stdout=subprocess.PIPE, env={**os.environ, "XDG_DATA_HOME": data})
    result = json.loads(done.stdout or "{}")
    if done.returncode:
        raise InputError(result.get("error", {}).get("message", "hotloop tune failed"))
    changes = tuple(change["title"] for change in result["changes"])
    return Entry(folder.name, result["verdict"], result["speedup"]["estimate"], changes, result["patch"])


def ranked_first(folder: Path, given: argparse.Namespace) -> Entry:
    with open_bench(load_project(folder)) as bench:
        readings = read_sources(bench, bench.original)
        space = source_space(readings.files, readings.compilations, SourcePolicy(frozenset({"loops"})), None)
        options = (
            (prior_gain, Choice(it.name, option))
            for it in space.dimensions
            for option, prior_gain in zip(it.options, it.prior_gain, strict=True)
        )
        chosen: dict[str, Choice] = {}
        for _, choice in sorted(options, reverse=True):
            is_likely = space.mutations([choice])[0].gain > LEAST_GAIN
            if is_likely and choice.dimension not in chosen and space.allows((*chosen.values(), choice)):
                chosen[choice.dimension] = choice
        point = tuple(chosen.values())
        patch = given.out.resolve() / f"{folder.name}.patch"
        patch.write_bytes(make_deliverable(bench, space.realise(point, ORIGINAL)).patch or b"")
    changes = tuple(change.title for change in space.describe(point))
    return Entry(folder.name, "no change", 1.0, changes, str(patch) if point else None)


def shell(command: str, folder: Path, project: Project) -> bytes:
    env = {**os.environ, **{name: project.fill(value) for name, value in project.env.items()}}
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", project.fill(command)],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode:
        raise ProgramError(f"`{command}` failed:\n{done.stdout[-2000:].decode(errors='replace')}")
    return done.stdout


def built(project: Project, copy: Path, build: str, patch: str | None = None) -> Path:
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(project.root, copy, symlinks=True, ignore=shutil.ignore_patterns(".hotloop"))
    folder = copy / project.folder.relative_to(project.root)
    if patch:
        shell(f"patch -p1 --batch -i {shlex.quote(str(project.folder / patch))}", folder, project)
    shell(build, folder, project)
    return folder


def seconds(project: Project, folder: Path) -> float:
    """By the program's own timer, if it prints one."""
    began = time.perf_counter()
    output = shell(project.confirm_run or project.run, folder, project).decode(errors="replace")
    elapsed, timer = time.perf_counter() - began, project.timer
    if timer is None or timer.pattern.file:
        return elapsed
    reading = float(timer.pattern.regex.findall(output)[0 if timer.takes_first else -1])
    return 1 / reading if timer.is_rate else reading


def builds(
    entry: Entry, project: Project, given: argparse.Namespace
) -> dict[str, tuple[Path, str, str | None]]:
    """For each: its copy, its build command and its patch."""
    found = {"original": (project.build, None), "rival": (given.rival, None)}
    found |= {"tuned": (project.build, entry.patch)} if entry.patch else {}
    return {name: (given.out / entry.program / name, *how) for name, how in found.items()}


def checked(entry: Entry, project: Project, given: argparse.Namespace) -> Entry:
    folders = {name: built(project, *how) for name, how in builds(entry, project, given).items()}
    results = {
        name: shell(given.results, folder, project) for name, folder in folders.items() if given.results
    }
    return replace(entry, differing=tuple(name for name in results if results[name] != results["original"]))


def measured(entry: Entry, project: Project, given: argparse.Namespace) -> Entry:
    inner = project.folder.relative_to(project.root)
    folders = {name: copy / inner for name, (copy, _, _) in builds(entry, project, given).items()}
    times: dict[str, list[float]] = {name: [] for name in folders}
    order, deadline = list(folders), time.monotonic() + parse_duration(given.limit)
    for done in range(1, MOST_ROUNDS + 1):
        order = order[1:] + order[:1]
        for name in order:
            times[name].append(seconds(project, folders[name]))
        if done >= LEAST_ROUNDS:
            gains = {
                name: summarise([a / b for a, b in zip(times["original"], own, strict=True)])
                for name, own in times.items()
            }
            if all(it.is_within(given.precision) for it in gains.values()) or time.monotonic() > deadline:
                break
    median = statistics.median(times["original"])
    return replace(entry, seconds=median, tuned=gains.get("tuned", Measured()), rival=gains["rival"])


def table(entries: Sequence[Entry]) -> str:
    def cell(entry: Entry, name: str) -> str:
        gain = getattr(entry, name)
        interval = f" ({gain.low:.2f} to {gain.high:.2f})" if gain.pairs else f" ({entry.verdict})"
        return f"{gain.estimate:.2f}{interval}{', OTHER RESULTS' * (name in entry.differing)}"

    lines = ["| program | seconds | rival | hotloop | by tune | changes |", "| --- " * 6 + "|"]
    for it in entries:
        cells = (
            it.program,
            f"{it.seconds:.3g}",
            cell(it, "rival"),
            cell(it, "tuned"),
            "" if it.claimed == 1 else f"{it.claimed:.2f}",
        )
        lines.append(f"| {' | '.join(cells)} | {'; '.join(it.changes)} |")
    rival, own = (
        statistics.geometric_mean(getattr(it, name).estimate for it in entries) for name in ("rival", "tuned")
    )
    slower = [it.program for it in entries if it.tuned.high < 1]
    return "\n".join(lines) + (
        f"\n\nGeometric mean of {len(entries)}: rival {rival:.2f}, hotloop {own:.2f}, which is {own / rival:.2f} "
        f"times the rival. Slower with the patch: {', '.join(slower) or 'none'}."
    )


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folders", nargs="*", type=lambda text: Path(text).resolve())
    add("--out", type=Path, required=True, help="a folder for one experiment's results")
    add("--rival", help="the command that builds a folder with the other compiler")
    add("--results", help="a command whose output must be the same in every build")
    add("--first", action="store_true", help="take the changes that are ranked first, without a search")
    add("--no-timing", action="store_true", help="leave timing the builds to a later call")
    add("--budget", default="2m", help="for each folder (default: 2m)")
    add("--tune-options", default="", help="passed to hotloop tune")
    add("--precision", type=float, default=0.05, help="the half-width that the intervals must reach")
    add(
        "--limit",
        default="20s",
        help=f"ends a measurement after its first {LEAST_ROUNDS} rounds (default: 20s)",
    )
    given = parser.parse_args()
    if given.folders and not given.rival:
        parser.error("--rival is needed to measure a folder")
    if len({folder.name for folder in given.folders}) < len(given.folders):
        parser.error("results are stored by folder name, so no two folders may share one")
    return given


def main() -> int:
    given, failures = arguments(), 0
    given.out.mkdir(parents=True, exist_ok=True)
    for folder in given.folders:
        path = given.out / f"{folder.name}.kernel.json"
        print(folder.name, file=sys.stderr, flush=True)
        try:
            if not path.exists():
                documents.save(path, FORMAT, 1, (ranked_first if given.first else tuned)(folder, given))
            if (entry := documents.load(path, FORMAT, 1, Entry)).differing is None:
                documents.save(path, FORMAT, 1, entry := checked(entry, load_project(folder), given))
            if entry.seconds is None and not given.no_timing:
                documents.save(path, FORMAT, 1, measured(entry, load_project(folder), given))
        except HotloopError as error:
            print(f"{folder}: {error}", file=sys.stderr)
            failures += 1
    entries = (documents.load(path, FORMAT, 1, Entry) for path in sorted(given.out.glob("*.kernel.json")))
    if finished := [it for it in entries if it.seconds is not None]:
        print(table(finished))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
