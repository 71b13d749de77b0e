"""Runs a function on many tasks in worker processes. A crash or a hang costs only the task at hand.

Workers are fresh interpreters. multiprocessing's would either fork a process that may have threads, or
import the caller's script again, which runs it twice unless it has an `if __name__` guard.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import selectors
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import psutil

from hotloop.errors import HotloopError
from hotloop.lab.system import affinity

Task = TypeVar("Task")
Result = TypeVar("Result")

_AHEAD = 3
"""Tasks that a worker holds, so that it never waits for the next."""
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_SECONDS_TO_START = 120
_LOOK = 0.25


@dataclass(frozen=True)
class Lost:
    """What a task gives when its worker did not survive it."""

    reason: str


class _Worker:
    def __init__(self) -> None:
        affinity.unbind()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C is for the parent, which then ends its workers.
        )
        assert self.process.stdout
        self.output = self.process.stdout.fileno()
        self.held: deque[int] = deque()
        self.received = bytearray()
        self.ready = False
        self._cpu_at_start = self._asleep = 0.0
        self._looked = time.monotonic()

    def _cpu_seconds(self) -> float:
        return sum(psutil.Process(self.process.pid).cpu_times()[:4])

    def begin(self) -> None:
        """Starts the count of `spent` anew."""
        self._cpu_at_start, self._asleep, self._looked = self._cpu_seconds(), 0.0, time.monotonic()

    def spent(self) -> float:
        """The seconds for which it has computed or slept. Waiting for a processor or a disk does not count."""
        now = time.monotonic()
        with contextlib.suppress(psutil.Error):  # a thread may end meanwhile
            threads = (psutil.Process(thread.id) for thread in psutil.Process(self.process.pid).threads())
            if all(thread.status() == psutil.STATUS_SLEEPING for thread in threads):
                self._asleep += min(now - self._looked, _LOOK)
        self._looked = now
        return self._cpu_seconds() - self._cpu_at_start + self._asleep

    def is_due_a_look(self) -> bool:
        return bool(self.held) and time.monotonic() - self._looked >= _LOOK

    def send(self, message: bytes) -> None:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):  # The end of its output tells of its death.
            self.process.stdin.write(message)
            self.process.stdin.flush()

    def messages(self) -> Iterator[bytes]:
        while (
            len(self.received) >= (end := 8 + int.from_bytes(self.received[:8])) and len(self.received) >= 8
        ):
            message = bytes(self.received[8:end])
            del self.received[:end]
            self.begin()
            if self.ready:
                yield message
            self.ready = True

    def end(self) -> int:
        self.process.kill()
        for stream in (self.process.stdin, self.process.stdout):
            with contextlib.suppress(BrokenPipeError):
                assert stream
                stream.close()
        return self.process.wait()


def run_all(
    function: Callable[[Task], Result], tasks: Sequence[Task], workers: int, seconds: Callable[[Task], float]
) -> Iterator[tuple[Task, Result | Lost]]:
    """Each task with its result, as they finish. `function` is pickled, and may keep state in each worker.

    `seconds` limits what a task may spend, which a busy machine does not add to.
    """
    job = pickle.dumps((function, tasks))
    waiting = deque(range(len(tasks)))
    running: list[_Worker] = []
    with selectors.DefaultSelector() as selector:
        try:
            while waiting or any(worker.held for worker in running):
                started = [_Worker() for _ in range(min(workers - len(running), len(waiting)))]
                running += started
                for worker in started:
                    selector.register(worker.output, selectors.EVENT_READ, worker)
                    worker.send(job)
                for room in range(1, _AHEAD + 1):
                    for worker in running:
                        if waiting and len(worker.held) < room and (room == 1 or len(waiting) > workers):
                            if not worker.held:
                                worker.begin()
                            worker.held.append(waiting.popleft())
                            worker.send(pickle.dumps(worker.held[-1]))
                speaking = {key.data for key, _ in selector.select(timeout=_LOOK)}
                for worker in list(running):
                    if worker in speaking and (chunk := os.read(worker.output, 1 << 20)):
                        worker.received += chunk
                        for message in worker.messages():
                            yield tasks[worker.held.popleft()], pickle.loads(message)
                        continue
                    limit = (
                        seconds(tasks[worker.held[0]]) if worker.held and worker.ready else _SECONDS_TO_START
                    )
                    if worker in speaking or (worker.is_due_a_look() and worker.spent() > limit):
                        selector.unregister(worker.output)
                        running.remove(worker)
                        reason = _cause(worker.end()) if worker in speaking else _overdue(worker, limit)
                        if not worker.ready:
                            raise HotloopError(
                                f"a worker process ({sys.executable}) could not start: {reason}"
                            )
                        if worker.held:
                            yield tasks[worker.held.popleft()], Lost(reason)
                        waiting.extendleft(worker.held)
        finally:
            for worker in running:
                worker.end()


def _cause(status: int) -> str:
    return (
        f"it was ended by {signal.Signals(-status).name}" if status < 0 else f"it ended with status {status}"
    )


def _overdue(worker: _Worker, limit: float) -> str:
    worker.end()
    return f"it took more than {limit:.0f} s"


def serve() -> None:
    """A worker's life: it ends when its input does, so it never outlives its parent by more than one task."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the answers.
    function, tasks = pickle.load(sys.stdin.buffer)
    answer = b""
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            answers.write(len(answer).to_bytes(8) + answer)
            answers.flush()
            answer = pickle.dumps(function(tasks[pickle.load(sys.stdin.buffer)]))
