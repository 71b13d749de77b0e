"""Measures points in an order that defeats drift, and keeps each run in the journal."""

import hashlib
import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial

from hotloop.lab.bench import Bench
from hotloop.lab.builds import provenance
from hotloop.lab.calltimes.paths import Probes
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.workspace.trees import File
from hotloop.modelling.measurement.batches import run_batch
from hotloop.project.constraints import typed
from hotloop.results.modelling.run_journal import Order, RunBatch, RunRecord, append_reading, read_readings

Execute = Callable[[RunBatch], Iterable[RunRecord]]
"""Gives a reading for each order of a batch, in any order."""

_SHUFFLES = 60


def order_for(point: Mapping[str, str], repetition: int = 0, stop: int = 0) -> Order:
    return Order(tuple(sorted(point.items())), repetition, stop)


def against_drift(orders: Sequence[Order]) -> list[Order]:
    """Round after round of repetitions, each shuffled so that no parameter rises or falls with time."""
    chance = random.Random(0)
    ranks = _centred_ranks(orders)

    def trend(shuffled: list[Order]) -> float:
        sums = zip(
            *([place * rank for rank in ranks[order]] for place, order in enumerate(shuffled)), strict=True
        )
        return max((abs(math.fsum(column)) for column in sums), default=0.0)

    arranged = []
    for repetition in sorted({order.repetition for order in orders}):
        one_round = [order for order in orders if order.repetition == repetition]
        arranged += min((chance.sample(one_round, len(one_round)) for _ in range(_SHUFFLES)), key=trend)
    return arranged


def _centred_ranks(orders: Sequence[Order]) -> dict[Order, list[float]]:
    ranks: dict[Order, list[float]] = {order: [] for order in orders}
    points = [order.point for order in ranks]
    for name in sorted({name for point in points for name in point}):
        values = [typed(point.get(name, "")) for point in points]
        levels = sorted(set(values), key=lambda value: (isinstance(value, str), value))
        places = [levels.index(value) / len(levels) for value in values]
        mean = math.fsum(places) / len(places)
        for row, place in zip(ranks.values(), places, strict=True):
            row.append(place - mean)
    return ranks


class Runner:
    def __init__(
        self,
        bench: Bench,
        progress: Progress = SILENT,
        *,
        fresh: bool = False,
        execute: Execute | None = None,
    ) -> None:
        """`fresh` reuses no run of an earlier command."""
        self.bench = bench
        self.made: list[RunRecord] = []
        """The runs that this runner made, rather than found in the journal."""
        self.progress = progress
        self._fresh = fresh
        self._execute = execute or partial(run_batch, bench)
        self._known: dict[Probes | None, dict[Order, RunRecord]] = {}
        self._built: dict[Probes | None, list[dict[str, str]]] = defaultdict(list)

    @cached_property
    def _context(self) -> str:
        """Another point may read another input, so every file of the project but its own description counts."""
        tree = self.bench.workspace.pristine.tree
        inputs = (name for name, entry in tree.items() if isinstance(entry, File))
        return provenance.context(self.bench, frozenset(n for n in inputs if self._may_be_input(n)), "wall")

    @staticmethod
    def _may_be_input(name: str) -> bool:
        return not name.endswith(("/hotloop.yaml", ".log", ".out", ".err", ".md", ".jsonl", ".html"))

    def _context_of(self, probes: Probes | None) -> str:
        return hashlib.sha256(repr((self._context, probes)).encode()).hexdigest()[:16]

    def known(self, probes: Probes | None) -> dict[Order, RunRecord]:
        """This command's runs, and those of the journal that succeeded."""
        if probes not in self._known:
            stored = () if self._fresh else read_readings(self.bench.project.folder, self._context_of(probes))
            self._known[probes] = {reading.order: reading for reading in stored if not reading.failure}
        return self._known[probes]

    def timed(self) -> list[RunRecord]:
        """The whole runs that were known or made so far, whatever their probes."""
        timing = (known for probes, known in self._known.items() if not (probes and probes.counts_work))
        return [
            run for known in timing for run in known.values() if not (run.failure or run.calls.is_stopped)
        ]

    def seconds_to_build(self, point: Mapping[str, str], probes: Probes | None) -> float:
        """Nothing, unless a parameter is compiled in and this command has not yet run these values."""
        project = self.bench.project
        built = (project.fill(project.whole_build, setting) for setting in ({}, *self._built[probes]))
        return 0.0 if project.fill(project.whole_build, point) in built else self.bench.original.build.seconds

    def measure(
        self,
        points: Iterable[Mapping[str, str]],
        *,
        repetitions: int = 1,
        probes: Probes | None = None,
        doing: str = "measuring",
    ) -> list[RunRecord]:
        """For each point in turn, its repetitions."""
        orders = [order_for(point, repetition) for point in points for repetition in range(repetitions)]
        return self.fulfil(orders, probes, doing)

    def fulfil(self, orders: Sequence[Order], probes: Probes | None, doing: str) -> list[RunRecord]:
        """Makes the runs that are not known. Raises OutOfTime, after which those that ended are known."""
        known, context = self.known(probes), self._context_of(probes)
        if missing := against_drift([order for order in dict.fromkeys(orders) if order not in known]):
            self.bench.budget.check()
            self.progress.step(f"{doing}: 0 of {len(missing)} runs done" if missing[1:] else doing)
            for done, reading in enumerate(self._execute(RunBatch(tuple(missing), probes)), 1):
                append_reading(self.bench.project.folder, context, reading)
                known[reading.order] = reading
                self.made.append(reading)
                self._built[probes].append(reading.order.point)
                if done < len(missing):
                    self.progress.step(f"{doing}: {done} of {len(missing)} runs done")
                    self.bench.budget.check()  # the jobs that help have no budget of their own
        return [known[order] for order in orders]
