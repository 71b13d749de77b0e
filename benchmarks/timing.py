"""How often hotloop sees a gain that is not there, and misses one that is.

    python benchmarks/timing.py RESULTS.jsonl [same] [gain] [idle]

same: 40 comparisons of a fifth-of-a-second program with itself, 5 s each at most.
gain: 10 comparisons of a one-second program with one that does 1/1.05 of the work, a minute each at most.
idle: 20 runs of `tune` over 30 values of a knob that a 60 ms program ignores.

Finished rounds are kept in RESULTS.jsonl and not repeated.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import hotloop

BUILD = "gcc -O2 stencil.c -o stencil"


def sweeps_a_second(folder: Path) -> int:
    subprocess.run(BUILD, shell=True, cwd=folder, check=True)
    began = time.monotonic()
    subprocess.run(["./stencil", "8000"], cwd=folder, check=True, capture_output=True)
    return round(8000 / (time.monotonic() - began))


def same(folder: Path, sweeps: int, _seed: int) -> tuple[str, float]:
    command = f"./stencil {sweeps // 5}"
    found = hotloop.compare(command, command, budget=5, folder=folder)
    return found.verdict, found.speedup.estimate


def gain(folder: Path, sweeps: int, _seed: int) -> tuple[str, float]:
    found = hotloop.compare(
        f"./stencil {sweeps}", f"./stencil {round(sweeps / 1.05)}", budget=60, folder=folder
    )
    return found.verdict, found.speedup.estimate


def idle(folder: Path, sweeps: int, seed: int) -> tuple[str, float]:
    knobs = {"IDLE": {"values": list(range(10, 41)), "default": 10}}
    project = {"build": BUILD, "run": f"./stencil {sweeps // 16} {{IDLE}}", "knobs": knobs}
    (folder / "hotloop.yaml").write_text(json.dumps(project))
    found = hotloop.tune(
        folder, space="knobs", search="random", trials=60, repetitions=1, seed=seed, fresh=True
    )
    assert found.trials.distinct == 30
    return found.verdict, found.speedup.estimate


EXPERIMENTS = {"same": (same, 40), "gain": (gain, 10), "idle": (idle, 20)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", type=Path)
    parser.add_argument("experiments", nargs="*", default=list(EXPERIMENTS))
    arguments = parser.parse_args()
    arguments.results.touch()
    rounds = [json.loads(line) for line in arguments.results.read_text().splitlines()]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(Path(__file__).with_name("programs") / "stencil.c", folder)
        sweeps = sweeps_a_second(folder)
        for name in arguments.experiments:
            experiment, count = EXPERIMENTS[name]
            for seed in range(sum(done["experiment"] == name for done in rounds), count):
                began = time.monotonic()
                verdict, estimate = experiment(folder, sweeps, seed)
                seconds = time.monotonic() - began
                rounds.append(
                    {"experiment": name, "verdict": verdict, "speedup": estimate, "seconds": seconds}
                )
                with arguments.results.open("a") as stream:
                    print(json.dumps(rounds[-1]), file=stream)
            own = [done for done in rounds if done["experiment"] == name]
            verdicts = ", ".join(
                f"{n} {verdict}" for verdict, n in Counter(done["verdict"] for done in own).items()
            )
            estimates = [done["speedup"] for done in own]
            mean_seconds = sum(done["seconds"] for done in own) / len(own)
            print(
                f"{name}: {verdicts}; estimates {min(estimates):.3f} to {max(estimates):.3f}; {mean_seconds:.0f} s each"
            )


if __name__ == "__main__":
    main()
