"""Sums in the array element that receives the total, in place of a scalar that ties the loops to their order.

`s = 0; for (k) s += a[i][k] * b[k][j]; c[i][j] = s;` becomes `c[i][j] = 0; for (k) c[i][j] += ...`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.dependence.temporaries import Temporary
from hotloop.source.analysis.dependence.updates import same_value
from hotloop.source.facts import Fact
from hotloop.source.ir.expressions import Kind, Reference, Span
from hotloop.source.ir.loops import Assign, Declare, Loop, Node, walk
from hotloop.source.nests import body_of
from hotloop.source.rewrites.legality import judged
from hotloop.source.rewrites.scalars import declarator, spellings
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.substitution import substituted, with_loop
from hotloop.source.rewrites.verdicts import Verdict, refused, weakest


@dataclass(frozen=True)
class InPlace:
    site: Site
    verdict: Verdict
    store: Assign
    """The original's statement that stores the total."""

    def as_written(self, fact: Fact) -> Fact:
        """A run tests facts on the original, in which only the store touches the element."""
        spans = {span for span, _ in self.site.replacements}
        target, store = self.store.target, self.store.span
        touches = (
            replace(it, reference=target, statement=store) if it.reference.span in spans else it
            for it in fact.touches
        )
        return replace(fact, touches=tuple(touches))


def in_place(site: Site) -> InPlace | None:
    for temporary in site.analysis.temporaries:
        store = _store_of(site, temporary)
        if store and (verdict := weakest(_undisturbed(site, temporary, store))).sound:
            return InPlace(_rewritten(site, temporary, store), verdict, store)
    return None


def _store_of(site: Site, temporary: Temporary) -> Assign | None:
    """The last statement to use the scalar, if the first sets it and the text shows every use."""
    variable, body = temporary.variable, body_of(temporary.loops[-1])
    users = [node for node in body if _uses(node, variable.key)]
    if len(temporary.runs) < 3 or variable.type.kind not in (Kind.REAL, Kind.INTEGER):
        return None
    first, store = users[0], users[-1]
    if not isinstance(first, Assign | Declare) or first.value is None or not first.span.editable:
        return None
    if isinstance(first, Assign) and (first.operator or first.target.variable.key != variable.key):
        return None
    if not isinstance(store, Assign) or store.operator or not store.target.path or not store.target.span:
        return None
    if (store.target.type.kind, store.target.type.size) != (variable.type.kind, variable.type.size):
        return None
    if store.target.type.signed != variable.type.signed or not store.target.span.editable:
        return None
    if spellings(site, variable, body) is None:
        return None
    picks = {it.reference.variable.key for it in mentions((replace(store, value=store.target),))}
    changed = site.flow.sequence(body).changed - {store.target.variable.key}
    hides = _declared_names(body).intersection(re.findall(r"\w+", site.dialect.text_of(store.target.span)))
    return None if picks & changed or hides else store


def _declared_names(body: tuple[Node, ...]) -> set[str]:
    bounds = (it.bounds for it in walk(body) if isinstance(it, Loop))
    indices = {it.index.name for it in bounds if it and it.declares}
    return indices | {it.variable.name for it in walk(body) if isinstance(it, Declare)}


def _uses(node: Node, key: str) -> bool:
    declares = isinstance(node, Declare) and node.variable.key == key
    return declares or any(it.reference.variable.key == key for it in mentions((node,)))


def _undisturbed(site: Site, temporary: Temporary, store: Assign) -> Iterator[Verdict]:
    """Nothing else may touch the element in the same iteration, since it now changes earlier."""
    depth = len(temporary.loops)
    inside = [use for use in site.analysis.uses if use.run.loops[:depth][-1] is temporary.loops[-1]]
    own = next(use for use in inside if use.reference is store.target and use.writes)
    if own.place.wanders or any(it.erratic for it in own.place.subscripts):
        yield refused("the element is not known")
    for use in inside:
        if use is not own and use.run is own.run and use.place.shape == own.place.shape:
            yield refused("the array is used beside the store")
    for dependence in site.analysis.dependences:
        for one, other in ((dependence.first, dependence.second), (dependence.second, dependence.first)):
            ours = one.run is own.run and one.writes and one.place.shape == own.place.shape
            same_iteration = any(not any(vector[:depth]) for vector in dependence.vectors)
            opening = other.run is temporary.runs[0] and len(other.run.nodes) == 1
            if ours and other is not own and other in inside and same_iteration and not opening:
                yield judged(site, dependence, commutes=False)


def _rewritten(site: Site, temporary: Temporary, store: Assign) -> Site:
    key, loop = temporary.variable.key, temporary.loops[-1]
    spans: list[Span] = []

    def element(span: Span | None) -> Reference:
        assert span
        spans.append(span)
        return replace(store.target, span=span)

    def change(part: object) -> object:
        if isinstance(part, Reference) and part.variable.key == key:
            return element(part.span)
        if isinstance(part, Declare) and part.variable.key == key and part.value:
            return Assign(element(declarator(site, part)), part.value, part.span)
        return None

    changed: Loop = substituted(loop, change)
    moved = with_loop(site, substituted(site.loop, lambda part: changed if part is loop else None))
    assert store.target.span
    text = site.dialect.text_of(store.target.span)
    copies = (it for it in body_of(changed) if isinstance(it, Assign) and not it.operator)
    dropped = tuple(
        it
        for it in copies
        if it.target.span and same_value(it.target, store.target) and same_value(it.target, it.value)
    )
    return replace(moved, replacements=tuple((span, text) for span in spans), dropped=dropped)
