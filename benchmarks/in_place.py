"""What it costs to time a source change in place, and how well two such timings agree."""

import argparse
import math
import os
import statistics
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from benchmarks.subjects import Subject, add_subjects, for_each
from benchmarks.tables import ResultFile, Table
from hotloop.errors import InputError
from hotloop.lab.bench import Bench, open_bench
from hotloop.lab.progress import SILENT
from hotloop.lab.versions.timing import time_versions
from hotloop.project.loading import load_project
from hotloop.tuning.domain import Choice
from hotloop.tuning.engine import policy
from hotloop.tuning.engine.testbed import Purpose, Round
from hotloop.tuning.measurement.in_place import InPlace
from hotloop.tuning.options import SOURCE_SPACES, TuneOptions
from hotloop.tuning.spaces.candidate_spaces import CandidateSpaces

TABLE = Table(
    "The search",
    "Timing source changes in place",
    """The likeliest source changes of each hot nest are built into one program, and [timed
there](reference/search.md#timing-source-changes-in-place) twice. The cost of a change includes its part of the
build. The last column is the median difference between its two timings.""",
    "python -m benchmarks in-place",
    key=("program", "input"),
)


def _clocks() -> tuple[float, float]:
    return time.monotonic(), sum(os.times()[:4])


def _likeliest(bench: Bench) -> tuple[InPlace, Round]:
    candidates = CandidateSpaces(bench, TuneOptions(spaces=SOURCE_SPACES), SILENT)
    candidates.complete()
    in_place, regions = InPlace(candidates), defaultdict(list)
    for dimension in candidates.union.domain.dimensions:
        for option, prior_gain in zip(dimension.options, dimension.prior_gain, strict=True):
            choice = Choice(dimension.name, option)
            regions[in_place.region(choice)].append((-prior_gain, choice))
    regions.pop("", None)
    points = [(it,) for own in regions.values() for _, it in sorted(own)[: policy.IN_PLACE_PER_REGION]]
    return in_place, Round(Purpose.IN_PLACE, (), tuple(points))


def _measure(results: ResultFile, subject: Subject) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_bench(load_project(subject.copy_to(Path(scratch, "copy")))) as bench,
    ):
        bench.run_seconds = bench.run(bench.original).usage.seconds
        in_place, wanted = _likeliest(bench)
        began = _clocks()
        switched = in_place.switched(wanted)
        counts = [len(it) + 1 for it in switched.choices]
        if not counts or not (first := time_versions(bench, switched.recipe, counts)):
            raise InputError("it has no source change that can be timed in place")
        wall, processor = ((end - start) / len(first) for start, end in zip(began, _clocks(), strict=True))
        again = {(it.nest, it.version): it.ratio for it in time_versions(bench, switched.recipe, counts)}
    differences = [abs(math.log(it.ratio / again[it.nest, it.version])) for it in first]
    cells = {
        "changes timed": str(len(first)),
        "seconds each": f"{wall:.2f}",
        "processor seconds each": f"{processor:.2f}",
        "two timings differ by": f"{statistics.median(differences):.1%}",
    }
    results.add(subject.cells | cells)


add_arguments = add_subjects


def run(given: argparse.Namespace) -> None:
    for_each(given.subjects, partial(_measure, ResultFile(given.results / "in-place.json", TABLE)))
