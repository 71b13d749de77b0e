"""Changes to a loop's OpenMP directive: `collapse` and `simd`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from hotloop.source import openmp
from hotloop.source.analysis.dependence.mentions import expressions_of
from hotloop.source.ir.expressions import Call, Expression, Kind, Literal, Operation, Storage
from hotloop.source.ir.loops import Directive, Loop
from hotloop.source.nests import Level, band_of
from hotloop.source.printing.edits import Edit, UnfitError, edit
from hotloop.source.rewrites.concurrency import Concurrency, concurrency
from hotloop.source.rewrites.costs import TYPICAL_TRIPS, contiguous
from hotloop.source.rewrites.legality import Schedule
from hotloop.source.rewrites.obstacles import indices_die, obstacles
from hotloop.source.rewrites.proposals import IMPERFECT, LONG_SHOT, Proposal, assumption_comment, refusal
from hotloop.source.rewrites.sharing import (
    PRIVATE,
    redistribution,
)
from hotloop.source.rewrites.sites import Site
from hotloop.source.rewrites.verdicts import Verdict, refused, unproven, weakest


def collapse(site: Site) -> Iterator[Proposal]:
    directive = site.worksharing
    band = band_of(site.nest) if directive and not openmp.has_clause(directive, "collapse") else ()
    if band[1:] and band[-1].loop.directives:
        band = band[:-1]
    if len(band) == 1 and not site.nest.innermost:
        yield refusal("collapse", IMPERFECT)
    for depth in range(2, len(band) + 1):
        assert directive
        verdict = weakest(_collapsible(site, directive, band[:depth]))
        if verdict.refused:
            yield refusal("collapse", verdict)
            return
        edits = (
            *assumption_comment(site, verdict),
            site.dialect.with_clauses(directive, [f"collapse({depth})"]),
        )
        few = (site.analysis.counter(site.loop).trips or TYPICAL_TRIPS) < 16
        yield Proposal(
            "collapse",
            f"collapse({depth})",
            verdict,
            "threads share the iterations of more loops, which evens out their work",
            edits,
            0.1 if few else LONG_SHOT * (0.2 if band[depth - 1].innermost else 1),
            tuple(level.loop.header for level in band[:depth]),
        )


def _collapsible(site: Site, directive: Directive, band: tuple[Level, ...]) -> Iterator[Verdict]:
    yield obstacles(site)
    yield from redistribution(site)
    for level in band[1:]:
        if site.analysis.counter(level.loop).varies:
            # clang drops iterations of some triangular nests.
            yield refused(f"the bounds of the {level.name} loop change inside the nest")
        if level.name in site.names(directive, "shared", "firstprivate"):
            yield refused(f"the directive has a clause for {level.name}")
        yield from canonical(site, level)
        yield from hoisted_bounds(site, level.loop)
    yield from indices_die(site, [level.loop for level in band])
    for level in band:
        yield shared_out(site, directive, concurrency(site, Schedule.of((site.nest,)), level, lockstep=False))


def hoisted_bounds(site: Site, loop: Loop) -> Iterator[Verdict]:
    """An inner loop's bounds will be evaluated even when an outer loop is empty."""
    assert loop.bounds
    if any(map(_may_trap, expressions_of(loop))):
        yield unproven(f"the bounds of the {loop.bounds.index.name} loop divide by what may be zero")


def _may_trap(value: Expression) -> bool:
    if isinstance(value, Operation):
        divides, operands = value.operator in ("/", "%"), value.operands
    elif isinstance(value, Call):
        divides, operands = value.name in ("mod", "modulo"), value.arguments
    else:
        return False
    doubtful = divides and value.type.kind is Kind.INTEGER and not _constant(operands[-1])
    return doubtful or any(map(_may_trap, operands))


def _constant(value: Expression) -> bool:
    return isinstance(value, Literal) or (
        isinstance(value, Operation) and all(map(_constant, value.operands))
    )


def shared_out(site: Site, directive: Directive, found: Concurrency) -> Verdict:
    """For a level that an existing directive will share among threads."""
    for variable in found.reductions:
        if variable.name not in site.names(directive, "reduction"):
            return refused(f"each thread keeps its own total in {variable.name}")
    return found.verdict


def canonical(site: Site, level: Level) -> Iterator[Verdict]:
    bounds = level.loop.bounds
    assert bounds
    control = site.dialect.shell(level.loop, level.loop.span.end).control
    name = re.escape(bounds.index.name)
    form = rf"[^;,=]*\b{name}\s*=[^;]+;\s*(?:{name}\s*[<>][^;]+|[^;]+[<>]=?\s*{name}\s*);[^,]+"
    plain = site.flow.fortran or re.fullmatch(form, control)
    if not plain or bounds.limit.type.kind is not Kind.INTEGER or not site.analysis.counter(level.loop).sign:
        yield refused(f"the header of the {level.name} loop is not in the form that OpenMP asks for")
    yield from falls_unsigned(site, level)
    if bounds.index.storage is Storage.THREAD:
        yield refused(f"the index {level.name} is threadprivate")


