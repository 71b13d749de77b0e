"""Compacts a loop whose costly work depends on a test of its data, which the processor cannot foresee."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source.analysis.invariance import is_invariant
from hotloop.source.analysis.operations import FUNCTION, operands_of, own_cycles, values_in
from hotloop.source.ir.editing import descendants
from hotloop.source.ir.expressions import Kind, Operation
from hotloop.source.ir.loops import Loop, walk
from hotloop.source.legality.verdicts import weakest
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate, Declined
from hotloop.source.strategies.fission import is_unrolled
from hotloop.source.transforms.vectors.compact import Compact, early_calls, filter_in
from hotloop.source.transforms.vectors.simd import KeepScalar, vector_mathematics

_LEAST_CYCLES = FUNCTION / 2
"""Cheaper work is done for all iterations and masked, by the compiler."""
_GAIN_OF_NO_BRANCH, _GAIN_OF_OVERLAPPING_CALLS = 0.05, 0.35


def compact(start: Draft) -> Iterator[Candidate | Declined]:
    site = start.root
    inner = (it for it in walk(site.loop.body) if isinstance(it, Loop))
    if is_unrolled(site.loop) or not all(map(is_unrolled, inner)) or not (found := filter_in(site.loop)):
        return
    compares = (it for it in descendants(found.test) if isinstance(it, Operation) and it.operator[0] in "<>")
    if (
        not any(it.type.kind is Kind.REAL for own in compares for it in operands_of(own))
        or sum(map(own_cycles, values_in(found.work))) < _LEAST_CYCLES
        or is_invariant(found.test, site.loop, site.style.options)
    ):
        return
    draft = start.then(Compact())
    for loop in draft.made:
        # Without their branch, gfortran may give these loops vector versions of the functions.
        if (rounding := weakest(vector_mathematics(draft.site(loop)))).refused:
            draft = draft.then(KeepScalar(), loop)
        elif rounding.reorders:
            draft = replace(draft, verdict=weakest([draft.verdict, rounding]))
    calls = early_calls(site, found)
    reason = "a mispredicted test no longer holds up the work" + ", and its library calls overlap" * bool(
        calls
    )
    yield Candidate("compact", draft, reason, _GAIN_OF_OVERLAPPING_CALLS if calls else _GAIN_OF_NO_BRANCH)
