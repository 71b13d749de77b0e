"""Sums in the array element that receives the total, in place of a scalar that ties the loops to their order.

`s = 0; for (k) s += a[i][k] * b[k][j]; c[i][j] = s;` becomes `c[i][j] = 0; for (k) c[i][j] += ...`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.dependence.temporaries import Temporary
from hotloop.source.analysis.dependence.updates import same_value
from hotloop.source.ir.editing import descendants, read_of, substituted, with_value
from hotloop.source.ir.expressions import Field, Kind, Reference
from hotloop.source.ir.loops import Assign, Declare, Loop, Node, walk
from hotloop.source.legality.ordering import judged
from hotloop.source.legality.preconditions import preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class AccumulateInPlace(Transform):
    """At the loop in each of whose iterations the scalar starts afresh. Makes that loop."""

    verb = "accumulate in place"
    scalar: str

    def apply(self, site: Site) -> Rewritten:
        required([preconditions(site)])
        own = (
            it for it in site.analysis.temporaries if it.variable.name == self.scalar and len(it.loops) == 1
        )
        temporary = next(own, None)
        if temporary is None or temporary.variable.type.kind not in (Kind.REAL, Kind.INTEGER):
            raise RefusalError(f"{self.scalar} is no number that each iteration sets afresh")
        variable, store = temporary.variable, _store_of(site, temporary)
        verdict = required([preconditions(site), *_undisturbed(site, temporary, store)])

        def undeclared(part: object) -> Node | None:
            if isinstance(part, Declare) and part.variable.key == variable.key and part.value:
                return Assign(read_of(variable), part.value, part.span.anchor)
            return None

        body = with_value(substituted(site.loop.body, undeclared), variable, lambda _: store.target)
        kept = (
            it
            for it in body
            if not (isinstance(it, Assign) and not it.operator and same_value(it.target, it.value))
        )
        return replaced(site, (replace(site.loop, body=tuple(kept)),), verdict)


def _store_of(site: Site, temporary: Temporary) -> Assign:
    """The last statement to use the scalar, which the first must set."""
    variable, body = temporary.variable, site.loop.body
    users = [
        node for node in body if any(getattr(it, "variable", None) == variable for it in descendants(node))
    ]
    first, store = users[0], users[-1]
    starts = isinstance(first, Declare) or (
        isinstance(first, Assign) and not first.operator and first.target.variable == variable
    )
    if not (
        starts
        and getattr(first, "value", None)
        and isinstance(store, Assign)
        and not store.operator
        and store.target.path
    ):
        raise RefusalError(f"{variable.name} is not set first and stored in an element last")
    target = store.target
    holder = next((it for it in reversed(target.path) if isinstance(it, Field)), target.variable)
    # Equal types may differ under another `typedef`, kind or template argument.
    same = (target.type.kind, target.type.size, target.type.signed) == (
        variable.type.kind,
        variable.type.size,
        variable.type.signed,
    )
    if (
        not same
        or not holder.specifier
        or holder.specifier.removeprefix("implicit ") != variable.specifier.removeprefix("implicit ")
    ):
        raise RefusalError(f"{variable.name} and {target.variable.name} are not declared with one type")
    own = [it for it in mentions(body) if it.reference.variable.key == variable.key]
    picks = {it.variable.key for it in descendants(target.path) if isinstance(it, Reference)}
    names = {it.variable.name for it in walk(body) if isinstance(it, Declare)}
    names |= {
        it.bounds.index.name for it in walk(body) if isinstance(it, Loop) and it.bounds and it.bounds.declares
    }
    written = (
        {it.text for it in site.style.between(target.span.start, target.span.end)}
        if target.span and target.span.editable
        else None
    )
    changed = site.flow.sequence(body).changed
    moves = picks & changed or (target.variable.key in changed and target.variable.type.kind is Kind.POINTER)
    if any(it.addressed or it.hidden for it in own) or moves or written is None or names & written:
        raise RefusalError(f"the element of {target.variable.name} cannot be named throughout the iteration")
    return store


def _undisturbed(site: Site, temporary: Temporary, store: Assign) -> Iterator[Verdict]:
    """Nothing else may touch the element in the same iteration, since it now changes earlier."""
    own = next(use for use in site.analysis.uses if use.reference is store.target and use.writes)
    if own.place.wanders or any(it.erratic for it in own.place.subscripts):
        yield refused("the element is not known")
    for use in site.analysis.uses:
        if use is not own and use.run is own.run and use.place.shape == own.place.shape:
            yield refused("the array is used beside the store")
    for dependence in site.analysis.dependences:
        for one, other in ((dependence.first, dependence.second), (dependence.second, dependence.first)):
            ours = one.run is own.run and one.writes and one.place.shape == own.place.shape
            same_iteration = any(not vector[0] for vector in dependence.vectors)
            opening = other.run is temporary.runs[0] and len(other.run.nodes) == 1
            if ours and other is not own and same_iteration and not opening:
                yield judged(site, dependence, commutes=False)
