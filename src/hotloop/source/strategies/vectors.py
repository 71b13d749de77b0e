"""Changes that let the compiler vectorise a loop, or overlap the arithmetic of a recurrence."""

import re
from collections.abc import Iterator
from functools import lru_cache

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import subscripts_of
from hotloop.source.analysis.dependence.polynomials import Polynomial
from hotloop.source.analysis.nests import band_of, levels
from hotloop.source.ir.expressions import Pointee, Reference, Variable
from hotloop.source.ir.loops import Node
from hotloop.source.legality.openmp.concurrency import concurrency
from hotloop.source.legality.preconditions import preconditions
from hotloop.source.legality.sites import Site
from hotloop.source.scripts import Draft
from hotloop.source.strategies.candidates import LONG_SHOT, Candidate, Declined
from hotloop.source.strategies.costs import Blocking, contiguous, gain_of, is_short, is_small, trips_of
from hotloop.source.transforms.loops.restrict import Restrict
from hotloop.source.transforms.loops.scalar_replacement import ScalarReplacement
from hotloop.source.transforms.loops.skew import Skew
from hotloop.source.transforms.loops.split import Split
from hotloop.source.transforms.loops.unroll_and_jam import UnrollAndJam
from hotloop.source.transforms.vectors.simd import Simd

Found = Iterator[Candidate | Declined]
_DORMANT = re.compile(rb"(?im)\bomp\b(?:.|[&\\]\s*\n)*\b(?:simd|loop)\b|^\s*[!c*]\$\s")
_ROWS = 4, 8
_LAGS = 2, 3, 4
"""With a lag of 1, a stencil's row would wait for the element that the row before has only just begun."""
_WORTH_SKEWING = 0.25
_GAIN_OF_A_SPLIT = 0.6


def simd(start: Draft) -> Found:
    site = start.root
    if openmp.directives_of(site.loop) not in ((), (site.worksharing,)):
        return
    if not site.honours_simd and not (site.nest.innermost and may_add_simd_flag(site)):
        reason = "the build has no OpenMP, and -fopenmp-simd would turn on other directives too"
        yield from [Declined("simd", reason)] * site.nest.innermost
        return
    draft = start.then(Simd(flag=not site.honours_simd))
    likely = site.nest.innermost and trips_of(site, site.loop) >= 8 and contiguous(site)
    optimised = any(it in ("-O3", "-Ofast") for it in site.style.options) or not site.gnu
    gain = 0.4 if concurrency(site).reductions else 0.05 if optimised else 0.25
    reason = "the compiler may vectorise the loop without proving or testing that this is safe"
    gain = gain if likely else LONG_SHOT if site.nest.innermost else LONG_SHOT / 5
    # A new flag is too much to ask for a loop that the compiler is likely to vectorise by itself.
    if site.honours_simd or gain > 0.1:
        yield Candidate("simd", draft, reason, gain, flags=simd_flags(draft))


def may_add_simd_flag(site: Site) -> bool:
    """The build ignores `omp simd`, and has no directive or `!$` line that the flag would bring to life."""
    return (
        not site.honours_simd
        and site.compilation is not None
        and _takes_the_flag(site)
        and not _is_dormant(site.view.program.texts)
    )


def _takes_the_flag(site: Site) -> bool:
    call = site.compilation
    return site.gnu or (
        call is not None
        and "clang" in " ".join((call.compiler, *call.system_includes))
        and not site.flow.fortran
    )


@lru_cache(maxsize=4)
def _is_dormant(texts: frozenset[bytes]) -> bool:
    return any(map(_DORMANT.search, texts))


def simd_flags(draft: Draft) -> tuple[str, ...]:
    """What the build must add for the script's hints."""
    return ("-fopenmp-simd",) * any(
        isinstance(it.transform, Simd) and it.transform.flag for it in draft.script
    )


