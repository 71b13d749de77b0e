"""Work in this process, which may be on a login node or inside an allocation that the user made."""

import os
import re
import shutil
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hotloop.errors import InputError
from hotloop.lab.executors import slurm
from hotloop.lab.executors.worker_pool import Driver, WorkerPool
from hotloop.lab.progress import Progress
from hotloop.lab.timing.budget import command_budget
from hotloop.project.durations import format_duration, parse_duration
from hotloop.project.model import Project

_CONFIGURATIONS = ("/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf/slurm.conf")
_LOGIN_NAME = re.compile(r"login|frontend|headnode|submit", re.IGNORECASE)
_ENDING = 20.0


def _looks_like_login_node(project: Project) -> bool:
    if "SLURMD_NODENAME" in os.environ or not shutil.which("sbatch"):
        return False
    if "SLURM_JOB_ID" in os.environ and re.search(r"\bsrun\b", project.run):
        return False  # the shell of salloc, whose runs go to the compute nodes
    is_configured = "SLURM_CONF" in os.environ or any(Path(path).exists() for path in _CONFIGURATIONS)
    return is_configured or _LOGIN_NAME.search(socket.gethostname()) is not None


def _allocation_left() -> float | None:
    """Seconds until the time limit of the job that this process is in, if there is one."""
    if not (job := os.environ.get("SLURM_JOB_ID")) or not shutil.which("squeue"):
        return None
    try:
        # The id of an array's last task is also that of the whole array.
        rows = (
            row.split()
            for row in slurm.ask("squeue", "-h", "-j", job, "-o", "%A %L", patience=10).splitlines()
        )
        return next((parse_duration(row[1]) for row in rows if row[:1] == [job]), None)
    except (slurm.Unreachable, InputError):  # UNLIMITED is no duration
        return None


def run_here(
    project: Project, work: Callable[[Driver], Any], seconds: float | None, progress: Progress
) -> Any:
    if _looks_like_login_node(project):
        progress.note(
            f"Warning: {socket.gethostname()} looks like a login node. Builds and runs would disturb its other "
            "users, and the result would be for its processor. Use --executor slurm, or run inside an allocation."
        )
    budget = command_budget(seconds)
    if left := _allocation_left():
        budget.most = max(left - _ENDING, left / 2)
        if seconds and seconds > budget.most:
            progress.note(f"This allocation ends in {format_duration(left)}, so the budget is cut to fit.")
    return work(Driver(budget, progress, WorkerPool()))
