"""Marks a hot static function `inline`, where several calls keep the compiler from inlining it unasked."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.operations import values_in
from hotloop.source.ir.expressions import Call, Operation
from hotloop.source.ir.loops import Loop, Node, Routine, walk
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import LONG_SHOT, Candidate, Declined
from hotloop.source.transforms.arithmetic.inline_hint import InlineHint

_ALWAYS_INLINED, INLINED_IF_ASKED, _LARGEST = 6, 100, 1500
"""Sizes, in statements, operations and loads."""
COST_OF_A_CALL = 20
"""In the same unit, with what the caller must save and load again."""
_GAIN_FROM_KNOWN_ADDRESSES = 0.15
"""Where the caller's arrays are seen, a store no longer makes the compiler load everything again."""


def inline_hint(start: Draft) -> Iterator[Candidate | Declined]:
    view, routine = start.view, start.view.routine
    if view.flow.fortran or not routine.internal:
        return
    size = size_of(routine.body)
    if not _ALWAYS_INLINED < size <= _LARGEST or any(openmp.inside(routine.body)):
        return
    loops = [it for own in view.source.routines for it in walk(own.body) if isinstance(it, Loop)]
    every = [it for own in view.source.routines for it in calls(own.body)]
    own = {id(it) for it in every if isinstance(it, Call) and it.name == routine.name}
    in_a_loop = any(view.is_hot(it.span) and any(id(call) in own for call in calls(it.body)) for it in loops)
    if len(own) > 1 and in_a_loop and (draft := start.tried(InlineHint(size > INLINED_IF_ASKED))):
        reason = "without the call, its values stay in registers and its work overlaps the caller's"
        heading = replace(routine.span, end=routine.span.start + 1)
        yield Candidate("inline-hint", draft, reason, _gain(routine, size), (heading,))


def size_of(nodes: tuple[Node, ...]) -> int:
    work = (isinstance(it, Operation) or bool(getattr(it, "path", ())) for it in values_in(nodes))
    return sum(1 for _ in walk(nodes)) + sum(work)


def _gain(routine: Routine, size: int) -> float:
    is_leaf = all(isinstance(it, Call) and it.intrinsic for it in calls(routine.body))
    if not is_leaf or any(isinstance(it, Loop) for it in walk(routine.body)):
        return max(LONG_SHOT, COST_OF_A_CALL / (COST_OF_A_CALL + 20 * size) * is_leaf)
    behind = [it for it in mentions(routine.body) if not it.direct]
    may_overlap = any(it.writes for it in behind) and len({it.reference.variable.key for it in behind}) > 1
    return max(COST_OF_A_CALL / (COST_OF_A_CALL + size), _GAIN_FROM_KNOWN_ADDRESSES * may_overlap)
