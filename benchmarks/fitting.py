"""The fitter beside Extra-P: error at unmeasured points, false growth, intervals and processor time.

    python -m benchmarks fitting --extrap VENV/bin/python
    python -m benchmarks fitting --extrap VENV/bin/python --exponents any --shared 0.5 --cases 20
    python -m benchmarks fitting --extrap VENV/bin/python --cases 14 MEASUREMENTS...

Without files it fits seeded synthetic functions. With files it holds out the largest value of each parameter.
"""

import json
import math
import random
import subprocess
import time
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from statistics import fmean, median

from threadpoolctl import threadpool_limits

from benchmarks.tables import ResultFile, Table
from hotloop.modelling.fitting.fitter import fit_series
from hotloop.modelling.fitting.measurements import Sample, Series
from hotloop.modelling.formats.reader import read_measurements

TABLE = Table(
    "Fitting",
    "Beside Extra-P",
    """Each pair of figures is hotloop's, then that of Extra-P 4.2.5 at its defaults. The synthetic functions
are random sums and products over one to three parameters, with five values each and five runs a point at 1%, 5%
and 10% noise. Their error is at four times the largest value of every parameter. The hard set draws from all of
Extra-P's exponents, and adds an error that a point's runs share.

For real measurements, the largest value of each parameter is held out in turn, for regions with at least 1% of
the time.""",
    "python -m benchmarks fitting",
    key=("measurements",),
)
RANGES = ([4, 8, 16, 32, 64], [10, 20, 30, 40, 50], [32, 64, 128, 256, 512], [2, 4, 6, 8, 10])
EXTRAP_POWERS = sorted({4 / 5, *(n / 4 for n in range(13)), *(n / 3 for n in range(9))})
FACTORS = {
    "common": [(0, 1), (0, 2), (0.5, 0), (1, 0), (1, 1), (1.5, 0), (2, 0), (2, 1), (3, 0)],
    "any": [(power, logs) for power in EXTRAP_POWERS for logs in range(3) if power or logs],
}
LAYOUTS = {1: ["a"], 2: ["ab", "a+b", "a+ab"], 3: ["abc", "a+b+c", "ab+c", "a+bc", "ab+bc"]}
REPETITIONS = 5


@dataclass
class Case:
    names: list[str]
    points: list[list[float]]
    values: list[list[float]]
    targets: list[list[float]]
    truths: list[float]
    new_runs: list[list[float]]
    """At each target."""
    is_constant: bool = False


def synthetic(chance, count, noise, arguments, is_constant):
    names = list("abc"[:count])
    ranges = [chance.choice(RANGES) for _ in names]
    factors = {name: chance.choice(FACTORS[arguments.exponents]) for name in names}
    terms = [] if is_constant else chance.choice(LAYOUTS[count]).split("+")
    coefficients = {term: 10 ** chance.uniform(-1, 2) for term in ["", *terms]}

    def truth(point):
        each = {
            n: x ** factors[n][0] * math.log2(x) ** factors[n][1] for n, x in zip(names, point, strict=True)
        }
        return sum(
            coefficient * math.prod(each[name] for name in term) for term, coefficient in coefficients.items()
        )

    def runs(point):
        mean = truth(point) * chance.gauss(1, arguments.shared * noise)
        return [mean * chance.gauss(1, noise) for _ in range(REPETITIONS)]

    points, target = [list(point) for point in product(*ranges)], [4 * values[-1] for values in ranges]
    return Case(
        names,
        points,
        [runs(point) for point in points],
        [target],
        [truth(target)],
        [runs(target)],
        is_constant,
    )


