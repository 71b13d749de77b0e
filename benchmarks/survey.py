"""Times whole surveys of Fortran, with their peak memory. Only the Fortran of a folder is copied and surveyed."""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

from benchmarks.subjects import Subject, add_subjects, for_each
from benchmarks.tables import ResultFile, Table
from hotloop.source.ir.loops import Language
from hotloop.surveying.discovery import find_trees, language_of

_SMALL_INCLUDE = 100_000
TABLE = Table(
    "Surveys",
    "Speed",
    """A code's Fortran is surveyed by `hotloop survey --json --jobs 2` with an empty cache, and timed from
start to exit. About a second of that is start-up. Memory is the peak sum over all its processes. C and C++ are
far slower, since libclang parses each file's headers.""",
    "python -m benchmarks survey",
    key=("program",),
)


def copy_fortran(folder: Path, target: Path) -> None:
    """Its Fortran files, and the small files without a suffix, which they may include."""
    (tree,) = find_trees([folder])
    files = [
        file
        for file in tree.candidates
        if language_of(file, (folder / file).read_bytes(), named=False) is Language.FORTRAN
    ]
    files += [
        it for it in tree.others if not Path(it).suffix and (folder / it).stat().st_size < _SMALL_INCLUDE
    ]
    for file in files:
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / file, target / file)


def run_survey(folder: Path, scratch: Path) -> tuple[int, float, float]:
    """Lines, seconds from start to exit, and the most megabytes that all its processes held at once."""
    command = [sys.executable, "-m", "hotloop", "survey", "--json", "--jobs", "2", str(folder)]
    environment = {**os.environ, "XDG_CACHE_HOME": str(scratch / "cache")}
    peak = 0
    with (scratch / "survey.json").open("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=environment)
        parent = psutil.Process(process.pid)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess, subprocess.TimeoutExpired):
                peak = max(peak, sum(each.memory_info().rss for each in (parent, *parent.children())))
                process.wait(0.25)
        seconds = time.perf_counter() - start
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed")
        output.seek(0)
        project = next(line for line in output if line.startswith(" {"))
    return json.loads(project.rstrip("],\n"))["lines"], seconds, peak / 1e6


def _measure(results: ResultFile, subject: Subject) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        copy_fortran(subject.folder, Path(scratch, "source"))
        lines, seconds, megabytes = run_survey(Path(scratch, "source"), Path(scratch))
    results.add(
        {
            "program": subject.name,
            "lines": f"{lines:,}",
            "seconds": f"{seconds:.1f}",
            "MB": f"{megabytes:.0f}",
        }
    )


add_arguments = add_subjects


def run(given: argparse.Namespace) -> None:
    for_each(given.subjects, partial(_measure, ResultFile(given.results / "survey.json", TABLE)))
