"""A profile and its findings in the terminal."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from textwrap import dedent

from rich.console import Console
from rich.text import Text

from hotloop.findings.attribution import percent
from hotloop.findings.explanation import ExplainedRun
from hotloop.reporting.phrases import counted, near
from hotloop.reporting.terminal.console import console, print_table
from hotloop.results.profiling.findings import Finding, StreamingLoop
from hotloop.results.profiling.profile import ProfileReport

_ROWS = 10
_LEAST_SHARE = 0.005
_IN_FULL = 5
_LITTLE = 0.25


def summary_of(found: ExplainedRun) -> str:
    share = sum(finding.share for finding in found.findings)
    streaming = sum(loop.share for loop in found.at_bound)
    if not found.findings and not found.call_stacks:
        return "There are no findings."
    parts = ["No cause of slowness was found."]
    if found.findings:
        verb = "account" if found.findings[1:] else "accounts"
        parts = [f"{counted(len(found.findings), 'finding')} {verb} for {percent(share)} of the run."]
    if streaming:
        parts.append(
            f"Loops that move data as fast as this machine's memory allows take {percent(streaming)}."
        )
    if found.vectorised >= _LITTLE:
        parts.append(f"Vectorised loops in which nothing was found take {percent(found.vectorised)}.")
    if streaming + found.vectorised > 1 - _LITTLE:
        parts.append("The program is well tuned, as far as hotloop can see.")
    return " ".join(parts)


def prospect(finding: Finding) -> str:
    tune = (
        "`hotloop tune` has a change to try." if finding.fixable else "`hotloop tune` has no rewrite for it."
    )
    return f"At most {finding.max_speedup:.2f}× for the whole run. {tune}"


def rate(loop: StreamingLoop) -> str:
    return f"{loop.bytes_per_second / 1e9:.0f} GB/s a thread; one core's memory bandwidth is {loop.bound / 1e9:.0f}"


def _headline(finding: Finding, folder: Path) -> str:
    place = f"{near(os.path.normpath(folder / finding.file))}:{finding.line}"
    return f"{place}: {finding.message} [{finding.cause}, {percent(finding.share)} of the run]"


def print_headlines(out: Console, findings: Sequence[Finding], folder: Path) -> None:
    """As a compiler names places: from the current folder, so that an editor can open them."""
    for finding in findings:
        out.print(_headline(finding, folder))


def _folder(report: ProfileReport) -> Path:
    return Path(report.report).parents[1]


def print_brief(report: ProfileReport) -> None:
    print_headlines(console(), report.findings, _folder(report))


def _print_finding(out: Console, finding: Finding, folder: Path) -> None:
    out.print(Text(_headline(finding, folder), "bold"))
    shown = [it for it in finding.source if -1 <= it.line - finding.line <= 2]
    texts = dedent("\n".join(it.text.expandtabs(4) for it in shown)).split("\n")
    for line, text in zip(shown, texts, strict=False):
        out.print(Text(f"  {'>' if line.line == finding.line else ' '}{line.line:5} | {text}", "dim"))
    for sentence in finding.evidence:
        out.print(f"  {sentence}")
    if finding.places[1:]:
        places = (f"{it.file}:{it.line} ({percent(it.share)})" for it in finding.places[:6])
        out.print(f"  The time is at {', '.join(places)}.")
    out.print(f"  To do: {finding.advice}\n  {prospect(finding)}\n")


def print_profile(report: ProfileReport) -> None:
    out = console()
    if not report.samples:
        out.print("No samples were taken: the run was too short, or the program is linked statically.")
        return
    out.print(" ".join((report.summary, *report.notes)), end="\n\n")
    for finding in report.findings[:_IN_FULL]:
        _print_finding(out, finding, _folder(report))
    print_headlines(out, report.findings[_IN_FULL : _IN_FULL + _ROWS], _folder(report))
    for loop in (it for it in report.at_bound[:_ROWS] if it.share >= _LEAST_SHARE):
        out.print(
            f"At the bound: {loop.file}:{loop.line}, {percent(loop.share)} of the run, at {rate(loop)}."
        )
    if report.findings[_IN_FULL:] or report.at_bound:
        out.print()
    _print_shares(out, report)
    out.print(f"\nAll findings, and a flame graph: {near(report.report)}")


def _print_shares(out: Console, report: ProfileReport) -> None:
    out.print(f"{report.samples} samples of {report.seconds:.2f} s of processor time, over all threads\n")
    rows = [
        (f"{found.share:.1%}", found.name, found.file or found.library or "")
        for found in report.functions[:_ROWS]
        if found.share >= _LEAST_SHARE
    ]
    print_table(out, ("share", "function", "in"), rows, numeric=1)

    lines: dict[tuple[str, int], float] = defaultdict(float)
    for stack in report.stacks:
        for line in stack.lines[:1]:
            lines[line] += stack.share
    hottest = sorted(lines.items(), key=lambda item: -item[1])[:_ROWS]
    if line_rows := [
        (f"{share:.1%}", f"{file}:{line}") for (file, line), share in hottest if share >= _LEAST_SHARE
    ]:
        out.print()
        print_table(out, ("share", "line"), line_rows, numeric=1)
