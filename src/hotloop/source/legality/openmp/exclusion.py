"""The updates that threads take turns at in a shared loop, under `critical` or `atomic`."""

from collections.abc import Iterator
from dataclasses import dataclass

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls, mentions
from hotloop.source.analysis.dependence.places import Shape
from hotloop.source.analysis.dependence.updates import extreme_of, update_of
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.expressions import Reference
from hotloop.source.ir.loops import Assign, Block, Branch, Clause, Directive, Jump, Node, walk
from hotloop.source.legality.openmp.concurrent_teams import one_team
from hotloop.source.legality.openmp.sharing import independent_loops, parallel_region
from hotloop.source.legality.ordering import judged
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused


@dataclass(frozen=True)
class LockedUpdate:
    statement: Node
    assign: Assign
    operator: str
    read: Reference | None
    """The target's mention on the right, or in the condition."""


@dataclass(frozen=True)
class Exclusion:
    block: Block
    guard: Directive
    updates: tuple[LockedUpdate, ...]


def exclusions(site: Site) -> list[Exclusion]:
    """Empty unless the loop's constructs hold only updates, of memory that nothing else in the region uses."""
    directive, region = site.worksharing, parallel_region(site)
    if not directive or not region or not site.has_openmp:
        return []
    if any(it not in openmp.directives_of(region) for it in openmp.around(site.placed)):
        return []
    found = [_guarded(node) for node in walk(site.loop.body) if openmp.directives_of(node)]
    own = [it for it in found if it]
    return (
        own if len(own) == len(found) and _alone(region.body, [u for it in own for u in it.updates]) else []
    )


def unlocking(site: Site, found: list[Exclusion]) -> Iterator[Verdict]:
    """Whether the updates can do without their lock."""
    if not found:
        yield refused("its constructs hold more than updates, or the region uses their memory elsewhere")
    region = parallel_region(site)
    assert region
    yield from one_configuration(site, region.span)
    updates = [update for it in found for update in it.updates]
    yield from rivals(site, [it.assign for it in updates])
    yield from (one_team(site, it.assign.target) for it in updates)


def lock_of(node: Node) -> Directive | None:
    """Its `critical` or plain `atomic`."""
    match openmp.directives_of(node) if isinstance(node, Block) else ():
        case [
            Directive("omp", ("critical",)) | Directive("omp", ("atomic",) | ("atomic", "update"), ()) as lock
        ]:
            return lock
        case [Directive("omp", ("atomic",), (Clause("update"),)) as lock]:
            return lock
    return None


def _guarded(block: Node) -> Exclusion | None:
    guard = lock_of(block)
    if not (guard and isinstance(block, Block)):
        return None
    updates = []
    for node in block.body:
        if isinstance(node, Assign):
            updates.append(LockedUpdate(node, node, *update_of(node)))
        elif isinstance(node, Branch) and (extreme := extreme_of(node)):
            updates.append(LockedUpdate(node, *extreme))
        else:
            return None
    return Exclusion(block, guard, tuple(updates)) if updates and all(it.operator for it in updates) else None


def _alone(region: tuple[Node, ...], updates: list[LockedUpdate]) -> bool:
    """The locks protect these updates and nothing else."""
    if any(call.effects != () for it in updates for call in calls((it.statement,))):
        return False
    if any(call.effects is None for call in calls(region)):
        return False
    operators = {(it.assign.target.variable.key, it.operator) for it in updates}
    keys = {key for key, _ in operators}
    own = {id(reference) for it in updates for reference in (it.assign.target, it.read)}
    others = (it.reference for it in mentions(region) if id(it.reference) not in own)
    return len(keys) == len(operators) and not any(it.variable.key in keys for it in others)


def rivals(site: Site, updates: list[Assign]) -> Iterator[Verdict]:
    """Whether the loop may reach the memory of these updates under another name."""
    stores = [it for it in site.analysis.uses if it.writes and any(it.node is own for own in updates)]
    shapes = {it.place.shape for it in stores}
    for dependence in site.analysis.dependences:
        others = {dependence.first.place.shape, dependence.second.place.shape} - shapes
        is_rival = len(others) == 1 and dependence.first.place.shape != dependence.second.place.shape
        if is_rival and not (
            independent_loops(site, dependence) and _comes_first(site, others.pop(), stores)
        ):
            yield judged(site, dependence, commutes=False)


def _comes_first(site: Site, shape: Shape, stores: list[Use]) -> bool:
    """An iteration uses it before all its updates, and with no lock. So those of any other would race with it."""
    order = {id(node): at for at, node in enumerate(walk(site.loop.body))}
    locks = (it for it in walk(site.loop.body) if (lock := lock_of(it)) and lock.words[0] == "critical")
    locked = {id(node) for node in walk(tuple(locks))}
    has_labels = any(isinstance(it, Jump) and it.kind == "label" for it in walk(site.loop.body))
    return not has_labels and all(
        id(use.node) not in locked
        and order.get(id(use.node), -1) <= order[id(store.node)]
        and not any(a is b for a, b in zip(use.counters[1:2], store.counters[1:2], strict=False))
        for use in site.analysis.uses
        if use.place.shape == shape
        for store in stores
    )
