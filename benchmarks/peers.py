"""OpenTuner and random search, given hotloop's own flags, run-time settings, builds and output check.

They time each variant by one plain run and keep the fastest, as OpenTuner's examples do. Their clock counts
the original's build, but not the learning of its output, and they need no time to confirm.
"""

import json
import math
import random
import subprocess
import tempfile
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import MissingToolError, ProgramError
from hotloop.lab.bench import Bench
from hotloop.lab.progress import SILENT
from hotloop.lab.timing.budget import OutOfTime
from hotloop.lab.timing.race import Method
from hotloop.lab.workload import Outcome, Workload, first_run
from hotloop.tuning.domain import Choice, Point, point
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.spaces.candidate_spaces import CandidateSpaces
from hotloop.tuning.spaces.union import Union

Asker = Generator[dict[str, str], float, None]
"""Yields an option for each dimension, empty for none, and is sent the seconds that they took."""


@dataclass(frozen=True)
class Step:
    at: float
    choices: Point
    seconds: float | None


def peer_space(bench: Bench) -> Union:
    return CandidateSpaces(bench, TuneOptions(spaces=frozenset({"flags", "runtime"})), SILENT).union


def at_random(dimensions: dict[str, tuple[str, ...]], seed: int) -> Asker:
    chance = random.Random(seed)
    while True:
        yield {name: chance.choice(("", *options)) for name, options in dimensions.items()}


def from_opentuner(dimensions: dict[str, tuple[str, ...]], seed: int, python: str) -> Asker:
    command = [python, str(Path(__file__).resolve().with_name("opentuner_asker.py")), str(seed)]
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


def search(bench: Bench, union: Union, tool: str, seconds: float, seed: int, python: str) -> list[Step]:
    project, budget = bench.project, bench.budget
    workload = Workload(bench, first_run(bench, project.run, project.where("run")))
    bench.run_seconds = workload.seconds
    dimensions = {dimension.name: dimension.options for dimension in union.domain.dimensions}
    asker = at_random(dimensions, seed) if tool == "random" else from_opentuner(dimensions, seed, python)

    def timed(choices: Point) -> float | None:
        try:
            variant = bench.build(union.realise(choices))
        except ProgramError:
            return None
        [result] = workload.time_round([variant], by=Method.PLAIN, patient=True)
        return result.seconds if result.outcome is Outcome.TIMED else None

    began = budget.spent - bench.original.build.seconds
    budget.seconds = began + seconds
    steps = []
    try:
        steps.append(Step(0.0, (), timed(())))
        options = next(asker)
        while budget.left > 0:
            choices = _without_conflicts(union, options)
            took = timed(choices)
            steps.append(Step(budget.spent - began, choices, took))
            options = asker.send(took or math.inf)
    except (OutOfTime, StopIteration):
        pass
    finally:
        asker.close()
        budget.seconds = math.inf
    return steps


def best_after(steps: list[Step], seconds: float) -> Point:
    timed = [step for step in steps if step.at <= seconds and step.seconds]
    return min(timed, key=lambda step: step.seconds).choices if timed else ()
