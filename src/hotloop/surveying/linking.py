"""Joins the files of a project: finds each call's targets, and how deep in loops each routine is called."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hotloop.results.survey.records import (
    CallSite,
    Features,
    Metrics,
    RoutineKey,
    SurveyedFile,
    SurveyedLoop,
    SurveyedRoutine,
)
from hotloop.source.frontends.fortran.structure.module_index import Nearest
from hotloop.source.ir.loops import Language
from hotloop.surveying.call_tree import CallTreePlace, Edge, place_routines
from hotloop.surveying.facts import FileFacts

_FORTRAN = (Language.FORTRAN, Language.FIXED_FORTRAN)
_MOST_TARGETS = 8
"""A name that is defined more often than this, and equally near, says nothing about what is called."""


def _bare(name: str) -> str:
    return re.sub(r"<.*>|\(.*", "", name).rpartition("::")[2]


class _Directory:
    """The routines of a project by what they are known as, numbered in the order of its files."""

    def __init__(self, facts: Sequence[FileFacts]) -> None:
        self.keys: list[RoutineKey] = []
        self._names: dict[tuple[str, str], dict[str, list[int]]] = {}
        self._nearest: dict[tuple[str, str], Nearest] = {}
        for file, routines, _ in facts:
            for index, (title, kind, *_, known_as, _) in enumerate(routines):
                if file.language in _FORTRAN:
                    names = {("fortran", name) for name in known_as if kind != "program"}
                else:
                    names = {("c", name) for name in known_as} | {("bare", _bare(title))}
                    names.add(("linker", title.lower().rstrip("_")))
                for name in names:
                    self._names.setdefault(name, {}).setdefault(file.file, []).append(len(self.keys))
                self.keys.append(RoutineKey(file.file, index))

    def targets(self, symbol: str, written: str, caller: SurveyedFile) -> list[int]:
        if caller.language in _FORTRAN:
            names = [("fortran", symbol), ("linker", symbol)]
        elif written.startswith("std::"):
            return []
        else:
            names = [
                ("c", symbol),
                ("c", written),
                ("bare", _bare(written)),
                ("fortran", written.lower().rstrip("_")),
            ]
        for name in names:
            if files := self._names.get(name):
                if caller.file in files or len(files) == 1:
                    return files.get(caller.file) or next(iter(files.values()))
                if name not in self._nearest:
                    self._nearest[name] = Nearest(files)
                chosen = self._nearest[name].to(caller.file)
                return (
                    [number for file in chosen for number in files[file]]
                    if len(chosen) <= _MOST_TARGETS
                    else []
                )
        return []


def link(facts: Sequence[FileFacts]) -> tuple[SurveyedFile, ...]:
    directory = _Directory(facts)
    resolved = [routine for each in facts for routine in _resolve_calls(each, directory)]
    mains = [routine[1] == "program" for each in facts for routine in each.routines]
    places = place_routines([edges for _, edges in resolved], mains)
    placed = ((sites, place) for (sites, _), place in zip(resolved, places, strict=True))
    return tuple(_with_records(each, placed, directory.keys) for each in facts)


def _resolve_calls(
    facts: FileFacts, directory: _Directory
) -> Iterator[tuple[tuple[CallSite, ...], list[Edge]]]:
    known: dict[tuple[str, ...], tuple[list[int], tuple[RoutineKey, ...]]] = {}
    for *_, calls in facts.routines:
        sites, edges = [], []
        for index, (name, line, loop, guards, symbols) in enumerate(calls):
            if symbols not in known:
                found = sorted(
                    {each for symbol in symbols for each in directory.targets(symbol, name, facts.file)}
                )
                known[symbols] = found, tuple([directory.keys[number] for number in found])
            numbers, targets = known[symbols]
            sites.append(CallSite(name, line, loop, targets, guards))
            for number in numbers:
                edges.append((number, 0 if loop is None else facts.loops[loop][4], index))
        yield tuple(sites), edges


def _with_records(
    facts: FileFacts, placed: Iterator[tuple[tuple[CallSite, ...], CallTreePlace]], keys: list[RoutineKey]
) -> SurveyedFile:
    """Takes as many from `placed` as the file has routines."""
    routines = []
    for (name, kind, line, end_line, totals, *_), (sites, at) in zip(facts.routines, placed, strict=False):
        caller = None if at.caller is None else keys[at.caller]
        standing = at.level, at.recursive, caller, at.call
        routines.append(SurveyedRoutine(name, kind, line, end_line, sites, *standing, *totals))
    loops = []
    for (
        name,
        line,
        end_line,
        number,
        depth,
        parent,
        header,
        metrics,
        features,
        directives,
        guards,
    ) in facts.loops:
        routine = routines[number]
        place = facts.file.file, line, end_line, routine.name, number, depth, parent
        counts = Metrics._make(metrics), Features._make(features)
        loops.append(
            SurveyedLoop(name, *place, header, *counts, directives, guards, routine.level + depth - 1)
        )
    return replace(facts.file, routines=tuple(routines), loops=tuple(loops))
