"""How much of a program's time `hotloop profile` gives a cause."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import hotloop
from benchmarks.subjects import Subject, add_subjects, for_each
from benchmarks.tables import ResultFile, Table

TABLE = Table(
    "Findings",
    "Time with a named cause",
    """Each row is one `hotloop profile`. The share is that of all findings whose cause is not `other`. It says
how much is explained, and not whether the advice pays. On a busy machine, threads wait for each other more than
they would on a quiet one.""",
    "python -m benchmarks findings",
    key=("program", "input"),
)


def _measure(results: ResultFile, subject: Subject) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        findings = hotloop.profile(subject.copy_to(Path(scratch, "copy"))).findings
    named = sum(it.share for it in findings if it.cause != "other")
    first = "".join(f"{it.share:.0%}: `{it.cause}` in `{it.function}`" for it in findings[:1])
    results.add(subject.cells | {"time with a named cause": f"{named:.0%}", "first finding": first})


add_arguments = add_subjects


def run(given: argparse.Namespace) -> None:
    for_each(given.subjects, partial(_measure, ResultFile(given.results / "findings.json", TABLE)))
