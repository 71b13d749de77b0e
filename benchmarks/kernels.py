"""Validates kernel prediction, and rebuilds the shipped table and models from profiled programs.

    python benchmarks/kernels.py                    validate on the shipped table
    python benchmarks/kernels.py FOLDER [--write]   survey the programs in FOLDER first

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
from hotloop.results.profiling.profile import load_profile
from hotloop.surveying.prediction import training
from hotloop.surveying.prediction.features import Column, describe
from hotloop.surveying.prediction.measured import nest_shares
from hotloop.surveying.prediction.model import DATA, THRESHOLD, considered, save_model
from hotloop.surveying.prediction.nests import find_nests
from hotloop.surveying.prediction.table import TrainingTable, join, measured_table, read_table, write_table

TOP = 10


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


def report(table: TrainingTable) -> None:
    columns = table.columns
    models = {
        "logistic": training.held_out_scores(table, training.fit_best_logistic),
        "paper's C-SVC": training.held_out_scores(table, training.fit_svc),
    }
    depths = {"nest depth": columns["height"], "depth + MLL": columns["height"] + columns["MLL"]}
    rankings = models | depths | {"best possible": table.shares}
    programs = {name: table.programs == name for name in dict.fromkeys(table.programs)}
    covered = {
        name: [coverage(table.shares[rows], scores[rows]) for scores in rankings.values()]
        for name, rows in programs.items()
    }
    print(f"{'program':12} nests kernels accuracy   top ten: {', '.join(rankings)}")
    for name, rows in programs.items():
        accuracy = training.balanced_accuracy(table.kernels[rows], models["logistic"][rows] > THRESHOLD)
        cells = "".join(f"{share:6.0%}" for share in covered[name])
        print(f"{name:12} {rows.sum():5} {table.kernels[rows].sum():7} {accuracy:8.0%}   {cells}")
    suites = len(set(table.suites))
    print(f"\n{len(programs)} programs, {suites} suites, {len(table)} nests, {table.kernels.sum()} kernels")
    arithmetic = considered(columns, radial=True)
    for name, scores in models.items():
        predicted = scores > THRESHOLD
        overall, each = training.accuracies(table, predicted)
        restricted = training.balanced_accuracy(table.kernels[arithmetic], predicted[arithmetic])
        print(
            f"{name}: balanced accuracy {overall:.1%}; {restricted:.1%} on {arithmetic.sum()} with FOP and AR;"
            f" {each:.1%} as a mean of programs; recall {predicted[table.kernels].mean():.1%},"
            f" precision {table.kernels[predicted].mean():.1%}"
        )
    for name, shares in zip(rankings, np.array(list(covered.values())).T, strict=True):
        print(f"top ten by {name}: mean {shares.mean():.1%} of run time, median {np.median(shares):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--write", action="store_true", help="replace the shipped table and models")
    arguments = parser.parse_args()
    os.environ["XDG_DATA_HOME"] = os.devnull  # none of the user's evidence
    if arguments.folder:
        with (arguments.folder / "programs.csv").open(encoding="utf-8-sig", newline="") as stream:
            table = join(
                [label(arguments.folder / row["name"], row["suite"]) for row in csv.DictReader(stream)]
            )
        if arguments.write:
            write_table(DATA / "nests.csv", table)
            shutil.copyfile(arguments.folder / "programs.csv", DATA / "sources.csv")
    if arguments.write or not arguments.folder:
        table = read_table(DATA / "nests.csv")
    if arguments.write:
        save_model(DATA / "logistic.json", training.fit_best_logistic(table))
        save_model(DATA / "svc.json", training.fit_svc(table))
    report(table)


if __name__ == "__main__":
    main()
