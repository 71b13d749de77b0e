"""Shares a design among jobs by whole repetitions, so that a slower node slows every point alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby

from hotloop.lab.bench import Bench
from hotloop.lab.executors.worker_pool import WorkerPool
from hotloop.lab.progress import SILENT, Progress
from hotloop.lab.timing.budget import Budget
from hotloop.lab.workspace.workspace import open_workspace
from hotloop.modelling.measurement.batches import run_batch
from hotloop.modelling.measurement.runner import Runner
from hotloop.project.model import Project
from hotloop.results.modelling.run_journal import RunBatch, RunRecord

_MOST_PILOT_POINTS = 2
"""So few runs are not worth a helper's build."""


class DistributedRunner(Runner):
    def __init__(
        self, bench: Bench, workers: WorkerPool, progress: Progress = SILENT, *, fresh: bool = False
    ) -> None:
        super().__init__(bench, progress, fresh=fresh, execute=self._shared)
        self._workers = workers

    @property
    def context(self) -> str:
        return self._context

    def run(self, batch: RunBatch) -> Iterator[RunRecord]:
        return run_batch(self.bench, batch)

    def _shared(self, batch: RunBatch) -> Iterator[RunRecord]:
        rounds = [tuple(orders) for _, orders in groupby(batch.orders, lambda order: order.repetition)]
        if max(map(len, rounds)) <= _MOST_PILOT_POINTS or self._workers.size(self) == 1:
            return self.run(batch)
        return self._workers.share(self, [replace(batch, orders=orders) for orders in rounds])


@contextmanager
def open_runner(project: Project, helper: int) -> Iterator[DistributedRunner]:
    """In a job that helps."""
    with open_workspace(project, helper) as workspace:
        yield DistributedRunner(Bench(workspace, Budget()), WorkerPool())
