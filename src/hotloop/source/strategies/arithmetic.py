"""Cheaper arithmetic that rounds differently: products for powers and divisions, sums in parts, and libraries."""

from collections.abc import Iterator

from hotloop.source.analysis.dependence.mentions import expressions_of
from hotloop.source.analysis.likely_values import likely_values
from hotloop.source.analysis.operations import (
    DIVISION,
    POWER,
    cycles_of,
    is_power,
    own_cycles,
    share_of,
    values_in,
)
from hotloop.source.ir.expressions import Call, Kind
from hotloop.source.ir.loops import Assign, Block, Declare, Evaluate, Loop, Node, children
from hotloop.source.legality.invariants import Invariants
from hotloop.source.legality.openmp.concurrency import concurrency
from hotloop.source.legality.sites import Site
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate, Declined, attempt
from hotloop.source.strategies.costs import is_short, trips_of
from hotloop.source.transforms.arithmetic.matmul import Matmul, matrix_product
from hotloop.source.transforms.arithmetic.powers import (
    Powers,
    assignment_in,
    fixed_powers,
    is_small,
    varying_exponent,
)
from hotloop.source.transforms.arithmetic.reciprocal import (
    Reciprocal,
    SharedReciprocal,
    divisions,
    repeated_divisions,
)
from hotloop.source.transforms.arithmetic.split_sums import SplitSums, real_sums
from hotloop.source.transforms.arithmetic.vector_functions import VectorFunctions, vectorisable_calls
from hotloop.source.transforms.vectors.simd import Simd

Found = Iterator[Candidate | Declined]
_USUAL_EXPONENTS = {Kind.INTEGER: (1.0, 2.0, 3.0), Kind.REAL: (0.5, 1.0, 2.0, 3.0)}
_MOST_EXPONENTS = 4
_CHANCE_OF_A_GUESS = 0.4
_PARTS = 4
_SMALL_MATRIX = 30
"""Up to this order, gfortran writes MATMUL out as plain loops."""
_GAIN_OF_MATMUL = 0.6
_LATENCY_OF_A_SUM = 3.0


def powers(start: Draft) -> Found:
    """One change for the hot statements of each innermost loop, and one for each that is in no loop."""
    view = start.view
    if not any(map(is_power, values_in(view.routine.body))):
        return
    groups: dict[int, tuple[Node, list[Node]]] = {}
    for loop, node in _statements(view.routine.body, None):
        if any(map(is_power, values_in((node,)))) and view.is_hot(node.span):
            groups.setdefault(id(loop or node), (loop or node, []))[1].append(node)
    for root, nodes in groups.values():
        draft, saved = Draft.at(start.site(root)), list[tuple[Node, float]]()
        for node in nodes:
            site = draft.site(node)
            exponents, chance = _exponents(site)
            if not (count := len(fixed_powers(site)) + chance):
                continue
            try:
                draft = _with_products(draft, node, exponents)
                saved.append((assignment_in(node), count * POWER))
            except RefusalError as refusal:
                yield Declined("powers", str(refusal), line=node.span.line)
        if saved:
            reason = "a few products or a square root cost far less than a general power"
            yield Candidate("powers", draft, reason, share_of(root, saved), tuple(it.span for it, _ in saved))


def _with_products(draft: Draft, node: Node, exponents: tuple[float, ...]) -> Draft:
    return (exponents and draft.tried(Powers(exponents), node)) or draft.then(
        Powers(() if fixed_powers(draft.site(node)) else exponents), node
    )


def _statements(nodes: tuple[Node, ...], loop: Loop | None) -> Iterator[tuple[Loop | None, Node]]:
    """Outer ones first, each with the loop around it. An array assignment is one statement."""
    for node in nodes:
        if isinstance(node, Loop) and not (node.implicit and node.kind in ("elemental", "array")):
            yield from _statements(node.body, loop if node.implicit else node)
        elif isinstance(node, Loop):
            yield loop, node
        else:
            yield from [(loop, node)] * (not isinstance(node, Block))
            yield from _statements(children(node), loop)


