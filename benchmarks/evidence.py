"""How much evidence shortens a search, when each whole suite is left out of it in turn.

    python -m benchmarks.evidence npb=path/to/bt npb=path/to/cg polybench=path/to/gemm lulesh=path/to/lulesh

Each folder is a project that was tuned. Its journal is replayed, so nothing is built or timed, and neither the
user's evidence nor the starting base is read. With an empty base, `auto` still opens with one variant of all that its
spaces expect to pay, so that column shows how much is due to the opening alone. With the program's own tuning as
evidence, nothing has to carry over, so that column shows the most that any base could be expected to save.
"""

import argparse
import math
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from benchmarks.landscapes import races, true_speedup
from benchmarks.replay import Replay
from hotloop.errors import HotloopError, InputError
from hotloop.learning.folders import past_tunings
from hotloop.learning.harvest import PastTuning
from hotloop.learning.priors import advised
from hotloop.results.evidence.cases import Case
from hotloop.tuning.domain import Choice, Dimension, Domain, Observation, Shape
from hotloop.tuning.opening import Opened
from hotloop.tuning.searches.protocol import SearchSettings
from hotloop.tuning.searches.registry import SEARCHES
from hotloop.tuning.trials import point_of

_PART_OF_THE_GAIN = 0.9
_LEAST_GAIN = 1.03


class Smoothed(Replay):
    """Recorded points come from the model too, or the best gain would be the luckiest timing."""

    def __init__(self, past: PastTuning) -> None:
        noise = past.effects.noise
        recording = defaultdict(list)
        for trial in past.trials:
            recording[point_of(trial)].append(Observation(trial.speedup, noise))
        super().__init__(str(past.folder), recording)
        self._gains = {}
        self.best = max(self.speedup(point) or 0 for point in recording)
        self.domain = _as_offered(self.domain, past)


def _as_offered(recorded: Domain, past: PastTuning) -> Domain:
    """The options that were timed, with the promises that their spaces gave them."""
    offered = {dimension.name: dimension for dimension in past.offered.dimensions}

    def restored(dimension: Dimension) -> Dimension:
        if not (known := offered.get(dimension.name)):
            return replace(dimension, promise=())
        options = tuple(option for option in known.promises if option in dimension.options)
        promise = tuple(map(known.promises.get, options))
        return Dimension(known.name, Shape(known.shape), options, promise, known.build_cost, known.region)

    dimensions = tuple(map(restored, recorded.dimensions))
    regions = {dimension.name: dimension.region for dimension in dimensions}
    met = {pair for trial in past.trials for pair in combinations(sorted(point_of(trial)), 2)}

    def may_meet(one: Choice, other: Choice) -> bool:
        """Conflicts are not recorded, so two changes to one nest go together only if they were seen to."""
        region = regions[one.dimension]
        return not region or region != regions[other.dimension] or (one, other) in met

    return Domain(dimensions, lambda point: all(may_meet(*pair) for pair in combinations(sorted(point), 2)))


@dataclass(frozen=True)
class Program:
    suite: str
    past: PastTuning
    case: Case


def trials_needed(landscape: Smoothed, domain: Domain, seed: int, most: int) -> int:
    """Until the variant ranked first is good enough. Whole races count, and a search that fails counts `most`."""
    search = Opened(
        SEARCHES["auto"](domain, SearchSettings(seed=seed, trials=most, build_runs=0)), domain.opening
    )
    target, trials = 1 + _PART_OF_THE_GAIN * (landscape.best - 1), 0
    for points in races(search, landscape, seed):
        trials += len(points)
        if trials >= most or true_speedup(search, landscape) >= target:
            return min(trials, most)
    return most


def _programs(arguments: Sequence[str]) -> list[Program]:
    programs = []
    for argument in arguments:
        suite, named, folder = argument.partition("=")
        if not named:
            raise InputError(f"{argument}: name its suite, as in SUITE={argument}")
        found = [past for past in past_tunings(Path(folder), print) if past.offered.dimensions]
        if found:
            past = max(found, key=lambda past: len(past.trials))
            programs.append(Program(suite, past, past.case()))
        else:
            print(f"{folder} is left out: it has no finished tuning that recorded its offers.")
    if len({program.suite for program in programs}) < 2:
        raise InputError("leaving a suite out needs tunings of at least two")
    return programs


def _geometric_mean(values: Sequence[float]) -> float:
    return math.exp(statistics.fmean(map(math.log, values)))


def print_table(programs: Sequence[Program], seeds: int, most: int) -> None:
    arms: dict[str, Callable[[Domain, Program], Domain]] = {
        "no evidence": lambda domain, _: domain,
        "an empty base": lambda domain, program: advised(domain, program.past.offered, []),
        "its own tuning": lambda domain, program: advised(domain, program.past.offered, [program.case]),
        "the other suites": lambda domain, program: advised(
            domain, program.past.offered, [other.case for other in programs if other.suite != program.suite]
        ),
    }
    print(f"| suite | program | recorded trials | noise | best gain | {' | '.join(arms)} |")
    print(f"|{' --- |' * (5 + len(arms))}")
    means, flat = [], []
    for program in programs:
        past = program.past
        try:
            landscape = Smoothed(past)
        except InputError as error:
            print(f"{error}. It only gives evidence.", file=sys.stderr)
            continue
        if landscape.best < _LEAST_GAIN:
            flat.append(past.folder.name)
            continue
        domains = [arm(landscape.domain, program) for arm in arms.values()]
        runs = [[trials_needed(landscape, domain, seed, most) for seed in range(seeds)] for domain in domains]
        means.append([statistics.fmean(counts) for counts in runs])
        about = (
            program.suite,
            past.folder.name,
            len(past.trials),
            f"{past.effects.noise:.1%}",
            f"{landscape.best:.2f}",
        )
        print(
            f"| {' | '.join(map(str, about))} | {' | '.join(f'{it:.1f}' for it in means[-1])} |", flush=True
        )
    if means:
        overall = [_geometric_mean(column) for column in zip(*means, strict=True)]
        print(f"| geometric mean | | | | | {' | '.join(f'{it:.1f}' for it in overall)} |")
        print(f"\nWith evidence, {overall[-1] / overall[0]:.2f} times the trials: means of {seeds} seeds.")
    if flat:
        print(f"With no gain of {_LEAST_GAIN - 1:.0%} to reach, these only gave evidence: {', '.join(flat)}.")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", metavar="SUITE=FOLDER")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--most", type=int, default=50, help="the trials after which a search is given up")
    options = parser.parse_args(arguments)
    if min(options.seeds, options.most) < 1:
        parser.error("--seeds and --most must be at least 1")
    try:
        print_table(_programs(options.folders), options.seeds, options.most)
    except HotloopError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    return 0


if __name__ == "__main__":
    sys.exit(main())
