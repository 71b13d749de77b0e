"""The command on the login node: picks up the jobs of an earlier one or starts anew, and ends them all."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hotloop.errors import HotloopError, InputError
from hotloop.lab.executors import slurm
from hotloop.lab.executors.mailbox import JobAnswer, Mailbox
from hotloop.lab.executors.monitor import JobMonitor
from hotloop.lab.executors.request import Request, request_for
from hotloop.lab.executors.slurm import Unreachable
from hotloop.lab.executors.worker_pool import Driver
from hotloop.lab.progress import Progress
from hotloop.lab.workspace.lock import busy, is_locked, locked
from hotloop.lab.workspace.ownership import remove
from hotloop.lab.workspace.places import job_folders, leftovers, state_folder
from hotloop.project.model import Project

_GRACE, _ENDING_PATIENCE = 3.0, 12.0


def run_in_jobs(
    project: Project, work: Callable[[Driver], Any], seconds: float | None, progress: Progress
) -> Any:
    slurm.require_slurm()
    state = state_folder(project.folder).resolve()
    with locked(state, "submitter.lock"):
        desk, request = Mailbox(state / "jobs"), request_for(project, work, seconds)
        earlier: Request | None = desk.get("request")
        if earlier and earlier.folder not in (None, project.folder):
            progress.note(f"Any jobs named {earlier.name} belong to {earlier.folder}, and are left alone.")
            earlier = None
        answer: JobAnswer | None = Mailbox(desk.folder / earlier.name).get("answer") if earlier else None
        if earlier and request.is_met_by(earlier) and not (answer and answer.failure):
            progress.note(f"Picking up the jobs named {earlier.name}.")
            request = earlier
        else:
            if earlier:
                progress.note(
                    f"Ending any jobs named {earlier.name}: they failed, or were for other work or files."
                )
                _end(project, desk, earlier.name, progress)
            elif is_locked(state):
                raise busy(state)
            for folder in job_folders(state):
                remove(folder)
            desk.folder.mkdir(mode=0o700, exist_ok=True)
            (desk.folder / request.name).mkdir(mode=0o700)
            desk.put("request", request)
        try:
            answer = JobMonitor(project, Mailbox(desk.folder / request.name), work, seconds, progress).wait()
            with suppress(Unreachable):
                _cancel(request.name, _GRACE, only_waiting=True)
        finally:
            _end(project, desk, request.name, progress)
    if answer.failure:
        raise answer.failure
    return answer.result


def _cancel(name: str, patience: float, *, only_waiting: bool = False) -> None:
    deadline = time.monotonic() + patience
    slurm.cancel(name, only_waiting=only_waiting)
    while time.monotonic() < deadline and not all(job.ending for job in slurm.statuses(name, 5).values()):
        time.sleep(0.5)


def _end(project: Project, desk: Mailbox, name: str, progress: Progress) -> None:
    """Cancels the jobs, and removes their copies. Their logs stay until the next submission."""
    with suppress(OSError):  # so that no job takes over from one that is cancelled before it
        Mailbox(desk.folder / name).put_first("answer", JobAnswer(failure=HotloopError("cancelled")))
    try:
        _cancel(name, _ENDING_PATIENCE)
    except Unreachable as failure:
        progress.note(f"Some jobs may be left ({failure}). End them with `scancel --name={name}`.")
        return
    (desk.folder / "request").unlink(missing_ok=True)
    with suppress(OSError, InputError), locked(desk.folder.parent):
        for folder in leftovers(project.folder):
            remove(folder)
