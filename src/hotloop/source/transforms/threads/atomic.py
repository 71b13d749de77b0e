"""Replaces `critical` around one update by `atomic`."""

from dataclasses import dataclass

from hotloop.source.ir.editing import substituted
from hotloop.source.ir.expressions import Call, Operation
from hotloop.source.ir.loops import Block, Directive
from hotloop.source.legality.openmp.exclusion import Exclusion, exclusions, unlocking
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class CriticalToAtomic(Transform):
    """At a shared loop, for all constructs in it."""

    verb = "critical to atomic"
    stored_as = "atomic"

    def apply(self, site: Site) -> Rewritten:
        found = exclusions(site)
        verdict = required(unlocking(site, found))
        if not all(fits_atomic(site, it) for it in found):
            raise RefusalError("a construct holds more than `atomic` allows")
        blocks = {}
        for it in found:
            anchor = it.block.span.anchor
            blocks[id(it.block)] = Block(it.block.body, anchor, (Directive("omp", ("atomic",), (), anchor),))
        return replaced(site, (substituted(site.loop, lambda part: blocks.get(id(part))),), verdict)


def fits_atomic(site: Site, found: Exclusion) -> bool:
    """The construct takes `x += e` and `x = x + e`, but not `x = x + e + f`."""
    update, value = found.updates[0], found.updates[0].assign.value
    if found.guard.words[0] != "critical" or found.updates[1:] or update.statement is not update.assign:
        return False
    operands = value.operands if isinstance(value, Operation) else ()
    if isinstance(value, Call) and site.flow.fortran:
        operands = value.arguments
    return bool(update.assign.operator) or any(it is update.read for it in operands)
