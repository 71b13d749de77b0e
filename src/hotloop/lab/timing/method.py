"""Chooses between races and plain runs, from what the program does and how noisy the machine is."""

import math
import os
import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hotloop.lab.guard.write_sandbox import Activity
from hotloop.lab.supervisor.process import Usage
from hotloop.lab.system.transient_failures import free_memory
from hotloop.lab.timing.race import Method

MOST_SANDBOXES = 7
_QUIET = 0.004
_LAUNCHERS = {"srun", "ssh", "rsh", "aprun", "jsrun", "flux", "sbatch", "docker", "podman"}
_LAUNCHERS |= {"blaunch", "lrun", "pbs_tmrsh", "pbsdsh", "qrsh", "oarsh"}
_MPI_LAUNCHERS = ("mpirun", "mpiexec", "orterun", "prterun")
_DEVICES = ("/dev/nvidia", "/dev/kfd", "/dev/dri/", "/dev/accel")


@dataclass(frozen=True)
class MethodChoice:
    method: Method
    reason: str


RACE = MethodChoice(Method.RACE, "run times drift on this machine, so variants take turns in short slices")


def plain_because(reason: str) -> MethodChoice:
    return MethodChoice(Method.PLAIN, reason)


def sandboxes_that_fit(usage: Usage) -> int:
    """How many copies of this run fit in free memory at once."""
    return min(MOST_SANDBOXES, int(0.7 * free_memory() / max(usage.peak_bytes, 1)))


def _has_other_nodes() -> bool:
    hosts = os.environ.get("LSB_HOSTS", "").split()
    with suppress(OSError, KeyError):
        hosts += Path(os.environ["PBS_NODEFILE"]).read_text().split()
    return len(set(hosts)) > 1 or os.environ.get("SLURM_JOB_NUM_NODES", "1") != "1"


def out_of_reach(activity: Activity) -> str | None:
    """The program, if any, by which a traced run starts work that does not descend from it."""
    programs = sorted(os.path.basename(path) for path in activity.loaded)
    # Some MPI launchers reach other nodes through the batch system's library, which leaves no other sign.
    remote = _MPI_LAUNCHERS if _has_other_nodes() else ()
    return next((name for name in programs if name in _LAUNCHERS or name.startswith(remote)), None)


def reason_not_to_race(usage: Usage, activity: Activity) -> str | None:
    """Why a race would time this program wrongly, judging by one watched and traced run."""
    if launcher := out_of_reach(activity):
        return f"{launcher} starts work that hotloop cannot pause"
    if any(path.startswith(_DEVICES) for path in activity.read | activity.written):
        return "the program uses a GPU, which cannot be paused"
    if usage.waits:
        return "the program sleeps or waits, which would go on for free in a race"
    if sandboxes_that_fit(usage) < 2:
        return "two copies of the program do not fit in free memory"
    return None


def noise(seconds: Sequence[float]) -> float:
    """The relative spread of plain runs."""
    return statistics.stdev(map(math.log, seconds)) if len(seconds) > 1 else math.inf


def is_quiet(seconds: Sequence[float]) -> bool:
    """Plain runs agree so well that racing has nothing to add. Fewer than four agree by luck too often."""
    return len(seconds) >= 4 and noise(seconds) < _QUIET