def _exponents(site: Site) -> tuple[tuple[float, ...], float]:
    """Those to test for, and the chance that a run has one of them."""
    subject = varying_exponent(site)
    if subject is None or subject.type.kind not in _USUAL_EXPONENTS:
        return (), 0.0
    if seen := likely_values(site.view.program, site.view.routine, subject):
        small = [it for it in seen if is_small(it) and (it >= 0 or it.is_integer())][:_MOST_EXPONENTS]
        # A variable that starts at 0 is most often read from the input.
        if seen != [0]:
            return tuple(sorted(small)), len(small) / len(seen)
    return _USUAL_EXPONENTS[subject.type.kind], _CHANCE_OF_A_GUESS


def reciprocal(start: Draft) -> Found:
    site = start.root
    search = Invariants(site)
    own = [it for it in divisions(site) if all(is_short(site, loop) for loop in it.at.loops[1:])]
    if found := [it for it in own if (fixed := search.of(it.at)) and not fixed.definitions]:
        gain = share_of(site.loop, [(it.at.node, DIVISION / 2) for it in found])
        yield attempt(start, "reciprocal", Reciprocal(), "the loop multiplies where it divided", gain)
    if own and (repeated := repeated_divisions(site)) and len(repeated[0].at.loops) == 1:
        gain = share_of(site.loop, [(it.at.node, DIVISION / 2) for it in repeated[1:]])
        yield attempt(start, "reciprocal", SharedReciprocal(), "each iteration divides once", gain)


def split_sums(start: Draft) -> Found:
    """Where an iteration takes less time than the addition that it waits for."""
    site, body = start.root, start.root.loop.body
    if not site.allowances.reorder or site.loop.directives or len(body) > _PARTS:
        return
    if not all(isinstance(it, Assign | Declare) for it in body):
        return
    work = sum(cycles_of(value) for it in body for value in expressions_of(it)) / 2
    if work < _LATENCY_OF_A_SUM and real_sums(site) and not is_short(site, site.loop):
        reason = "the additions of separate parts do not wait for each other"
        yield attempt(start, "split-sum", SplitSums(_PARTS), reason, 0.5 * (1 - work / _LATENCY_OF_A_SUM))


def matmul(start: Draft) -> Found:
    site = start.root
    product = matrix_product(site) if site.flow.fortran else None
    if product and all(trips_of(site, it) > _SMALL_MATRIX for it in product.loops):
        reason = "the library's product is blocked, and uses the widest vectors that the processor has"
        yield attempt(start, "matmul", Matmul(), reason, _GAIN_OF_MATMUL)


def vector_functions(start: Draft) -> Found:
    """At a straight innermost loop that only its mathematical functions keep from being vectorised."""
    site, body = start.root, start.root.loop.body
    is_gcc = site.gnu or site.compilation is None
    if site.flow.fortran or not is_gcc or {"-Ofast", "-ffast-math"}.intersection(site.style.options):
        return
    if not all(isinstance(it, Assign | Declare) for it in body) or not vectorisable_calls(body):
        return
    others = (it for it in values_in(body) if isinstance(it, Call) and own_cycles(it) >= DIVISION)
    if any(not vectorisable_calls((Evaluate(it, site.loop.span),)) for it in others) or is_short(
        site, site.loop
    ):
        return
    declared = start.then(VectorFunctions())
    hinted = declared.tried(Simd(), site.loop) if site.honours_simd else None
    if hinted or ("-O3" in site.style.options and concurrency(site).verdict.sound):
        saved = [(it, cycles_of(value) / 2) for it in body for value in expressions_of(it)]
        reason = "one call works out the function for several elements"
        yield Candidate("vector-functions", hinted or declared, reason, share_of(site.loop, saved))
