"""Validates kernel prediction, and rebuilds the shipped table and models from profiled programs.

    python -m benchmarks kernels                    validate on the shipped table
    python -m benchmarks kernels FOLDER [--write]   survey the programs in FOLDER first

FOLDER holds one subfolder a program, each with the profile that `hotloop profile` stored, and programs.csv with
the columns name (the subfolder) and suite. Further columns are kept as credit.
"""

import argparse
import csv
import os
import shutil
from pathlib import Path

import numpy as np

import hotloop
from benchmarks.tables import ResultFile, Table
from hotloop.results.profiling.profile import load_profile
from hotloop.surveying.prediction import training
from hotloop.surveying.prediction.features import Column, describe
from hotloop.surveying.prediction.measured import nest_shares
from hotloop.surveying.prediction.model import DATA, THRESHOLD, save_model
from hotloop.surveying.prediction.nests import find_nests
from hotloop.surveying.prediction.table import TrainingTable, join, measured_table, read_table, write_table

TOP = 10
TABLE = Table(
    "Surveys",
    "Finding kernels without a build",
    """The shipped table has 5,329 nests, 290 of them kernels, from 34 public programs. Each was built with gcc
12 at `-O2`, sampled for one run, and surveyed with no build. Every figure is for programs left out of training,
a whole suite at a time. The features themselves were designed with 30 of the programs in view, and the other
four did worse on average.

The ranking fails where the input chooses among several solvers, and on integer code.""",
    "python -m benchmarks kernels",
    key=("ranked by",),
)


def label(folder: Path, suite: str) -> TrainingTable:
    profile = load_profile(folder)
    if profile is None:
        raise SystemExit(f"{folder}: no stored profile; run `hotloop profile` there")
    project = hotloop.survey(folder, jobs=1).projects[0]
    nests = find_nests(project)
    if not nests:
        raise SystemExit(f"{folder}: no loops were found")
    return measured_table(folder.name, suite, nests, describe(project, nests), nest_shares(nests, profile))


def coverage(shares: Column, scores: Column) -> float:
    """The share of the run in the ten best-scored nests; of nests that tie for the last places, their mean."""
    last = np.sort(scores)[-TOP:][0]
    above, tied = shares[scores > last], shares[scores == last]
    return float(above.sum() + tied.mean() * min(TOP - len(above), len(tied)))


def report(table: TrainingTable, results: ResultFile) -> None:
    columns = table.columns
    models = {
        "hotloop's model": training.held_out_scores(table, training.fit_best_logistic),
        "CCA/EBT's C-SVC": training.held_out_scores(table, training.fit_svc),
    }
    rankings = models | {"nest depth": columns["height"], "the true shares": table.shares}
    programs = [table.programs == name for name in dict.fromkeys(table.programs)]
    for name, scores in rankings.items():
        covered = np.mean([coverage(table.shares[rows], scores[rows]) for rows in programs])
        cells = {"ranked by": name, "run time in the top ten nests": f"{covered:.1%}"}
        if name in models:
            predicted = scores > THRESHOLD
            cells["balanced accuracy"] = f"{training.accuracies(table, predicted)[0]:.1%}"
            cells["kernels found"] = f"{predicted[table.kernels].mean():.0%}"
            cells["marked nests that are kernels"] = f"{table.kernels[predicted].mean():.0%}"
        results.add(cells)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--write", action="store_true", help="replace the shipped table and models")


def run(given: argparse.Namespace) -> None:
    os.environ["XDG_DATA_HOME"] = os.devnull  # none of the user's evidence
    if given.folder:
        with (given.folder / "programs.csv").open(encoding="utf-8-sig", newline="") as stream:
            table = join([label(given.folder / row["name"], row["suite"]) for row in csv.DictReader(stream)])
        if given.write:
            write_table(DATA / "nests.csv", table)
            shutil.copyfile(given.folder / "programs.csv", DATA / "sources.csv")
    if given.write or not given.folder:
        table = read_table(DATA / "nests.csv")
    if given.write:
        save_model(DATA / "logistic.json", training.fit_best_logistic(table))
        save_model(DATA / "svc.json", training.fit_svc(table))
    report(table, ResultFile(given.results / "kernels.json", TABLE))
