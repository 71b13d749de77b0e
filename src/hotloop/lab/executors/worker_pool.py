"""The driver, which searches or plans and writes the journal, and the jobs that take batches from it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from hotloop.lab.progress import Progress
from hotloop.lab.timing.budget import Budget

Batch = TypeVar("Batch")
Item = TypeVar("Item")
_Taken = TypeVar("_Taken", contravariant=True)
_Given = TypeVar("_Given", covariant=True)


class BatchRunner(Protocol[_Taken, _Given]):
    """A project that is built and ready on one job's nodes. All that a batch compares is run there."""

    @property
    def context(self) -> str:
        """Names the sources, tools and processor. A job helps only if its context is the driver's."""

    def run(self, batch: _Taken) -> Iterable[_Given]:
        """What became of a batch. Batches and their items are pickled between jobs."""


Opener = Callable[[int], AbstractContextManager[BatchRunner[Any, Any]]]
"""Makes the runner of the helper with this number. It is pickled too."""


class WorkerPool:
    """A driver with no helpers."""

    def __init__(self, name: str = "") -> None:
        self.name = name or os.urandom(5).hex()
        """Of this one command. A driver that takes over from a lost one keeps it, and so knows its work."""

    def enlist(self, opener: Opener) -> None:
        """Have the helpers set up their stations, now or when they leave the queue."""

    def size(self, own: BatchRunner[Any, Any]) -> int:
        """How many batches can run at once just now."""
        return 1

    def share(self, own: BatchRunner[Batch, Item], batches: Sequence[Batch]) -> Iterator[Item]:
        """The items of all batches, as they come in. The batch of a job that is lost is run again."""
        for batch in batches:
            yield from own.run(batch)

    def dismiss(self) -> None:
        """No more batches will come, so the helpers can give their nodes back."""


@dataclass(frozen=True)
class Driver:
    """What an executor hands to the work that it runs."""

    budget: Budget
    progress: Progress
    workers: WorkerPool
    takes_over: bool = False
    """An earlier driver of this command was lost, and what it journalled is not to be done afresh."""
