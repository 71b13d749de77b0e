"""Screening on simulated times of examples/options: what it drops, and what it costs.

python benchmarks/screening.py [--seeds 20] [--noise 0.05] [--together and|xor]
"""

import argparse
import random
from pathlib import Path
from statistics import median

from threadpoolctl import threadpool_limits

from hotloop.modelling.measuring.runner import order_for
from hotloop.modelling.planning.designs import distinct, plackett_burman
from hotloop.modelling.screening.decart import grow_tree
from hotloop.modelling.screening.encoding import Timed, encode
from hotloop.modelling.screening.screener import Screener
from hotloop.project.loading import load_project
from hotloop.results.modelling.run_journal import RunRecord

EXAMPLE = Path(__file__).parents[1] / "examples" / "options"
RELEVANT = {"cells", "steps", "stencil", "decay", "archive", "audit"}


def simulated_time(point, together):
    """With `xor`, neither of the pair has an effect on average."""
    archive, audit = point["archive"] == "on", point["audit"] == "on"
    pair = archive and audit if together == "and" else archive != audit
    work = 1 + 0.3 * (point["stencil"] == "nine") + 0.12 * (point["decay"] == "on") + 0.25 * pair
    return 0.002 + 2e-9 * float(point["cells"]) ** 2 * float(point["steps"]) * work


class Simulator:
    """Stands in for the runner. As with its journal, a run that was made before is not made again."""

    def __init__(self, seconds, noise, seed):
        self.seconds, self.noise, self.chance, self.readings = seconds, noise, random.Random(seed), {}

    def __call__(self, points, repetitions):
        orders = [order_for(point, repetition) for point in points for repetition in range(repetitions)]
        for order in orders:
            if order not in self.readings:
                seconds = self.seconds(order.point) * self.chance.lognormvariate(0, self.noise)
                self.readings[order] = RunRecord(order, seconds, seconds)
        return [self.readings[order] for order in orders]


def print_saving(project, found, together):
    """What five runs at each point of a design cost, over all options and over those that screening kept."""
    options = {**project.parameters, **project.knobs}
    defaults = {name: choices.default for name, choices in options.items()}

    def one_at_a_time(levels, allows):
        return distinct(defaults | {name: value} for name, values in levels.items() for value in values)

    for design in (plackett_burman, one_at_a_time):
        costs = []
        for names in (options, found.relevant):
            points = design({name: options[name].values for name in names}, project.allows)
            costs.append(
                (5 * len(points), 5 * sum(simulated_time(defaults | each, together) for each in points))
            )
        (runs, seconds), (runs_after, seconds_after) = costs
        print(
            f"{design.__name__}: {runs} runs, {seconds:.1f} s; screened: {found.runs} + {runs_after} runs, "
            f"{found.seconds:.1f} + {seconds_after:.1f} s; saving {1 - (found.seconds + seconds_after) / seconds:.0%}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--noise", type=float, default=0.05)
    parser.add_argument("--together", choices=["and", "xor"], default="and")
    arguments = parser.parse_args()
    project, results, trees_right = load_project(EXAMPLE), [], 0

    def is_right(kept):
        return set(kept) >= RELEVANT and len(set(kept) - RELEVANT) <= 0.1 * (34 - len(RELEVANT))

    for seed in range(arguments.seeds):
        simulator = Simulator(lambda point: simulated_time(point, arguments.together), arguments.noise, seed)
        results.append(found := Screener(project, simulator, seed).run())
        runs = [Timed(order.point, reading.seconds) for order, reading in simulator.readings.items()]
        trees_right += is_right(grow_tree(encode(runs)).options)
        print(
            f"seed {seed}: {found.runs} runs, missed {sorted(RELEVANT - set(found.relevant))}, "
            f"also kept {sorted(set(found.relevant) - RELEVANT)}, verified: {found.usable}",
            flush=True,
        )
    print(
        f"{sum(is_right(found.relevant) for found in results)} of {len(results)} seeds drop no relevant option and "
        f"90% of the others, in a median of {median(found.runs for found in results):g} runs. "
        f"On the same runs the tree alone does so in {trees_right}."
    )
    print_saving(project, results[0], arguments.together)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
