"""Validates the topic model on a folder of codes, and rebuilds the shipped term weights from it.

    python -m benchmarks topics FOLDER [--write]

FOLDER holds one subfolder a code, and codes.csv with the columns name (the subfolder), field and family.
Codes that share source name the same family, and are left out together. Further columns are kept as credit.
"""

import argparse
import csv
import shutil
from pathlib import Path

from benchmarks.tables import ResultFile, Table
from hotloop.surveying.topics import space
from hotloop.surveying.topics.ranking import SHIPPED
from hotloop.surveying.topics.words import count_words, sample

TABLE = Table(
    "Surveys",
    "Topics",
    """One known code is left out at a time, with any that share its source, and the model is fitted again. It
counts as right if the nearest code is in its field. The fields are model-labelled. The weights of terms were
redesigned after a first trial on these codes.""",
    "python -m benchmarks topics",
    key=("codes",),
)
SUFFIXES = {".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".hh", ".hxx"}
SUFFIXES |= {".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08", ".fpp"}


def read_code(folder: Path, field: str) -> space.KnownCode:
    paths = [path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES]
    if not paths:
        raise SystemExit(f"{folder}: no C, C++ or Fortran files")
    return space.KnownCode(folder.name, field, count_words(sample(paths)))


def validate(codes: list[space.KnownCode], families: list[str]) -> int:
    """Terms, weights and axes are all fitted again without the code that is asked about."""
    right = 0
    for code, family in zip(codes, families, strict=True):
        others = [other for other, its in zip(codes, families, strict=True) if its != family]
        nearest = space.fit(others).rank(code.words)[0]
        if nearest.field == code.field:
            right += 1
        else:
            print(f"wrong: {code.name} ({code.field}) is nearest {nearest.application} ({nearest.field})")
    return right


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the shipped weights and their sources")


def run(given: argparse.Namespace) -> None:
    listing = given.folder / "codes.csv"
    with listing.open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    codes = [read_code(given.folder / row["name"], row["field"]) for row in rows]
    right = validate(codes, [row.get("family") or row["name"] for row in rows])
    cells = {
        "codes": str(len(codes)),
        "fields": str(len({code.field for code in codes})),
        "right": str(right),
    }
    ResultFile(given.results / "topics.json", TABLE).add(cells)
    if given.write:
        space.save(SHIPPED, space.fit(codes))
        shutil.copyfile(listing, SHIPPED.with_name("sources.csv"))
