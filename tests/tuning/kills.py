"""Kills `tune` with SIGKILL at random moments, and looks for lost trials and for processes left behind.

python -m tests.tuning.kills --kills 200
"""

import argparse
import ctypes
import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from hotloop.api.tune import tune
from hotloop.lab.progress import SILENT, Progress
from hotloop.results.tuning.journal import read_trials

# Its worker is in a session of its own, as an MPI rank is.
_PROGRAM = """
int fork(void), setsid(void), wait(int *), puts(const char *), atoi(const char *);
int main(int count, char **words) {
    if (fork() == 0) {
        setsid();
        for (volatile long i = 0; i < (atoi(words[1]) ? 100000 : 3000000); i++) {}
        return 0;
    }
    wait(0);
    puts("answer 42");
}
"""
_PROJECT = {
    "build": "gcc -DB={B} a.c -o app",
    "run": "./app {K}",
    "knobs": {"B": [0, 1], "K": list(range(2000))},
}
_TRIALS_A_SITTING = 15
_SECONDS_TO_END = 10
_PR_SET_CHILD_SUBREAPER = 36


class _Witness(Progress):
    """Writes down what the user has been told, for a count that does not rest on the journal."""

    def __init__(self, path: Path) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND)

    def step(self, text: str) -> None:
        os.write(self._file, f"step {text.split()[0].rstrip(':')}\n".encode())

    def standing(self, *, seconds_left: float, trials: int, best: float | None) -> None:
        os.write(self._file, f"trials {trials}\n".encode())


@dataclass
class Tally:
    steps: Counter[str] = field(default_factory=Counter)
    """The kills, by what `tune` was doing."""
    lost: int = 0
    left: int = 0
    failures: int = 0
    trials: int = 0

    def __str__(self) -> str:
        steps = ", ".join(f"{count} {step}" for step, count in self.steps.most_common())
        harm = f"{self.lost} trials lost, {self.left} processes left, {self.failures} commands failed"
        return f"{self.steps.total()} kills ({steps}) among {self.trials} trials: {harm}"


def _tune(folder: Path, trials: int, progress: Progress) -> None:
    tune(
        folder,
        space="knobs",
        search="random",
        seed=trials,
        trials=trials,
        repetitions=1,
        evidence=False,
        progress=progress,
    )


def _start(folder: Path, trials: int, told: Path) -> int:
    """Forked, so that no kill is spent on Python's start and its imports."""
    told.write_text("")
    if driver := os.fork():
        return driver
    try:
        _tune(folder, trials, _Witness(told))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _kill_after(driver: int, seconds: float) -> int:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if (ended := os.waitpid(driver, os.WNOHANG))[0]:
            return os.waitstatus_to_exitcode(ended[1])
        time.sleep(min(0.02, max(deadline - time.monotonic(), 0)))
    os.kill(driver, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(driver, 0)[1])


def _survivors() -> int:
    """All orphans become this process's children, so none can hide."""
    psutil.wait_procs(psutil.Process().children(recursive=True), _SECONDS_TO_END)
    alive = psutil.Process().children(recursive=True)
    for process in alive:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(alive)
    return len(alive)


def kill_repeatedly(place: Path, kills: int, seed: int = 0) -> Tally:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    folder, told = place / "project", place / "told"
    folder.mkdir()
    (folder / "a.c").write_text(_PROGRAM)
    (folder / "hotloop.yaml").write_text(json.dumps(_PROJECT))
    _tune(folder, 1, SILENT)
    journal = folder / ".hotloop" / "journal.jsonl"
    draw, tally, before, whole = random.Random(seed), Tally(), list(read_trials(journal)), None
    while tally.steps.total() < kills and not tally.failures:
        began = time.monotonic()
        driver = _start(folder, len(before) + _TRIALS_A_SITTING, told)
        status = _kill_after(driver, draw.uniform(0, whole) if whole else 600)
        words = [line.split() for line in told.read_text().splitlines()]
        if status == -signal.SIGKILL:
            tally.steps[next((word for kind, word in reversed(words) if kind == "step"), "starting")] += 1
        else:
            whole = time.monotonic() - began
            tally.failures += status != 0
        tally.left += _survivors()
        after = list(read_trials(journal))
        counts = [int(word) for kind, word in words if kind == "trials"]
        erased = len(set(before) - set(after))
        not_reused = len(before) - counts[0] if counts else 0
        tally.lost += max(erased, not_reused, max(counts, default=0) - len(after))
        before, tally.trials = after, len(after)
        print(tally, file=sys.stderr)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as place:
        tempfile.tempdir = os.environ["TMPDIR"] = place
        tally = kill_repeatedly(Path(place), arguments.kills, arguments.seed)
    print(tally)
    return int(bool(tally.lost or tally.left or tally.failures))


if __name__ == "__main__":
    sys.exit(main())
