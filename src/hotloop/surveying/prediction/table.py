"""The training table: one row a nest, with its features and its label."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hotloop.surveying.prediction.features import Column, Columns
from hotloop.surveying.prediction.nests import KERNEL_SHARE, Nest

Texts = NDArray[np.str_]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class TrainingTable:
    programs: Texts
    suites: Texts
    """Programs with authors or code in common, which validation leaves out together."""
    places: Texts
    shares: Column
    """NaN where the label is the user's classification."""
    kernels: Flags
    columns: Columns

    def __len__(self) -> int:
        return len(self.kernels)

    def where(self, chosen: Flags) -> TrainingTable:
        rows = self.programs[chosen], self.suites[chosen], self.places[chosen], self.shares[chosen]
        return TrainingTable(
            *rows, self.kernels[chosen], {name: each[chosen] for name, each in self.columns.items()}
        )


def measured_table(
    program: str, suite: str, nests: list[Nest], columns: Columns, shares: list[float]
) -> TrainingTable:
    places = np.array([f"{nest.loop.file}:{nest.loop.line}" for nest in nests])
    measured = np.array(shares)
    programs, suites = np.array([program] * len(nests)), np.array([suite] * len(nests))
    return TrainingTable(programs, suites, places, measured, measured >= KERNEL_SHARE, columns)


def join(tables: Sequence[TrainingTable]) -> TrainingTable:
    return TrainingTable(
        np.concatenate([table.programs for table in tables]),
        np.concatenate([table.suites for table in tables]),
        np.concatenate([table.places for table in tables]),
        np.concatenate([table.shares for table in tables]),
        np.concatenate([table.kernels for table in tables]),
        {name: np.concatenate([table.columns[name] for table in tables]) for name in tables[0].columns},
    )


def write_table(path: Path, table: TrainingTable) -> None:
    numbers = np.array([table.shares, table.kernels, *table.columns.values()]).T
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["program", "suite", "place", "share", "kernel", *table.columns])
        for *texts, row in zip(table.programs, table.suites, table.places, numbers, strict=True):
            writer.writerow([*texts, *(f"{round(number, 4) + 0:g}" for number in row)])


def read_table(path: Path) -> TrainingTable:
    with path.open(encoding="utf-8", newline="") as stream:
        header, *rows = csv.reader(stream)
    programs, suites, places = np.array([row[:3] for row in rows]).T
    shares, kernels, *columns = np.array([row[3:] for row in rows], float).T
    return TrainingTable(
        programs, suites, places, shares, kernels > 0, dict(zip(header[5:], columns, strict=True))
    )
