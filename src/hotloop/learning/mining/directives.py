"""Names what an edit did to the directives around one statement."""

from collections.abc import Iterator

from hotloop.learning.mining.statements import MinedStatement
from hotloop.source import openmp
from hotloop.source.ir.loops import Directive, Loop, Node

_HINTS = {
    **dict.fromkeys(("simd", "ivdep", "vector", "vectorize"), "simd"),
    **dict.fromkeys(("unroll", "unroll_count"), "unroll"),
}


def under(statement: MinedStatement, *constructs: str) -> Node | None:
    """The innermost such OpenMP construct around it."""
    for node in reversed(statement.around):
        if any(it.family == "omp" and {*it.words} & {*constructs} for it in openmp.directives_of(node)):
            return node
    return None


def _threads_loop(directive: Directive) -> bool:
    return directive.family == "omp" and not {"for", "do", "loop", "taskloop"}.isdisjoint(directive.words)


def _clauses(statement: MinedStatement, name: str) -> set[str]:
    found = (clause for each in statement.directives if each.family == "omp" for clause in each.clauses)
    return {"".join(clause.argument.lower().split()) for clause in found if clause.name == name}


def _hints(loop: Loop) -> set[str]:
    """As they are spelled. `#pragma ivdep` has no word but its family's."""
    spelled = (
        (it.family, *it.words, *(each.name for each in it.clauses)) for it in openmp.directives_of(loop)
    )
    return {word for words in spelled for word in words} & _HINTS.keys()


def directives_added(old: MinedStatement, new: MinedStatement) -> Iterator[tuple[str, Loop]]:
    """Each change, with the later loop that it was made to."""
    earlier = {hint for loop in old.loops for hint in _hints(loop)}
    yield from ((_HINTS[hint], loop) for loop in new.loops for hint in _hints(loop) - earlier)
    threaded = next((it for it in new.loops if any(map(_threads_loop, it.directives))), None)
    if threaded and any(map(_threads_loop, old.directives)):
        yield from ((change, threaded) for change in _clauses_added(old, new))
    elif threaded and not under(old, "parallel", "target") and not under(new, "target"):
        yield "parallelize", threaded


def _clauses_added(old: MinedStatement, new: MinedStatement) -> Iterator[str]:
    if max(map(openmp.collapsed, new.directives)) > max(map(openmp.collapsed, old.directives)):
        yield "collapse"
    for schedule in _clauses(new, "schedule") - _clauses(old, "schedule"):
        kind = schedule.partition(",")[0].rpartition(":")[2]
        if schedule.removeprefix("nonmonotonic:") in _clauses(old, "schedule"):
            yield "nonmonotonic"
        else:
            yield f"schedule {kind}" if kind in ("static", "dynamic", "guided") else "schedule"
    if any(map(openmp.has_nowait, new.loops)) and not any(map(openmp.has_nowait, old.loops)):
        yield "nowait"
    if _clauses(new, "firstprivate") and not _clauses(old, "firstprivate"):
        yield "firstprivate"
    if under(old, "critical") and under(new, "atomic"):
        yield "atomic"
    if (
        under(old, "critical", "atomic")
        and _clauses(new, "reduction")
        and not under(new, "critical", "atomic")
    ):
        yield "reduction"
