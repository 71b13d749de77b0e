"""Lets the compiler see the small functions and members that a hot routine calls in other files."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source.ir.expressions import Call
from hotloop.source.ir.loops import Loop, Node, walk
from hotloop.source.legality.sites import RoutineView
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate, Declined
from hotloop.source.strategies.fission import is_unrolled
from hotloop.source.strategies.inline_hints import COST_OF_A_CALL, INLINED_IF_ASKED, size_of
from hotloop.source.transforms.arithmetic.move_to_header import MoveToHeader, is_exported

_REALISED = 0.6
"""Processors hide part of what a call costs."""


def move_to_header(start: Draft) -> Iterator[Candidate | Declined]:
    """All of them in one change, since each edit to a header costs a whole build."""
    view, routine = start.view, start.view.routine
    named = [it for it in routine.objects.callees if not it.library and it.symbol not in routine.symbols]
    draft, moved = start, set()
    for symbol, line in {it.symbol: it.span.line for it in named}.items():
        if any(_is_worth_it(view, it) for it in view.callees(Call("", (), symbols=(symbol,)))):
            try:
                draft = draft.then(MoveToHeader(symbol))
                moved.add(symbol)
            except RefusalError as refusal:
                yield Declined("header", str(refusal), line=line)
    spans = {it.span.start: it.span for it in named if it.symbol in moved}.values()
    if not any(map(view.is_hot, spans)):
        return
    loops = [it for it in walk(routine.body) if isinstance(it, Loop) and any(own in it.span for own in spans)]
    innermost = [it for it in loops if not any(own is not it and own.span in it.span for own in loops)]
    work: tuple[Node, ...] = tuple(innermost) or routine.body
    cost = COST_OF_A_CALL * len(spans)
    yield Candidate(
        "header",
        draft,
        "the compiler can now inline these calls, and keeps values in registers across them",
        _REALISED * cost / (cost + size_of(work)),
        (replace(routine.span, end=routine.span.start + 1),),
        saves=tuple(it.span for it in innermost),
    )


def _is_worth_it(caller: RoutineView, callee: RoutineView) -> bool:
    routine, options = callee.routine, caller.origins.style.options
    if routine.objects.prototype is None or size_of(routine.body) > INLINED_IF_ASKED:
        return False
    if not all(is_unrolled(it) for it in walk(routine.body) if isinstance(it, Loop)):
        return False
    is_seen = callee.source.file == caller.source.file or any(
        it.startswith(("-flto", "-ipo")) for it in options
    )
    return not is_seen or (is_exported(callee) and "-fno-semantic-interposition" not in options)
