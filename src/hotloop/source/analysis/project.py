"""Puts what only the whole project can tell into its routines, so that all later steps see only the IR."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from hotloop.source.analysis.callers import Callers, with_pointees
from hotloop.source.analysis.effects.linking import CallGraph, Search
from hotloop.source.analysis.effects.thread_independence import threadless_calls
from hotloop.source.analysis.shared_scalars import SharedScalars
from hotloop.source.ir.expressions import Span
from hotloop.source.ir.loops import Block, Loop, Routine, SourceFile, walk


def linked(
    files: Sequence[SourceFile],
    wanted: Callable[[SourceFile], bool] = lambda _: True,
    search: Search = lambda _pattern, _in_headers: (),
    hot: Callable[[str, Span], bool] = lambda _file, _span: True,
) -> list[SourceFile]:
    """The files, with the effects of calls and what callers pass filled in for those that are `wanted`.

    A routine without loops is left as it is, unless it is `hot`.
    `files` must hold all of the project's Fortran. Other C and C++ files are asked for when they are needed.
    """
    graph = CallGraph(files, search)
    callers, scalars = Callers(graph), SharedScalars(graph)

    def completed(source: SourceFile, routine: Routine) -> Routine:
        if not (has_loops(routine) or hot(source.file, routine.span)):
            return routine
        resolved = graph.resolved(source, routine)
        resolved = replace(
            resolved,
            scratch=scalars.scratch(source, resolved),
            threadless=threadless_calls(graph, source, resolved),
        )
        if source.language.is_fortran:
            return replace(resolved, aliased=callers.aliased(source, routine))
        return with_pointees(resolved, callers.apart(source, routine))

    return [
        replace(source, routines=tuple(completed(source, it) for it in source.routines))
        if wanted(source)
        else source
        for source in files
    ]


def has_loops(routine: Routine) -> bool:
    """Or OpenMP regions, which can be changed too."""
    return any(isinstance(it, Loop) or (isinstance(it, Block) and it.directives) for it in walk(routine.body))
