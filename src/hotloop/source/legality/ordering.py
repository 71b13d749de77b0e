"""Whether another order of a nest's iterations keeps its dependences."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from hotloop.source.analysis.dependence.analysis import Dependence, shared_depth
from hotloop.source.analysis.dependence.directions import Vector
from hotloop.source.analysis.dependence.uses import Use
from hotloop.source.ir.expressions import Kind
from hotloop.source.legality.openmp.sharing import independent_loops
from hotloop.source.legality.sites import Site
from hotloop.source.legality.typedefs import stays_integer
from hotloop.source.legality.verdicts import PROVEN, Verdict, assumed, refused, unproven

Order = tuple[tuple[int, bool], ...]
"""The loops that decide which of two instances comes first, outermost first: each loop's depth in the
nest, and whether it is coarse, so that several of its iterations count as one."""
OUTERMOST: Order = ((0, False),)


def in_order(*depths: int) -> Order:
    return tuple((depth, False) for depth in depths)


def reordered(site: Site, order: Callable[[Dependence, int], Order]) -> Iterator[Verdict]:
    """`order` is given a dependence and the number of loops around both its ends."""
    for dependence in site.analysis.dependences:
        a, b = dependence.first.run, dependence.second.run
        new, textual = order(dependence, shared_depth(a, b)), (b.number > a.number) - (b.number < a.number)
        if _reverses(dependence.vectors, independent_loops(site, dependence), new, textual):
            yield judged(site, dependence, commutes=True)


def carried(site: Site, order: Order = OUTERMOST) -> Iterator[Dependence]:
    """The dependences between iterations of the last of these loops, within one iteration of the others."""
    deepest = max(depth for depth, _ in order)
    for it in site.analysis.dependences:
        if shared_depth(it.first.run, it.second.run) > deepest and _carries(
            it.vectors, independent_loops(site, it), order
        ):
            yield it


@lru_cache(maxsize=1 << 14)
def _reverses(vectors: frozenset[Vector], trusted: int, order: Order, textual: int) -> bool:
    for vector in vectors:
        forward = next((sign for sign in vector if sign), textual)
        if any(vector[:trusted]) or not forward:
            continue
        for depth, coarse in order:
            if vector[depth] == -forward:
                return True
            if vector[depth] == forward and not coarse:
                break
        else:
            if textual == -forward:
                return True
    return False


@lru_cache(maxsize=1 << 14)
def _carries(vectors: frozenset[Vector], trusted: int, order: Order) -> bool:
    return any(
        vector[order[-1][0]] and all(coarse or not vector[depth] for depth, coarse in order[:-1])
        for vector in vectors
        if not any(vector[:trusted])
    )


def judged(site: Site, dependence: Dependence, commutes: bool) -> Verdict:
    """Whether the order of its two ends may be given up. `commutes` if updates stay whole and all count."""
    first, second = dependence.first, dependence.second
    if commutes and dependence.update:
        verdict = reordered_update(site, first)
        if dependence.certain or not (verdict.refused and dependence.separation):
            return verdict
    if dependence.separation:
        return assumed(dependence.separation)
    if dependence.certain:
        return refused(_certain_reason(site, dependence))
    a, b = spelling(site, first), spelling(site, second)
    if first.place.variable.key != second.place.variable.key:
        return unproven(f"{a} and {b} may overlap, and the patch cannot test that")
    return unproven(f"{a} may be the same element in different iterations, and the patch cannot test that")


def reordered_update(site: Site, use: Use) -> Verdict:
    updates = (it for it in site.analysis.uses if it.update and it.place.shape == use.place.shape)
    if all(it.keeps_bits for it in updates) and (use.keeps_bits or use.type.kind is Kind.INTEGER):
        return stays_integer(site, use) if use.type.kind is Kind.INTEGER else PROVEN
    if site.allowances.reorder:
        return Verdict(reorders=True)
    what = {"+": "sum", "*": "product"}.get(use.update, "reduction")
    return refused(
        f"it would reorder the floating-point {what} in {spelling(site, use)}, and the check states no tolerance"
    )


def spelling(site: Site, use: Use) -> str:
    span = use.reference.span if use.reference else None
    spelled = span and use.place.legs and span in use.statement
    return " ".join(site.style.text_of(span).split()) if span and spelled else use.place.name


def _certain_reason(site: Site, dependence: Dependence) -> str:
    if dependence.cause:
        return dependence.cause
    writer, other = sorted((dependence.first, dependence.second), key=lambda use: not use.writes)
    name, line = spelling(site, writer), writer.statement.line
    if writer.place.legs:
        if other.writes:
            return (
                f"different iterations write the same element, {name} (line {line}), and their order matters"
            )
        read = f"{spelling(site, other)} (line {other.statement.line})"
        return f"one iteration reads as {read} what another writes as {name}"
    root = site.loop
    if site.flow.set_before_use(writer.place.variable, root) and shared_depth(writer.run, other.run):
        if site.flow.read_after(writer.place.variable, root):
            return f"the value of {name} (set at line {line}) may be read after the loop"
    elif writer.conditional and not writer.update:
        return f"{name} is set in only some iterations (line {line}) and keeps its value for later ones"
    return f"{name} (set at line {line}) carries a value from one iteration to the next"
