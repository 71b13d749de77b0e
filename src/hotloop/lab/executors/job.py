"""The life of one job. All are alike: the first to start drives, and the others help or take over from it."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from hotloop.errors import HotloopError
from hotloop.lab.executors.batch_exchange import JobPool, assist
from hotloop.lab.executors.mailbox import SILENCE, Heartbeat, JobAnswer, JobExit, Mailbox, pauses
from hotloop.lab.executors.worker_pool import Driver
from hotloop.lab.progress import Progress
from hotloop.lab.timing.budget import Budget
from hotloop.lab.workspace.lock import is_locked

_GRACE = 1.5
"""Slurm signals a job's processes one by one, so a failure may only be the first sign of the job's end."""


class _Reporter(Progress):
    """Keeps the job's heartbeat, which a thread sends."""

    def __init__(self, box: Mailbox, job: int) -> None:
        self._box = box
        self._job = job
        self._sending = threading.Lock()
        self._count = 0
        self._stood_at: float | None = None
        self.heartbeat = Heartbeat()
        self.term: int | None = None
        """Set if this job drives."""

    def step(self, text: str) -> None:
        self.heartbeat = replace(self.heartbeat, step=text)

    def note(self, text: str) -> None:
        self.heartbeat = replace(self.heartbeat, notes=(*self.heartbeat.notes, text))

    def standing(self, *, seconds_left: float, trials: int, best: float | None) -> None:
        now = time.monotonic()
        charged = self.heartbeat.charged + now - (self._stood_at or now)
        self.heartbeat = replace(self.heartbeat, standing=(seconds_left, trials, best), charged=charged)
        self._stood_at = now

    def send(self) -> None:
        with self._sending, suppress(OSError):  # a full disk is the driver's to report
            self._count += 1
            self._box.put(f"heartbeat-{self._job}", replace(self.heartbeat, count=self._count))

    @contextmanager
    def beating(self) -> Iterator[None]:
        ended = threading.Event()

        def beat() -> None:
            sent, sent_at = self.heartbeat, time.monotonic()
            while not ended.wait(1.0):
                if sent != self.heartbeat or time.monotonic() > sent_at + SILENCE / 8:
                    sent, sent_at = self.heartbeat, time.monotonic()
                    self.send()
                    if not self._box.folder.is_dir() or (self.term and self._box.term() > self.term):
                        os.kill(os.getpid(), signal.SIGTERM)  # it was given up for lost

        self.send()
        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            self.send()


def _stop(number: int, _frame: object) -> None:
    signal.signal(number, lambda *_: None)
    sys.exit(128 + number)


def serve(folder: Path, job: int, work: Callable[[Driver], object], seconds: float | None) -> None:
    """`folder` is the mailbox, in the project's `.hotloop/jobs`."""
    signal.signal(signal.SIGTERM, _stop)  # submitit ignores TERM, and would leave the job to be killed
    signal.signal(signal.SIGCONT, signal.SIG_DFL)
    os.environ["SLURM_EXPORT_ENV"] = "ALL"  # where a site exports nothing, ranks would run unguarded
    box = Mailbox(folder)
    reporter, job_exit = _Reporter(box, job), JobExit.LOST
    try:
        with reporter.beating():
            if term := _help_until_needed(box, job):
                _drive(box, term, reporter, work, seconds)
        job_exit = JobExit.DONE
    finally:
        with suppress(OSError):
            box.put(f"gone-{job}", job_exit)


def _help_until_needed(box: Mailbox, job: int) -> int | None:
    """The term in which this job is to drive, if any."""
    while box.get("answer") is None:
        term = box.term()
        driver = box.get(f"term-{term}")
        if driver == job:
            return term

        def is_over(term: int = term, driver: int = driver) -> bool:
            return not term or box.term() > term or box.is_gone(driver)

        if is_over():
            box.put_first(f"term-{term + 1}", job)
        elif not assist(box, term, job, is_over):
            break
    return None


def _drive(
    box: Mailbox, term: int, reporter: _Reporter, work: Callable[[Driver], object], seconds: float | None
) -> None:
    if box.get("answer") is not None:
        return
    charged = max(box.driver_heartbeat(earlier).charged for earlier in range(term))
    reporter.term, reporter.heartbeat = term, Heartbeat(charged=charged)
    for _ in pauses(5.0):
        if not is_locked(box.folder.parents[1]):
            break
        reporter.step("waiting for another hotloop in this folder to end")
    workers = JobPool(box, term, reporter)
    try:
        answer = JobAnswer(work(Driver(Budget(seconds, charged), reporter, workers, term > 1)))
    except (HotloopError, OSError) as failure:
        answer = JobAnswer(failure=failure)
    except Exception:
        answer = JobAnswer(failure=RuntimeError(f"in the job:\n{traceback.format_exc()}"))
    time.sleep(_GRACE if answer.failure else 0)
    reporter.send()
    box.put("answer", answer)
    workers.dismiss()
