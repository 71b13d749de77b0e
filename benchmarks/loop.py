"""The search loop on simulated programs, with recorded noise: its errors, its gains, and its use of many jobs.

python -m benchmarks loop errors --seeds 1000
python -m benchmarks loop gains --seeds 20
python -m benchmarks loop jobs --seeds 4
"""

import argparse
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from benchmarks.landscapes import KINDS, Program
from benchmarks.simulation import Machine, simulate
from benchmarks.tables import ResultFile, Table
from hotloop.tuning.domain import Dimension, DimensionShape
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.searches.protocol import SearchSettings

_JOBS = (1, 4, 16, 64)
_AMPLE = 7200.0
ERRORS = Table(
    "The search",
    "False gains",
    """The real search runs on a simulated clock, with noise that was recorded on a shared two-core virtual
machine, or 0.4 of it. In that recording the ratio of two plain runs varies by 17%. A program has 20 changes, a
build takes 2 s and a run 0.5 s, and the budget is one minute or five. The simulation also lets
[races](trust.md#how-speed-is-measured) flatter every run-time setting by 5%. The last two columns count the searches
that end `faster`.""",
    "python -m benchmarks loop errors",
    key=("true gains",),
)
GAINS = Table(
    "The search",
    "Gains on simulated programs",
    """The real search runs on a simulated clock, with half the recorded noise. The programs' gains overlap,
hotloop's estimates of them are far off, and some changes fail. The search's constants were chosen on these
programs.""",
    "python -m benchmarks loop gains",
    key=("program", "budget"),
)
JOBS = Table(
    "The search",
    "Many jobs",
    """The real search runs on a simulated clock until nothing is left to try. The programs have 30 settings and
12 hot nests, a build takes 5 s and a run 1 s. "Search" leaves out setting up and confirming, which one job does
alone. Each change that is kept starts another step, in which every job must first build the variant that it
compares with. That limits what more jobs gain.""",
    "python -m benchmarks loop jobs",
    key=("jobs",),
)


def options(seed: int, budget: float | None, **more: object) -> TuneOptions:
    return TuneOptions(budget=budget, settings=SearchSettings(seed=seed), **more)


def switches(gains: Sequence[float], seed: int = 0) -> Program:
    """Changes with these log gains. Every fourth is a run-time setting, and priors say nothing of the truth."""
    draw, program = random.Random(seed), Program(0.0, [1.0], layout=0.0)
    for number, gain in enumerate(gains):
        kind, cost = ("flag", 1.0) if (number + 1) % 4 else ("env", 0.0)
        prior_gain = draw.choice((0.01, 0.03, 0.08))
        program.add(
            Dimension(f"{kind}{number:02}", DimensionShape.SWITCH, ("on",), (prior_gain,), cost), [{0: gain}]
        )
    return program


@dataclass(frozen=True)
class Errors:
    seeds: int
    false_gains: int
    """Searches over idle changes alone that ended with a confirmed gain."""
    results: int
    with_idle_change: int
    covered: int
    """Results whose interval holds their true gain."""


def errors(seeds: int) -> Errors:
    """Twenty changes, for a minute or five. Races flatter every run-time setting by 5%."""
    false_gains = results = with_idle_change = covered = 0
    for seed in range(seeds):
        draw = random.Random(seed)
        machine = Machine(build=2.0, run=0.5, noise=draw.choice((1.0, 0.4)), race_bias=1.05)
        chosen = options(seed, draw.choice((60.0, 300.0)))
        false_gains += bool(simulate(switches([0.0] * 20, seed), machine, chosen).point)
        gains = draw.sample([0.3, 0.12, 0.05] + [0.0] * 17, 20)
        found = simulate(switches(gains, seed), machine, chosen)
        if incumbent := found.loop.standings.incumbent:
            results += 1
            with_idle_change += bool(found.idle)
            covered += incumbent.comparison.speedup.low <= found.speedup <= incumbent.comparison.speedup.high
    return Errors(seeds, false_gains, results, with_idle_change, covered)


def _measure_errors(results: ResultFile, seeds: int) -> None:
    found = errors(seeds)
    results.add({"true gains": "none", "searches": str(seeds), "end `faster`": str(found.false_gains)})
    results.add(
        {
            "true gains": "35%, 13% and 5%",
            "searches": str(seeds),
            "end `faster`": str(found.results),
            "results with a change that does nothing": str(found.with_idle_change),
            "intervals that hold the true gain": str(found.covered),
        }
    )


def _measure_gains(results: ResultFile, seeds: int) -> None:
    for kind, budget in product(("flags", "kernel", "application", "knobs"), (60.0, 300.0)):
        runs = [
            simulate(KINDS[kind](seed), Machine(noise=0.5), options(seed, budget)) for seed in range(seeds)
        ]
        results.add(
            {
                "program": kind,
                "budget": f"{budget:g} s",
                "searches": str(seeds),
                "true speed-up": f"{statistics.geometric_mean(it.speedup for it in runs):.2f}",
                "changes": f"{statistics.fmean(len(it.point) for it in runs):.1f}",
                "results with a change that does nothing": str(sum(bool(it.idle) for it in runs)),
            }
        )


@dataclass(frozen=True)
class Scaled:
    searching: float
    """Seconds until nothing is left to try, without setting up and confirming, which one job does."""
    in_all: float
    speedup: float


def scaled(jobs: int, seeds: int, kind: str = "application") -> Scaled:
    machine = Machine(build=5.0, run=1.0, noise=0.5, jobs=jobs)
    runs = [simulate(KINDS[kind](seed), machine, options(seed, _AMPLE)) for seed in range(seeds)]
    rows = [
        (
            it.testbed.budget.spent - it.setup_seconds - it.testbed.seconds_confirming,
            it.testbed.budget.spent,
            it.speedup,
        )
        for it in runs
    ]
    return Scaled(*map(statistics.geometric_mean, zip(*rows, strict=True)))


def _measure_jobs(results: ResultFile, seeds: int) -> None:
    alone = None
    for jobs in _JOBS:
        found = scaled(jobs, seeds)
        alone = alone or found.searching
        results.add(
            {
                "jobs": str(jobs),
                "searches": str(seeds),
                "search": f"{found.searching:.0f} s",
                "times as fast": f"{alone / found.searching:.1f}",
                "whole command": f"{found.in_all:.0f} s",
                "true speed-up": f"{found.speedup:.2f}",
            }
        )


_EXPERIMENTS = {
    "errors": (ERRORS, _measure_errors),
    "gains": (GAINS, _measure_gains),
    "jobs": (JOBS, _measure_jobs),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("experiment", choices=_EXPERIMENTS)
    parser.add_argument("--seeds", type=int, default=20)


def run(given: argparse.Namespace) -> None:
    table, measure = _EXPERIMENTS[given.experiment]
    measure(ResultFile(given.results / f"loop-{given.experiment}.json", table), given.seeds)
