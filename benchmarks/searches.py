"""Compares the published searches, and the genetic search's settings, on replayed timings or on simulated programs.

python -m benchmarks.searches lulesh=path/to/journal.jsonl timings.csv
python -m benchmarks.searches --trials 30 60 100
"""

import argparse
import math
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from benchmarks.landscapes import KINDS, Landscape, speedups_after
from benchmarks.replay import Replay, read_recording
from hotloop.errors import HotloopError
from hotloop.tuning.searches.protocol import SearchSettings
from hotloop.tuning.searches.registry import SEARCHES

_DEFAULTS = SearchSettings()
_GENETIC_SETTINGS = {
    "default": _DEFAULTS,
    "population 10": replace(_DEFAULTS, population=10, generations=30),
    "population 40": replace(_DEFAULTS, population=40),
    "no crossover": replace(_DEFAULTS, crossover=0),
    "mutation 0.8": replace(_DEFAULTS, mutation=0.8),
    "no elite or newcomers": replace(_DEFAULTS, elite=0),
    "tournament 4": replace(_DEFAULTS, tournament=4),
}

Programs = Mapping[str, Callable[[int], Landscape]]
"""By name, the landscape that each seed searches."""


@dataclass(frozen=True)
class Entrant:
    label: str
    search: str
    settings: SearchSettings


def gains(
    entrant: Entrant, program: Callable[[int], Landscape], seeds: int, marks: Sequence[int]
) -> list[list[float]]:
    """For each mark, the true log speedup that each seed has reached."""
    runs = []
    for seed in range(seeds):
        landscape = program(seed)
        search = SEARCHES[entrant.search](
            landscape.domain, replace(entrant.settings, seed=seed, trials=marks[-1])
        )
        runs.append([math.log(speedup) for speedup in speedups_after(search, landscape, seed, marks)])
    return [list(column) for column in zip(*runs, strict=True)]


def print_tables(entrants: Sequence[Entrant], programs: Programs, seeds: int, marks: Sequence[int]) -> None:
    """Each entrant is compared with the first, seed by seed."""
    results = {
        (entrant, name): gains(entrant, program, seeds, marks)
        for entrant in entrants
        for name, program in programs.items()
    }
    for index, mark in enumerate(marks):
        print(f"\n| {mark} trials | {' | '.join(programs)} |\n|{' --- |' * (1 + len(programs))}")
        for entrant in entrants:
            cells = [
                _cell(results[entrant, name][index], results[entrants[0], name][index]) for name in programs
            ]
            print(f"| {entrant.label} | {' | '.join(cells)} |")


def _cell(own: Sequence[float], reference: Sequence[float]) -> str:
    leads = [one - other for one, other in zip(own, reference, strict=True)]
    lead = statistics.fmean(leads)
    is_clear = len(leads) > 1 and abs(lead) > 2 * statistics.stdev(leads) / math.sqrt(len(leads))
    return f"{math.exp(statistics.fmean(own)):.3f}" + ((" +" if lead > 0 else " −") if is_clear else "")


def _replayed(arguments: Sequence[str]) -> Programs:
    programs = {}
    for argument in arguments:
        name, _, path = ("", "", argument) if Path(argument).exists() else argument.rpartition("=")
        replay = Replay(path, read_recording(Path(path)))
        options = sum(len(dimension.options) for dimension in replay.domain.dimensions)
        print(f"{name or path}: {len(replay.recorded)} recorded points over {options} options.")
        programs[name or path] = lambda _, replay=replay: replay
    print("Replayed. Every other point's speedup comes from a Gaussian process fitted to the recorded ones.")
    return programs


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "recordings", nargs="*", metavar="[NAME=]FILE", help="journals or tables; none to simulate"
    )
    parser.add_argument("--trials", nargs="+", type=int, default=[100])
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args(arguments)
    if min(options.seeds, *options.trials) < 1:
        parser.error("--seeds and --trials must be at least 1")
    try:
        programs = _replayed(options.recordings) if options.recordings else None
    except HotloopError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    if programs is None:
        print("Simulated. Each seed is another program of its kind.")
        programs = {name: cache(kind) for name, kind in KINDS.items()}
    print(f"Geometric mean over {options.seeds} seeds of the true speedup of the variant ranked first.")
    print("+ and − mark a difference from the first row of more than two standard errors.")
    marks = sorted(set(options.trials))
    names = sorted(SEARCHES, key=lambda name: name != "random")
    print_tables([Entrant(name, name, _DEFAULTS) for name in names], programs, options.seeds, marks)
    genetic = [Entrant(label, "genetic", settings) for label, settings in _GENETIC_SETTINGS.items()]
    print_tables(genetic, programs, options.seeds, marks[-1:])
    return 0


if __name__ == "__main__":
    sys.exit(main())
