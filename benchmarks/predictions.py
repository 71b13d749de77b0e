"""Compares what `hotloop model` predicts within a budget with real runs at the target.

    python -m benchmarks predictions --work DIR FOLDER:NAME:n=60,steps=100... [--extrap VENV/bin/python]

Each folder is a project with numeric parameters, and its INPUT is the target. Each finished step is kept under --work,
so the same command goes on where it stopped, and --extrap can be added later.
"""

import json
import os
import shutil
import statistics
import subprocess
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path

import hotloop
from benchmarks.subjects import add_subjects, for_each
from benchmarks.tables import Origin, ResultFile, Table, here_and_now
from hotloop.lab.bench import open_bench
from hotloop.modelling.measurement.runner import Runner, order_for
from hotloop.modelling.planning.grid import grid_of, number
from hotloop.modelling.target import target_of
from hotloop.project.loading import load_project
from hotloop.results.storage.documents import as_json, write_whole

TABLE = Table(
    "Predictions",
    "Real programs",
    """`hotloop model` predicts a target beyond the listed values, for a program with one thread. The target is then
run, and the median is taken. The error is against the runs' processor time, since their wall time includes waiting
for a core on a busy machine. Extra-P 4.2.5 gets one run of every combination of the listed values.""",
    "python -m benchmarks predictions",
    key=("program", "target"),
)


class KeptSteps:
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
            write_whole(self.path, json.dumps(self.steps).encode())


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


def cells_of(steps):
    runs = [step for key, step in steps.items() if key.startswith("real")]
    real = {key: statistics.median(run[key] for run in runs) for key in ("wall", "cpu", "bytes")}
    found = steps["model"]["forecast"]
    value, low, high = found["models"][0]["prediction"].values()
    cells = {
        "predicted": f"{value:.1f} s ({low:.1f} to {high:.1f})",
        "real runs": str(len(runs)),
        "wall time": f"{real['wall']:.1f} s",
        "processor time": f"{real['cpu']:.1f} s",
        "error": f"{value / real['cpu'] - 1:+.1%}",
        "error in peak memory": f"{found['memory']['prediction']['value'] / real['bytes'] - 1:+.1%}",
        "`model` took": f"{steps['model']['took']:.0f} s",
    }
    if peer := steps.get("factorial"):
        cells["Extra-P's error"] = f"{peer['cpu']['value'] / real['cpu'] - 1:+.1%}"
        cells["Extra-P's runs"] = f"{peer['runs']}, taking {peer['cpu']['cost']:.0f} s"
    return cells


def measure(given, subject):
    place = subject.work_folder(given.work, given.budget)
    if given.again:
        shutil.rmtree(place, ignore_errors=True)
    kept = KeptSteps(place / "steps.json")
    folder = subject.folder_in(place / "copy") if kept.steps else subject.copy_to(place / "copy")
    project = load_project(folder)
    target = target_of(project, subject.input)
    kept.once("origin", lambda: {"origin": asdict(here_and_now())})
    kept.once("model", modelled, folder, subject.input, given.budget)
    with open_bench(project) as bench:
        for turn in range(given.runs):
            kept.once(f"real {turn}", real_run, Runner(bench, fresh=True), target, turn)
        if given.extrap:
            kept.once("factorial", factorial, Runner(bench), project, target, given.extrap)
    cells = {"program": subject.name, "target": subject.input, **cells_of(kept.steps)}
    ResultFile(given.results / "predictions.json", TABLE).add(cells, Origin(**kept.steps["origin"]["origin"]))


def add_arguments(parser):
    add_subjects(parser)
    add = parser.add_argument
    add("--work", type=Path, required=True, metavar="DIR", help="for the copies and the finished steps")
    add("--budget", default="3m", help="of hotloop model (default: 3m)")
    add("--runs", type=int, default=3, choices=range(1, 10), metavar="N", help="of the target (default: 3)")
    add("--extrap", metavar="PYTHON", help="a Python that has Extra-P")
    add("--again", action="store_true", help="start afresh")


def run(given):
    for_each(given.subjects, partial(measure, given))
