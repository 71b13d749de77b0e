"""A survey for the terminal, and as JSON."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from typing import TextIO

from rich.console import Console

from hotloop.reporting.phrases import counted, precedents
from hotloop.reporting.terminal.console import console, print_table
from hotloop.results.survey.records import Survey, SurveyedLoop, SurveyedProject
from hotloop.source.ir.loops import Language
from hotloop.surveying.classes import REMEDIES

_DIAGNOSTICS_SHOWN = 5
_LANGUAGES = {
    Language.C: "C",
    Language.CXX: "C++",
    Language.FORTRAN: "Fortran",
    Language.FIXED_FORTRAN: "Fortran",
}


def print_survey(survey: Survey, *, top: int, every_loop: bool, scheme: int) -> None:
    out = console()
    for number, project in enumerate(survey.projects):
        if number:
            out.print()
        _print_project(out, project, top, every_loop, scheme)
    if any(project.kernels() for project in survey.projects):
        out.print(
            "\n`hotloop view` shows the call tree and the source; `hotloop profile` measures a run.",
            style="dim",
        )


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _print_project(out: Console, project: SurveyedProject, top: int, every_loop: bool, scheme: int) -> None:
    loops, kernels = list(project.loops), project.kernels()
    lines: dict[str, int] = {}
    for file in project.files:
        lines[_LANGUAGES[file.language]] = lines.get(_LANGUAGES[file.language], 0) + file.lines
    sizes = [
        f"{counted(count, 'line')} of {name}"
        for name, count in sorted(lines.items(), key=lambda pair: -pair[1])
    ]
    counts = [
        counted(len(project.files), "file"),
        *sizes,
        counted(len(loops), "loop"),
        counted(len(kernels), "kernel"),
    ]
    out.print(_printable(f"{project.name}: {', '.join(counts)}"), style="bold")
    if project.topics:
        similar = ", ".join(f"{topic.application} ({topic.similarity:.2f})" for topic in project.topics[:3])
        out.print(f"Field: {project.topics[0].field}; most like {similar}")
    shown = loops if every_loop else kernels[:top]
    if not shown and loops:
        out.print("No loop looks like a kernel. These come nearest:")
        shown = sorted(loops, key=lambda loop: (-loop.score, -loop.metrics.FOP))[:top]
    if shown:
        out.print()
        headings = (
            "time" if project.profiled else "score",
            "FOP",
            "AR",
            "B/F",
            "MLL",
            "loop",
            "routine",
            "class",
        )
        print_table(out, headings, [_row(loop, project.profiled, scheme) for loop in shown], numeric=5)
    if not every_loop and len(kernels) > top:
        out.print(f"... and {counted(len(kernels) - top, 'more kernel')}: see --top")
    for name in dict.fromkeys(loop.kernel_class for loop in shown if loop.kernel_class and loop.kernel):
        out.print(f"\n{name.capitalize()}: {REMEDIES[name]}", soft_wrap=False)
    _print_suggestions(out, project, shown)
    diagnostics = list(project.diagnostics)
    if diagnostics:
        files = len({diagnostic.file for diagnostic in diagnostics})
        out.print(f"\n{counted(len(diagnostics), 'diagnostic')} in {counted(files, 'file')}:", style="bold")
    for diagnostic in diagnostics if every_loop else diagnostics[:_DIAGNOSTICS_SHOWN]:
        out.print(_printable(f"{diagnostic.file}:{diagnostic.line}: {diagnostic.message}"))
    if not every_loop and len(diagnostics) > _DIAGNOSTICS_SHOWN:
        out.print(f"... and {len(diagnostics) - _DIAGNOSTICS_SHOWN:,} more: see --all")


def _print_suggestions(out: Console, project: SurveyedProject, loops: Iterable[SurveyedLoop]) -> None:
    rows = [
        (_printable(f"{loop.file}:{best.line}"), best.change, precedents(best))
        for loop in loops
        for best in project.suggestions.get(loop.id, ())[:1]
    ]
    if rows:
        out.print()
        print_table(out, ("loop", "legal, and worth timing", "on similar loops"), rows)


def _row(loop: SurveyedLoop, profiled: bool, scheme: int) -> tuple[str, ...]:
    metrics = loop.metrics
    return (
        f"{loop.share or 0:.1%}" if profiled else f"{loop.score:.2f}",
        str(metrics.FOP),
        str(metrics.AR[scheme]),
        f"{metrics.BF[scheme]:.2f}" if metrics.FOP else "-",
        str(loop.MLL),
        _printable(f"{loop.file}:{loop.line}-{loop.end_line}"),
        _printable(loop.function),
        (loop.kernel_class or "") if loop.kernel else "",
    )


def write_json(survey: Survey, stream: TextIO) -> None:
    """One item a line, written as it is made: a large survey's document would not fit in memory twice."""
    projects = survey.projects
    sections: dict[str, Iterable[object]] = {
        "projects": map(_project, projects),
        "topics": ({"project": each.name, **asdict(topic)} for each in projects for topic in each.topics),
        "diagnostics": (
            {"project": each.name, **asdict(found)} for each in projects for found in each.diagnostics
        ),
        "loops": (loop for each in projects for loop in _loops(each)),
    }
    stream.write('{"format": "hotloop-survey", "version": 1')
    for name, items in sections.items():
        stream.write(f',\n"{name}": [')
        lines = map(json.dumps, items)
        separator = "\n "
        while some := list(islice(lines, 1000)):
            stream.write(separator + ",\n ".join(some))
            separator = ",\n "
        stream.write("]")
    stream.write("}\n")


def _project(project: SurveyedProject) -> object:
    return {
        "name": project.name,
        "root": str(project.root),
        "files": len(project.files),
        "lines": sum(file.lines for file in project.files),
        "parsed": project.parsed,
        "profiled": project.profiled,
        "kernels": [loop.id for loop in project.kernels()],
    }


def _loops(project: SurveyedProject) -> Iterator[object]:
    for file in project.files:
        for loop in sorted(file.loops, key=lambda loop: loop.line):
            yield {
                "project": project.name,
                "id": loop.id,
                "file": loop.file,
                "line": loop.line,
                "end_line": loop.end_line,
                "function": loop.function,
                "depth": loop.depth,
                "metrics": {**loop.metrics._asdict(), "MLL": loop.MLL},
                "directives": [directive._asdict() for directive in loop.directives],
                "kernel": loop.kernel,
                "score": loop.score,
                "class": loop.kernel_class,
                "share": loop.share,
                "suggestions": [asdict(each) for each in project.suggestions.get(loop.id, ())],
            }
