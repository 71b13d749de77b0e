"""The compiled functions and loops in terms of the user's source."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from hotloop.lab.toolchain.identity import source_language
from hotloop.modelling.taint.llvm.reports import CompiledFunction, InstrumentedSite
from hotloop.modelling.taint.observation import LoopSite, ObservedBranch, ObservedRoutine

_MADE_UP = re.compile(r"\.omp|omp_par|^\.|^__cxx_global|^_GLOBAL__|^__clang_|hotloop_register|^_QMhotloopP")
_DIRECTIVE = re.compile(
    r"\s*(#\s*pragma\s+omp|_Pragma|[!c*]\$omp(?!\s*end).*\b(do|simd|taskloop|distribute|loop)\b)",
    re.IGNORECASE,
)
_FOR = re.compile(r"^\s*for\s*\(")
_DO = re.compile(r"(?:^|;)[\s\d]*(?:\w+\s*:\s*)?(?:do(?:\s*\d+|\s*while|\b)(?!\s*=)|forall\b)", re.IGNORECASE)
_LONGEST_DIRECTIVE = 40


class CompiledProgram:
    def __init__(self, functions: Iterable[CompiledFunction], root: Path) -> None:
        """`root` is where it was built."""
        self._root = root
        self._from_root = cache(self._find_from_root)
        self._lines = cache(self._read_lines)
        self.functions = list(functions)
        self._by_symbol = {function.symbol: function for function in self.functions}
        self.routines = {
            function: ObservedRoutine(function.symbol, file, function.line)
            for function in self.functions
            if (file := self._from_root(function.file)) and function.line and not self._is_made_up(function)
        }
        self._by_file: dict[str, list[ObservedRoutine]] = defaultdict(list)
        for routine in sorted(self.routines.values(), key=lambda each: (-each.line, each.symbol)):
            self._by_file[routine.file].append(routine)
        self.loop = cache(self._find_loop)
        self._looping = cache(self._find_looping)

    @staticmethod
    def _is_made_up(function: CompiledFunction) -> bool:
        is_fortran_start = function.symbol == "main" and "_QQmain" in function.neighbours
        return is_fortran_start or bool(_MADE_UP.search(function.symbol))

    def _find_from_root(self, file: str) -> str | None:
        path = Path(os.path.realpath(file))
        return str(path.relative_to(self._root)) if file and path.is_relative_to(self._root) else None

    def _read_lines(self, file: str) -> list[str]:
        path = self._root / file
        return path.read_bytes().decode(errors="replace").split("\n") if path.is_file() else []

    def place(self, function: CompiledFunction, site: InstrumentedSite) -> tuple[ObservedRoutine, str] | None:
        """The routine and the file in which a site was written, if it is the user's."""
        if not (file := self._from_root(site.file)):
            return None
        owner = function.neighbours.get(function.symbol.partition(".")[0], function)
        before = (routine for routine in self._by_file[file] if routine.line <= site.line)
        routine = self.routines.get(owner) or next(before, None)
        return (routine, file) if routine else None

    def _statement(self, file: str, site: InstrumentedSite, is_fortran: bool) -> tuple[int, int] | None:
        """The line and column of the loop's keyword. An OpenMP loop is compiled at its directive's."""
        if is_fortran:
            found = (self._keyword_line(file, line, _DO) for line in (site.line_before, site.line))
            return next(((line, 0) for line in found if line), None)
        line = self._keyword_line(file, site.line, _FOR)
        if site.is_statement and line in (site.line, None):
            return site.line, site.column
        return (line, 0) if line else None

    def _keyword_line(self, file: str, line: int, keyword: re.Pattern[str]) -> int | None:
        """The line itself if a loop begins there, or that of the next loop if it holds a directive."""
        lines = self._lines(file)[line - 1 : line + _LONGEST_DIRECTIVE] if line else []
        if lines and _DIRECTIVE.match(lines[0]):
            return next((line + n for n, text in enumerate(lines) if keyword.search(text)), line)
        return line if lines and keyword.search(lines[0]) else None

    def _find_loop(self, function: CompiledFunction, number: int) -> LoopSite | None:
        """None for one of a library's, and for one that the compiler made, as of an array statement."""
        site = function.sites[number]
        place = self.place(function, site) if site.kind in ("loop", "constant") else None
        is_fortran = "fortran" in map(source_language, (function.file, site.file))
        if place and (statement := self._statement(place[1], site, is_fortran)):
            return LoopSite(*place, *statement, static=site.kind == "constant")
        return None

    def loops(self) -> set[LoopSite]:
        found = (self.loop(function, number) for function in self.functions for number in function.sites)
        return set(filter(None, found))

    def _callee(self, function: CompiledFunction, site: InstrumentedSite) -> CompiledFunction | None:
        return function.neighbours.get(site.callee) or self._by_symbol.get(site.callee)

    def _find_looping(self, kinds: tuple[str, ...]) -> set[CompiledFunction]:
        """The functions that hold a loop of the user's of these kinds, or call one that does."""
        callers: dict[CompiledFunction | None, list[CompiledFunction]] = defaultdict(list)
        waiting = []
        for function in self.functions:
            for number, site in function.sites.items():
                callers[self._callee(function, site)].append(function)
                if site.kind in kinds and self.loop(function, number):
                    waiting.append(function)
        found = set()
        while waiting:
            if (function := waiting.pop()) not in found:
                found.add(function)
                waiting += callers[function]
        return found

    def _work(
        self, function: CompiledFunction, numbers: Iterable[int], kinds: tuple[str, ...]
    ) -> Iterator[ObservedRoutine | LoopSite]:
        for number in sorted(numbers):
            site = function.sites[number]
            if site.kind in kinds and (loop := self.loop(function, number)):
                yield loop
            elif (callee := self._callee(function, site)) and callee in self._looping(kinds):
                if callee in self.routines:
                    yield self.routines[callee]
                elif callee.symbol.startswith(f"{function.symbol}."):  # an OpenMP region
                    yield from self._work(callee, callee.sites, kinds)

    def _sides(
        self, function: CompiledFunction, site: InstrumentedSite, *kinds: str
    ) -> list[tuple[ObservedRoutine | LoopSite, ...]]:
        sides = (tuple(dict.fromkeys(self._work(function, side, kinds))) for side in site.sides)
        return [side for side in dict.fromkeys(sides) if side]

    def fork(
        self, function: CompiledFunction, number: int, parameters: frozenset[str], idle: frozenset[str]
    ) -> ObservedBranch | None:
        """The branch, if it has different loops on its sides, or an `idle` parameter turns a loop on or off."""
        site = function.sites[number]
        if not (place := self.place(function, site)):
            return None
        if len(sides := self._sides(function, site, "loop")) > 1:
            return ObservedBranch(*place, site.line, parameters, sides)
        if parameters & idle and (sides := self._sides(function, site, "loop", "constant")):
            return ObservedBranch(*place, site.line, parameters & idle, sides if sides[1:] else [*sides, ()])
        return None
