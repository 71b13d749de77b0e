"""A small mixed Fortran and C project."""

import shutil
from pathlib import Path


def copy_basin(folder):
    return Path(shutil.copytree(Path(__file__).with_name("basin"), folder / "basin"))
