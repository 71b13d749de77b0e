"""Distribution: one loop becomes several, each with some of its statements."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from hotloop.source import openmp
from hotloop.source.analysis.dependence.analysis import Dependence
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.effects.accesses import is_stable
from hotloop.source.analysis.nests import Run, body_of, loose_jumps, placed_runs
from hotloop.source.ir.editing import copied, descendants, read_of
from hotloop.source.ir.expressions import Call, Kind, Variable
from hotloop.source.ir.loops import Assign, Block, Declare, Loop, Node, walk
from hotloop.source.legality.bands import require_reshapable
from hotloop.source.legality.openmp.sharing import independent_loops, redistribution
from hotloop.source.legality.ordering import judged
from hotloop.source.legality.preconditions import indices_die, preconditions, require_type_unasked
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Verdict, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

Nodes = tuple[Node, ...]


@dataclass(frozen=True)
class Distribute(Transform):
    """Makes the loops, in their order."""

    verb = "distribute"
    cuts: tuple[int, ...]
    """The numbers of the statements that start a new loop."""

    repeats: bool = False
    """Each new loop works out again the subscripts that it needs, and declares the temporaries that it sets."""
    reason: str = field(default="", compare=False)

    def apply(self, site: Site) -> Rewritten:
        require_reshapable(site)
        body = self._body(site)
        if not all(0 < cut < len(body) for cut in self.cuts):
            raise RefusalError("its statements stand in a scope of their own")
        verdict = required(self._verdicts(site))
        pieces = [body[a:b] for a, b in pairwise([0, *self.cuts, len(body)])]
        if self.repeats:
            repeated = repeatable(site)
            pieces = [_complete(site, it, repeated) for it in pieces]
        for piece in pieces:
            for variable in _declared(body) - _declared(piece) if not site.flow.fortran else ():
                require_type_unasked(site, piece, variable)
        loops = (
            replace(site.loop, body=it, comment="" if n else self.reason or site.loop.comment)
            for n, it in enumerate(pieces)
        )
        return replaced(site, tuple(loops), verdict)

    def _body(self, site: Site) -> Nodes:
        return body_of(site.loop) if self.repeats else site.loop.body

    def _verdicts(self, site: Site) -> Iterator[Verdict]:
        yield preconditions(site)
        body = self._body(site)
        if any(loose_jumps(body)):
            yield refused("a jump skips the rest of an iteration")
        if directive := site.worksharing:
            if "parallel" not in directive.words or openmp.has_clause(
                directive, "reduction", "firstprivate", "collapse"
            ):
                yield refused("its directive cannot be repeated on each of the new loops")
            yield from redistribution(site)
        yield from indices_die(site, [site.loop])
        for cut in self.cuts:
            declared = {it.variable.key: it.variable for it in body[:cut] if isinstance(it, Declare)}
            local = _set_again(site, body[cut:]) if self.repeats else frozenset()
            for mention in mentions(body[cut:]):
                if mention.reference.variable.key in declared.keys() - local:
                    yield refused(
                        f"{mention.reference.variable.name} is declared in one part and used in another"
                    )
            starts = {id(run.nodes[0]) for run, _ in placed_runs((site.nest,))}
            between_runs = any(id(it) in starts for it in walk(body[cut : cut + 1]))
            parted = site if between_runs else replace(site, apart=body[cut:])
            late = {id(it) for it in walk(body[cut:])}
            runs = [run for run, _ in placed_runs((parted.nest,))]
            early = {run for run in runs if id(run.nodes[0]) not in late}
            yield from separation(parted, 0, early, set(runs) - early, local)


def _declared(nodes: Nodes) -> set[Variable]:
    return {it.variable for it in nodes if isinstance(it, Declare)}


def repeatable(site: Site) -> Nodes:
    """The statements that only declare a scalar, or that alone set an integer from what the loop leaves as it is."""
    body, flow = body_of(site.loop), site.flow
    fresh = {it.variable.key for it in site.analysis.temporaries if it.loops[0] is site.loop}
    stores = [it.reference for it in mentions(body) if it.writes]
    stores += (read_of(it.variable) for it in walk(body) if isinstance(it, Declare))
    stores += (read_of(it.bounds.index) for it in walk(body) if isinstance(it, Loop) and it.bounds)
    found: list[Node] = []
    for node in body:
        if not (variable := _scalar_set_by(node)) or variable.escapes:
            continue
        value = getattr(node, "value", None)
        others = (it for it in body if it is not node and not isinstance(it, Declare))
        if value is None:
            found.append(node)
        elif (
            variable.type.kind is Kind.INTEGER
            and variable.key in fresh
            and variable.key not in flow.sequence(tuple(others)).changed
            and not any(
                isinstance(it, Declare) and it.value and it.variable == variable
                for it in body
                if it is not node
            )
            and not any(isinstance(it, Call) and not it.intrinsic for it in descendants(value))
            and is_stable(value, stores)
        ):
            found.append(node)
            stores = [it for it in stores if it.variable.key != variable.key]
    return tuple(found)


def _scalar_set_by(node: Node) -> Variable | None:
    if isinstance(node, Assign) and not (node.operator or node.target.path):
        return node.target.variable
    is_number = isinstance(node, Declare) and node.variable.type.kind in (
        Kind.INTEGER,
        Kind.REAL,
        Kind.LOGICAL,
    )
    return node.variable if isinstance(node, Declare) and is_number else None


def _set_again(site: Site, late: Nodes) -> frozenset[str]:
    """The scalars that take no value into these statements, once those have their own copies of the repeatable."""
    body, repeated = body_of(site.loop), repeatable(site)
    own = tuple(it for it in late if not any(it is other for other in repeated))
    exposed = site.flow.sequence((*(it for it in repeated if getattr(it, "value", None)), *own)).exposed
    tied = {
        it.variable.key for it in body if isinstance(it, Declare) and not any(it is own for own in repeated)
    }
    scalars = (it.variable for it in site.analysis.temporaries if it.variable.type.kind is not Kind.ARRAY)
    indices = (it.bounds.index for it in walk(body) if isinstance(it, Loop) and it.bounds)
    return frozenset(it.key for it in (*scalars, *indices) if not it.escapes) - exposed - tied


def _complete(site: Site, piece: Nodes, repeated: Nodes) -> Nodes:
    """With the repeatable statements that it needs, and no others."""
    body = body_of(site.loop)
    kept = [it for it in piece if not any(it is other for other in repeated)]
    for node in reversed(repeated):
        summary, variable = site.flow.sequence(tuple(kept)), _scalar_set_by(node)
        used = summary.changed | {it.reference.variable.key for it in mentions(tuple(kept))}
        kept += [node] * bool(variable and variable.key in used)
    own = tuple(
        node if any(node is it for it in piece) else copied(node)
        for node in body
        if any(node is it for it in kept)
    )
    is_scope = site.flow.fortran and any(isinstance(it, Declare) for it in own)
    return (Block(own, own[0].span.anchor),) if is_scope else own


def separation(
    site: Site, depth: int, early: Collection[Run], late: Collection[Run], local: Collection[str] = ()
) -> Iterator[Verdict]:
    """Whether the loop at this depth may do all iterations of the early runs before any of the late ones.

    `local` has the keys of the temporaries that the late runs set for themselves.
    """
    for temporary in (it for it in site.analysis.temporaries if it.variable.key not in local):
        runs = set(temporary.runs)
        if len(temporary.loops) > depth and runs.intersection(early) and runs.intersection(late):
            yield refused(f"{temporary.variable.name} takes a value from one part of the loop to another")
    for dependence in site.analysis.dependences:
        if _goes_back(dependence, depth, early, late) and independent_loops(site, dependence) <= depth:
            yield judged(site, dependence, commutes=False)


def _goes_back(dependence: Dependence, depth: int, early: Collection[Run], late: Collection[Run]) -> bool:
    a, b = dependence.first.run, dependence.second.run
    backward = -1 if a in early and b in late else 1 if b in early and a in late else 0
    return bool(backward) and any(it[depth] == backward and not any(it[:depth]) for it in dependence.vectors)
