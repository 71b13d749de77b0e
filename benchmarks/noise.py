"""Records how the run time of one program varies on this machine, and replays it for simulations.

    python -m benchmarks noise     # replaces noise.json, in about a minute

The recording in noise.json is of a 0.11 s stencil on a shared two-core virtual machine at a load of 1 to 2.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from hotloop.lab.supervisor.process import Launch
from hotloop.lab.timing.budget import Budget
from hotloop.lab.timing.race import Method, RoundSettings, ending

RECORDING = Path(__file__).with_name("noise.json")


@cache
def _recorded() -> dict[str, list[list[float]]]:
    return json.loads(RECORDING.read_text())


class Replay:
    """Factors by which runs take longer than usual. `scale` below 1 stands for a quieter machine."""

    def __init__(self, seed: int, scale: float = 1.0) -> None:
        self._random = random.Random(seed)
        self._scale = scale
        self._usual = statistics.median(seconds for pair in _recorded()["plain"] for seconds in pair)
        self._ahead: list[float] = []

    def plain(self) -> float:
        """The next run. Stretches of the recording are replayed in order, so that its drift is kept."""
        if not self._ahead:
            runs = [seconds for pair in _recorded()["plain"] for seconds in pair]
            start = self._random.randrange(len(runs))
            self._ahead = (runs * 2)[start : start + 15]
        return (self._ahead.pop(0) / self._usual) ** self._scale

    def raced(self, count: int) -> list[float]:
        """The runs of one race: one drift for all, and each its share of a recorded difference."""
        drift = self.plain()
        pairs = (self._random.sample(self._random.choice(_recorded()["raced"]), 2) for _ in range(count))
        return [drift * (one / other) ** (self._scale / 2**0.5) for one, other in pairs]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none of its own."""


def run(given: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(Path(__file__).with_name("programs") / "stencil.c", folder)
        subprocess.run(["gcc", "-O2", "stencil.c", "-o", "stencil"], cwd=folder, check=True)
        launches = [Launch("./stencil 2000", folder, folder / side) for side in "ab"]

        def pair(settings: RoundSettings) -> list[float]:
            return [round(usage.seconds, 4) for _, usage in ending(launches, settings, Budget())]

        plain = [pair(RoundSettings(Method.PLAIN)) for _ in range(140)]
        raced = [pair(RoundSettings(Method.RACE, first=number % 2)) for number in range(80)]
    RECORDING.write_text(json.dumps({"plain": plain, "raced": raced}) + "\n")
