"""Compares what `hotloop model` predicts within a budget with real runs at the target.

    python benchmarks/predictions.py --out results FOLDER --at n=60,steps=100 [--budget 3m] [--extrap VENV/bin/python]
    python benchmarks/predictions.py --out results

FOLDER is any project with numeric parameters. Each step's result is kept under --out as it ends, so a stopped
benchmark goes on from there; without a folder, those results are printed. With --extrap, the full factorial is run
once and fitted by Extra-P. Real runs are given by wall time and by processor time: on a busy machine only the second
can be compared, and only for a program with one thread.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

import hotloop
from hotloop.lab.bench import open_bench
from hotloop.modelling.measurement.runner import Runner, order_for
from hotloop.modelling.planning.grid import grid_of, number
from hotloop.modelling.target import target_of
from hotloop.project.loading import load_project
from hotloop.results.storage.documents import as_json

STEPS = ("model", "real", "factorial")
REAL_RUNS = 3


class Kept:
    """The steps that have ended, each with the load averages before and after it."""

    def __init__(self, path):
        self.path, self.steps = path, json.loads(path.read_text()) if path.exists() else {}

    def once(self, name, work, *arguments):
        if name not in self.steps:
            began, load = time.monotonic(), os.getloadavg()[0]
            found = work(*arguments)
            self.steps[name] = {
                **found,
                "took": time.monotonic() - began,
                "loads": [load, os.getloadavg()[0]],
            }
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_text(json.dumps(self.steps))


def modelled(folder, at, budget):
    return {"forecast": as_json(hotloop.model(folder, at=at, budget=budget, fresh=True))}


def real_run(runner, target, turn):
    (reading,) = runner.fulfil([order_for(target, turn)], None, "running the target")
    if reading.failure:
        raise hotloop.ProgramError(reading.failure)
    return {"wall": reading.wall, "cpu": reading.cpu_seconds, "bytes": reading.peak_bytes}


def factorial(runner, project, target, python):
    grid = grid_of(project)
    readings = [reading for reading in runner.measure(grid.points()) if not reading.failure]

    def place(point):
        return [number(point[name]) for name in grid.levels]

    case = {
        "names": list(grid.levels),
        "points": [place(reading.order.point) for reading in readings],
        "targets": [place(target)],
    }
    clocks = {"wall": [each.wall for each in readings], "cpu": [each.cpu_seconds for each in readings]}
    cases = [{**case, "values": [[value] for value in values]} for values in clocks.values()]
    command = [python, str(Path(__file__).with_name("extrap_peer.py"))]
    answers = json.loads(
        subprocess.run(command, input=json.dumps(cases), text=True, stdout=subprocess.PIPE, check=True).stdout
    )
    return {
        "runs": len(readings),
        **{
            clock: {"cost": sum(values), "value": answer["values"][0]}
            for (clock, values), answer in zip(clocks.items(), answers, strict=True)
        },
    }


def measure(arguments):
    kept = Kept(arguments.out / f"{arguments.folder.resolve().name}.json")
    project, steps = load_project(arguments.folder), arguments.only or STEPS
    target = target_of(project, arguments.at)
    if "model" in steps:
        kept.once("model", modelled, arguments.folder, arguments.at, arguments.budget)
    turns = [turn for turn in range(REAL_RUNS) if "real" in steps and f"real {turn}" not in kept.steps]
    wants_factorial = arguments.extrap and "factorial" in steps and "factorial" not in kept.steps
    if turns or wants_factorial:
        with open_bench(project) as bench:
            for turn in turns:
                kept.once(f"real {turn}", real_run, Runner(bench, fresh=True), target, turn)
            if wants_factorial:
                kept.once("factorial", factorial, Runner(bench), project, target, arguments.extrap)


def load_of(*steps):
    loads = [load for step in steps for load in step["loads"]]
    return f"load {min(loads):.1f} to {max(loads):.1f}"


def report(name, steps):
    runs = [step for key, step in steps.items() if key.startswith("real")]
    if not runs:
        return
    real = {key: statistics.median(run[key] for run in runs) for key in ("wall", "cpu", "bytes")}
    print(f"{name}: {len(runs)} real runs, {load_of(*runs)}; {real['bytes'] / 2**20:.1f} MiB")
    for clock in ("wall", "cpu"):
        print(f"  {clock}: {real[clock]:.1f} s of {', '.join(f'{run[clock]:.1f}' for run in runs)}")

    def errors(values):
        return ", ".join(f"{values[clock] / real[clock] - 1:+.1%} of {clock}" for clock in ("wall", "cpu"))

    if step := steps.get("model"):
        found = step["forecast"]
        value, low, high = found["models"][0]["prediction"].values()
        made, memory = found["runs"], found["memory"]["prediction"]["value"]
        print(f"  model: {value:.1f} s ({low:.1f} to {high:.1f}, a factor of {high / low:.2f})", end="; ")
        print(errors({"wall": value, "cpu": value}))
        print(f"    memory {memory / 2**20:.1f} MiB, {memory / real['bytes'] - 1:+.1%}")
        print(f"    {step['took']:.0f} s of {found['budget']:.0f} s, {load_of(step)}", end="; ")
        print(f"{made['new']} runs of {made['seconds']:.0f} s, the longest {made['longest']:.1f} s")
    if step := steps.get("factorial"):
        print(f"  Extra-P: {errors({clock: step[clock]['value'] for clock in ('wall', 'cpu')})}", end="; ")
        print(
            f"{step['runs']} runs of {step['wall']['cost']:.0f} s, {step['cpu']['cost']:.0f} s cpu, {load_of(step)}"
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--at")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--budget", default="3m")
    parser.add_argument("--extrap", help="a Python that has Extra-P")
    parser.add_argument("--only", action="append", choices=STEPS, help="take only this step; may be repeated")
    arguments = parser.parse_args()
    if arguments.folder:
        measure(arguments)
    for path in sorted(arguments.out.glob("*.json")):
        report(path.stem, Kept(path).steps)


if __name__ == "__main__":
    main()
