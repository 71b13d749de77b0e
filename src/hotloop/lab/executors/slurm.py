"""Slurm's commands. submitit writes and submits the scripts; squeue, which needs no accounting, follows them."""

import contextlib
import io
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hotloop.errors import HotloopError, InputError, MissingToolError
from hotloop.project.model import Project
from hotloop.project.slurm import Slurm

_ENDINGS = {
    "BOOT_FAIL": "lost its node",
    "CANCELLED": "was cancelled",
    "COMPLETED": "ended",
    "DEADLINE": "reached its deadline",
    "FAILED": "failed",
    "NODE_FAIL": "lost its node",
    "OUT_OF_MEMORY": "ran out of memory",
    "PREEMPTED": "was pre-empted",
    "TIMEOUT": "reached its time limit",
    "UNLISTED": "ended",
}
_HOPELESS = re.compile(
    r"PartitionTimeLimit|BadConstraints|(Account|QOS)NotAllowed"
    r"|DependencyNeverSatisfied|(QOS|Assoc)(Max\w*Per(Job|Node)|Min)|launch failed requeued held"
)
# Slurm also gives these while nodes are down or drained, or its accounting database is away. PartitionConfig
# stands for any limit of the partition until the scheduler has looked at the job.
_DOUBTFUL = ("PartitionNodeLimit", "PartitionConfig", "InvalidAccount", "InvalidQOS")
_TOO_MANY = re.compile(r"SubmitJob|Invalid job array|job submit limit|queue (is )?full", re.IGNORECASE)
_UNREACHABLE = re.compile(r"Unable to contact|timed out|temporarily|Zero Bytes|standby mode", re.IGNORECASE)


class TooMany(HotloopError):
    """The cluster takes no more jobs of this user for now, or no array so large."""


class Unreachable(HotloopError):
    """The controller did not answer."""


@dataclass(frozen=True)
class JobStatus:
    state: str
    reason: str = ""
    node: str = ""

    @property
    def ending(self) -> str | None:
        """How it ended, in words, if it has."""
        return _ENDINGS.get(self.state)

    @property
    def is_waiting(self) -> bool:
        return self.state == "PENDING"

    @property
    def is_hopeless(self) -> bool:
        """It waits for something that will never come."""
        return self.is_waiting and _HOPELESS.match(self.reason) is not None

    @property
    def is_doubtful(self) -> bool:
        """It waits for a reason that may be a wrong request, or may pass."""
        return self.is_waiting and self.reason in _DOUBTFUL


UNLISTED = JobStatus("UNLISTED")
"""Slurm forgets a job some minutes after its end."""


def require_slurm() -> None:
    for tool in ("sbatch", "squeue", "scancel", "srun"):
        if not shutil.which(tool):
            raise MissingToolError(
                f"--executor slurm needs {tool}, which is not on PATH. Run it on a cluster's login node."
            )


def ask(*command: str, patience: float = 60) -> str:
    """What one of Slurm's commands prints. The user's own defaults for it could hide jobs, and are left out."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=patience
        )
    except subprocess.TimeoutExpired:
        raise Unreachable(f"{command[0]} gave no answer in {patience:.0f} s") from None
    if done.returncode:
        raise Unreachable(done.stderr.strip() or f"{command[0]} exited with status {done.returncode}")
    return done.stdout


def _selecting(name: str) -> tuple[str, str]:
    return f"--name={name}", f"--user={os.getuid()}"  # after `su`, $USER may name someone else


def statuses(name: str, patience: float = 60) -> dict[str, JobStatus]:
    """This user's jobs of one name, by id."""
    listing = ask(
        "squeue",
        "--noheader",
        "--array",
        "--all",
        "--states=all",
        "--format=%i|%T|%r|%N",
        *_selecting(name),
        patience=patience,
    )
    rows = (line.strip().split("|") for line in listing.splitlines())
    return {row[0]: JobStatus(*row[1:]) for row in rows if len(row) == 4}


def cancel(name: str, *, only_waiting: bool = False) -> None:
    ask("scancel", *_selecting(name), *["--state=PENDING"] * only_waiting, patience=10)


