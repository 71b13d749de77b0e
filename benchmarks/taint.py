"""Checks the LLVM method of `hotloop taint` against the count method."""

import argparse
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import hotloop
from benchmarks.subjects import Subject, add_subjects, for_each
from benchmarks.tables import Cells, ResultFile, Table
from hotloop.results.modelling.taint import Taint

TABLE = Table(
    "Taint analysis",
    "Labels beside counts",
    """A pair is a loop and a parameter that decides its trips. The true pairs are those that `--method counts`
finds, and the table says how many of them `--method llvm` finds. Counting sees only what the listed values
change, so an extra pair need not be false.""",
    "python -m benchmarks taint",
    key=("program", "input"),
)
Place = tuple[str, int]
Pair = tuple[Place, str]


@dataclass(frozen=True)
class Agreement:
    found: set[Pair]
    missed: set[Pair]
    extra: set[Pair]

    @property
    def cells(self) -> Cells:
        true = len(self.found) + len(self.missed)
        found, extra = (
            f"{len(pairs)} ({len(pairs) / max(true, 1):.1%})" for pairs in (self.found, self.extra)
        )
        return {"true pairs": str(true), "found": found, "extra": extra}


def parameters_by_place(taint: Taint) -> dict[Place, set[str]]:
    places = defaultdict(set)
    for loop in taint.loops:
        if loop.parameters is not None:
            places[loop.file, loop.line].update(loop.parameters)
    return dict(places)


def agreement(oracle: Taint, tested: Taint) -> Agreement:
    """Parameters that the oracle could not vary, such as an undeclared number of ranks, are left out."""
    known = oracle.parameters.keys() - set(oracle.lost)
    ours, theirs = parameters_by_place(oracle), parameters_by_place(tested)
    true, said = (
        {(place, name) for place in ours.keys() & theirs.keys() for name in side[place] & known}
        for side in (ours, theirs)
    )
    return Agreement(true & said, true - said, said - true)


def _measure(results: ResultFile, subject: Subject) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = subject.copy_to(Path(scratch, "copy"))
        counted, labelled = (hotloop.taint(folder, method=method) for method in ("counts", "llvm"))
    results.add(subject.cells | agreement(counted, labelled).cells)


add_arguments = add_subjects


def run(given: argparse.Namespace) -> None:
    for_each(given.subjects, partial(_measure, ResultFile(given.results / "taint.json", TABLE)))