def held_out(path):
    """A case for each region that takes a hundredth of its metric, and each parameter with five values."""
    measured = read_measurements(path)
    totals = [(series, sum(fmean(sample.values) for sample in series.samples)) for series in measured.series]
    for series, total in totals:
        if (
            "time" not in series.metric
            or total < max(t for s, t in totals if s.metric == series.metric) / 100
        ):
            continue
        levels = {name: {sample.point[name] for sample in series.samples} for name in measured.parameters}
        names = [name for name in levels if len(levels[name]) > 1]
        for name in (name for name in names if len(levels[name]) >= 5):
            rows = [
                ([sample.point[each] for each in names], list(sample.values)) for sample in series.samples
            ]
            kept = [row for row in rows if row[0][names.index(name)] < max(levels[name])]
            out = [row for row in rows if row not in kept and fmean(row[1]) > 0]
            if out:
                (points, values), (targets, runs) = zip(*kept, strict=True), zip(*out, strict=True)
                yield Case(names, points, values, targets, [median(each) for each in runs], runs)


def ours(case):
    def named(point):
        return dict(zip(case.names, map(float, point), strict=True))

    samples = tuple(
        Sample(named(p), tuple(values)) for p, values in zip(case.points, case.values, strict=True)
    )
    started = time.process_time()
    fit = fit_series(Series("main", "time", samples))
    seconds = time.process_time() - started
    found = fit.predict_all([named(point) for point in case.targets])
    return {
        "values": [each.value for each in found],
        "constant": fit.constant,
        "seconds": seconds,
        "found": found,
    }


def theirs(python, cases):
    command = [python, str(Path(__file__).with_name("extrap_peer.py"))]
    given = json.dumps([asdict(case) for case in cases])
    return json.loads(
        subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout
    )


def error(done, side):
    pairs = (pair for trial in done for pair in zip(trial[side]["values"], trial[0].truths, strict=True))
    return median(abs(value / truth - 1) for value, truth in pairs)


def trials(cases, python):
    """Each case, followed by our answer and Extra-P's."""
    return list(zip(cases, map(ours, cases), theirs(python, cases), strict=True))


def cells_of(label, done):
    growing, flat = [t for t in done if not t[0].is_constant], [t for t in done if t[0].is_constant]
    found = [each for case, got, _ in growing for each in zip(got["found"], case.new_runs, strict=True)]
    covered = fmean(each.low <= run <= each.high for each, runs in found for run in runs)
    return {
        "measurements": label,
        "median error": " / ".join(f"{error(growing, side):.2%}" for side in (1, 2)),
        "constants called growing": " / ".join(
            f"{fmean(not trial[side]['constant'] for trial in flat):.1%}" for side in (1, 2) if flat
        ),
        "ms a model": " / ".join(
            f"{1000 * fmean(trial[side]['seconds'] for trial in done):.1f}" for side in (1, 2)
        ),
        "new runs in hotloop's 95% interval": f"{covered:.0%}",
    }


def synthetic_cases(arguments):
    for count, noise in product((1, 2, 3), (0.01, 0.05, 0.1)):
        chance = random.Random(f"{arguments.seed} {count} {noise}")
        for is_constant in [False] * arguments.cases + [True] * (arguments.cases // 2):
            yield synthetic(chance, count, noise, arguments, is_constant)


def add_arguments(parser):
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--extrap", required=True, help="a Python that has Extra-P")
    parser.add_argument("--cases", type=int, default=60, help="fits of each kind, before constants are added")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--exponents", choices=FACTORS, default="common")
    parser.add_argument(
        "--shared", type=float, default=0, help="error common to a point's runs, in units of the noise"
    )


def run(given):
    results, sets = ResultFile(given.results / "fitting.json", TABLE), {}
    for path in given.files:
        cases = list(held_out(path))
        sets[path.stem] = random.Random(given.seed).sample(cases, min(given.cases, len(cases)))
    label = "synthetic, hard" if given.exponents == "any" else "synthetic"
    with threadpool_limits(1):
        for name, cases in (sets or {label: list(synthetic_cases(given))}).items():
            results.add(cells_of(name, trials(cases, given.extrap)))