def falls_unsigned(site: Site, level: Level) -> Iterator[Verdict]:
    """gcc 12 hands its run-time library the step of such a loop as a large positive number."""
    if (
        level.loop.bounds
        and not level.loop.bounds.index.type.signed
        and site.analysis.counter(level.loop).sign < 1
    ):
        yield refused("compilers get OpenMP loops wrong that count down with an unsigned index")


def simd(site: Site) -> Iterator[Proposal]:
    directive = site.worksharing
    if openmp.directives_of(site.loop) not in ((), (directive,)):
        return
    if not site.honours_simd:
        if site.nest.innermost:
            yield refusal("simd", refused("the build has neither -fopenmp nor -fopenmp-simd"))
        return
    verdict = weakest(_vectorisable(site))
    if not verdict.refused:
        found = concurrency(site, Schedule.of((site.nest,)), site.nest, lockstep=directive is None)
        verdict = weakest([verdict, *_lanes(site, found)])
    if verdict.refused:
        yield refusal("simd", verdict)
        return
    if directive:
        clauses = found.clauses(site, frozenset(site.names(directive, *PRIVATE)))
        edits = [*_with_word(site, directive, "simd"), site.dialect.with_clauses(directive, clauses)]
    else:
        edits = [new_directive(site, simd_directive(site, site.nest, found))]
    trips = site.analysis.counter(site.loop).trips or TYPICAL_TRIPS
    likely = site.nest.innermost and trips >= 8 and contiguous(site, site.nest)
    optimised = any(it in ("-O3", "-Ofast") for it in site.dialect.options) or not site.gnu
    gain = 0.4 if found.reductions else 0.05 if optimised else 0.25
    yield Proposal(
        "simd",
        "simd",
        verdict,
        "the compiler may vectorise the loop without proving or testing that this is safe",
        (*assumption_comment(site, verdict), *edits),
        gain if likely else LONG_SHOT if site.nest.innermost else LONG_SHOT / 5,
        (site.loop.span,),
    )


def simd_directive(site: Site, level: Level, found: Concurrency) -> str:
    """In Fortran, the index of a SIMD loop is no longer private by itself in the region around it."""
    nearby = (*openmp.around(site.placed), *openmp.directives_of(site.loop))
    if site.flow.fortran and level.loop.bounds and any(openmp.has_clause(it, "default") for it in nearby):
        found = replace(found, private=(level.loop.bounds.index, *found.private))
    return " ".join(["omp simd", *found.clauses(site)])


def _vectorisable(site: Site) -> Iterator[Verdict]:
    if any("simd" in it.words for it in (*openmp.around(site.placed), *openmp.inside(site.loop.body))):
        yield refused("one SIMD loop would be inside another")
    if any(openmp.collapsed(it) > 1 or "tile" in it.words for it in openmp.around(site.placed)):
        yield refused("it is inside a collapsed or tiled nest")
    if any(openmp.inside(site.loop.body)):
        yield refused("it holds other directives")
    yield obstacles(site)
    yield from canonical(site, site.nest)
    yield from indices_die(site, [site.loop])
    if site.worksharing:
        if openmp.collapsed(site.worksharing) > 1:
            yield refused("the loop is collapsed")
        yield from redistribution(site)


def _lanes(site: Site, found: Concurrency) -> Iterator[Verdict]:
    for variable in found.private:
        if variable.type.kind is Kind.ARRAY:
            yield refused(
                f"every lane would use the scratch array {variable.name}, which is declared outside"
            )
    if site.worksharing is None:
        yield found.verdict
        return
    yield shared_out(site, site.worksharing, found)
    for variable in found.private:
        if variable.name in site.names(site.worksharing, "shared", "firstprivate"):
            yield refused(f"{variable.name} would have to be private to each lane")


def _with_word(site: Site, directive: Directive, word: str) -> Iterator[Edit]:
    for it in (directive, openmp.closing(site.loop, directive)):
        if it:
            last = re.search(rf"{it.words[-1]}\b", site.dialect.text_of(it.span), re.IGNORECASE)
            if not last or not it.span.editable:
                raise UnfitError("a macro writes the directive")
            # As a replacement it stays ahead of the clauses that other changes insert after the word.
            added = word.upper() if last.group().isupper() else word
            yield edit(it.span.start + last.start(), it.span.start + last.end(), f"{last.group()} {added}")


def new_directive(site: Site, text: str) -> Edit:
    dialect, start = site.dialect, site.loop.span.start
    if dialect.folds_case and any(
        isinstance(it, Loop) and it.span.end == site.loop.span.end for it in site.placed.ancestors
    ):
        raise UnfitError("the loop ends at the same label as the loop around it")
    dialect.require_room_for_directive(site.loop)
    return dialect.lines_before(start, [dialect.directive(text)], dialect.indent_at(start))
