"""Stops `tune` at a random moment after its first confirmed result, and tries `apply` on what it left.

python -m tests.tuning.stops --stops 50
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import hotloop
from hotloop.cli import application
from hotloop.cli.failures import run_explained
from hotloop.results.tuning.result import load_tuning, stored_tunings

# It prints a made-up time, so that results follow each other quickly on any machine. Each knob halves that time,
# and so does the patch that swaps the loops, which the build notices.
_PROGRAM = r"""#include <stdio.h>
#include <stdlib.h>
static float a[64][64];
int main(int count, char **words) {
    int time = 1024;
    for (int j = 0; j < 64; j++)
        for (int i = 0; i < 64; i++)
            a[i][j] = i + j;
    for (int i = 1; i < count; i++) time /= 1 + atoi(words[i]);
    printf("took %d s\nanswer %g\n", time / (PATCHED ? 2 : 1), a[3][5]);
}
"""
_PROJECT = {
    "build": "gcc -O1 -DPATCHED=$(grep -A1 'int time' a.c | grep -vc 'int time\\|for (int j = 0') a.c -o app",
    "run": "./app {A} {B} {C}",
    "time": r"took (\S+) s",
    "knobs": {name: [0, 1] for name in "ABC"},
}
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)


def _start(folder: Path) -> int:
    """Forked, so that no time is spent on Python's start."""
    if driver := os.fork():
        return driver
    with open(folder.with_suffix(".log"), "w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    from hotloop.tuning.engine import policy

    policy.is_time_to_confirm = lambda *_, **__: True  # as many results as possible, and so as many writes
    arguments = ["tune", str(folder), "--space=knobs,loops", "--trials=9", "--repetitions=1", "--no-evidence"]
    os._exit(run_explained(application(), arguments))


def _stopped(folder: Path, number: int, delay: float | None) -> tuple[bool, float]:
    """Whether the signal came in time, and for how long it ran after its first result. No `delay` lets it end."""
    folder.mkdir()
    (folder / "a.c").write_text(_PROGRAM)
    (folder / "hotloop.yaml").write_text(json.dumps(_PROJECT))
    driver, first = _start(folder), None
    while not os.waitpid(driver, os.WNOHANG)[0]:
        first = first or (stored_tunings(folder) and time.monotonic())
        if first and delay is not None and time.monotonic() > first + delay:
            os.kill(driver, number)
            return os.waitpid(driver, 0)[1] != 0, delay
        time.sleep(0.01)
    return False, time.monotonic() - (first or 0)


def _complaint(folder: Path) -> str | None:
    """The applied result must give the very speed-up that it claims."""
    try:
        tuning = load_tuning(stored_tunings(folder)[-1])
        knobs = {"A": "0", "B": "0", "C": "0"} | hotloop.apply(folder).knobs
    except (hotloop.HotloopError, IndexError) as error:
        return repr(error)
    command = f"{_PROJECT['build']} && {_PROJECT['run'].format(**knobs)}"
    took = float(subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True).stdout.split()[1])
    is_true = tuning.verdict == "faster" and abs(1024 / took - tuning.speedup.estimate) < 0.01
    return None if is_true else f"{tuning.verdict} at {tuning.speedup.estimate}, but it took {took}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--stops", type=int, default=50)
    stops, draw, accepted, sizes = parser.parse_args().stops, random.Random(0), 0, Counter()
    with tempfile.TemporaryDirectory() as place:
        _, longest = _stopped(Path(place, "whole"), 0, None)
        for attempt in range(10 * stops):
            folder = Path(place, str(attempt))
            was_stopped, seconds = _stopped(folder, draw.choice(_SIGNALS), draw.uniform(0, longest))
            if not was_stopped:
                longest = seconds
                continue
            if complaint := _complaint(folder):
                print(f"{complaint}\n{folder.with_suffix('.log').read_text()}", file=sys.stderr)
            accepted += not complaint
            tuning = load_tuning(stored_tunings(folder)[-1])
            sizes[f"{len(tuning.changes)}{' with a patch' * bool(tuning.patch)}"] += 1
            print(f"{accepted} of {sizes.total()}: {dict(sizes)}", file=sys.stderr)
            if sizes.total() == stops:
                break
    print(
        f"`apply` accepted {accepted} of {sizes.total()} results. By their number of changes: {dict(sizes)}"
    )
    return int(accepted < stops)


if __name__ == "__main__":
    sys.exit(main())
