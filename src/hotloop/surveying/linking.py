"""Joins the files of a project: finds each call's targets, and how deep in loops each routine is called."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from hotloop.results.survey import CallSite, RoutineKey, SurveyedFile
from hotloop.source.fortran.library import Nearest
from hotloop.source.loops import Language
from hotloop.surveying.call_tree import Edge, place_routines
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
        for file, linkage in facts:
            for index, (routine, (known_as, _)) in enumerate(zip(file.routines, linkage, strict=True)):
                if file.language in _FORTRAN:
                    names = {("fortran", name) for name in known_as if routine.kind != "program"}
                else:
                    names = {("c", name) for name in known_as} | {("bare", _bare(routine.name))}
                    names.add(("linker", routine.name.lower().rstrip("_")))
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
    keys = directory.keys
    edges: list[list[Edge]] = []
    sites: list[tuple[CallSite, ...]] = []
    for file, linkage in facts:
        resolved: dict[tuple[str, ...], tuple[list[int], tuple[RoutineKey, ...]]] = {}
        for routine, (_, callees) in zip(file.routines, linkage, strict=True):
            outgoing, calls = [], []
            for index, ((name, line, loop, _, guards), symbols) in enumerate(
                zip(routine.calls, callees, strict=True)
            ):
                if symbols not in resolved:
                    found = sorted(
                        {each for symbol in symbols for each in directory.targets(symbol, name, file)}
                    )
                    resolved[symbols] = found, tuple([keys[number] for number in found])
                numbers, targets = resolved[symbols]
                depth = 0 if loop is None else file.loops[loop].depth
                outgoing += [(number, depth, index) for number in numbers]
                calls.append(CallSite(name, line, loop, targets, guards))
            edges.append(outgoing)
            sites.append(tuple(calls))
    mains = [routine.kind == "program" for file, _ in facts for routine in file.routines]
    placed = zip(sites, place_routines(edges, mains), strict=True)
    files = []
    for file, _ in facts:
        routines = tuple(
            replace(
                routine,
                calls=calls,
                level=place.level,
                recursive=place.recursive,
                deepest_caller=None if place.caller is None else keys[place.caller],
                deepest_call=place.call,
            )
            for routine, (calls, place) in zip(file.routines, placed, strict=False)
        )
        loops = tuple(
            replace(loop, MLL=loop.MLL + level) if (level := routines[loop.routine].level) else loop
            for loop in file.loops
        )
        files.append(replace(file, routines=routines, loops=loops))
    return tuple(files)
