"""Marks a hot static function `inline`, where several calls keep the compiler from inlining it unasked."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.ir.expressions import Call
from hotloop.source.ir.loops import Loop, walk
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate, Declined
from hotloop.source.transforms.inline_hint import InlineHint

_ALWAYS_INLINED, _INLINED_IF_ASKED, _LARGEST = 4, 30, 250
"""Statements."""
_CYCLES_OF_A_CALL = 6
"""In statements, with what the caller must save and load again."""


def inline_hint(start: Draft) -> Iterator[Candidate | Declined]:
    view, routine = start.view, start.view.routine
    nodes = list(walk(routine.body))
    if view.flow.fortran or not routine.internal or not _ALWAYS_INLINED < len(nodes) <= _LARGEST:
        return
    if any(isinstance(it, Loop) and it.directives for it in nodes):
        return
    loops = [it for own in view.source.routines for it in walk(own.body) if isinstance(it, Loop)]
    every = [it for own in view.source.routines for it in calls(own.body)]
    own = {id(it) for it in every if isinstance(it, Call) and it.name == routine.name}
    in_a_loop = any(view.is_hot(it.span) and any(id(call) in own for call in calls(it.body)) for it in loops)
    if len(own) > 1 and in_a_loop and (draft := start.tried(InlineHint(len(nodes) > _INLINED_IF_ASKED))):
        work = len(nodes) * (10 if any(isinstance(it, Loop) for it in nodes) else 1)
        reason = "without the call, its values stay in registers and its work overlaps the caller's"
        heading = replace(routine.span, end=routine.span.start + 1)
        yield Candidate(
            "inline-hint", draft, reason, _CYCLES_OF_A_CALL / (_CYCLES_OF_A_CALL + work), (heading,)
        )
