"""Whether a value is the same throughout a loop, by a look at what the loop stores and with no dependence test."""

from collections.abc import Sequence

from hotloop.source.analysis.effects.accesses import accesses, is_direct, is_stable, statement_accesses
from hotloop.source.ir.editing import read_of
from hotloop.source.ir.expressions import Expression
from hotloop.source.ir.loops import Declare, Loop, walk


def is_invariant(value: Expression, loop: Loop, options: Sequence[str]) -> bool:
    """`options` are the compiler's, which may let a store of one type change a value of another."""
    found = statement_accesses((loop,))
    stores = [it.reference for it in found or () if it.writes]
    stores += (read_of(it.variable) for it in walk(loop.body) if isinstance(it, Declare))
    if found is None or not is_stable(value, stores):
        return False
    read = (it.reference for it in accesses([value]) or ())
    return "-fno-strict-aliasing" not in options or all(
        is_direct(it) and not it.variable.escapes for it in read
    )
