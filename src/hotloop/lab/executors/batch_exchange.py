"""Both ends of the exchange of batches between the driver's job and the others."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hotloop.errors import HotloopError
from hotloop.lab.executors.mailbox import JobExit, Mailbox, pauses
from hotloop.lab.executors.worker_pool import Batch, BatchRunner, Item, Opener, WorkerPool
from hotloop.lab.progress import Progress

_LONGEST_PAUSE = 2.0
_OTHER_CONTEXT = (
    "its processor, compilers or sources differ from the first job's. Set `slurm.constraint` to one kind of "
    "node, and leave the sources alone while jobs wait in the queue"
)


class JobPool(WorkerPool):
    def __init__(self, box: Mailbox, term: int, progress: Progress) -> None:
        super().__init__(box.folder.name)
        self._box = box
        self._term = term
        self._progress = progress
        self._met: set[int] = set()
        self._idle: list[int] = []
        self._serial = 0

    def enlist(self, opener: Opener) -> None:
        self._box.put(f"call-{self._term}", opener)

    def dismiss(self) -> None:
        self._box.put(f"call-{self._term}", JobExit.DONE)

    def size(self, own: BatchRunner[Any, Any]) -> int:
        prefix = f"ready-{self._term}-"
        names = (name for name in os.listdir(self._box.folder) if name.startswith(prefix))
        for job in sorted({int(name.removeprefix(prefix)) for name in names} - self._met):
            self._met.add(job)
            if self._box.get(f"{prefix}{job}") == own.context:
                self._idle.append(job)
            else:
                self._send_away(job)
        self._idle = [job for job in self._idle if not self._box.is_gone(job)]
        return 1 + len(self._idle)

    def _failure(self, job: int) -> Exception | None:
        ready = self._box.get(f"ready-{self._term}-{job}")
        return ready if isinstance(ready, Exception) else None

    def _send_away(self, job: int) -> None:
        self._box.put(f"batch-{self._term}-{job}", JobExit.DONE)
        self._progress.note(f"A job cannot help, and ends: {self._failure(job) or _OTHER_CONTEXT}")

    def share(self, own: BatchRunner[Batch, Item], batches: Sequence[Batch]) -> Iterator[Item]:
        waiting = deque(batches)
        out: dict[int, tuple[int, Batch]] = {}
        for _ in pauses(_LONGEST_PAUSE):
            while self._idle and len(waiting) > 1:
                self._serial += 1
                job = self._idle.pop()
                out[job] = self._serial, waiting.pop()
                self._box.put(f"batch-{self._term}-{job}", out[job])
            if waiting:
                yield from own.run(waiting.popleft())
            for job, (serial, batch) in list(out.items()):
                is_gone = self._box.is_gone(job)  # first, since a job may reply and then go
                reply = self._box.get(f"reply-{self._term}-{job}")
                if reply and reply[0] == serial:
                    self._idle.append(job)
                    del out[job]
                    yield from reply[1]
                elif is_gone or self._failure(job):
                    waiting.append(batch)
                    del out[job]
                    if self._failure(job):
                        self._send_away(job)
            if not waiting and not out:
                return


def assist(box: Mailbox, term: int, job: int, is_over: Callable[[], bool]) -> bool:
    """Take batches until the driver's term `is_over`. Returns False if the driver sent this job away."""

    def news(name: str, seen: object = None) -> Any:
        """The next message of this name, or None at the end of the term."""
        for _ in pauses(_LONGEST_PAUSE):
            if is_over():
                break
            if box.get(f"call-{term}") is JobExit.DONE:
                return JobExit.DONE
            if (message := box.get(name)) and not (isinstance(message, tuple) and message[0] == seen):
                return message
        return None

    message, serial = news(f"call-{term}"), None
    if not callable(message):
        return message is None
    try:
        with message(job) as runner:
            box.put(f"ready-{term}-{job}", runner.context)
            while isinstance(message := news(f"batch-{term}-{job}", serial), tuple):
                serial, batch = message
                box.put(f"reply-{term}-{job}", (serial, list(runner.run(batch))))
    except (HotloopError, OSError) as failure:
        box.put(f"ready-{term}-{job}", failure)
        while isinstance(message := news(f"batch-{term}-{job}", serial), tuple):
            serial = message[0]
    return message is None
