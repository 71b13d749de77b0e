"""Replaces `critical` or `atomic` updates by `reduction` clauses."""

from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.emit.directives import spelled
from hotloop.source.ir.editing import substituted
from hotloop.source.ir.expressions import Kind, Storage
from hotloop.source.ir.loops import Node
from hotloop.source.legality.openmp.concurrency import reducible, reduction_clause, starts_as_a_number
from hotloop.source.legality.openmp.exclusion import Exclusion, exclusions, unlocking
from hotloop.source.legality.openmp.sections import list_item
from hotloop.source.legality.openmp.sharing import PRIVATE, thread_private
from hotloop.source.legality.ordering import reordered_update
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class LocksToReduction(Transform):
    """At a shared loop, for all constructs in it."""

    verb = ""
    stored_as = "reduction"

    def apply(self, site: Site) -> Rewritten:
        found, directive = exclusions(site), site.worksharing
        verdicts = [required(unlocking(site, found))]
        if not directive or not has_shared_totals(site, found):
            raise RefusalError("the totals are not numbers that the threads share until the loop ends")
        items: dict[str, dict[str, None]] = {}
        names = set()
        for update in (update for it in found for update in it.updates):
            target = update.assign.target
            use = next(use for use in site.analysis.uses if use.reference is target)
            item, fits = list_item(site, use)
            if target.path and not site.honours("array reduction"):
                verdicts.append(refused("the compiler does not reduce arrays"))
            verdicts += [fits, *reducible(site, target.variable), reordered_update(site, use)]
            if update.operator in ("max", "min") and not target.path:
                verdicts.append(starts_as_a_number(site, target.variable))
            items.setdefault(update.operator, {})[item] = None
            names.add(target.variable.name)
        verdict = required(verdicts)
        if sum(map(len, items.values())) > len(names):
            raise RefusalError("one array would be in two clauses")
        clauses = tuple(reduction_clause(site, operator, list(own)) for operator, own in items.items())
        unshared = openmp.without_shared(directive, names)
        loop = openmp.with_directive(
            site.loop, directive, replace(unshared, clauses=unshared.clauses + clauses)
        )
        words = f"{found[0].guard.words[0]} to {' '.join(map(spelled, clauses))}"
        return replaced(site, (_unlocked(loop, found),), verdict, words)


def has_shared_totals(site: Site, found: list[Exclusion]) -> bool:
    assert site.worksharing
    for target in (update.assign.target for it in found for update in it.updates):
        variable = target.variable
        own = variable.key in site.analysis.declared or thread_private(site, variable)
        listed = variable.storage is Storage.THREAD or variable.name in site.names(site.worksharing, *PRIVATE)
        if own or listed or target.type.kind not in (Kind.INTEGER, Kind.REAL):
            return False
    return not openmp.has_nowait(site.loop)


def _unlocked(loop: Node, found: list[Exclusion]) -> Node:
    bodies = {id(it.block): it.block.body for it in found}

    def change(part: object) -> object:
        if isinstance(part, tuple) and any(id(it) in bodies for it in part):
            return tuple(new for it in part for new in bodies.get(id(it)) or (substituted(it, change),))
        return None

    return substituted(loop, change)