def _parameters(slurm: Slurm, name: str, count: int) -> dict[str, object]:
    """Whatever is None is left out of the script."""
    checked = "{{ {0}\n}} || {{ echo {1} >&2; exit 1; }}"
    return {
        "job_name": name,
        "partition": slurm.partition,
        "account": slurm.account,
        "qos": slurm.qos,
        "constraint": slurm.constraint,
        "time": slurm.time and math.ceil(slurm.time / 60),  # submitit would otherwise ask for 5 minutes
        "nodes": slurm.nodes,
        **({"ntasks_per_node": slurm.tasks_per_node} if slurm.tasks_per_node else {}),
        "cpus_per_task": slurm.cpus_per_task,
        "mem": slurm.memory,
        "exclusive": slurm.exclusive or None,  # False would become --exclusive=False, which sbatch refuses
        "wckey": None,
        "array_parallelism": count,
        "stderr_to_stdout": True,
        "use_srun": False,  # the job is no step, so that the user's `run` can start one on all its nodes
        "setup": [
            checked.format(line, shlex.quote(f"this set-up line failed: {line}")) for line in slurm.setup
        ],
        "additional_parameters": {
            **{option.replace("-", "_"): value or True for option, value in slurm.options.items()},
            "no_requeue": True,
            # submitit's USR2 would go to the steps, and end a trial that runs under srun.
            "signal": "B:CONT@1",
        },
    }


@contextlib.contextmanager
def _without_overrides(slurm: Slurm) -> Iterator[None]:
    """Hides the variables that sbatch would put above the script, and the shape of a job that this runs in.

    submitit's own cure would also hide SLURM_CONF, and the user's default account.
    """
    stated = {"TIMELIMIT": slurm.time, "MEM_PER_NODE": slurm.memory}
    stated |= {key.upper(): getattr(slurm, key) for key in ("partition", "account", "qos", "constraint")}
    ours = "|".join(["JOB_NAME|ARRAY_INX|OUTPUT|ERROR|REQUEUE|SIGNAL|WAIT", *filter(stated.get, stated)])
    shape = "|SLURMD?_(?!CONF|CLUSTERS|MPI_TYPE|JWT).*" * ("SLURM_JOB_ID" in os.environ)
    names = [name for name in os.environ if re.fullmatch(f"SBATCH_({ours}){shape}", name)]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


def submit(project: Project, name: str, logs: Path, calls: Sequence[Callable[[], None]]) -> list[str]:
    """Submits one job for each call, as an array, and returns their ids."""
    from submitit import SlurmExecutor  # not AutoExecutor, which silently runs here if it finds no Slurm
    from submitit.core.utils import FailedJobError, FailedSubmissionError

    if "%" in str(logs) or "\\" in str(logs):
        raise InputError(
            f"{project.folder}: Slurm cannot write logs to a path that holds % or \\. Rename it."
        )
    # With `exec`, Slurm waits for Python to clean up, rather than for a shell that TERM ends at once.
    executor = SlurmExecutor(logs, python=f"exec {shlex.quote(sys.executable)} -P")
    executor.update_parameters(**_parameters(project.slurm, name, len(calls)))
    try:
        with _without_overrides(project.slurm), contextlib.redirect_stderr(io.StringIO()):
            return [job.job_id for job in executor.submit_array(list(calls))]
    except (FailedJobError, FailedSubmissionError) as failure:
        said = "\n".join(f"  {line}" for line in str(failure).splitlines())
    if _TOO_MANY.search(said) and "PerJob" not in said:
        raise TooMany(said)
    if _UNREACHABLE.search(said):
        raise Unreachable(said)
    raise InputError(
        f"{project.where('slurm')}: Slurm rejected the job:\n{said}\nCorrect what `slurm` in hotloop.yaml asks for."
    )


def last_lines(logs: Path, job: str) -> str | None:
    """The end of a job's log, indented. None if it wrote none."""
    try:
        lines = (logs / f"{job}_0_log.out").read_text(errors="replace").splitlines()
    except OSError:
        return None
    return "\n".join(f"  {line[:300]}" for line in lines[-12:] if not line.startswith("submitit INFO"))