def hinted(draft: Draft, loop: Node) -> Draft:
    """With a hint on this innermost loop, if that is safe and may help."""
    site = draft.site(loop)
    useful = (site.honours_simd or site.gnu) and not site.loop.directives and contiguous(site)
    return (useful and draft.tried(Simd(reductions=False), loop)) or draft


def for_vectors(draft: Draft, head: Node, scalars: bool = True) -> Draft:
    """With scalars and hints in the innermost loops of a nest."""
    site = draft.site(head)
    for loop in [level.loop for level in levels((site.nest,)) if level.innermost]:
        # Fortran's arrays cannot overlap, so its compilers keep elements in registers by themselves.
        held = draft.tried(ScalarReplacement(), loop) if scalars and not site.flow.fortran else None
        draft = hinted(held, held.made[0]) if held else hinted(draft, loop)
    return draft


def restrict(start: Draft) -> Found:
    """At an innermost loop that only the overlap of the function's arguments keeps from being vectorised."""
    site = start.root
    if site.flow.fortran or not site.nest.innermost:
        return
    unmarked = (it for it in site.view.routine.arguments if "restrict" not in it.type.spelling)
    arguments = {it.key for it in unmarked if it.type.pointee is not Pointee.RESTRICT}
    arrays = [use for use in site.analysis.uses if use.place.legs and use.place.variable.key in arguments]
    blocked = any(it.certain and any(vector[0] for vector in it.vectors) for it in site.analysis.dependences)
    overlap = any(use.writes for use in arrays) and len({use.place.variable.key for use in arrays}) > 1
    if overlap and not blocked and contiguous(site) and (draft := start.tried(Restrict())):
        reason = "every call passes separate arrays, so the compiler need not test for overlap before it vectorises"
        yield Candidate("restrict", draft, reason, 0.1, ())


def split(start: Draft) -> Found:
    site = start.root
    if not site.nest.innermost or not preconditions(site).sound or is_short(site, site.loop):
        return
    pivot = _pivot(site)
    if not pivot or not contiguous(site) or concurrency(site).verdict.sound:
        return
    if draft := start.tried(Split(pivot.name, pivot)):
        before, _, after = draft.made
        if all(concurrency(draft.site(it)).verdict.sound for it in (before, after)):
            place = f"{site.nest.name} = {pivot.name}"
            reason = f"before and after {place} the iterations are independent, and can be vectorised"
            yield Candidate("split", hinted(hinted(draft, before), after), reason, _GAIN_OF_A_SPLIT)


def _pivot(site: Site) -> Variable | None:
    """A variable that picks an element to read, in the place where the index picks the one to write."""
    index, uses = Polynomial.of(site.analysis.counter(site.loop).index), site.analysis.uses
    for write in (use for use in uses if use.writes and use.place.subscripts[-1:] == (index,)):
        for read in (use for use in uses if use.place.shape == write.place.shape):
            value = (
                subscripts_of(read.reference)[-1:]
                if read.reference and not read.place.subscripts[-1].varies
                else ()
            )
            if value and isinstance(value[0], Reference) and not value[0].path:
                return value[0].variable
    return None


def skew(start: Draft) -> Found:
    site = start.root
    band = band_of(site.nest)
    if len(band) != 2 or not band[1].innermost or site.loop.directives or not preconditions(site).sound:
        return
    for rows in _ROWS:
        gain = gain_of(site, [Blocking.of(site.nest, (0, 1), jams=(rows, 1))])
        # Where rows can be jammed as they are, that is the smaller change.
        if (
            gain < _WORTH_SKEWING
            or is_short(site, band[1].loop)
            or not is_small(site.nest)
            or start.tried(UnrollAndJam(_ROWS[0]))
        ):
            return
        if draft := next(filter(None, (start.tried(Skew(rows, lag)) for lag in _LAGS)), None):
            reason = f"several iterations of {site.nest.name} run a few elements apart and overlap their arithmetic"
            yield Candidate("skew", draft, reason, gain)
