"""Makes a nest perfect: the scalars that are set between two loops are set in the inner one instead."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.analysis.nests import loose_jumps
from hotloop.source.ir.expressions import Kind, Variable
from hotloop.source.ir.loops import Assign, Declare, Loop, Node, walk
from hotloop.source.legality.bands import require_reshapable
from hotloop.source.legality.ordering import judged
from hotloop.source.legality.preconditions import preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, listed, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

_MOST_STATEMENTS = 3


@dataclass(frozen=True)
class SinkStatements(Transform):
    """Makes the outer loop."""

    verb = "sink"

    def apply(self, site: Site) -> Rewritten:
        require_reshapable(site)
        scalars, (*leading, inner) = set_between(site.loop), site.loop.body
        if not scalars or not isinstance(inner, Loop):
            raise RefusalError("no scalars are set just before its one inner loop")
        verdict = required(_verdicts(site, scalars, inner))
        new = replace(site.loop, body=(replace(inner, body=(*leading, *inner.body)),))
        return replaced(site, (new,), verdict, f" {listed([it.name for it in scalars])}")


def set_between(loop: Loop) -> list[Variable]:
    """Empty unless its body is a few assignments to scalars, without calls, and then a loop."""
    *leading, inner = loop.body
    scalars = [it for node in leading if (it := _scalar_set_by(node))]
    is_plain = isinstance(inner, Loop) and inner.bounds and not (inner.directives or inner.implicit)
    is_cheap = len(scalars) == len(leading) <= _MOST_STATEMENTS and not any(calls(tuple(leading)))
    return scalars if is_plain and is_cheap else []


def _scalar_set_by(node: Node) -> Variable | None:
    if isinstance(node, Assign) and not (node.operator or node.target.path):
        variable = node.target.variable
    elif isinstance(node, Declare) and node.value:
        variable = node.variable
    else:
        return None
    return variable if variable.type.kind in (Kind.INTEGER, Kind.REAL) else None


def _verdicts(site: Site, scalars: list[Variable], inner: Loop) -> Iterator[Verdict]:
    yield preconditions(site)
    flow, leading = site.flow, site.loop.body[:-1]
    fresh = {it.variable.key for it in site.analysis.temporaries}
    changed, read = flow.summary(inner).changed, flow.sequence(leading).exposed
    inside = [it.variable for it in walk(inner.body) if isinstance(it, Declare)]
    inside += [inner.bounds.index] if inner.bounds else []
    names = {it.name for it in scalars} | {
        it.place.variable.name for it in site.analysis.uses if it.node in leading
    }
    if read & changed or any(it.name in names for it in inside) or any(loose_jumps(inner.body)):
        yield refused("the inner loop changes or hides what the statements before it read")
    for variable in scalars:
        if variable.key not in fresh - changed - read or variable.key in flow.header(inner).exposed:
            yield refused(f"{variable.name} is more than a name for one value in the inner loop")
    first, own = site.nest.body[0], {it.key for it in scalars}
    for it in site.analysis.dependences:
        is_between = (it.first.run is first) != (it.second.run is first)
        if is_between and it.first.place.variable.key not in own and any(not own[0] for own in it.vectors):
            yield judged(site, it, commutes=False)
