"""The loops as they are written, which give counted loops their lines and show those that never ran."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from hotloop.modelling.taint.observation import LoopSite, ObservedRoutine
from hotloop.source.ir.loops import Branch, Loop, PlacedLoop, SourceFile, placed_loops, walk

_CONCURRENT = re.compile(rb"(\w+\s*:\s*)?(do[\s\d,]*concurrent|forall)\s*\(", re.IGNORECASE)


@dataclass(frozen=True)
class SourceLoopSpan:
    line: int
    lines: range
    """With its directives."""
    routine: range
    depth: int
    counted: bool
    """Some of its code has its own line. gfortran gives all of a DO CONCURRENT the lines of the body."""
    shared: bool
    """It has an OpenMP directive, and so may become several loops."""
    steady: bool
    """Threads divide it the same way in every run."""
    collapsed_into: int | None
    """The line of the OpenMP loop of which it is a part."""


def _collapses(loop: Loop) -> int:
    counts = [
        each.argument.strip()
        for directive in loop.directives
        for each in directive.clauses
        if each.name == "collapse"
    ]
    return int(counts[0]) if counts and counts[0].isdecimal() else 1


def _written(placed: PlacedLoop, text: bytes) -> SourceLoopSpan:
    loop, routine = placed.loop, placed.routine.span
    first = min([loop.span.line, *(directive.span.line for directive in loop.directives)])
    clauses = [clause for directive in loop.directives for clause in directive.clauses]
    around = [node for node in placed.ancestors if isinstance(node, Loop)]
    return SourceLoopSpan(
        loop.span.line,
        range(first, loop.span.end_line + 1),
        range(routine.line, routine.end_line + 1),
        len(placed.path),
        loop.bounds is not None and not _CONCURRENT.match(text, loop.span.start),
        any(directive.family == "omp" for directive in loop.directives),
        all("static" in clause.argument.lower() for clause in clauses if clause.name == "schedule"),
        next(
            (outer.span.line for up, outer in enumerate(reversed(around), 1) if _collapses(outer) > up), None
        ),
    )


class SourceLoops:
    def __init__(self, sources: Iterable[SourceFile] = ()) -> None:
        self._loops: dict[str, set[SourceLoopSpan]] = defaultdict(set)
        self._branches: dict[str, set[int]] = defaultdict(set)
        for source in sources:
            nodes = (node for routine in source.routines for node in walk(routine.body))
            self._branches[source.file].update(node.span.line for node in nodes if isinstance(node, Branch))
            self._loops[source.file].update(_written(each, source.text) for each in placed_loops(source))

    def match(
        self, file: str, lines: Collection[int], outer: SourceLoopSpan | None, *, has_inner: bool
    ) -> SourceLoopSpan | None:
        """The loop whose code has these lines, given the match of the loop around it.

        None for a loop that the compiler made, as of a Fortran array statement, or for one made of `goto`."""
        loops = [loop for loop in self._loops[file] if any(line in loop.lines for line in lines)]
        most = max((sum(line in loop.lines for line in lines) for loop in loops), default=0)
        fitting = [
            loop
            for loop in loops
            if sum(line in loop.lines for line in lines) == most and (not outer or loop.depth > outer.depth)
            # gcc gives the test of an OpenMP loop the line of its body.
            if not loop.collapsed_into and (loop.shared or not loop.counted or loop.line in lines)
        ]
        if has_inner and (shared := [loop for loop in fitting if loop.shared]):
            return min(shared, key=lambda loop: (loop.depth, loop.line))
        return min(fitting, key=lambda loop: (len(loop.lines), loop.depth, loop.line), default=None)

    def first_branch(self, file: str, first: int, last: int) -> int:
        """The line of the first branch in these lines, or else the last of them."""
        return min((line for line in self._branches[file] if first <= line <= last), default=last)

    def never_run(
        self, routines: Iterable[ObservedRoutine], ran: Collection[tuple[str, int]]
    ) -> Iterator[LoopSite]:
        """Those at no place in `ran`. A loop in code that the compiler left out is not among them."""
        by_file: dict[str, list[ObservedRoutine]] = defaultdict(list)
        for routine in sorted(routines, key=lambda each: (-each.line, each.symbol)):
            by_file[routine.file].append(routine)
        for file, loops in self._loops.items():
            for loop in loops:
                owners = (each for each in by_file[file] if loop.routine.start <= each.line <= loop.line)
                if (file, loop.collapsed_into or loop.line) not in ran and (owner := next(owners, None)):
                    yield LoopSite(owner, file, loop.line)
