"""Loops whose complex products the compiler tests for NaN one by one, and therefore does not vectorise."""

from collections.abc import Iterator
from dataclasses import replace

from hotloop.source.ir.editing import numeral
from hotloop.source.ir.expressions import Expression, Kind, Literal, Reference
from hotloop.source.ir.loops import Assign, Declare, Language, Loop, Node
from hotloop.source.ir.ranges import INT, Linear, combined
from hotloop.source.legality.bands import is_reshapable
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import Holds, assumed, weakest
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import Candidate
from hotloop.source.strategies.costs import contiguous, vectorises
from hotloop.source.strategies.fission import is_unrolled
from hotloop.source.strategies.vectors import may_add_simd_flag, simd_flags
from hotloop.source.transforms.loops.distribute import Distribute
from hotloop.source.transforms.loops.expand import Expand
from hotloop.source.transforms.loops.strips import StripMine
from hotloop.source.transforms.vectors.complex_products import (
    PlainProducts,
    StageStores,
    multiplies_complex_numbers,
)
from hotloop.source.transforms.vectors.simd import Simd

_WITHOUT_TESTS = {"-ffast-math", "-Ofast", "-fcx-limited-range", "-fcx-fortran-rules", "-ffinite-math-only"}
_GAIN = 0.4
_SHORTEST = 4


def complex_products(start: Draft) -> Iterator[Candidate]:
    site = start.root
    if (
        site.flow.fortran
        or not multiplies_complex_numbers(site.loop)
        or _WITHOUT_TESTS & {*site.style.options}
    ):
        return
    if is_unrolled(site.loop) or not is_reshapable(site) or not contiguous(site):
        return
    draft = start.tried(PlainProducts()) or _staged(start)
    if not vectorises(site):
        draft = draft.tried(Simd(flag=may_add_simd_flag(site))) or draft
    reason = "complex products are tested for NaN once for the whole loop, which can then be vectorised"
    yield Candidate("complex", draft, reason, _GAIN, flags=simd_flags(draft))
    if condition := _is_long(site):
        verdict = weakest(
            [draft.verdict, assumed(Holds(f"the {site.nest.name} loop is not short", condition))]
        )
        yield Candidate(
            "complex", replace(draft, verdict=verdict), reason, _GAIN + 0.02, flags=simd_flags(draft)
        )


def _is_long(site: Site) -> Expression | None:
    """For a loop over one of many blocks, which may be as short as 1, as in a Fourier transform."""
    count = Linear.of(site.bounds.limit) - Linear.of(site.bounds.first)
    length = count.expression()
    is_plain = isinstance(length, Reference) and length.type.signed and not length.path
    around = (it for it in site.ancestors if isinstance(it, Loop))
    is_block = any(not (it.bounds and numeral(it.bounds.step)) for it in around)
    if not (is_plain and is_block) or site.loop.directives:
        return None
    return combined(">=", length, Literal(_SHORTEST, INT))


def _staged(start: Draft) -> Draft:
    """A loop that changes what it reads keeps its results aside, a strip at a time, until it knows them to be good."""
    reason = "Results are stored once a whole strip of them is known to be right."
    draft = start.then(StripMine(reason)).then(StageStores())
    body, is_c = draft.site(draft.made[0]).loop.body, start.view.source.language is Language.C
    kept = [it.variable.name for it in body if isinstance(it, Declare) and _is_kept(it, is_c)]
    stores = len(kept) // (1 if is_c else 2)
    assert all(isinstance(it, Assign) for it in body[-stores:])
    draft = draft.then(Expand(tuple(kept))).then(Distribute((len(body) - stores,), repeats=True))
    return draft.then(PlainProducts())


def _is_kept(node: Node, is_c: bool) -> bool:
    variable = node.variable if isinstance(node, Declare) else None
    return bool(variable and variable.key.endswith("#staged") and (is_c or variable.type.kind is Kind.REAL))
