"""Checks `hotloop profile`'s findings on any folder of programs, each in a folder of its own with a hotloop.yaml.

    python benchmarks/findings.py FOLDER [--only NAME ...] [--causes FILE.csv] [--build CMD] [--keep DIR]

It prints each program's first findings, the share of its time with a named cause, and the builds and runs that this
took. Where a program has a fix.patch, one of the first two findings must lie in a routine or a build file that the
patch changes, and be gone once it is applied. FILE.csv has rows of `program,cause`: the causes that count as right.
"""

import argparse
import csv
import json
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from difflib import SequenceMatcher
from pathlib import Path
from unittest.mock import patch

import hotloop
from hotloop.lab.bench import Bench
from hotloop.lab.builds.builder import Builder
from hotloop.results.storage import documents
from hotloop.source.unbuilt import is_source, read_unbuilt


def profiled(folder, build):
    """The report, and what it cost."""
    began = time.monotonic()
    with (
        patch.object(Builder, "build", autospec=True, side_effect=Builder.build) as builds,
        patch.object(Bench, "run", autospec=True, side_effect=Bench.run) as runs,
    ):
        report = hotloop.profile(folder, build=build)
    return report, f"{builds.call_count} builds, {runs.call_count} runs, {time.monotonic() - began:.0f} s"


def is_changed(finding, before, after):
    """Whether the patch changes the routine, or the build file, that a finding names."""
    old, new = ((folder / finding.file).read_bytes().splitlines() for folder in (before, after))
    edits = [it for it in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if it[0] != "equal"]
    if not is_source(before / finding.file):
        return bool(edits)
    return any(
        routine.span.line <= finding.line <= routine.span.end_line
        and start < routine.span.end_line
        and end >= routine.span.line
        for source in read_unbuilt([before / finding.file])
        for routine in source.routines
        for _, start, end, _, _ in edits
    )


def judged(program, copy, findings, causes, build):
    """Whether the fix was found, and how to say so."""
    subprocess.run(["patch", "-s", "-p1", "-i", "fix.patch"], cwd=copy, check=True)
    right = (
        it for it in findings[:2] if (not causes or it.cause in causes) and is_changed(it, program, copy)
    )
    if not (found := next(right, None)):
        return False, "MISSED: neither of the first two findings is the fix's"
    left = profiled(copy, build)[0].findings
    is_gone = not any((it.function, it.advice) == (found.function, found.advice) for it in left)
    after = ", ".join(f"{it.cause} in {it.function} {it.share:.0%}" for it in left[:3]) or "none"
    return is_gone, f"found, and {'gone' if is_gone else 'STILL THERE'} after the fix; then: {after}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--causes", type=Path)
    parser.add_argument("--build", help="in place of each program's own, such as 'make CXX=clang++'")
    parser.add_argument("--keep", type=Path, help="a folder for each program's JSON and page")
    options = parser.parse_args()
    causes = defaultdict(set)
    if options.causes:
        with options.causes.open(newline="", encoding="utf-8-sig") as rows:
            for name, cause in filter(None, csv.reader(rows)):
                causes[name.strip()].add(cause.strip())
    programs = sorted(path.parent for path in options.folder.glob("*/hotloop.yaml"))
    verdicts = []
    for program in (it for it in programs if not options.only or it.name in options.only):
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(shutil.copytree(program, Path(scratch, program.name), symlinks=True))
            report, cost = profiled(copy, options.build)
            named = sum(it.share for it in report.findings if it.cause != "other")
            streaming = sum(it.share for it in report.at_bound)
            print(f"{program.name}: {named:.0%} has a named cause, {streaming:.0%} is at the bound; {cost}")
            for it in report.findings[:3]:
                print(f"  {it.share:4.0%} {it.cause} {it.file}:{it.line}: {it.message}", flush=True)
            if options.keep:
                options.keep.mkdir(parents=True, exist_ok=True)
                (options.keep / f"{program.name}.json").write_text(
                    json.dumps(documents.as_json(report), indent=1)
                )
                shutil.copy(report.report, options.keep / f"{program.name}.html")
            if (copy / "fix.patch").is_file():
                passed, words = judged(program, copy, report.findings, causes[program.name], options.build)
                verdicts.append(passed)
                print(f"  {words}", flush=True)
    if verdicts:
        print(f"{sum(verdicts)} of {len(verdicts)} fixes were found, and their findings gone afterwards.")


if __name__ == "__main__":
    main()
