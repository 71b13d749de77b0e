"""Adds `collapse` to an `omp for`."""

from collections.abc import Iterator
from dataclasses import dataclass

from hotloop.source import openmp
from hotloop.source.analysis.nests import band_of
from hotloop.source.ir.editing import descendants
from hotloop.source.ir.expressions import Expression, Follow, Index, Literal, Operation, Reference
from hotloop.source.ir.loops import Clause, Directive, Loop
from hotloop.source.ir.ranges import INT, LONG, Linear, combined
from hotloop.source.legality.openmp.concurrency import shared_out
from hotloop.source.legality.openmp.sharing import redistribution
from hotloop.source.legality.ordering import in_order
from hotloop.source.legality.preconditions import canonical, hoisted, indices_die, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Holds, Verdict, assumed, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform, replaced

_LARGEST_COUNT = (1 << 31) - 1


@dataclass(frozen=True)
class Collapse(Transform):
    verb = "collapse"
    depth: int

    @property
    def figures(self) -> str:
        return str(self.depth)

    def apply(self, site: Site) -> Rewritten:
        directive, band = site.worksharing, [it.loop for it in band_of(site.nest)[: self.depth]]
        if directive is None or openmp.has_clause(directive, "collapse"):
            raise RefusalError("it has no plain `omp for`")
        if len(band) < self.depth or band[-1].directives:
            raise RefusalError("other statements stand between the loops")
        verdict = required(_verdicts(site, directive, band))
        new = openmp.with_clauses(site.loop, directive, Clause("collapse", str(self.depth)))
        return replaced(site, (new,), verdict, f"({self.depth})")


def _verdicts(site: Site, directive: Directive, band: list[Loop]) -> Iterator[Verdict]:
    yield preconditions(site)
    yield from redistribution(site)
    for depth, loop in enumerate(band[1:], start=1):
        assert loop.bounds
        name = loop.bounds.index.name
        if site.analysis.counter(loop).varies:
            # clang drops iterations of some triangular nests.
            yield refused(f"the bounds of the {name} loop change inside the nest")
        if name in site.names(directive, "shared", "firstprivate"):
            yield refused(f"the directive has a clause for {name}")
        yield from canonical(site, loop)
        yield from hoisted(loop, band[:depth])
    yield from indices_die(site, band)
    for depth in range(len(band)):
        yield shared_out(site, directive, in_order(*range(depth + 1)))
    yield from _countable(site, band)


def _countable(site: Site, band: list[Loop]) -> Iterator[Verdict]:
    """gcc counts the collapsed iterations in the type of the widest index."""
    bounds = [it.bounds for it in band if it.bounds]
    if any(it.index.type.size == 8 for it in bounds) or _fill_a_small_array(site, len(band)):
        return
    widths = [Linear.of(it.limit) - Linear.of(it.first) for it in bounds]
    widths = [
        (it if site.analysis.counter(loop).sign > 0 else -it) + (own.comparison[-1] == "=")
        for it, loop, own in zip(widths, band, bounds, strict=True)
    ]
    most = min(_LARGEST_COUNT, (1 << 8 * max(it.index.type.size or 4 for it in bounds) - 1) - 1)
    product = 1
    for width in widths:
        product *= most + 1 if width.terms else max(width.constant, 0)
    if product > most:
        counts: list[Expression] = [it.expression() for it in widths]
        total = combined("*", Operation("cast", (counts[0],), LONG), *counts[1:])
        yield assumed(
            Holds(
                f"the loops have fewer than 2^{most.bit_length()} iterations in all",
                combined("<=", total, Literal(most, INT)),
            )
        )


def _fill_a_small_array(site: Site, depth: int) -> bool:
    """Each iteration has an element of its own in an array that cannot have so many.

    One with a single 32-bit subscript cannot, and nor can an array of fixed size, which links only below 2 GB.
    """
    analysis = site.analysis
    carried = (it for it in analysis.dependences if it.certain and any(any(v[:depth]) for v in it.vectors))
    shared = {use.place.shape for it in carried for use in (it.first, it.second)}
    # Where an empty inner loop skips the store, there must be nothing else to do.
    one_run = len({use.run for use in analysis.uses}) == 1
    for use in analysis.uses:
        certain = not use.conditional and (one_run or all(it.trips for it in use.counters[depth:]))
        picked = {at for it in use.place.subscripts if not it.erratic for at in it.varies} >= set(
            range(depth)
        )
        if use.reference and use.writes and certain and picked and use.place.shape not in shared:
            narrow = all(
                it.loop.bounds and it.loop.bounds.index.type.size == 4 for it in use.counters[:depth]
            )
            if narrow and _is_small(site, use.reference):
                return True
    return False


def _is_small(site: Site, element: Reference) -> bool:
    subscripts = [it.value for it in element.path if isinstance(it, Index)]
    parts = (it for it in descendants(subscripts[0]) if isinstance(it, Operation | Reference | Literal))
    if len(subscripts) == 1 and all((it.type.size or 8) <= 4 for it in parts):
        return True
    direct = not any(isinstance(it, Follow) for it in element.path)
    return (
        direct
        and bool(element.variable.type.size)
        and not any(it.startswith("-mcmodel") for it in site.style.options)
    )
