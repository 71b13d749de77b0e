"""The memory that a Fortran routine allocates, or copies its arguments into, each time it runs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from hotloop.source.analysis.dependence.mentions import parts_of
from hotloop.source.analysis.effects.dummies import actual_arguments
from hotloop.source.ir.expressions import Call, Span, Variable
from hotloop.source.ir.loops import walk
from hotloop.source.legality.fortran.local_arrays import handles, uses_of
from hotloop.source.legality.fortran.scratch_arrays import plain_declaration, scratch_arrays
from hotloop.source.legality.sites import RoutineView, Site
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate, Declined, attempt
from hotloop.source.transforms.arrays.assumed_shape import AssumedShape, has_explicit_shape, is_strided
from hotloop.source.transforms.arrays.keep_arrays import KeepArrays, allocating_loops
from hotloop.source.transforms.arrays.result_to_argument import ResultToArgument, assigned_call
from hotloop.source.transforms.arrays.small_arrays import MOST_ARRAYS, SmallArrays, require_small_fits


def _statements(view: RoutineView, array: Variable) -> list[Span]:
    """Where it is allocated and freed. For an automatic array, those are the routine's first lines and its last."""
    whole, body = view.routine.span, view.routine.body
    if array.shape:
        return [replace(whole, end_line=body[0].span.line - 1), replace(whole, line=whole.end_line)]
    return [it.span for it in walk(body) if handles(it, array, "allocate", "deallocate")]


def _first_uses(view: RoutineView, arrays: Iterable[Variable]) -> list[Span]:
    """The page faults of fresh memory are sampled there, and not where it is allocated."""
    firsts = (next(uses_of(view.routine.body, it), None) for it in arrays)
    return list(dict.fromkeys(it[0].span for it in firsts if it))


def _is_allocating_hot(view: RoutineView, arrays: Iterable[Variable]) -> bool:
    return any(view.is_hot(span) for it in arrays for span in _statements(view, it))


def _chosen(
    site: Site, kind: str, require: Callable[[Site, Variable], object], with_faults: bool = False
) -> tuple[list[Variable], list[Declined]]:
    """The arrays that can be changed, if allocating any takes time."""
    view, chosen, declined = site.view, [], []
    arrays = scratch_arrays(site) if site.flow.fortran else []
    arrays = [it for it in arrays if view.routine.kind != "program" or allocating_loops(view, it)]
    is_hot = _is_allocating_hot(view, arrays) or (
        with_faults and any(map(view.is_hot, _first_uses(view, arrays)))
    )
    for array in arrays if is_hot else ():
        try:
            require(site, array)
            chosen.append(array)
        except RefusalError as refusal:
            declined.append(Declined(kind, str(refusal), line=_statements(view, array)[0].line))
    return chosen, declined


def small_arrays(start: Draft) -> Iterator[Candidate | Declined]:
    arrays, declined = _chosen(start.root, "small-arrays", require_small_fits)
    yield from declined
    if arrays := arrays[:MOST_ARRAYS]:
        view, reason = start.view, "while the arrays are small, nothing is allocated or freed"
        # Another change to a statement that uses one was proved for an array, and not for a pointer.
        claims = [node.span for it in arrays for node, _ in uses_of(view.routine.body, it)]
        yield attempt(
            start, "small-arrays", SmallArrays(tuple(arrays)), reason, 0.3, (*claims, _heading(view))
        )


def keep_arrays(start: Draft) -> Iterator[Candidate | Declined]:
    view = start.view
    arrays, declined = _chosen(start.root, "keep-arrays", plain_declaration, with_faults=True)
    yield from declined
    if arrays := [it for it in arrays if not view.routine.pure or allocating_loops(view, it)] or arrays:
        reason = "the arrays are allocated, and their pages faulted in, only when their shape changes"
        claims = [loop.header for it in arrays for loop in allocating_loops(view, it)]
        found = attempt(
            start, "keep-arrays", KeepArrays(tuple(arrays)), reason, 0.25, (*claims, _heading(view))
        )
        if isinstance(found, Candidate) and not _is_allocating_hot(view, arrays):
            handling = (span for it in arrays for span in _statements(view, it))
            found = replace(found, saves=(*handling, *_first_uses(view, arrays)))
        yield found


def _heading(view: RoutineView) -> Span:
    """One change at a time may edit a routine's declarations."""
    return replace(view.routine.span, end=view.routine.span.start + 1)


def assumed_shape(start: Draft) -> Iterator[Candidate | Declined]:
    view, seen = start.view, set[str]()
    for node in walk(view.routine.body) if view.flow.fortran else ():
        for call in (it for it in parts_of(node) if isinstance(it, Call) and not it.intrinsic):
            if not (call.span and any(map(is_strided, call.arguments)) and view.is_hot(call.span)):
                continue
            for callee in view.callees(call)[:1]:
                actuals = actual_arguments(callee.routine.arguments, call) or {}
                copied = [
                    it
                    for it in callee.routine.arguments
                    if it.key in actuals
                    and is_strided(actuals[it.key])
                    and has_explicit_shape(it)
                    and it.key not in seen
                ]
                seen.update(it.key for it in copied)
                yield from _without_copies(Draft.at(start.site(node)).visiting(callee), copied, call.span)


def _without_copies(start: Draft, dummies: list[Variable], call: Span) -> Iterator[Candidate | Declined]:
    draft = start
    for dummy in dummies:
        try:
            draft = draft.then(AssumedShape(dummy.name), draft.view.whole)
        except RefusalError as refusal:
            yield Declined("assumed-shape", str(refusal), line=call.line)
    if draft is not start:
        yield Candidate(
            "assumed-shape", draft, "the section is used where it lies, and no longer copied", 0.6, (call,)
        )


def result_to_argument(start: Draft) -> Iterator[Candidate | Declined]:
    view, seen, kind = start.view, set(), "result-to-argument"
    for node in walk(view.routine.body) if view.flow.fortran else ():
        found = assigned_call(node)
        if found and found[1].name not in seen and view.is_hot(node.span):
            seen.add(found[1].name)
            for callee in view.callees(found[1])[:1]:
                try:
                    draft = Draft.at(start.site(node)).visiting(callee).then(ResultToArgument())
                    reason = "the values are stored where they belong, with no temporary array"
                    yield Candidate(kind, draft, reason, 0.2)
                except RefusalError as refusal:
                    yield Declined(kind, str(refusal), line=node.span.line)
