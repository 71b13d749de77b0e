"""Tunes programs with hotloop or with another tuner, and times each result by plain runs.

    python -m benchmarks tune --work DIR --budget 5m FOLDER:NAME:INPUT...
    python -m benchmarks tune --work DIR --budget 5m --options='--rtol 1e-9' FOLDER:NAME:INPUT...
    python -m benchmarks tune --work DIR --budget 5m --python OTHER/bin/python FOLDER:NAME:INPUT...
    python -m benchmarks tune --work DIR --budget 5m --opentuner VENV/bin/python FOLDER:NAME:INPUT...
    python -m benchmarks tune --work DIR --rival 'Polly:make CC="clang -mllvm -polly"' FOLDER:NAME:INPUT...

The folders are only read. A row that the result file has is not measured again, and each finished step of a row is
kept under --work. So the same command goes on where it stopped.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from benchmarks import peers, plain_runs
from benchmarks.subjects import Subject, add_subjects, for_each
from benchmarks.tables import Cells, Origin, Ratio, ResultFile, Table, commit_of, here_and_now
from hotloop.errors import InputError, ProgramError
from hotloop.lab.bench import open_bench
from hotloop.project.durations import parse_duration
from hotloop.project.loading import load_project
from hotloop.results.storage import documents
from hotloop.results.tuning.result import load_tuning, stored_tunings

Step = TypeVar("Step")
TABLE = Table(
    "Tuning",
    "Real programs",
    """Each row is one search on a fresh copy, against the program's own optimised build. The budget covers the
whole command, the first build included. Without `--rtol`, every result keeps every bit of the output.

"Confirmed" is the speed-up that `tune` reported. The last three columns are from further plain runs in
alternating order, timed by the benchmark itself. "Plain runs" is the whole result, and "patch alone" only its
source changes. For "after apply", the result was applied, `.hotloop` deleted and the folder moved, and the
program was then built and run without hotloop. A 1.00 without an interval means that there was nothing
to time: no result, or no source change in it.""",
    "python -m benchmarks tune",
    key=("program", "input", "tuner", "budget", "options"),
    means_by=("tuner", "budget", "options"),
    headline="Applications",
)
TABLES = {
    "tune": TABLE,
    "tune-muppet": replace(
        TABLE,
        title="The ten programs of the MUPPET paper",
        method="The method is as above. Each program has one thread, so no change to its use of threads can pay.",
        command="python -m benchmarks tune --name tune-muppet",
        headline="Benchmark programs",
    ),
    "tune-opentuner": replace(
        TABLE,
        title="One minute, beside OpenTuner",
        method="""The method is as above. OpenTuner's default search gets hotloop's compiler flags, run-time settings,
builds and output check. It times each variant once, keeps the fastest, and spends none of its budget on confirming.""",
        command="python -m benchmarks tune --name tune-opentuner",
        headline="",
    ),
}
NO_CHANGE = Ratio(1.0)


@dataclass(frozen=True)
class Measured:
    cells: Cells
    details: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Attempt:
    """The work on one row, in a folder of its own."""

    subject: Subject
    place: Path
    given: argparse.Namespace

    def once(self, name: str, kind: type[Step], work: Callable[[], Step]) -> Step:
        path = self.place / f"{name}.json"
        if not path.exists():
            documents.save(path, "benchmark-step", 1, work())
        return documents.load(path, "benchmark-step", 1, kind)

    def fresh_copy(self, name: str) -> Path:
        return self.subject.copy_to(self.place / name)

    def hotloop(self, *arguments: str) -> dict:
        """What it says on the way goes to a log beside the copies."""
        with (self.place / "hotloop.log").open("a") as log:
            command = [self.given.python or sys.executable, "-m", "hotloop", *arguments, "--json"]
            folder = self.subject.folder_in(self.place / "tuned")
            done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=log)
        if done.returncode:
            said = json.loads(done.stdout or "{}").get("error", {}).get("message", f"see {log.name}")
            raise ProgramError(f"hotloop {arguments[0]} failed: {said}")
        return json.loads(done.stdout)

    def against_the_original(self, other: plain_runs.Timed) -> Ratio:
        project = load_project(self.subject.folder)
        original = plain_runs.built_by_shell(project, self.fresh_copy("original"), project.whole_build, {})
        return plain_runs.speedups(original, [other], self.given.pairs)[0]


def _search(attempt: Attempt) -> Measured:
    folder, given = attempt.fresh_copy("tuned"), attempt.given
    attempt.hotloop("tune", "--no-evidence", "--budget", given.budget, *shlex.split(given.options))
    tuning = load_tuning(stored_tunings(folder)[-1])
    is_faster, speedup = tuning.verdict == "faster", tuning.speedup
    confirmed = Ratio(*(round(it, 4) for it in (speedup.estimate, speedup.low, speedup.high)))
    changes = [change.title for change in tuning.changes] if is_faster else []
    return Measured(
        {
            "verdict": tuning.verdict,
            "confirmed": confirmed if is_faster else NO_CHANGE,
            "changes": str(len(changes)),
        },
        {"changes": changes, "trials": tuning.trials.new, "seconds": round(tuning.seconds.total)},
    )


def _rebuilt(attempt: Attempt) -> Measured:
    folder = attempt.subject.folder_in(attempt.place / "tuned")
    tuning = load_tuning(stored_tunings(folder)[-1])
    with open_bench(load_project(folder)) as bench:
        original = plain_runs.built_by_hotloop(bench, bench.original.recipe)
        _, bench.run_seconds = original()
        whole, patch = plain_runs.whole_result(bench, tuning), plain_runs.patch_alone(bench, tuning)
        recipes = [whole, patch] if tuning.patch and patch != whole else [whole]
        builds = [plain_runs.built_by_hotloop(bench, recipe) for recipe in recipes]
        found = plain_runs.speedups(original, builds, attempt.given.pairs)
    return Measured({"plain runs": found[0], "patch alone": found[-1] if tuning.patch else NO_CHANGE})


def _applied(attempt: Attempt) -> Measured:
    applied = attempt.hotloop("apply")
    return Measured({}, {"knobs": applied["knobs"], **(applied["delivery"] or {})})


def _kept(attempt: Attempt) -> Measured:
    applied = attempt.once("applied", Measured, partial(_applied, attempt)).details
    tuned, moved = attempt.place / "tuned", attempt.place / "moved-elsewhere"
    if tuned.exists():
        tuned.rename(moved)
    folder, project = attempt.subject.folder_in(moved), load_project(attempt.subject.folder)
    if (folder / ".hotloop").exists():
        shutil.rmtree(attempt.place / "results", ignore_errors=True)
        shutil.copytree(folder / ".hotloop" / "results", attempt.place / "results")
        shutil.rmtree(folder / ".hotloop")
    build = applied.get("build") or project.whole_build
    kept = plain_runs.built_by_shell(project, folder, build, applied["knobs"], applied.get("env_file"))
    return Measured({"after apply": attempt.against_the_original(kept)})


def _by_hotloop(attempt: Attempt) -> Measured:
    """Another hotloop's `apply` is not tried."""
    found = attempt.once("search", Measured, partial(_search, attempt))
    timed: Cells = dict.fromkeys(("plain runs", "patch alone", "after apply"), NO_CHANGE)
    if found.cells["verdict"] == "faster":
        timed |= attempt.once("rebuilt", Measured, partial(_rebuilt, attempt)).cells
        if not attempt.given.python:
            timed |= attempt.once("kept", Measured, partial(_kept, attempt)).cells
    if attempt.given.python:
        del timed["after apply"]
    return Measured(found.cells | timed, found.details)


