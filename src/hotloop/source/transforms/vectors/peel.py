"""Peeling: the iterations at a loop's edges get loops of their own, and the rest needs no wrapping and no tests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source import openmp
from hotloop.source.analysis.callees import printed
from hotloop.source.analysis.dependence.mentions import mentions
from hotloop.source.analysis.invariance import is_invariant
from hotloop.source.ir.editing import copied, numeral, plus
from hotloop.source.ir.expressions import Expression, Literal
from hotloop.source.ir.loops import Bounds, Loop
from hotloop.source.ir.ranges import INT, Linear, combined
from hotloop.source.legality.bands import require_reshapable
from hotloop.source.legality.preconditions import counts_up, indices_die, preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.legality.typedefs import stay_signed
from hotloop.source.legality.verdicts import Holds, Verdict, assumed, refused, required
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Rewritten, Transform
from hotloop.source.transforms.threads.schedule import reschedulable
from hotloop.source.transforms.vectors.interior_body import Unwrapping


@dataclass(frozen=True)
class Peel(Transform):
    """The iterations keep their order. Makes the loop between the edges, and then those over them."""

    verb = "peel"

    def apply(self, site: Site) -> Rewritten:
        require_reshapable(site)
        loop, bounds = site.loop, site.bounds
        ends_stay = all(is_invariant(it, loop, site.style.options) for it in (bounds.first, bounds.limit))
        if not (counts_up(site, loop) and bounds.comparison in ("<", "<=") and ends_stay):
            raise RefusalError("it is no plain count by one")
        found = Unwrapping(site)
        if not found.needs or not found.body:
            raise RefusalError("nothing in it is simpler away from its edges")
        before, after = max(it.before for it in found.needs), max(it.after for it in found.needs)
        verdict = required(_verdicts(site, found, has_edges=bool(before or after)))
        head, middle, tail = _ranges(bounds, before, after)
        inner = replace(loop, bounds=middle, body=found.body)
        edges = [
            [replace(copied(loop), bounds=own, directives=(), comment="")] * bool(width)
            for own, width in ((head, before), (tail, after))
        ]
        what = "wrapping" if found.remainders else "tests"
        reason = (
            f"Only the edges need the {what}."
            if before or after
            else f"Nothing in this loop needs the {what}."
        )
        loops: list[Loop] = [*edges[0], inner, *edges[1]]
        loops[0] = replace(loops[0], comment=reason)
        inner = loops.pop(len(edges[0]))
        new = (*loops[: len(edges[0])], inner, *loops[len(edges[0]) :])
        view = found.twins.added_to(site.view.spliced((loop,), new), found.body)
        return Rewritten(view, verdict, f" the {what} from {bounds.index.name}", (inner, *loops))


def _ranges(bounds: Bounds, before: int, after: int) -> tuple[Bounds, Bounds, Bounds]:
    """No unsigned bound goes below zero."""
    inclusive = bounds.comparison == "<="
    start, limit = plus(bounds.first, before), bounds.limit
    if after and not _is_signed(bounds):
        limit = _extreme("max", limit, plus(start, after))
        return (
            replace(bounds, limit=_extreme("min", start, bounds.limit)),
            replace(bounds, first=start, limit=plus(limit, -after)),
            replace(bounds, first=plus(limit, -after)),
        )
    limit = plus(limit, -after)
    return (
        replace(bounds, limit=_extreme("min", plus(start, -inclusive), bounds.limit)),
        replace(bounds, first=start, limit=limit),
        replace(bounds, first=_extreme("max", start, plus(limit, inclusive))),
    )


def _extreme(which: str, a: Expression, b: Expression) -> Expression:
    excess = Linear.of(a) - Linear.of(b)
    return combined(which, a, b) if excess.terms else (a, b)[(excess.constant > 0) == (which == "min")]


def _is_signed(bounds: Bounds) -> bool:
    return bounds.index.type.signed and bounds.limit.type.signed


def _verdicts(site: Site, found: Unwrapping, has_edges: bool) -> Iterator[Verdict]:
    bounds = site.bounds
    yield preconditions(site)
    yield from indices_die(site, [site.loop])
    yield from stay_signed(site, [site.loop])
    is_plain = (
        numeral(bounds.first) is not None
        and bounds.comparison == "<"
        and len(Linear.of(bounds.limit).terms) < 2
    )
    if (bounds.index.type.size or 4) < 4 or not (_is_signed(bounds) or is_plain):
        yield refused("its bounds may wrap around")
    for value in dict.fromkeys(it.assumed for it in found.needs if it.assumed):
        yield _not_negative(site, value)
    if (directive := site.worksharing) and has_edges:
        private = site.names(directive, "private") | {bounds.index.name}
        variables = (bounds.index, *(it.reference.variable for it in mentions(site.loop.body)))
        lives = any(
            site.flow.read_after(it, site.loop)
            for it in variables
            if it.name in private and not (it is bounds.index and bounds.declares)
        )
        has_copies = openmp.has_clause(directive, "reduction", "firstprivate", "collapse", "default")
        if "parallel" not in directive.words or has_copies or lives:
            yield refused("its edges cannot run outside its directive")
        yield from reschedulable(site, directive, in_blocks=True)


def _not_negative(site: Site, value: Linear) -> Verdict:
    if not all(it.value.type.signed for it, _ in value.terms):
        return refused("a test of its unsigned bounds might wrap around")
    more = Linear(tuple(it for it in value.terms if it[1] > 0))
    less, is_strict = more - value, value.constant == -1
    sides = [(less - is_strict).expression(), more.expression() if more.terms else Literal(0, INT)]
    condition = combined("<" if is_strict else "<=", *sides)
    return assumed(Holds(printed(condition, site.view.origins), condition))
