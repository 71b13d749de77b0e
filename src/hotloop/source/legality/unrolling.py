"""What the kinds of unroll-and-jam share: the copies of a loop's statements, and the loops around them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.nests import Level, Run, levels, loose_jumps, placed_runs
from hotloop.source.ir.editing import copied, plus, read_of, renamed, shifted
from hotloop.source.ir.expressions import Kind, Literal, Operation, Storage, Variable
from hotloop.source.ir.loops import Block, Bounds, Declare, Loop, Node, walk
from hotloop.source.ir.ranges import INT, Range, combined
from hotloop.source.legality.bands import require_reshapable
from hotloop.source.legality.preconditions import counts_up, indices_die, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.typedefs import stay_signed
from hotloop.source.legality.verdicts import Verdict
from hotloop.source.refusal import RefusalError

Nodes = tuple[Node, ...]


@dataclass(frozen=True)
class Unrolling:
    """`factor` iterations of the site's loop at once."""

    site: Site
    factor: int
    temporaries: tuple[dict[str, Variable], ...]
    """For each copy, the variables that it has for itself, by the keys of those that they stand for."""

    def copy(self, nodes: Nodes, offset: int) -> Nodes:
        return shifted(renamed(copied(nodes), self.temporaries[offset]), self.site.bounds.index, offset)

    def copies(self, nodes: Nodes) -> Nodes:
        return tuple(it for offset in range(self.factor) for it in self.copy(nodes, offset))

    def verdicts(self) -> Iterator[Verdict]:
        yield preconditions(self.site)
        yield from stay_signed(self.site, [it.loop for it in levels((self.site.nest,))])
        yield from indices_die(self.site, [it.loop for it in levels((self.site.nest,))])

    def around(self, body: Nodes) -> tuple[Nodes, Loop]:
        """The loop that takes whole groups with this body and the loop for the rest, then the first alone."""
        site, bounds, anchor = self.site, self.site.bounds, self.site.loop.span.anchor
        own = {it.variable.key for it in walk(body) if isinstance(it, Declare)}
        added = [it for copy in self.temporaries for it in copy.values() if it.key not in own]
        if added:
            body = (
                Block(
                    (*(Declare(it, None, anchor) for it in sorted(added, key=lambda it: it.key)), *body),
                    anchor,
                ),
            )
        groups = replace(
            bounds, step=Literal(self.factor, INT), comparison="<=" if bounds.comparison == "<=" else "<"
        )
        trips = Range.of(bounds).trips
        if trips is not None and trips % self.factor == 0:
            main = replace(site.loop, bounds=groups, body=body)
            return (main,), main
        main = replace(site.loop, bounds=replace(self._stopping_short(groups), declares=False), body=body)
        rest = replace(copied(site.loop), bounds=replace(bounds, first=read_of(bounds.index), declares=False))
        if bounds.declares:
            return (Block((Declare(bounds.index, None, anchor), main, rest), anchor),), main
        return (main, rest), main

    def _stopping_short(self, bounds: Bounds) -> Bounds:
        ahead = self.factor - 1
        if bounds.limit.type.signed and bounds.index.type.signed:
            return replace(bounds, limit=plus(bounds.limit, -ahead))
        # An unsigned difference would wrap around.
        ahead -= bounds.comparison == "<="
        choice = combined(">", bounds.limit, Literal(ahead, INT)), plus(bounds.limit, -ahead), Literal(0, INT)
        return replace(bounds, limit=Operation("?:", choice, bounds.limit.type), comparison="<")


def unrolling(site: Site, factor: int) -> Unrolling:
    require_reshapable(site)
    nest, name = site.nest, site.nest.name
    runs = [run for run, _ in placed_runs((nest,))]
    nodes = tuple(node for run in runs for node in run.nodes)
    if nest.innermost or not counts_up(site, site.loop) or site.loop.directives:
        raise RefusalError(f"the {name} loop is no plain outer loop that counts up by one")
    if (site.bounds.index.type.size or 4) < 4:
        raise RefusalError(f"{name} + 1 would have a wider type than {name}")
    if any(loose_jumps(nodes)) or any(isinstance(node, Loop) for node in walk(nodes)):
        raise RefusalError("the body holds a jump or a loop that is not counted")
    for inner in levels(nest.body):
        counter = site.analysis.counter(inner.loop)
        if counter.depth in counter.varies or inner.loop.directives:
            raise RefusalError(f"the {inner.name} loop has a directive, or bounds that change as it runs")
    originals = _temporaries(site, runs)
    temporaries: list[dict[str, Variable]] = [{}]
    for offset in range(1, factor):
        temporaries.append({})
        for it in originals:
            taken = [own.name for copy in temporaries for own in copy.values()]
            new = site.fresh(f"{it.name}_{offset}", taken=taken)
            temporaries[-1][it.key] = replace(
                it,
                name=new,
                key=f"{it.key} {new}",
                storage=Storage.LOCAL,
                escapes=False,
                like=it.like or read_of(it),
            )
    return Unrolling(site, factor, tuple(temporaries))


def _temporaries(site: Site, runs: list[Run]) -> list[Variable]:
    """Those whose copies would live at the same time, or be declared in one scope."""
    outermost = {it.variable.key: it.variable for run in runs for it in run.nodes if isinstance(it, Declare)}
    found = outermost | {it.variable.key: it.variable for it in site.analysis.temporaries if len(it.runs) > 1}
    used = {it.reference.variable.key for it in mentions(site.loop.body) if not it.writes}
    for variable in found.values():
        # A pointer that is set and never read is one that the front end has seen through.
        seen_through = variable.type.kind is Kind.POINTER and variable.key not in used
        if variable.type.kind not in (Kind.INTEGER, Kind.REAL, Kind.POINTER, Kind.LOGICAL) or seen_through:
            raise RefusalError(f"{variable.name} is no plain scalar, so each copy cannot have its own")
    return list(found.values())


def inner_loop(site: Site) -> tuple[Nodes, Level, Nodes]:
    """The only loop in the site's, with the statements before and after it."""
    found = [it for it in site.nest.body if isinstance(it, Level)]
    at = next((n for n, it in enumerate(site.loop.body) if found and it is found[0].loop), None)
    if len(found) != 1 or at is None or not found[0].innermost or not counts_up(site, found[0].loop):
        raise RefusalError("it does not hold one innermost loop that counts up by one")
    return site.loop.body[:at], found[0], site.loop.body[at + 1 :]
