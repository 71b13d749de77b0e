"""The sums that a shared loop adds to under a lock, and whether each thread may keep its part until the loop ends."""

from collections.abc import Iterator
from dataclasses import dataclass

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.analysis.dependence.places import Shape, nested, shape_of
from hotloop.source.analysis.dependence.updates import update_of
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.editing import numeral
from hotloop.source.ir.expressions import Field, Index, Reference
from hotloop.source.ir.loops import Assign, Block, Branch, Directive, Loop, Node, walk
from hotloop.source.legality.openmp.exclusion import lock_of, rivals
from hotloop.source.legality.openmp.sharing import PRIVATE, thread_private
from hotloop.source.legality.ordering import reordered_update
from hotloop.source.legality.preconditions import one_configuration
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, unproven
from hotloop.source.refusal import RefusalError


@dataclass(frozen=True, eq=False)
class LockedSum:
    """One array, component or scalar."""

    lock: Directive
    updates: tuple[Assign, ...]
    uses: tuple[Use, ...]
    """The store of each update."""

    @property
    def target(self) -> Reference:
        return self.updates[0].target

    @property
    def name(self) -> str:
        """`force` for `atoms->force[i]`, and `force.x` for `atoms->force[i].x`."""
        names, in_array = [self.target.variable.name], False
        for step in self.target.path:
            if isinstance(step, Field):
                names = [*names, step.name] if in_array else [step.name]
            in_array |= isinstance(step, Index) and numeral(step.value) != 0
        return ".".join(names)


def locks_in(site: Site) -> list[Block]:
    return [it for it in walk(site.loop.body) if isinstance(it, Block) and lock_of(it)]


def locked_sums(site: Site) -> list[LockedSum]:
    """Refuses unless every construct in the loop holds only additions, and loops and conditions around them."""
    blocks = locks_in(site)
    for node in walk(site.loop.body):
        constructs = [it for it in openmp.directives_of(node) if it.family in ("omp", "acc")]
        if constructs and not any(node is it for it in blocks) and constructs[0].words != ("simd",):
            raise RefusalError(f"it holds another kind of construct, at line {constructs[0].span.line}")
    found: dict[Shape, list[tuple[Directive, Assign]]] = {}
    for block in blocks:
        lock = openmp.directives_of(block)[0]
        for node in walk(block.body):
            if isinstance(node, Assign) and update_of(node)[0] == "+":
                found.setdefault(shape_of(node.target), []).append((lock, node))
            elif not _only_chooses(site, node):
                raise RefusalError(f"line {node.span.line} does more under the lock than add to a sum")
        if any(it.effects != () for it in calls(block.body)):
            raise RefusalError(f"the construct at line {lock.span.line} holds a call")
    stores = {id(it.reference): it for it in site.analysis.uses if it.writes}
    sums = []
    for own in found.values():
        updates = tuple(it for _, it in own)
        if len({(it.words[0], *(c.argument for c in it.clauses)) for it, _ in own}) > 1:
            raise RefusalError(f"{updates[0].target.variable.name} is added to under several locks")
        if not all(id(it.target) in stores for it in updates):
            raise RefusalError(f"line {updates[0].span.line} does not work element by element")
        sums.append(LockedSum(own[0][0], updates, tuple(stores[id(it.target)] for it in updates)))
    return sums


def _only_chooses(site: Site, node: Node) -> bool:
    if isinstance(node, Loop):
        index = node.bounds and node.bounds.index
        own = index and (
            site.flow.fortran or index.key in site.analysis.declared or thread_private(site, index)
        )
        return bool(own) and node.kind in ("", "elemental") and not node.directives
    return (isinstance(node, Branch) and node.kind == "if") or (
        isinstance(node, Block) and not node.directives
    )


def postponable(site: Site, sums: list[LockedSum]) -> Iterator[Verdict]:
    """The parts are added under the old lock, so threads of other teams need no thought."""
    directive = site.worksharing
    assert directive
    yield from one_configuration(site, directive.span, site.loop.span)
    for call in (it for it in calls((site.loop,)) if it.effects is None):
        yield unproven(f"{getattr(call, 'name', 'code that is not understood')} may use {sums[0].name}")
    updates = [it for each in sums for it in each.updates]
    own = {id(it) for each in updates for it in (each.target, update_of(each)[1]) if it}
    for total in sums:
        variable = total.target.variable
        if variable.name in site.names(directive, *PRIVATE) and "parallel" not in directive.words:
            yield refused(f"the loop has its own copy of {variable.name}")
        for use in total.uses:
            yield reordered_update(site, use)
            moves = use.place.wanders or use.place.variable.key != variable.key
            if moves or variable.key in site.analysis.declared or use.type.volatile:
                yield refused(f"{variable.name} may be other memory in each iteration")
        shape = total.uses[0].place.shape
        for use in site.analysis.uses:
            if nested(shape, use.place.shape) and id(use.reference) not in own and not use.implied:
                yield refused(f"line {use.statement.line} uses {total.name} before its sum is complete")
    yield from rivals(site, updates)
