"""Takes away, in one script, what keeps the compiler from vectorising a loop.

That may be a `collapse`, a call into another file, wrapping at the edges, a call or a recurrence among other
work, or a test that no iteration changes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hotloop.source.analysis.dependence.mentions import calls
from hotloop.source.ir.editing import descendants
from hotloop.source.ir.expressions import Call, Kind, Reference
from hotloop.source.ir.loops import Loop, Node, walk
from hotloop.source.legality.bands import is_reshapable
from hotloop.source.legality.sites import Site
from hotloop.source.legality.verdicts import PROVEN, weakest
from hotloop.source.refusal import RefusalError
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import LONG_SHOT, Candidate, Declined
from hotloop.source.strategies.costs import contiguous, vectorises
from hotloop.source.strategies.fission import fissioned, is_unrolled, trips_as_written
from hotloop.source.strategies.vectors import may_add_simd_flag, simd_flags
from hotloop.source.transforms.vectors.inline import Inline
from hotloop.source.transforms.vectors.interior_body import REMAINDERS, may_depend_on_an_edge, name_of
from hotloop.source.transforms.vectors.peel import Peel
from hotloop.source.transforms.vectors.simd import KeepScalar, Simd, vector_mathematics
from hotloop.source.transforms.vectors.uncollapse import Uncollapse, collapsed_loops
from hotloop.source.transforms.vectors.unswitch import Unswitch, invariant_branches
from hotloop.source.transforms.vectors.unwrapped_accessors import hides_a_remainder

Found = Iterator[Candidate | Declined]
_MOST_COPIED = 40
"""Statements. Nobody would merge a patch that repeats more."""
_UNSWITCHED_BY_COMPILERS = 6
_COMPILERS_OWN_TESTS = 6
"""Up to so many overlaps, a compiler that vectorises tests them by itself."""
_FEW_ROWS = 16
_GAIN_OF_UNCOLLAPSING, _GAIN_OF_INLINING, _GAIN_OF_UNSWITCHING = 0.3, 0.35, 0.15
_GAIN_WITHOUT_TESTS, _GAIN_WITHOUT_WRAPPING = 0.3, 0.65


@dataclass(frozen=True)
class _Progress:
    draft: Draft
    loops: tuple[Node, ...]
    """Those that may now be vectorised."""
    scalar: tuple[Node, ...] = ()
    gain: float = 0.0
    kind: str = ""
    reasons: tuple[str, ...] = ()
    was_scalar: bool = False
    """The compiler cannot have vectorised the loop as it was."""

    def then(self, draft: Draft, loops: tuple[Node, ...], kind: str, gain: float, reason: str) -> "_Progress":
        total = 1 - (1 - self.gain) * (1 - gain)
        reasons = (*self.reasons, reason)
        return replace(self, draft=draft, loops=loops, gain=total, kind=self.kind or kind, reasons=reasons)


def vectorise(start: Draft) -> Found:
    """Each step that gains gives a candidate, with the steps before it."""
    site = start.root
    if band := collapsed_loops(site):
        chain = _uncollapsed(start, band)
        yield from _candidate(chain)
        if not _is_innermost(band[-1]):
            return
    elif _is_innermost(site.loop) and is_reshapable(site) and not site.loop.kind:
        chain = _Progress(start, (site.loop,))
    else:
        yield from _tested_once(start)
        return
    for kind, step in (
        ("inline", _inlined),
        ("peel", _peeled),
        ("fission", _split),
        ("unswitch", _unswitched),
    ):
        try:
            longer = step(chain)
        except RefusalError as refusal:
            yield Declined(kind, str(refusal))
            continue
        if longer and longer.draft.edits:
            yield from _candidate(longer) if longer.reasons != chain.reasons else ()
            chain = longer if longer.draft.verdict.sound else chain


def _tested_once(start: Draft) -> Found:
    """At the head of a perfect nest, so that what an inner loop assumes of its periods is tested outside it all."""
    loop, around = start.root.loop, start.root.ancestors[-1:]
    if any(isinstance(it, Loop) and len(it.body) == 1 for it in around):
        return
    while not _is_innermost(loop) and len(loop.body) == 1 and isinstance(inner := loop.body[0], Loop):
        loop = inner
    chain = _peeled(_Progress(start, (loop,))) if _is_innermost(loop) and _wraps(loop) else None
    if chain and chain.draft.verdict.assumptions:
        yield from _candidate(replace(chain, gain=chain.gain + LONG_SHOT))


def _is_innermost(loop: Loop) -> bool:
    """Once the compiler has unrolled the short loops. One of unknown length may be short too."""
    inner = [it for it in walk(loop.body) if isinstance(it, Loop) and not it.implicit]
    if all(map(is_unrolled, inner)):
        return not is_unrolled(loop)
    has_accessor = len(inner) == 1 and any(
        isinstance(it, Reference) and hides_a_remainder(it) for it in descendants(loop)
    )
    return has_accessor and _wraps(loop) and not _wraps(inner[0])


def _remainders(node: Node) -> int:
    return sum(name_of(it) in REMAINDERS for it in descendants(node))


def _wraps(loop: Loop) -> bool:
    """It takes a remainder of its own index."""
    found = (it for it in descendants(loop.body) if name_of(it) in REMAINDERS)
    return any(
        getattr(own, "variable", None) == (loop.bounds and loop.bounds.index)
        for it in found
        for own in descendants(it)
    )


def _uncollapsed(start: Draft, band: list[Loop]) -> _Progress:
    draft, rows = start.then(Uncollapse()), 1
    for loop in band[:-1]:
        rows *= trips_as_written(loop) or _FEW_ROWS
    gain = _GAIN_OF_UNCOLLAPSING / (1 if rows >= _FEW_ROWS and _is_innermost(band[-1]) else 4)
    reason = "compilers work out the indices of a collapsed nest in every iteration, and do not vectorise it"
    return _Progress(start, (), was_scalar=True).then(draft, draft.made, "uncollapse", gain, reason)


def _inlined(chain: _Progress) -> _Progress | None:
    """The routines that the compiler cannot see, and those that may hide the wrapping of an index."""
    draft = replace(chain.draft, made=chain.loops)
    site, refusals, hidden = draft.site(chain.loops[0]), [], False
    found = (it for it in calls(site.loop.body) if isinstance(it, Call) and not it.intrinsic)
    for name, call in {it.name: it for it in found if it.effects is not None}.items():
        callees = site.view.callees(call)
        is_hidden = bool(callees) and not any(_is_seen(site, it.reading) for it in callees)
        parts = (part for it in callees for part in descendants(it.routine.body))
        if is_hidden or (call.type.kind is Kind.INTEGER and any(map(may_depend_on_an_edge, parts))):
            try:
                draft, hidden = draft.then(Inline(name)), hidden or is_hidden
            except RefusalError as refusal:
                refusals.append(refusal)
    if len(draft.script) == len(chain.draft.script):
        if refusals:
            raise refusals[0]
        return None
    reason = "the compiler cannot see into another file, so a call kept it from optimising the loop"
    longer = chain.then(draft, draft.made, "inline", _GAIN_OF_INLINING, reason)
    return replace(longer, was_scalar=True) if hidden else replace(chain, draft=draft, loops=draft.made)


def _is_seen(site: Site, reading: int) -> bool:
    other = site.view.program.readings[reading]
    return (
        other.source.file == site.view.source.file
        or (other.compilation is not None and other.compilation is site.compilation)
        or any(it.startswith(("-flto", "-ipo")) for it in site.style.options)
    )


def _size(loop: Node) -> int:
    return sum(1 for _ in walk((loop,)))


def _peeled(chain: _Progress) -> _Progress | None:
    (loop,) = chain.loops
    if _size(loop) > _MOST_COPIED or not any(map(may_depend_on_an_edge, descendants(loop))):
        return None
    if not (draft := chain.draft.tried(Peel(), loop)):
        return None
    wraps = _remainders(draft.made[0]) < _remainders(loop)
    gain = _GAIN_WITHOUT_WRAPPING if wraps else _GAIN_WITHOUT_TESTS
    reason = "away from its edges the loop needs " + ("no division" if wraps else "no test of its index")
    longer = chain.then(draft, draft.made[:1], "peel", gain, reason)
    return replace(longer, was_scalar=chain.was_scalar or wraps)


def _split(chain: _Progress) -> _Progress | None:
    (loop,) = chain.loops
    site = chain.draft.site(loop)
    inner = (it for it in walk(site.loop.body) if isinstance(it, Loop))
    if not all(map(is_unrolled, inner)) or not (found := fissioned(chain.draft, loop)):
        return None
    reason = "a call or a recurrence has a loop of its own, so that the rest can be vectorised"
    longer = chain.then(found.draft, found.vector, "fission", found.gain, reason)
    return replace(longer, scalar=found.scalar, was_scalar=chain.was_scalar or found.was_scalar)


def _unswitched(chain: _Progress) -> _Progress | None:
    """Compilers do it at -O3 for small loops, so there the shorter script before it is the likelier one."""
    for loop in chain.loops:
        site = chain.draft.site(loop)
        least = _UNSWITCHED_BY_COMPILERS if vectorises(site) else 0
        if least < _size(loop) <= _MOST_COPIED and any(invariant_branches(site)):
            draft = chain.draft.then(Unswitch(), loop)
            loops = (*(it for it in chain.loops if it is not loop), *draft.made)
            reason = "a test that no iteration changes is made once, outside the loop"
            gain = -0.1 if chain.reasons and least else _GAIN_OF_UNSWITCHING
            return chain.then(draft, loops, "unswitch", gain, reason)
    return None


def _candidate(chain: _Progress) -> Found:
    draft, verdict = chain.draft, PROVEN
    for loop in (*chain.loops, *chain.scalar):
        rounding = weakest(vector_mathematics(draft.site(loop)))
        if not rounding.refused:
            is_free = rounding.reorders or any(loop is it for it in chain.loops)
            draft, verdict = _marked(draft, loop) if is_free else draft, weakest([verdict, rounding])
        elif chain.was_scalar and (scalar := draft.tried(KeepScalar(), loop)):
            draft = scalar
        else:
            yield Declined(chain.kind, rounding.reason)
            return
    draft = replace(draft, verdict=weakest([draft.verdict, verdict])) if verdict.reorders else draft
    yield Candidate(chain.kind, draft, "; ".join(chain.reasons), chain.gain, flags=simd_flags(draft))


def _marked(draft: Draft, loop: Node) -> Draft:
    """A hint is not worth a second copy of the loop where the compiler makes the same tests."""
    site = draft.site(loop)
    if site.loop.directives or not all(
        is_unrolled(it) for it in walk(site.loop.body) if isinstance(it, Loop)
    ):
        return draft
    flag = not vectorises(site) or not site.gnu
    hint = Simd(reductions=False, flag=flag and may_add_simd_flag(site))
    if not contiguous(site) or not (marked := draft.tried(hint, loop)):
        return draft
    tests = len(marked.verdict.assumptions) - len(draft.verdict.assumptions)
    return draft if vectorises(site) and 0 < tests <= _COMPILERS_OWN_TESTS else marked
