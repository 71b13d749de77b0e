"""What it costs to time a source candidate in place, and how well two such timings agree.

python benchmarks/in_place.py FOLDER
"""

import argparse
import math
import os
import statistics
import time
from collections import defaultdict

from hotloop.lab.bench import open_bench
from hotloop.lab.progress import SILENT
from hotloop.lab.versions.timing import time_versions
from hotloop.project.loading import load_project
from hotloop.tuning.domain import Choice
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.testbed import Purpose, Round
from hotloop.tuning.measurement.in_place import InPlace
from hotloop.tuning.options import SOURCE_SPACES, TuneOptions
from hotloop.tuning.spaces.candidate_spaces import CandidateSpaces


def _clocks() -> tuple[float, float]:
    return time.monotonic(), sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    with open_bench(load_project(parser.parse_args().folder)) as bench:
        bench.run_seconds = bench.run(bench.original).usage.seconds
        candidates = CandidateSpaces(bench, TuneOptions(spaces=SOURCE_SPACES), SILENT)
        candidates.complete()
        in_place, regions = InPlace(candidates), defaultdict(list)
        for dimension in candidates.union.domain.dimensions:
            for option, prior_gain in zip(dimension.options, dimension.prior_gain, strict=True):
                choice = Choice(dimension.name, option)
                regions[in_place.region(choice)].append((-prior_gain, choice))
        regions.pop("", None)
        points = [(it,) for own in regions.values() for _, it in sorted(own)[: policy.IN_PLACE_PER_REGION]]
        began = _clocks()
        switched = in_place.switched(Round(Purpose.IN_PLACE, (), tuple(points)))
        counts = [len(it) + 1 for it in switched.choices]
        first = time_versions(bench, switched.recipe, counts)
        wall, processor = (
            (end - start) / max(len(first), 1) for start, end in zip(began, _clocks(), strict=True)
        )
        again = {(it.nest, it.version): it.ratio for it in time_versions(bench, switched.recipe, counts)}
    print("| nest | change | share | time over the original's | error | again |\n|" + " --- |" * 6)
    for it in sorted(first, key=lambda it: (it.nest, it.version)):
        place, title = switched.choices[it.nest][it.version - 1]
        cells = (
            f"{it.share:.0%} | {it.ratio:.3f} | {it.error or math.nan:.1%} | {again[it.nest, it.version]:.3f}"
        )
        print(f"| {place} | {title} | {cells} |")
    differences = [abs(math.log(it.ratio / again[it.nest, it.version])) for it in first]
    print(
        f"\n{len(first)} of {len(points)} candidates, each in {wall:.2f} s and {processor:.2f} s of processor time."
    )
    if differences:
        print(f"Two timings differ by {statistics.median(differences):.1%} in the median.")


if __name__ == "__main__":
    main()