def _by_opentuner(attempt: Attempt) -> Measured:
    given = attempt.given
    with open_bench(load_project(attempt.fresh_copy("tuned"))) as bench:
        space = peers.peer_space(bench)
        search = partial(peers.search, bench, space, parse_duration(given.budget), given.opentuner)
        found, speedup = attempt.once("search", peers.PeerResult, search), NO_CHANGE
        if found.best:
            original = plain_runs.built_by_hotloop(bench, bench.original.recipe)
            _, bench.run_seconds = original()
            best = plain_runs.built_by_hotloop(bench, space.realise(found.best))
            (speedup,) = plain_runs.speedups(original, [best], given.pairs)
    changes = [choice.option for choice in found.best]
    return Measured(
        {"changes": str(len(changes)), "plain runs": speedup}, {"changes": changes, "trials": found.trials}
    )


def _by_rival(attempt: Attempt) -> Measured:
    project, build = load_project(attempt.subject.folder), attempt.given.rival.partition(":")[2]
    rival = plain_runs.built_by_shell(project, attempt.fresh_copy("rival"), build, {})
    return Measured({"plain runs": attempt.against_the_original(rival)})


def _tuner(given: argparse.Namespace) -> tuple[Cells, Callable[[Attempt], Measured]]:
    if given.rival:
        return {"tuner": given.rival.partition(":")[0], "budget": "", "options": ""}, _by_rival
    if given.opentuner:
        return {"tuner": "OpenTuner", "budget": given.budget, "options": ""}, _by_opentuner
    name = f"hotloop at {commit_of(given.python)}" if given.python else "hotloop"
    return {"tuner": name, "budget": given.budget, "options": given.options}, _by_hotloop


def _measure(given: argparse.Namespace, subject: Subject) -> None:
    results = ResultFile(given.results / f"{given.name}.json", TABLES.get(given.name, TABLE))
    tuner, work = _tuner(given)
    if results.has(subject.cells | tuner) and not given.again:
        return
    attempt = Attempt(subject, subject.work_folder(given.work, tuner), given)
    if given.again:
        shutil.rmtree(attempt.place, ignore_errors=True)
    print(f"{subject.name}, {tuner['tuner']}: working in {attempt.place}", file=sys.stderr, flush=True)
    origin = attempt.once("origin", Origin, here_and_now)
    found = work(attempt)
    results.add(subject.cells | tuner | found.cells, origin, pairs=given.pairs, **found.details)


def _python(text: str) -> str:
    """Not resolved, since a virtual environment is known by the path of its link."""
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"there is no program {text}")
    return str(Path(found).absolute())


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_subjects(parser)
    add = parser.add_argument
    add("--work", type=Path, required=True, metavar="DIR", help="for the copies and the finished steps")
    add("--budget", default="5m", help="of each search (default: 5m)")
    add("--options", default="", help="further options of hotloop tune")
    add("--pairs", type=int, default=5, help="plain runs of each build (default: 5)")
    add("--again", action="store_true", help="start afresh, and replace the rows that are there")
    add("--name", default="tune", help="of the result file (default: tune)")
    other = parser.add_mutually_exclusive_group().add_argument
    other("--python", type=_python, help="tune with the hotloop of this Python")
    other("--opentuner", type=_python, metavar="PYTHON", help="tune with the OpenTuner of this Python")
    other("--rival", metavar="NAME:COMMAND", help="tune nothing, and time the build that this command makes")


def run(given: argparse.Namespace) -> None:
    parse_duration(given.budget)
    if given.pairs < 2:
        raise InputError("An interval needs --pairs 2 or more.")
    if given.options and (given.opentuner or given.rival):
        raise InputError("--options are hotloop's. To give OpenTuner a tolerance, put it in hotloop.yaml.")
    for_each(given.subjects, partial(_measure, given))
