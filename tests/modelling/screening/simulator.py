"""Simulated times of examples/options."""

import random
from pathlib import Path

from hotloop.modelling.measurement.runner import order_for
from hotloop.results.modelling.run_journal import RunRecord

EXAMPLE = Path(__file__).parents[3] / "examples" / "options"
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
