"""How fast a search goes on from a very long journal.

python -m benchmarks.resuming --trials 100000
"""

import argparse
import json
import math
import os
import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from hotloop.api.tune import tune
from hotloop.lab.progress import Progress
from hotloop.lab.recipe import Recipe
from hotloop.results.tuning.journal import append_trials, read_trials


class _Stopwatch(Progress):
    def __init__(self) -> None:
        self.began = time.monotonic()
        self.first_batch = math.nan

    def step(self, text: str) -> None:
        if text.startswith("trying") and math.isnan(self.first_batch):
            self.first_batch = time.monotonic() - self.began


def _resume(arguments: argparse.Namespace) -> None:
    """The program costs next to nothing, so the time until its first new batch is that of resuming."""
    knobs = {name: [str(value) for value in range(10)] for name in "ABCDEF"}
    project = {"build": "true", "run": "echo answer 42; : {A} {B} {C} {D} {E} {F}", "knobs": knobs}
    draw = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_DATA_HOME"] = str(Path(folder, ".hotloop", "data"))  # away from the user's evidence
        Path(folder, "hotloop.yaml").write_text(json.dumps(project))
        tune(folder, space="knobs", search="random", trials=1, threshold=99)
        first = next(read_trials(journal := Path(folder, ".hotloop", "journal.jsonl")))
        trials = []
        for number in draw.sample(range(1, 10**6), arguments.trials - 1):
            values = {name: digit for name, digit in zip(knobs, f"{number:06}", strict=True) if digit != "0"}
            choices = tuple((f"knob:{name}", value) for name, value in values.items())
            speedup = math.exp(draw.gauss(0.002 * sum(map(int, values.values())) - 0.05, 0.02))
            recipe = Recipe(knobs=values).digest
            trials.append(replace(first, choices=choices, recipe=recipe, speedup=speedup, binary=recipe))
        append_trials(journal, trials)
        del trials
        watch = _Stopwatch()
        tuning = tune(
            folder, space="knobs", search=arguments.search, trials=arguments.trials + 5, progress=watch
        )
    print(
        f"{tuning.trials.reused} trials reused by {arguments.search}: first new batch after {watch.first_batch:.1f} s, "
        f"verdict and report after {time.monotonic() - watch.began:.1f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--search", default="auto")
    parser.add_argument("--trials", type=int, default=100_000)
    _resume(parser.parse_args())
