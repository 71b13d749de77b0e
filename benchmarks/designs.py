"""Compares the planned design with the full factorial and Plackett-Burman, and measures what instrumenting costs.

    python benchmarks/designs.py [FOLDER] --size x1 [--tries 3] [--overhead] [--export FILE.jsonl]

FOLDER is any project with numeric parameters. The full factorial is measured once, and the other standard designs
take their points from it. The planned design is made and measured afresh in each try, and its cost includes the runs
that test its deductions and count its work. Errors are against the median of three uninstrumented runs.
"""

import argparse
import statistics
from collections import namedtuple
from dataclasses import replace
from pathlib import Path

from hotloop.lab.bench import open_bench
from hotloop.lab.calltimes.paths import Probes
from hotloop.modelling.campaign import Campaign, analyse
from hotloop.modelling.formats.writing import write_measurements
from hotloop.modelling.growth import Growth
from hotloop.modelling.measuring.exporting import measurements_of
from hotloop.modelling.measuring.runner import Runner
from hotloop.modelling.measuring.table import Table
from hotloop.modelling.planning.dependencies import region_terms
from hotloop.modelling.planning.designs import plackett_burman
from hotloop.modelling.planning.grid import number
from hotloop.modelling.planning.planner import Planner, PlanOptions
from hotloop.modelling.planning.unlisted import between
from hotloop.modelling.taint import analysis
from hotloop.project.loading import load_project
from hotloop.results.taint import current_taint, names_in

EXAMPLE = Path(__file__).parents[1] / "examples" / "two-kernels"
OVERHEAD_PAIRS = 21
Design = namedtuple("Design", "name experiment readings made counted", defaults=[()])


def trial_points(grid, sizes):
    """Three points between the listed values, and each size at twice its largest value."""
    inside = [
        {name: between(values, *values[gap : gap + 2]) or values[gap] for name, values in grid.levels.items()}
        for gap in (1, 2, 3)
    ]
    top = grid.largest()
    return inside, [{**top, name: f"{2 * number(top[name]):g}"} for name in sizes]


def true_seconds(runner, points):
    readings = runner.measure(points, repetitions=3)
    return [statistics.median(run.seconds for run in readings[3 * n : 3 * n + 3]) for n in range(len(points))]


def errors(experiment, total, points, truths):
    return [
        total.predict(experiment.settings(p)).value / truth - 1
        for p, truth in zip(points, truths, strict=True)
    ]


def false_dependencies(experiment, readings, found, taint):
    """Pairs of a function and a parameter in its formula that decides none of its loops, without and with taint."""
    terms = region_terms(taint, found.table.regions.names)
    blind = analyse(Table(replace(experiment, taint=None), readings), Growth())
    return [
        sum(
            len(set(each.composition.regions[name].parameters) - set(names_in(terms[name])))
            for name in found.table.regions.names
            if name in each.composition.regions
        )
        for each in (blind, found)
    ]


def planned_design(bench, taint, target):
    runner = Runner(bench, fresh=True)
    planner = Planner(runner, taint, PlanOptions())
    planner.plan()
    campaign = Campaign(runner, planner.experiment, target)
    campaign.measure(is_prescribed=True, may_add_runs=False)
    return Design("planned", planner.experiment, campaign.readings, runner.made, campaign.counted)


def standard_designs(runner, taint):
    planner = Planner(runner, taint, PlanOptions("full", repetitions=1))
    planner.plan()
    full, grid = planner.experiment, planner.experiment.grid
    pairs = [{**grid.held, **point} for point in plackett_burman(grid.levels, grid.allows)]
    return [
        Design(name, full, readings, readings)
        for name, points in (("full factorial", full.points), ("Plackett-Burman", pairs))
        if (readings := runner.measure(points, probes=full.probes))
    ]


def print_comparison(designs, taint, inside, outside, truths):
    print(
        "| design | points × runs | seconds | cost | error inside | error at twice the size | false: no taint | taint |"
    )
    print("| --- " * 8 + "|")
    for name, experiment, readings, made, counted in designs:
        seconds = sum(run.wall for run in made)
        analysed = analyse(Table(experiment, readings, counted), Growth())
        found = errors(experiment, analysed.composition.total, [*inside, *outside], truths)
        cells = (
            name,
            f"{len({run.order.setting for run in readings})} × {experiment.repetitions}",
            f"{seconds:.1f}",
            f"{seconds / sum(run.wall for run in designs[0].made):.1%}",
            f"{statistics.fmean(map(abs, found[: len(inside)])):.1%}",
            ", ".join(f"{error:+.1%}" for error in found[len(inside) :]),
            *false_dependencies(experiment, readings, analysed, taint),
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def overhead(bench, full):
    """Each instrumented run is compared with a plain run just before or after it."""
    point = {name: values[len(values) // 2] for name, values in full.grid.levels.items()}
    for name, probes, pairs in (
        ("chosen functions", full.probes, OVERHEAD_PAIRS),
        ("every function", Probes(), 3),
    ):
        ratios = []
        for turn in range(pairs):
            runner = Runner(bench, fresh=True)
            order = (None, probes) if turn % 2 else (probes, None)
            runs = {each: runner.measure([point], probes=each)[0] for each in order}
            ratios.append(runs[probes].wall / runs[None].wall)
        low, middle, high = statistics.quantiles(ratios, n=4, method="inclusive")
        functions = len({path.symbols[-1] for path in runs[probes].calls.paths})
        print(
            f"{name} ({functions}) at {point}: {middle:.3f} times the run time, quartiles {low:.3f} to {high:.3f}"
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path, default=EXAMPLE)
    parser.add_argument(
        "--size", action="append", required=True, help="a parameter to extrapolate; may be repeated"
    )
    parser.add_argument("--tries", type=int, default=3)
    parser.add_argument("--overhead", action="store_true")
    parser.add_argument("--export", type=Path, help="write the full factorial's measurements here")
    arguments = parser.parse_args()
    project = load_project(arguments.folder)
    taint = current_taint(project) or analysis.analyse(project)
    with open_bench(project) as bench:
        runner = Runner(bench)
        designs = standard_designs(runner, taint)
        full = designs[0].experiment
        inside, outside = trial_points(full.grid, arguments.size)
        designs += [planned_design(bench, taint, outside[0]) for _ in range(arguments.tries)]
        truths = true_seconds(runner, [*inside, *outside])
        if arguments.overhead:
            overhead(bench, full)
    print_comparison(designs, taint, inside, outside, truths)
    if arguments.export:
        write_measurements(arguments.export, measurements_of(Table(full, designs[0].readings)))


if __name__ == "__main__":
    main()
