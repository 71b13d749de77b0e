"""A sum in several parts, whose additions do not wait for each other."""

from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import read_by_name
from hotloop.source.ir.editing import read_of
from hotloop.source.ir.expressions import Kind, Literal, Storage, Variable
from hotloop.source.ir.loops import Assign, Block, Declare, walk
from hotloop.source.ir.ranges import INT, combined
from hotloop.source.legality.bands import require_reshapable
from hotloop.source.legality.openmp.concurrency import reducible
from hotloop.source.legality.ordering import reordered_update
from hotloop.source.legality.preconditions import counts_up
from hotloop.source.legality.sites import Site
from hotloop.source.legality.unrolling import Unrolling
from hotloop.source.legality.verdicts import listed, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced


@dataclass(frozen=True)
class SplitSums(Transform):
    """At an innermost loop. Iterations keep their order. Makes the loop that takes whole groups of them."""

    verb = "split-sum"
    parts: int

    def apply(self, site: Site) -> Rewritten:
        require_reshapable(site)
        loop, anchor, sums = site.loop, site.loop.span.anchor, real_sums(site)
        plain = all(isinstance(it, Assign | Declare) for it in loop.body)
        if (
            loop.directives
            or not plain
            or not counts_up(site, loop)
            or (site.bounds.index.type.size or 4) < 4
        ):
            raise RefusalError("it is no plain count by one over assignments")
        if not sums:
            raise RefusalError("it holds no floating-point sum in a scalar")
        copies = Unrolling(site, self.parts, ({}, *self._variables(site, sums)))
        updates = (it for it in site.analysis.uses if it.place.variable in sums)
        verdict = required(
            [
                *(reordered_update(site, it) for it in updates),
                *copies.verdicts(),
                *(own for it in sums for own in reducible(site, it)),
            ]
        )
        # The parts outlive an iteration, so they are declared here.
        new, main = replace(copies, temporaries=()).around(copies.copies(loop.body))
        new = new[0].body if isinstance(new[0], Block) else new
        parts = {it: [own[it.key] for own in copies.temporaries[1:]] for it in sums}
        zeros = (Declare(it, Literal(0, INT), anchor) for own in parts.values() for it in own)
        totals = (
            Assign(read_of(it), combined("+", *map(read_of, (it, *own))), anchor) for it, own in parts.items()
        )
        names = listed([it.name for it in sums])
        comment = f"{self.parts} parts of {names} are summed side by side."
        scope = Block((*zeros, *new, *totals), anchor, comment=comment)
        return replace(replaced(site, (scope,), verdict, f" {names} in {self.parts}"), made=(main,))

    def _variables(self, site: Site, sums: list[Variable]) -> list[dict[str, Variable]]:
        """Those that each further copy of the body has for itself."""
        declared = [it.variable for it in walk(site.loop.body) if isinstance(it, Declare)]
        if any(it.type.kind not in (Kind.INTEGER, Kind.REAL) for it in declared):
            raise RefusalError("it declares a variable that is no plain number")
        found: list[dict[str, Variable]] = []
        for offset in range(1, self.parts):
            found.append({})
            for it in (*sums, *declared):
                name = site.fresh(
                    f"{it.name}_{offset}", taken=[own.name for each in found for own in each.values()]
                )
                own = replace(it, name=name, key=f"{it.key} {name}", storage=Storage.LOCAL, escapes=False)
                found[-1][it.key] = replace(own, like=it.like or read_of(it))
        return found


def real_sums(site: Site) -> list[Variable]:
    """The scalars that the loop only adds to, and that no other name in it may reach."""
    analysis = site.analysis
    found = {
        it.place.variable.key: it.place.variable
        for it in analysis.uses
        if it.update == "+" and not it.place.legs and it.type.kind is Kind.REAL
    }
    others = {it.place.variable.key for it in analysis.uses if it.update != "+"}
    pairs = ({it.first.place.variable.key, it.second.place.variable.key} for it in analysis.dependences)
    excluded = others.union(
        analysis.declared, read_by_name(site.loop.body), *(it for it in pairs if len(it) > 1)
    )
    return [it for key, it in found.items() if key not in excluded]
