"""Which calls of unknown effects do the same on whichever thread makes them."""

import re
from collections.abc import Iterator

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.effects.accesses import has_openmp
from hotloop.source.analysis.effects.linking import CallGraph
from hotloop.source.ir.expressions import Call, Storage
from hotloop.source.ir.loops import Loop, Node, Routine, SourceFile, walk

_STATELESS = re.compile(
    r"(std::)?([mc]alloc|realloc|free|aligned_alloc|mem(cpy|move|set|cmp)|str(len|n?cmp|n?cpy)|f?printf)"
    r"|(std::)?(exit|abort)|_Exit|__assert_fail|MPI_Abort|posix_memalign|<write>|<print>|move_alloc"
    r"|std::(vector|array|valarray|deque|list|(unordered_)?(map|set)|priority_queue|basic_string|pair)::.*"
    r"|std::(sort|swap|fill|copy|accumulate|inner_product|(min|max)_element|(lower|upper)_bound)"
    r"|(cblas_|LAPACKE_)?[sdcz](gemm|gemv|dot|axpy|copy|scal|nrm2|gesv|getr[fsi]|potr[fs]|syevd?|heevd?)_?"
)
_ASKS_ITS_THREAD = re.compile(rb"thread_num|(?<![a-z])[dlms]?rand|errno|this_thread|pthread_", re.IGNORECASE)
"""For the statements that the front ends do not model."""


def threadless_calls(graph: CallGraph, source: SourceFile, routine: Routine) -> frozenset[str]:
    """The names of such calls in its shared loops."""
    loops = (it for it in walk(routine.body) if isinstance(it, Loop) and openmp.worksharing(it))
    unknown = [it for loop in loops for it in _unknown_calls(loop.body)]
    tied = {it.name for it in unknown if not _is_threadless(graph, source, it, set())}
    return frozenset(it.name for it in unknown) - tied


def _unknown_calls(nodes: tuple[Node, ...]) -> Iterator[Call]:
    return (it for it in calls(nodes) if isinstance(it, Call) and it.effects is None)


def _is_threadless(graph: CallGraph, caller: SourceFile, call: Call, seen: set[int]) -> bool:
    found = graph.definitions(call, caller)
    if not (found and all(found)):
        return bool(_STATELESS.fullmatch(call.name))
    if call.doubt and call.doubt.dispatches:
        return False
    for callee in (it for each in found for it in each if id(it.routine) not in seen):
        seen.add(id(callee.routine))
        source, body, span = callee.source, callee.routine.body, callee.routine.span
        if (
            callee.routine.doubt
            or has_openmp(body)
            or _ASKS_ITS_THREAD.search(source.text, span.start, span.end)
            or any(it.reference.variable.storage is Storage.THREAD for it in mentions(body))
            or not all(_is_threadless(graph, source, it, seen) for it in _unknown_calls(body))
        ):
            return False
    return True
