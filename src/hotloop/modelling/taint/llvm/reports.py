"""Reads what runtime/report.c writes for each process."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class InstrumentedSite:
    """As pass/sites.h describes it."""

    kind: str
    """`loop`, `constant` for a loop with constant bounds, `call`, `message` or `branch`."""
    file: str
    line: int
    column: int
    parent: int
    """The number of the loop around it, or 0."""
    is_statement: bool = False
    line_before: int = 0
    callee: str = ""
    sides: list[list[int]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class CompiledFunction:
    """A function in one object file."""

    symbol: str
    file: str
    line: int
    sites: dict[int, InstrumentedSite]
    """By number, from 1."""
    neighbours: dict[str, "CompiledFunction"]
    """The functions of the same object file, by symbol."""


class TreeNodeKind(IntEnum):
    OWN = 0
    RECURSIVE = 1
    SHARED = 2


@dataclass(frozen=True)
class ReportedCallee:
    function: CompiledFunction
    block: int
    kind: TreeNodeKind


@dataclass(frozen=True)
class RuntimeNode:
    """A node of the runtime's tree. That of a function's site n is n after the function's own."""

    entries: int = 0
    trips: int = 0
    labels: tuple[frozenset[str], ...] = ()
    callees: tuple[ReportedCallee, ...] = ()


@dataclass
class Report:
    names: list[str] = field(default_factory=list)
    """In the order of their labels."""
    registered: dict[str, str] = field(default_factory=dict)
    reached: frozenset[str] = frozenset()
    confused: frozenset[str] = frozenset()
    ranks: int = 0
    has_too_many_names: bool = False
    has_unmodelled_mpi: bool = False
    modules: dict[int, list[CompiledFunction]] = field(default_factory=dict)
    nodes: dict[int, RuntimeNode] = field(default_factory=dict)

    def names_in(self, label: int) -> frozenset[str]:
        return frozenset(name for position, name in enumerate(self.names) if label >> position & 1)


def _module(descriptions: list[dict[str, Any]]) -> list[CompiledFunction]:
    functions: dict[str, CompiledFunction] = {}
    module = []
    for each in descriptions:
        sites = {number: InstrumentedSite(**site) for number, site in enumerate(each["sites"], 1)}
        module.append(CompiledFunction(each["symbol"], each["file"], each["line"], sites, functions))
        functions[each["symbol"]] = module[-1]
    return module


def _read(lines: list[str], known: dict[str, list[CompiledFunction]], renamed: Mapping[str, str]) -> Report:
    report, findings = Report(), json.loads(lines[0])[1]
    for line in lines[1:]:
        if line.startswith('["module"'):  # each rank describes the same ones
            _, number, text = line.split(",", 2)
            if text not in known:
                known[text] = _module(json.loads(text[:-1]))
            report.modules[int(number)] = known[text]
            continue
        match json.loads(line):
            case ["name", name, value]:
                report.names.append(renamed.get(name, name))
                report.registered[name] = value
            case ["node", number, entries, trips, labels, callees]:
                called = (
                    ReportedCallee(report.modules[m][i], block, TreeNodeKind(kind))
                    for m, i, block, kind in callees
                )
                report.nodes[number] = RuntimeNode(
                    entries, trips, tuple(filter(None, map(report.names_in, labels))), tuple(called)
                )
    report.reached, report.confused = (
        report.names_in(findings["reached"]),
        report.names_in(findings["confused"]),
    )
    report.ranks = findings["ranks"]
    report.has_too_many_names = bool(findings["has_too_many_names"])
    report.has_unmodelled_mpi = bool(findings["has_unmodelled_mpi"])
    return report


def read_reports(folder: Path, renamed: Mapping[str, str]) -> Iterator[Report]:
    """A process that was killed while it wrote is passed over."""
    known: dict[str, list[CompiledFunction]] = {}
    for path in sorted(folder.glob("report-*")):
        lines = path.read_text(errors="replace").rstrip("\n").split("\n")
        if lines[-1] == '["end"]':
            yield _read(lines, known, renamed)
