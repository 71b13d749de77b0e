"""Strip-mining: a loop goes through its iterations a fixed number at a time, so that short arrays can serve it."""

from dataclasses import dataclass, field, replace

from hotloop.source import openmp
from hotloop.source.ir.editing import numeral
from hotloop.source.ir.expressions import Expression, Literal, Operation, Storage, Variable
from hotloop.source.ir.loops import Block, Declare, Loop, Node
from hotloop.source.ir.ranges import INT, Linear, Range, combined
from hotloop.source.legality.openmp.sharing import shows_independence
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced
from hotloop.source.transforms.loops.tile import Tile

LENGTH = 128
MOST_ELEMENTS = 16


@dataclass(frozen=True)
class StripMine(Transform):
    """Makes the loop within a strip."""

    verb = "strip-mine"
    reason: str = field(compare=False)
    elements: Expression | None = field(default=None, compare=False)
    """How many each iteration needs, if another build may make that more. Strips then get shorter."""
    length: int | None = None
    """In the place of `LENGTH`, and only for strips without `elements`."""

    def apply(self, site: Site) -> Rewritten:
        tiled = Tile((self.length or LENGTH,)).apply(site)
        inner, outer = tiled.made
        assert isinstance(inner, Loop) and isinstance(outer, Loop) and inner.bounds and outer.bounds
        independent = site.bounds.independent or (
            site.worksharing is not None and shows_independence(site, 0)
        )
        within, over, declared = replace(inner.bounds, independent=independent), outer.bounds, list[Node]()
        if self.elements and numeral(self.elements) is None:
            if any(openmp.has_clause(it, "default") for it in site.loop.directives):
                raise RefusalError("its directive would need a clause for the length of a strip")
            name = site.fresh("strip")
            constant = Variable(name, f"{name}#strip", INT, Storage.LOCAL, escapes=False, constant=True)
            declared = [Declare(constant, _length(site, self.elements), site.loop.span.anchor)]
            over, start = replace(over, step=Literal(LENGTH, INT, name=name)), Linear.of(over.index)
            last = start + Linear.of(over.step) - 1
            within = Range((start,), (last, *Range.of(site.bounds).upper)).bounds(within)
        inner = replace(inner, bounds=within, comment="")
        if declared and site.flow.fortran:
            declared.append(Declare(over.index, None, site.loop.span.anchor))
            over = replace(over, declares=False)
        outer = replace(outer, bounds=over, body=(inner,), comment="")
        new = replace(
            Block((*declared, outer), site.loop.span.anchor) if declared else outer, comment=self.reason
        )
        return replace(replaced(site, (new,), tiled.verdict, f" {within.index.name}"), made=(inner,))


def _length(site: Site, elements: Expression) -> Literal:
    one, most = Literal(1, INT), Literal(MOST_ELEMENTS, INT)
    if site.flow.fortran:
        share = Operation("/", (Literal(LENGTH * MOST_ELEMENTS, INT), combined("max", most, elements)), INT)
        return Literal(LENGTH, INT, form=combined("max", one, share))
    return Literal(
        LENGTH, INT, form=Operation("?:", (combined("<=", elements, most), Literal(LENGTH, INT), one), INT)
    )
