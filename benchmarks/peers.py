"""OpenTuner, given hotloop's own flags, run-time settings, builds and output check.

It times each variant by one plain run and keeps the fastest, as OpenTuner's examples do. Its clock counts
the original's build, but not the learning of its output, and it needs no time to confirm.
"""

import json
import math
import subprocess
import tempfile
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import MissingToolError, ProgramError
from hotloop.lab.bench import Bench
from hotloop.lab.check.first_run import first_run
from hotloop.lab.progress import SILENT
from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.race import Method
from hotloop.lab.workload import Outcome, Workload
from hotloop.tuning.domain import Choice, Point, point
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.spaces.candidate_spaces import CandidateSpaces
from hotloop.tuning.spaces.union import Union

Asker = Generator[dict[str, str], float, None]
"""Yields an option for each dimension, empty for none, and is sent the seconds that they took."""


@dataclass(frozen=True)
class PeerResult:
    best: Point
    trials: int


def peer_space(bench: Bench) -> Union:
    return CandidateSpaces(bench, TuneOptions(spaces=frozenset({"flags", "runtime"})), SILENT).union


def _opentuner(dimensions: dict[str, tuple[str, ...]], python: str) -> Asker:
    command = [python, str(Path(__file__).resolve().with_name("opentuner_asker.py"))]
    with (
        tempfile.TemporaryDirectory() as scratch,  # it writes a log where it runs
        subprocess.Popen(
            command, cwd=scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as child,
    ):
        print(json.dumps(dimensions), file=child.stdin, flush=True)
        try:
            for line in child.stdout:
                print((yield json.loads(line)), file=child.stdin, flush=True)
        except GeneratorExit:
            child.kill()
            raise
    if child.returncode:
        raise MissingToolError(f"OpenTuner did not run with {python}: give --opentuner a Python that has it")


def _without_conflicts(union: Union, options: dict[str, str]) -> Point:
    kept: list[Choice] = []
    for choice in (Choice(*item) for item in options.items() if item[1]):
        if union.allows(point([*kept, choice])):
            kept.append(choice)
    return point(kept)


def search(bench: Bench, union: Union, seconds: float, python: str) -> PeerResult:
    project, budget = bench.project, bench.budget
    workload = Workload(bench, first_run(bench, project.run, project.where("run")))
    bench.run_seconds = workload.seconds
    asker = _opentuner({it.name: it.options for it in union.domain.dimensions}, python)

    def timed(choices: Point) -> float:
        try:
            variant = bench.build(union.realise(choices))
        except ProgramError:
            return math.inf
        [result] = workload.time_round([variant], by=Method.PLAIN, patient=True)
        return result.seconds if result.outcome is Outcome.TIMED else math.inf

    trials, options = [(timed(()), ())], next(asker)
    budget.seconds = budget.spent - bench.original.build.seconds + seconds
    try:
        while budget.left > 0:
            choices = _without_conflicts(union, options)
            trials.append((timed(choices), choices))
            options = asker.send(trials[-1][0])
    except (OutOfTime, StopIteration):
        pass
    finally:
        asker.close()
        budget.seconds = math.inf
    return PeerResult(min(trials)[1], len(trials) - 1)
