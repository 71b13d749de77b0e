"""Keeps enough jobs in the queue, shows what the driver reports, and waits for its answer."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from hotloop.errors import HotloopError, InputError
from hotloop.lab.executors import slurm
from hotloop.lab.executors.job import serve
from hotloop.lab.executors.mailbox import Heartbeat, JobAnswer, JobExit, Mailbox, pauses
from hotloop.lab.executors.slurm import JobStatus, TooMany, Unreachable
from hotloop.lab.executors.worker_pool import Driver
from hotloop.lab.progress import Progress
from hotloop.lab.workspace.places import state_folder
from hotloop.project.model import Project

_MOST_SETBACKS = 3
_LONGEST_PAUSE = 30.0
"""Between two questions to the controller, which all users of the cluster share."""
_SUBMISSION_PATIENCE = 600.0
_DOUBT_PATIENCE = 3600.0


@dataclass
class _JobList:
    last_number: int = 0
    numbers: dict[str, int] = field(default_factory=dict)
    """By Slurm's id."""
    ended: set[str] = field(default_factory=set)


class JobMonitor:
    def __init__(
        self,
        project: Project,
        box: Mailbox,
        work: Callable[[Driver], Any],
        seconds: float | None,
        progress: Progress,
    ) -> None:
        self._project = project
        self._box = box
        self._name = box.folder.name
        self._serve: Callable[[int], None] = partial(serve, box.folder, work=work, seconds=seconds)
        self._progress = progress
        self._logs: Path = box.folder / "logs"
        self._job_list: _JobList = box.get("roll") or _JobList()
        self._limit = project.slurm.jobs
        self._shown = (0, Heartbeat())
        self._setbacks, self._journalled = 0, self._journals_size()
        self._said: set[str] = set()
        self._refused_since: float | None = None
        self._doubted_since: float | None = None

    def wait(self) -> JobAnswer:
        changed_at, look_at, known = time.monotonic(), 0.0, None
        for _ in pauses(1.0):
            answer: JobAnswer | None = self._box.get("answer")
            self._relay()
            if answer:
                return answer
            farewells = sum(path.name.startswith("gone-") for path in self._box.folder.iterdir())
            now = time.monotonic()
            if farewells != known:
                changed_at, look_at, known = now, now, farewells
            if now >= look_at:
                self._tend()
                look_at = time.monotonic() + min(max((now - changed_at) / 4, 0.5), _LONGEST_PAUSE)
        raise AssertionError

    def _journals_size(self) -> int:
        return sum(path.stat().st_size for path in state_folder(self._project.folder).glob("*.jsonl"))

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._progress.note(text)

    def _relay(self) -> None:
        term = self._box.term()
        heartbeat, shown = (
            self._box.driver_heartbeat(term),
            self._shown[1] if self._shown[0] == term else Heartbeat(),
        )
        if not heartbeat.count:
            return
        self._shown = term, heartbeat
        for note in heartbeat.notes[len(shown.notes) :]:
            self._progress.note(note)
        if heartbeat.standing and heartbeat.standing != shown.standing:
            seconds_left, trials, best = heartbeat.standing
            self._progress.standing(seconds_left=seconds_left, trials=trials, best=best)
        if heartbeat.step != shown.step:
            self._progress.step(heartbeat.step)

    def _tend(self) -> None:
        box = self._box
        try:
            listed = slurm.statuses(self._name) if self._job_list.last_number else {}
        except Unreachable as failure:
            self._say_once(f"Slurm does not answer; the jobs go on meanwhile. {failure}")
            return
        jobs = {job: listed.get(job, slurm.UNLISTED) for job in self._job_list.numbers}
        if box.get("answer"):
            return
        for job, status in jobs.items():
            if status.ending and job not in self._job_list.ended:
                self._job_list.ended.add(job)
                self._mourn(job, status)
                box.put("roll", self._job_list)
        self._require_hope({job: status for job, status in jobs.items() if not status.ending})
        live = [status for status in listed.values() if not status.ending]
        if live and all(status.is_waiting for status in live):
            self._progress.step(f"waiting in the queue ({live[0].reason})")
        term = box.term()
        has_driver = bool(term) and box.get(f"gone-{box.get(f'term-{term}')}") is None
        if box.get(f"call-{term}") is JobExit.DONE:
            wanted = 1
            if has_driver and any(status.is_waiting for status in live):
                with suppress(Unreachable):
                    slurm.cancel(self._name, only_waiting=True)
                    self._job_list.ended.update(job for job, status in jobs.items() if status.is_waiting)
        else:
            unneeded = sum(box.get(f"gone-{self._job_list.numbers[job]}") is JobExit.DONE for job in jobs)
            wanted = max(self._limit - unneeded, 1)
        if wanted > len(live):
            self._submit(wanted - len(live), len(live))

    def _require_hope(self, live: dict[str, JobStatus]) -> None:
        """Gives up only when none of the jobs runs or can expect to."""
        if not live or not all(status.is_hopeless or status.is_doubtful for status in live.values()):
            self._doubted_since = None
            return
        place = self._project.where("slurm")
        job, status = max(live.items(), key=lambda it: it[1].is_doubtful)
        if status.is_hopeless:
            raise InputError(
                f"{place}: job {job} can never start, for Slurm's reason {status.reason}. "
                "It asks for more time, nodes or memory than is allowed, or for the wrong kind."
            )
        self._doubted_since = self._doubted_since or time.monotonic()
        if time.monotonic() > self._doubted_since + _DOUBT_PATIENCE:
            raise InputError(
                f"{place}: job {job} has waited for an hour, for Slurm's reason {status.reason}. "
                "See that the partition has that many nodes up, and that the account and QOS are yours."
            )
        self._say_once(
            f"Slurm holds the jobs back for the reason {status.reason}. That may pass, so hotloop waits for up to an "
            "hour. If `slurm` in hotloop.yaml asks for the wrong nodes, account or QOS, press Ctrl-C and correct it."
        )

    def _mourn(self, job: str, status: JobStatus) -> None:
        """Tell the other jobs and the user of one that has ended, and give up if no job gets anywhere."""
        box, number = self._box, self._job_list.numbers[job]
        box.put_first(f"gone-{number}", JobExit.LOST)
        if box.get(f"gone-{number}") is JobExit.DONE:
            return
        event = f"job {job} {status.ending}" + (f" on {status.node}" if status.node else "")
        log = slurm.last_lines(self._logs, job)
        has_failed = status.state in ("FAILED", "COMPLETED")
        if has_failed and not any(map(box.heartbeat, self._job_list.numbers.values())):
            why = f"Its last lines were:\n{log}"
            unseen = f"It wrote no log: the compute nodes must see {self._project.folder} and this Python."
            raise InputError(
                f"{self._project.where('slurm')}: {event} before hotloop started. {why if log else unseen}"
            )
        if self._journalled != (size := self._journals_size()):
            self._setbacks, self._journalled = -1, size
        drove = any(box.get(f"term-{term + 1}") == number for term in range(box.term()))
        if drove or has_failed or not box.term():
            self._setbacks += 1
        if self._setbacks >= _MOST_SETBACKS:
            advice = {
                "TIMEOUT": "Raise `slurm.time`: one job must have time to build, and to confirm the result.",
                "OUT_OF_MEMORY": "Raise `slurm.memory`.",
                "PREEMPTED": "Choose a partition or a QOS whose jobs are not pre-empted.",
            }.get(status.state, f"Its last lines were:\n{log}" if log else "")
            raise HotloopError(
                f"{self._setbacks} jobs in a row ended before they finished anything; {event}. {advice}\n"
                "Finished work is in the journal, and the same command goes on from it."
            )
        self._progress.note(
            f"{event.capitalize()}. Another job takes over its work; nothing finished is lost."
        )

    def _submit(self, count: int, live: int) -> None:
        numbers = range(self._job_list.last_number + 1, self._job_list.last_number + count + 1)
        # A number is never used twice, even if this command is killed before it hears the ids.
        self._job_list.last_number += count
        self._box.put("roll", self._job_list)
        try:
            ids = slurm.submit(
                self._project, self._name, self._logs, [partial(self._serve, n) for n in numbers]
            )
        except (TooMany, Unreachable) as refusal:
            self._refused_since = self._refused_since or time.monotonic()
            if not live and time.monotonic() > self._refused_since + _SUBMISSION_PATIENCE:
                raise HotloopError(f"Slurm has refused every job for ten minutes:\n{refusal}") from None
            if isinstance(refusal, TooMany):
                self._limit = max(live + count // 2, 1)
                self._say_once(f"Slurm takes no more jobs for now, so fewer are used:\n{refusal}")
            else:
                self._say_once(f"Slurm did not take the job; trying again:\n{refusal}")
            return
        self._refused_since = None
        self._job_list.numbers.update(zip(ids, numbers, strict=True))
        self._box.put("roll", self._job_list)
        self._progress.note(
            f"Submitted {f'job {ids[0]}' if count == 1 else f'jobs {ids[0]} to {ids[-1]}'}, named {self._name}."
        )
