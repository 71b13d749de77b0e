"""Validates the topic model on a folder of codes, and rebuilds the shipped term weights from it.

    python benchmarks/topics.py FOLDER [--write]

FOLDER holds one subfolder a code, and codes.csv with the columns name (the subfolder), field and family.
Codes that share source name the same family, and are left out together. Further columns are kept as credit.
"""

import argparse
import csv
import shutil
from collections import Counter
from pathlib import Path

from hotloop.surveying.topics import space
from hotloop.surveying.topics.ranking import SHIPPED
from hotloop.surveying.topics.words import count_words, sample

SUFFIXES = {".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".hh", ".hxx"}
SUFFIXES |= {".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08", ".fpp"}


def read_code(folder: Path, field: str) -> space.KnownCode:
    paths = [path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES]
    if not paths:
        raise SystemExit(f"{folder}: no C, C++ or Fortran files")
    return space.KnownCode(folder.name, field, count_words(sample(paths)))


def validate(codes: list[space.KnownCode], families: list[str]) -> None:
    """Terms, weights and axes are all fitted again without the code that is asked about."""
    right: Counter[str] = Counter()
    for code, family in zip(codes, families, strict=True):
        others = [other for other, its in zip(codes, families, strict=True) if its != family]
        nearest = space.fit(others).rank(code.words)[0]
        if nearest.field == code.field:
            right[code.field] += 1
        else:
            print(f"wrong: {code.name} ({code.field}) is nearest {nearest.application} ({nearest.field})")
    fields = Counter(code.field for code in codes)
    for field, count in fields.items():
        print(f"{right[field]} of {count}  {field}")
    print(f"{right.total()} of {len(codes)} codes in {len(fields)} fields: {right.total() / len(codes):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the shipped weights and their sources")
    arguments = parser.parse_args()
    listing = arguments.folder / "codes.csv"
    with listing.open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    codes = [read_code(arguments.folder / row["name"], row["field"]) for row in rows]
    validate(codes, [row.get("family") or row["name"] for row in rows])
    if arguments.write:
        space.save(SHIPPED, space.fit(codes))
        shutil.copyfile(listing, SHIPPED.with_name("sources.csv"))


if __name__ == "__main__":
    main()
