"""The search loop on simulated programs, with recorded noise: its errors, its gains, and its use of many jobs.

python -m benchmarks.loop errors --seeds 1000
python -m benchmarks.loop gains --seeds 20
python -m benchmarks.loop jobs --seeds 10
"""

import argparse
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.landscapes import KINDS, Program
from benchmarks.simulation import Machine, simulate
from hotloop.tuning.domain import Dimension, DimensionShape
from hotloop.tuning.options import TuneOptions
from hotloop.tuning.searches.protocol import SearchSettings

_JOBS = (1, 4, 16, 64)
_AMPLE = 7200.0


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


def _print_errors(seeds: int) -> None:
    found = errors(seeds)
    print(f"{found.false_gains} of {seeds} searches over idle changes ended `faster`.")
    print(
        f"Of {found.results} results with three useful changes among 20, {found.with_idle_change} hold an idle one,"
    )
    print(f"and the interval of {found.covered} holds the true gain.")


def _print_gains(seeds: int) -> None:
    print("| program | budget | true speed-up | changes | results with an idle change |\n|" + " --- |" * 5)
    for kind in ("flags", "kernel", "application", "knobs"):
        for budget in (60.0, 300.0):
            runs = [
                simulate(KINDS[kind](seed), Machine(noise=0.5), options(seed, budget))
                for seed in range(seeds)
            ]
            speedup = statistics.geometric_mean(run.speedup for run in runs)
            changes = statistics.fmean(len(run.point) for run in runs)
            print(
                f"| {kind} | {budget:g} s | {speedup:.2f} | {changes:.1f} | {sum(bool(it.idle) for it in runs)} |"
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


def _print_jobs(seeds: int) -> None:
    print("| jobs | search | times as fast | whole command | true speed-up |\n|" + " --- |" * 5)
    alone = None
    for jobs in _JOBS:
        found = scaled(jobs, seeds)
        alone = alone or found.searching
        cells = f"{found.searching:.0f} s | {alone / found.searching:.1f} | {found.in_all:.0f} s | {found.speedup:.2f}"
        print(f"| {jobs} | {cells} |", flush=True)


if __name__ == "__main__":
    experiments = {"errors": _print_errors, "gains": _print_gains, "jobs": _print_jobs}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    experiments[arguments.experiment](arguments.seeds)
